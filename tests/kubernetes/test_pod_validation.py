import pytest

from fleetgen.kubernetes.pod_validation import pod_findings
from fleetgen.kubernetes.pod_validation.volumes import SOURCES
from fleetgen.schemas.library import Library
from tests.support.sandbox import ARM
from tests.support.verdicts import POD_CASES, RICH_OBJECTS, findings_of, fragment, pod


@pytest.mark.parametrize(("data", "at"), POD_CASES)
def test_a_fault_is_one_finding_at_its_field_and_a_near_miss_is_none(data, at):
    assert [finding.origin.path[-len(at or "") :] for finding in findings_of(data)] == ([at] if at else [])


@pytest.mark.parametrize("data", [one for one in RICH_OBJECTS if one["kind"] == "Pod"])
def test_no_origin_is_worked_out_for_a_valid_pod(data):
    root = fragment(data)
    root.document.sources = lambda: pytest.fail("origins were asked for")
    assert list(pod_findings(root)) == []


def test_the_table_has_every_kind_of_volume():
    assert {"name", *SOURCES} == Library()["k8s.Volume"]["properties"].keys()


@pytest.mark.parametrize(
    "image", ["https://ghcr.io/acme/runner:1", "ghcr.io/Acme/runner", "runner:", "runner:1 ", "runner@sha256:abc"]
)
def test_an_image_that_no_node_can_pull_is_refused(image):
    assert [finding.origin.path for finding in findings_of(pod({"image": image}))] == ["spec.containers[0].image"]


@pytest.mark.parametrize(
    ("data", "gate"),
    [
        (pod(spec={"volumes": [{"name": "model", "image": {"reference": "acme/model"}}]}), "ImageVolume"),
        (pod(spec={"securityContext": {"seLinuxChangePolicy": "MountOption"}}), "SELinuxMount"),
        (pod({"restartPolicy": "Never"}), "ContainerRestartRules"),
    ],
)
def test_what_needs_a_feature_gate_is_a_warning(data, gate):
    [finding] = findings_of(data)
    assert (finding.rule, finding.is_error, gate in finding.message) == ("not-checked", False, True)


def mounted(source):
    job = "{name: $job, volumeMounts: [{name: data, mountPath: /data}]}"
    return f"pod: {{spec: {{containers: [{job}], volumes: [{{name: data, {source}}}]}}}}"


def test_a_warning_about_a_gate_hides_no_error_and_can_be_allowed(project):
    project.append(ARM, mounted("image: {reference: acme/model}"))
    assert project.rules() == ["not-checked"]
    assert project.append(ARM, "allow: {not-checked: Our clusters have the gate on.}").rules() == []


def test_a_finding_in_a_pass_through_block_marks_the_value(project):
    project.append(ARM, mounted("nfs: {server: nas, path: export/data}"))
    assert project.marked(project.finding("invalid-value")) == "export/data"


def test_a_pass_through_block_may_have_what_the_server_accepts(project):
    side = "{name: side, image: x, readinessProbe: {httpGet: {port: '8080'}}, resources: {limits: {cpu: 100500u}}}"
    project.append(ARM, f"pod: {{metadata: {{annotations: {{Acme.dev/Owner: ci}}}}, spec: {{containers: [{side}]}}}}")
    container = project.job_pod("east", "arm")["spec"]["containers"][-1]
    assert (container["readinessProbe"]["httpGet"]["port"], container["resources"]["limits"]["cpu"]) == (
        8080,
        "100500u",
    )
