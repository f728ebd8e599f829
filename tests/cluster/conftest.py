import pytest

from scripts.control_plane import PROGRAMS, control_plane
from tests.support import needs
from tests.support.live import live_cluster
from tests.support.sandbox import CLUSTERS


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    """A real etcd, API server and scheduler on loopback, with the CRDs of all that fleetgen renders."""
    needs.programs(*PROGRAMS)
    crds = needs.shared("data/crds")
    with control_plane(tmp_path_factory.mktemp("control-plane")) as running:
        running.install_crds(crds)
        for name in ("arc-runners", "arc-systems", "argocd", "diagnostics", "flux-system", "ray"):
            running.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        yield running


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    """A second control plane, which checks rights and logs requests."""
    needs.programs(*PROGRAMS)
    with live_cluster(tmp_path_factory.mktemp("live"), needs.shared("data/crds")) as running:
        yield running


@pytest.fixture
def namespace(live, project):
    """A new one in the live cluster, with GitHub's Secret. The project's runners go there."""
    name = live.namespace()
    live.add("Secret", "github-app", name, stringData={"github_token": "made-up"})
    project.replace(CLUSTERS, "    runner_fleet: control\n", f"    runner_fleet: control\n    namespace: {name}\n")
    return name
