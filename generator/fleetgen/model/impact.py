"""What a change does to things that are running."""

from enum import StrEnum

from msgspec import Struct

from fleetgen.model.output import Removal


class ImpactKind(StrEnum):
    REPLACES_NODES = "replaces-nodes"
    REINSTALL = "reinstall"
    REMOVAL = "removal"


class Impact(Struct, frozen=True):
    """The effect of a change on one thing in one cluster."""

    kind: ImpactKind
    noun: str
    """What the thing is, such as `pool`."""
    name: str
    why: str
    """A clause that does not name the thing, so that many can share it."""
    removal: Removal | None = None
    is_reserved: bool = False
    """Whether its nodes may be on reserved capacity, where a new node has to wait for an old one to go."""
