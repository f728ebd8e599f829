"""The limits on how much may be rendered."""

from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.quantity import MIB

_LARGEST_FILE = 8 * MIB


def check_size(size: int, origin: Origin, hint: str = "render less") -> None:
    if size > _LARGEST_FILE:
        raise FindingError("input-limit", "the rendered file would be larger than 8 MiB", origin, hint)


def check_total_size(size: int, origin: Origin) -> None:
    """All files are held in memory until each is known to be valid."""
    if size > 256 * MIB:
        raise FindingError("input-limit", "the rendered files would exceed 256 MiB in all", origin, "render less")
