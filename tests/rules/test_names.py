"""The longest name that each outside system takes, and one character more."""

import pytest

from tests.engines.defs import SIZE, define, fleet
from tests.support.sandbox import POOLS

RAY = "engine: ray\nimage: ray"


def a_pool(project, length):
    """Its name is the fleet's, and then `-large`. Karpenter makes it a label of its nodes."""
    return project.append(POOLS, f"- {{name: {'a' * (length - 6)}, instances: [{{type: m7i.large}}]}}")


def a_scale_set(project, length):
    return fleet(project.root / "other", SIZE, f"scale_set_name: {'a' * length}")


def a_worker_group(project, length):
    return define(fleet(project.root / "other", SIZE), "a" * length, SIZE, RAY)


def a_ray_cluster(project, length):
    return define(fleet(project.root / "other", SIZE), "w", SIZE, RAY, module="a" * length)


@pytest.mark.parametrize("more", [0, 1])
@pytest.mark.parametrize(
    ("named", "longest"), [(a_pool, 63), (a_worker_group, 63), (a_ray_cluster, 53), (a_scale_set, 45)]
)
def test_a_name_may_be_as_long_as_its_limit(project, named, longest, more):
    errors = {one.rule for one in named(project, longest + more).findings() if one.is_error}
    assert "name-too-long" in errors if more else not errors
