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
