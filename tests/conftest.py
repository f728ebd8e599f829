import pytest
from hypothesis import HealthCheck, settings

from tests.support import needs
from tests.support.sandbox import SMALL, Sandbox
from tests.support.slurm import Node, slurm_cluster

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLEETGEN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def project(tmp_path):
    """A small valid fleet: two clusters, a CPU shape and a GPU shape."""
    return Sandbox(tmp_path / "project", SMALL)


@pytest.fixture
def example(tmp_path):
    return Sandbox.example(tmp_path / "example")


@pytest.fixture
def real_fleet(tmp_path):
    """A copy of PyTorch's production CI fleet."""
    return Sandbox.copy_of(needs.shared("data/pytorch-fleet"), tmp_path / "pytorch-fleet")


@pytest.fixture(scope="session")
def _slurm(tmp_path_factory):
    with slurm_cluster(tmp_path_factory.mktemp("slurm"), [Node("n1"), Node("n2")]) as running:
        yield running


@pytest.fixture
def slurm(_slurm):
    """An idle, real Slurm. Its nodes n1 and n2 each have 8 cores of 2 threads, 64 GiB and 4 GPUs of the type a100."""
    yield _slurm
    _slurm.cancel_all()
