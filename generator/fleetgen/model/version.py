"""The versions of charts and images."""

import re
from functools import lru_cache
from typing import NamedTuple


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return ".".join(map(str, self))


@lru_cache(maxsize=256)
def parse_version(text: str | None) -> Version | None:
    """Ignores what follows the three numbers. Returns None for a range, or for a tag such as `latest`."""
    found = re.match(r"v?([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})", text or "")
    return Version(*map(int, found.groups())) if found else None


@lru_cache(maxsize=256)
def minor_of(text: str) -> tuple[int, int] | None:
    """The major and minor number of a version, or of a range that cannot leave them, such as `0.13.x` or `~0.13.1`."""
    found = re.fullmatch(r"(?:[~=]|\^(?=v?0\.))? *v?([0-9]{1,9})\.([0-9]{1,9})(?:\.(?:[0-9]\S*|[xX*]))?", text.strip())
    return (int(found[1]), int(found[2])) if found else None
