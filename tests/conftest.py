import pytest
from hypothesis import HealthCheck, settings

from tests.support import needs
from tests.support.sandbox import SMALL, Sandbox

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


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
