import pytest

from scripts.control_plane import PROGRAMS, control_plane
from tests.support import needs


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    """A real etcd, API server and scheduler on loopback, with the CRDs of all that fleetgen renders."""
    needs.programs(*PROGRAMS)
    crds = needs.shared("data/crds")
    with control_plane(tmp_path_factory.mktemp("control-plane")) as running:
        running.kubectl("apply", "--server-side", "-f", crds).check_returncode()
        running.kubectl("wait", "--for=condition=Established", "--timeout=120s", "crd", "--all").check_returncode()
        for name in ("arc-runners", "arc-systems", "argocd", "diagnostics", "flux-system", "ray"):
            running.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        yield running
