"""`validate --context` without a cluster that answers. tests/cluster has the rest."""

import json
import socket

import pytest

from fleetgen.errors import UnfinishedError
from fleetgen.live import kubectl
from tests.support import needs
from tests.support.sandbox import ARM

ASK = ("validate", "--cluster", "east", "--context", "test")


@pytest.fixture
def silent(tmp_path, monkeypatch):
    """The context `test` leads to this socket, which refuses connections until it is told to listen."""
    needs.programs("kubectl")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        config = {
            "clusters": [{"name": "test", "cluster": {"server": f"https://127.0.0.1:{held.getsockname()[1]}"}}],
            "users": [{"name": "test", "user": {"token": "made-up"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        yield held


@pytest.mark.parametrize("arguments", [("--context", "test"), ("--cluster", "east", "--context", "")])
def test_a_context_needs_a_name_and_a_cluster(project, arguments):
    assert "--context" in project.run("validate", *arguments, status=2, env={"PATH": ""}).stderr


def test_kubectl_is_needed_only_with_a_context_and_a_valid_project(project):
    project.run(*ASK[:3], env={"PATH": ""})
    assert "needs kubectl" in project.run(*ASK, status=3, env={"PATH": ""}).stderr
    assert "was not asked" in project.append(ARM, "vpcu: 1").run(*ASK, status=1, env={"PATH": ""}).stderr


@pytest.mark.parametrize(("context", "why"), [("test", "refused"), ("other", "other")])
def test_a_cluster_that_cannot_be_reached_is_exit_status_3(project, silent, context, why):
    said = project.run(*ASK[:-1], context, status=3).stderr
    assert why in said.splitlines()[0].partition("could not be asked:")[2]


def test_a_cluster_that_never_answers_is_given_up(silent, tmp_path, monkeypatch):
    silent.listen()
    monkeypatch.setattr(kubectl, "SECONDS_IN_ALL", 0.5)
    with pytest.raises(UnfinishedError, match="has not answered"):
        kubectl.Kubectl("test", tmp_path).kinds("v1")
