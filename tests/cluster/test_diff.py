"""`diff` against what a real API server has, and its commands run there."""

import shlex

import pytest

from tests.support.sandbox import ARM, CLUSTERS

pytestmark = pytest.mark.slow

KINDS = "nodepools,ec2nodeclasses,configmaps,limitranges,rayclusters,applications,helmreleases,ocirepositories"


@pytest.mark.parametrize("tool", ["argocd", "flux"])
def test_a_dump_is_the_same_as_what_was_applied_and_the_commands_hand_its_releases_over(plane, project, tool):
    project.replace(CLUSTERS, "0.14.2}", f"0.14.2, delivery: {tool}}}")
    project.append(ARM, "engine: ray\nimage: rayproject/ray:2.61.0\nray: {version: 2.61.0}").run("generate")
    manifests = project.root / "out/east/manifests"
    try:
        assert plane.kubectl("apply", "-Rf", manifests).returncode == 0
        project.write("dump.yaml", plane.kubectl("get", KINDS, "-A", "-o", "yaml").stdout.encode())
        call = ("diff", "--cluster", "east", "--against", "dump.yaml", "--fail-on", "any")
        assert project.run(*call).stdout == "No changes against dump.yaml.\n"

        [removal] = project.replace(CLUSTERS, f", delivery: {tool}", "").json(*call, status=1)["removals"]
        for command in removal["command"].split(" && "):
            assert plane.kubectl(*shlex.split(command)[1:]).returncode == 0
        assert plane.kubectl("get", "applications,helmreleases", "-A", "-o", "name").stdout == ""
    finally:
        plane.kubectl("delete", "--ignore-not-found", "--wait=false", "-Rf", manifests)
