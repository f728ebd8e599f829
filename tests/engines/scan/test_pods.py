"""What a scan's pod needs in order to start."""

import pytest

from tests.support.sandbox import CLUSTERS, H100

OWN = "{spec: {runtimeClassName: nvidia, imagePullSecrets: [{name: registry}], hostIPC: true}}"


def scan_of(project, cluster="east", runner="h100"):
    return project.documents(cluster, f"diagnostics/{runner}.yaml")[-1]["spec"]


@pytest.mark.parametrize("is_the_clusters", [False, True])
def test_it_gets_the_runners_runtime_class_and_pull_secrets_and_no_more(project, is_the_clusters):
    if is_the_clusters:
        project.replace(CLUSTERS, "{runner_group: east}", f"{{runner_group: east, pod: {OWN}}}")
    project.append(H100, "link_scan: {image: jax}" + ("" if is_the_clusters else f"\npod: {OWN}"))
    pod = scan_of(project)["template"]["spec"]
    assert (pod["runtimeClassName"], pod["imagePullSecrets"], "hostIPC" in pod) == (
        "nvidia",
        [{"name": "registry"}],
        False,
    )


def test_the_defs_block_goes_over_the_clusters(project):
    project.replace(CLUSTERS, "region: us-east-2", f"region: us-east-2\n    link_scan: {{pod: {OWN}}}")
    pod = scan_of(project.append(H100, "link_scan: {image: jax, pod: {spec: {runtimeClassName: own}}}"))["template"][
        "spec"
    ]
    assert (pod["runtimeClassName"], pod["hostIPC"]) == ("own", True)


@pytest.mark.parametrize(
    ("machine", "flags"),
    [
        ("a2-ultragpu-8g", ["--link-classes=NV12", "--driver-folder=/usr/local/nvidia"]),
        ("p5en.48xlarge", ["--link-classes=NV18"]),
        ("Standard_ND96asr_v4", ["--link-classes=NV12"]),
        ("g6.48xlarge", []),
    ],
)
def test_a_catalogue_type_has_its_class_of_link_and_its_platforms_driver(project, machine, flags):
    project.append(CLUSTERS, "other: {modules: [scan], nodepools: {provisioner: none}, link_scan: {image: jax}}")
    project.replace(CLUSTERS, "region: us-east-2", "region: us-east-2\n    modules: [pools, cpu]")
    project.write("defs/scan/a.yaml", f"runner: {{name: a, engine: none, instance_type: {machine}, link_scan: true}}")
    command = scan_of(project, "other", "a")["template"]["spec"]["containers"][0]["command"]
    assert [word for word in command if word.startswith(("--link", "--driver"))] == flags


def test_only_a_scheduled_job_has_a_deadline_and_its_scanner_ends_first(project):
    job = scan_of(project.append(H100, "link_scan: {image: jax, deadline: 1h}"))
    assert ("activeDeadlineSeconds" in job, job["template"]["spec"]["activeDeadlineSeconds"]) == (False, 3600)
    job = scan_of(project.replace(H100, "1h}", "1h, schedule: '0 3 * * *'}"))["jobTemplate"]["spec"]
    assert job["activeDeadlineSeconds"] > 3600
    assert "--due-in=3600" in job["template"]["spec"]["containers"][0]["command"]
