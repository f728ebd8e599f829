"""What a project says about a RayCluster as a whole."""

from collections.abc import Mapping
from typing import NamedTuple

from fleetgen.project.runner import Runner


class RayClusterSettings(NamedTuple):
    """Each field has the name of its key under `ray`."""

    namespace: str
    version: str | None
    """None leaves it to the image's tag."""
    autoscaling: bool
    bare: bool
    head: Mapping[str, object]
    cluster: Mapping[str, object] | None

    @classmethod
    def of(cls, runner: Runner) -> "RayClusterSettings":
        return cls(*map(runner.source.entries()["ray"].get, cls._fields))
