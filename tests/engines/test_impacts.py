"""The commands that a change of a scale set needs: those that `generate` prints, and what they are for."""

import pytest

from fleetgen.generation import generate
from fleetgen.pipeline.clusters import impact_finder
from fleetgen.project.folder import Folder
from tests.support.sandbox import ARM, CLUSTERS, POOLS

UNINSTALL = "helm uninstall arc-arm --namespace arc-runners"
APPLICATION = "application.argoproj.io arc-arm --namespace argocd"
FLUX = "helmrelease.helm.toolkit.fluxcd.io arc-arm --namespace flux-system"
REMOVING = {
    "helmfile": f"{UNINSTALL} --wait",
    "argocd": f"kubectl delete {APPLICATION}",
    "flux": f"kubectl delete {FLUX}",
}
DETACHING = {
    "argocd": f"""kubectl patch {APPLICATION} --type merge --patch '{{"metadata":{{"finalizers":null}}}}'""",
    "flux": f"""kubectl patch {FLUX} --type merge --patch '{{"spec":{{"suspend":true}}}}'""",
}


def delivered_by(project, tool):
    text = project.read(CLUSTERS)
    start, end = text.index("0.14.2"), text.index("}")
    return project.write(CLUSTERS, f"{text[:start]}0.14.2, delivery: {tool}{text[end:]}")


def commands(project, edit):
    """Those for the runner `arm`, before and after applying. `diff` and `generate` must agree on them."""
    before = generate(Folder(project.root)).project.files["east"]
    edit(project)
    generation, finder = generate(Folder(project.root)), impact_finder()
    assert generation.written, generation.project.findings
    impacts = finder.impacts(finder.state(before), finder.state(generation.project.files["east"]))
    removals = generation.leaving.get("east", [])
    assert set(removals) == {one.removal for one in impacts if one.removal}
    own = [one for one in removals if one.target.name == "arc-arm"]
    return [one.command for one in own if one.why_first], [one.command for one in own if not one.why_first]


@pytest.mark.parametrize("tool", ["argocd", "flux"])
def test_a_release_that_another_tool_takes_over_from_helmfile_is_not_uninstalled(project, tool):
    assert commands(project, lambda one: delivered_by(one, tool)) == ([], [])


@pytest.mark.parametrize(("old", "new"), [("flux", "helmfile"), ("flux", "argocd"), ("argocd", "flux")])
def test_an_installer_that_goes_while_its_release_stays_is_patched_first(project, old, new):
    first, later = commands(delivered_by(project, old), lambda one: delivered_by(one, new))
    assert (first, later) == ([f"{DETACHING[old]} && {REMOVING[old]}"], [])


@pytest.mark.parametrize("tool", ["helmfile", "argocd", "flux"])
@pytest.mark.parametrize("line", ["namespace: other", "github_config_url: https://github.com/b", "release_name: b"])
def test_a_scale_set_that_moves_is_removed_first_with_the_tool_that_installed_it(project, tool, line):
    assert commands(delivered_by(project, tool), lambda one: one.append(ARM, line)) == ([REMOVING[tool]], [])


@pytest.mark.parametrize(
    ("old", "new", "is_needed"),
    [
        ("", "labels: [arm64]", True),
        ("labels: [a, b]", "labels:\n  - b\n  - a", False),
        ("", "container_mode: none", True),
        ("container_mode: none", "container_mode: kubernetes-novolume", False),
        ("container_mode: none", "container_mode: none\npod: {spec: {serviceAccountName: own}}", True),
        ("", "runner_group: other", False),
        ("", "github_config_url: https://github.com/Acme/", False),
        ("", "github_secret_name: other", False),
        ("", "scale_set_name: other", False),
    ],
)
def test_only_what_a_live_scale_set_cannot_follow_needs_a_reinstall(project, old, new, is_needed):
    plain = project.read(ARM)
    first, later = commands(project.append(ARM, old), lambda one: one.write(ARM, plain).append(ARM, new))
    assert (first, later) == ([REMOVING["helmfile"]] * is_needed, [])


@pytest.mark.parametrize(("version", "is_needed"), [("0.14.3", False), ("0.13.1", True)])
def test_a_chart_of_another_minor_version_needs_a_reinstall(project, version, is_needed):
    first, _ = commands(project, lambda one: one.replace(CLUSTERS, "0.14.2", version))
    assert first == [REMOVING["helmfile"]] * is_needed


def test_runners_go_before_what_they_use_and_pools_before_their_node_classes(project):
    generate(Folder(project.root))
    (project.root / ARM).unlink()
    project.replace(POOLS, "t4g.2xlarge", "t4g.xlarge").replace(POOLS, "m7i.2xlarge", "m7i.4xlarge")
    kinds = [one.target.kind for one in generate(Folder(project.root)).leaving["east"]]
    assert kinds == ["release", "ConfigMap", "NodePool", "NodePool", "EC2NodeClass", "EC2NodeClass"]


@pytest.mark.parametrize(("name", "is_deleted"), [("arc-runners", False), ("unused", True)])
def test_a_namespace_that_still_has_things_in_it_is_not_deleted(project, name, is_deleted):
    project.output(f"{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}")
    generate(Folder(project.root))
    leaving = generate(Folder(project.output("{# nothing #}").root)).leaving.get("east", [])
    assert [one.command for one in leaving] == [f"kubectl delete namespace {name}"] * is_deleted


def test_generate_says_what_comes_first_and_why_even_after_a_run_that_printed_nothing(project):
    generate(Folder(project.root))
    generate(Folder(project.append(ARM, "github_config_url: https://github.com/b").root))
    assert project.run("generate").stderr.splitlines()[:3] == [
        "Before you apply or merge out/east, run in that cluster:",
        "  # the GitHub URL changes, and a live scale set would keep its old id and not register there",
        f"  {UNINSTALL} --wait",
    ]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("helmfile.yaml", "releases: [1, {name: {a: b}, values: 3, set: [2], inherit: [x]}]"),
        ("values/arm.yaml", "[githubConfigUrl]"),
        ("manifests/cpu/job-pod-arm.yaml", "{apiVersion: 1, kind: HelmRelease, metadata: {name: a}}"),
        ("values/arm.yaml", "{githubConfigUrl: 1, scaleSetLabels: {a: b}, containerMode: {type: [x]}}"),
        (
            "manifests/pools/pool-t4g-2xlarge.yaml",
            "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: t4g-2xlarge},"
            " spec: {template: {spec: {requirements: [1]}}}}",
        ),
    ],
)
def test_output_that_was_spoilt_by_hand_is_written_again(project, file, text):
    generate(Folder(project.root))
    good = project.read(f"out/east/{file}")
    generate(Folder(project.write(f"out/east/{file}", text).root))
    assert project.read(f"out/east/{file}") == good
