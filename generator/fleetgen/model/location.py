"""Where nodes are, and where a runner asks to be."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from fleetgen.errors import BadValueError, LimitError
from fleetgen.model.finding import Origin
from fleetgen.model.labels import Taint
from fleetgen.model.text import quoted

LEVELS = ("region", "dc", "zone", "rack", "host")
MAX_HOSTS = 100_000


class Place(NamedTuple):
    """One host's path. A level that the inventory does not state is None."""

    region: str | None
    dc: str | None
    zone: str | None
    rack: str | None
    host: str

    def name(self, level: str) -> str | None:
        return self[LEVELS.index(level)]

    def path(self, level: str) -> tuple[str | None, ...]:
        """What identifies the place at `level`: rack names repeat across zones."""
        return self[: LEVELS.index(level) + 1]


class Location(Struct, frozen=True):
    names: Mapping[str, tuple[str, ...]] = {}
    within: str | None = None
    spread: str | None = None

    def admits(self, place: Place) -> bool:
        return all(place.name(level) in names for level, names in self.names.items())

    @property
    def uses(self) -> dict[str, str]:
        """For each key that is set, the level that it refers to."""
        keyed = {**{level: level for level in self.names}, "within": self.within, "spread": self.spread}
        return {key: level for key, level in keyed.items() if level}


class NodeGroup(Struct, frozen=True):
    """One entry of a cluster's inventory."""

    instance_type: str
    places: tuple[Place, ...]
    named: bool
    """Whether the hosts' names are real, not made up for an entry that only gives a count."""
    origin: Origin
    labels: Mapping[str, str] = {}
    taints: tuple[Taint, ...] = ()
    """Only the taints that keep pods away."""


class HostRange(Struct, frozen=True):
    """Host names as Slurm abbreviates them: `gpu[01-06,09],login1`."""

    text: str
    count: int

    def __iter__(self) -> Iterator[str]:
        for pattern in _patterns(self.text):
            parts = [[part] if isinstance(part, str) else list(_numbers(part)) for part in pattern]
            yield from map("".join, itertools.product(*parts))

    def __str__(self) -> str:
        return self.text


_Span = tuple[int, int, int]  # first, last, digits to pad to


def parse_hosts(text: str) -> HostRange:
    text = re.sub(r"\s*([,\[\]-])\s*", r"\1", " ".join(text.split()))
    count = 0
    for pattern in _patterns(text):
        spans = (part for part in pattern if not isinstance(part, str))
        count += math.prod(sum(last - first + 1 for first, last, _ in part) for part in spans)
        if count > MAX_HOSTS:
            raise LimitError(f"{quoted(text)} names more than {MAX_HOSTS:,} hosts", "check the range")
    return HostRange(text, count)


def _patterns(text: str) -> Iterator[list[str | list[_Span]]]:
    pattern = r"(?:[A-Za-z0-9._-]|\[[0-9,-]+\]){1,253}"
    if not re.fullmatch(f"{pattern}(?:,{pattern})*", text):
        raise BadValueError(f"{quoted(text)} is not a list of hosts", 'write it as "gpu[01-06],gpu09"')
    for found in re.findall(pattern, text):
        parts = re.split(r"\[(.*?)\]", found)
        yield [[_span(s) for s in part.split(",")] if i % 2 else part for i, part in enumerate(parts)]


def _span(text: str) -> _Span:
    found = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", text)
    if not found or int(found[1]) > int(found[2] or found[1]):
        raise BadValueError(f"[{text[:40]}] is not a rising range of numbers", "write it as [01-06]")
    return int(found[1]), int(found[2] or found[1]), len(found[1])


def _numbers(spans: list[_Span]) -> Iterator[str]:
    for first, last, digits in spans:
        yield from (f"{number:0{digits}}" for number in range(first, last + 1))
