"""Which chips are joined by a link, and which links can be probed at the same time."""

import itertools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Chip = tuple[int, ...]
Link = tuple[Chip, Chip]  # undirected, the lower chip first
Batch = tuple[Link, ...]  # no two of its links share a chip

MAX_CHIPS = 16_384
MAX_GPUS = 128


def link_between(a: Chip, b: Chip) -> Link:
    return (a, b) if a < b else (b, a)


def chip_name(chip: Chip) -> str:
    return ",".join(map(str, chip))


def link_name(link: Link) -> str:
    return "-".join(map(chip_name, link))


@dataclass(frozen=True)
class Torus:
    """A TPU slice: a grid of chips, some of whose axes close into rings."""

    shape: tuple[int, ...]

    @classmethod
    def parse(cls, text: str) -> "Torus":
        sizes = [size.strip() for size in re.split("[xX\u00d7]", text)]
        if len(sizes) not in (2, 3) or not all(re.fullmatch("[1-9][0-9]{0,3}", size) for size in sizes):
            raise ValueError("a topology is two or three sizes, such as 2x4 or 4x4x4")
        shape = tuple(map(int, sizes))
        if math.prod(shape) > MAX_CHIPS:
            raise ValueError(f"a slice has at most {MAX_CHIPS} chips")
        if any(size > 1 and size % 2 for size in shape):
            raise ValueError("each size of a topology is 1 or even")
        return cls(shape)

    def __str__(self) -> str:
        return "x".join(map(str, self.shape))

    @property
    def wraps(self) -> tuple[bool, ...]:
        """Three axes wrap together, from one whole 4x4x4 cube up; two wrap only across a whole pod."""
        if len(self.shape) == 3:
            return (min(self.shape) >= 4,) * 3
        return tuple(size == 16 for size in self.shape)

    def chips(self) -> list[Chip]:
        return list(itertools.product(*map(range, self.shape)))

    def rounds(self) -> list[Batch]:
        """Every link once. Rings have even length, so axis and parity colour them without a clash."""
        colours: dict[tuple[int, int], list[Link]] = {}
        for axis, (size, wraps) in enumerate(zip(self.shape, self.wraps, strict=True)):
            for chip in self.chips():
                if wraps or chip[axis] + 1 < size:
                    neighbour = (*chip[:axis], (chip[axis] + 1) % size, *chip[axis + 1 :])
                    colours.setdefault((axis, chip[axis] % 2), []).append(link_between(chip, neighbour))
        return [tuple(links) for links in colours.values()]


@dataclass(frozen=True)
class AllPairs:
    """The GPUs of one node. Behind a switch, a "link" is the path between two of them."""

    count: int

    def __str__(self) -> str:
        return f"{self.count} GPU{'' if self.count == 1 else 's'}"

    def chips(self) -> list[Chip]:
        return [(index,) for index in range(self.count)]

    def rounds(self) -> list[Batch]:
        """A round-robin tournament. With an odd count, whoever meets the empty seat sits out."""
        ring = self.count - 1 + self.count % 2
        rounds = []
        for turn in range(ring):
            pairs = [((turn + step) % ring, (turn - step) % ring) for step in range(1, ring // 2 + 1)]
            if ring < self.count:
                pairs.append((turn, ring))
            rounds.append(tuple(sorted(link_between((a,), (b,)) for a, b in pairs)))
        return [batch for batch in rounds if batch]


Fabric = Torus | AllPairs


def links_of(fabric: Fabric) -> list[Link]:
    return sorted(link for batch in fabric.rounds() for link in batch)


def devices_by_chip(devices: Iterable[Any], axes: int) -> dict[Chip, Any]:
    """One of JAX's TPU devices for each chip. The cores of a chip share its `coords` and its links."""
    found: dict[Chip, Any] = {}
    for device in sorted(devices, key=lambda device: (tuple(device.coords), device.core_on_chip)):
        # Flat generations report a third coordinate of 0. Any other value must show up as an unknown chip.
        found.setdefault(tuple(device.coords if any(device.coords[axes:]) else device.coords[:axes]), device)
    return found
