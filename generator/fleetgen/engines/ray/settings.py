"""What a def and its cluster say about the RayCluster of the def's module."""

from collections.abc import Mapping
from typing import NamedTuple

from fleetgen.project.runner import Runner


class RayClusterSettings(NamedTuple):
    """Each field has the name of its key under `ray`."""

    namespace: str
    version: str | None
    """None leaves it to the image's tag."""
    head: Mapping[str, object]

    @classmethod
    def of(cls, runner: Runner) -> "RayClusterSettings":
        block = runner.source.entries()["ray"]
        return cls(block.get("namespace"), block.get("version"), block.get("head"))
