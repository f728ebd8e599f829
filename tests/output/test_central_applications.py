"""A central Argo CD's Applications are in another cluster than the rest."""

import json

import pytest

from fleetgen.generation import generate
from fleetgen.project.folder import Folder
from tests.support.sandbox import ARM, CLUSTERS


@pytest.fixture
def central(project):
    project.replace(CLUSTERS, "0.14.2}", "0.14.2, delivery: argocd, argocd: {server: 'https://k8s.example'}}")
    generate(Folder(project.root))
    return project


def as_release_1_wrote_it(project):
    out = project.root / "out/east"
    for file in list(out.glob("argocd/*/*")):
        file.rename(out / "manifests" / file.relative_to(out / "argocd"))
    record = json.loads(project.read("out/east/.fleetgen.json"))
    record["files"] = [path.replace("argocd/", "manifests/") for path in record["files"]]
    return project.write("out/east/.fleetgen.json", json.dumps(record))


def test_the_move_out_of_manifests_is_announced_once_and_removes_nothing(central):
    before = central.snapshot("out")
    said = as_release_1_wrote_it(central).run("generate").stderr
    assert "Moved 2 Applications of out/east from manifests/ to argocd/" in said
    assert "delete" not in said
    assert central.snapshot("out") == before
    assert "Moved" not in central.run("generate").stderr


@pytest.mark.parametrize("earlier", [lambda project: project, as_release_1_wrote_it])
def test_a_removal_says_which_cluster_each_command_is_for(central, earlier):
    earlier(central).replace(ARM, "name: arm", "name: new")
    generate(Folder(central.root))  # it prints nothing, so the notice is read back from its file
    done = central.run("generate", "--format", "json")
    assert done.stderr.splitlines()[:4] == [
        "No longer in out/east. Applying removes nothing, so run in Argo CD's cluster:",
        "  kubectl delete application.argoproj.io east-arc-arm --namespace argocd",
        "No longer in out/east. Applying removes nothing, so run in that cluster:",
        "  kubectl delete configmap arc-job-pod-arm --namespace arc-runners",
    ]
    places = {one["kind"]: one.get("run_in") for one in json.loads(done.stdout)["removals"]}
    assert places == {"Application": "argocd", "ConfigMap": None}
