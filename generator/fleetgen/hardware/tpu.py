"""GKE's TPU machine types, and the slices that each can be part of."""

import math
from itertools import product

from fleetgen.errors import BadValueError
from fleetgen.model.text import listed, quoted
from fleetgen.model.tpu import CUBE_EDGE, FLAT_SHAPES, SHAPES_BELOW_A_CUBE, Shape, Slice, TpuType
from fleetgen.runtime.linkscan.geometry import Torus

TPU_TYPES = {
    tpu.name: tpu
    for tpu in (
        TpuType("ct4p-hightpu-4t", "v4", "tpu-v4-podslice", 240, 407, 4, 3, 4096),
        TpuType("ct5lp-hightpu-1t", "v5e", "tpu-v5-lite-podslice", 24, 48, 1, 2, 1),
        TpuType("ct5lp-hightpu-4t", "v5e", "tpu-v5-lite-podslice", 112, 192, 4, 2, 256),
        TpuType("ct5lp-hightpu-8t", "v5e", "tpu-v5-lite-podslice", 224, 384, 8, 2, 8),
        TpuType("ct5p-hightpu-4t", "v5p", "tpu-v5p-slice", 208, 448, 4, 3, 6144),
        TpuType("ct6e-standard-1t", "v6e", "tpu-v6e-slice", 44, 176, 1, 2, 1),
        TpuType("ct6e-standard-4t", "v6e", "tpu-v6e-slice", 180, 720, 4, 2, 256),
        TpuType("ct6e-standard-8t", "v6e", "tpu-v6e-slice", 360, 1440, 8, 2, 8),
        # Its CPU and memory are taken to be a quarter of the four-chip host's.
        TpuType("tpu7x-standard-1t", "7x", "tpu7x", 56, 240, 1, 3, 1),
        TpuType("tpu7x-standard-4t", "7x", "tpu7x", 224, 960, 4, 3, 9216),
    )
}


def tpu_slice(tpu: TpuType, topology: str) -> Slice:
    try:
        torus = Torus.parse(topology)
    except ValueError as error:
        raise BadValueError(
            f"{quoted(topology)} is not a topology of {tpu.name}: {error}", _hint(tpu, _sizes_in(topology))
        ) from None
    if not tpu.offers(torus.shape):
        reason = f": {tpu.generation} slices have {tpu.axes} axes" if len(torus.shape) != tpu.axes else ""
        raise BadValueError(f"{tpu.name} is not offered as {torus}{reason}", _hint(tpu, torus.shape))
    return Slice(tpu, torus)


def smallest_topology(tpu: TpuType) -> str:
    """The topology of one host."""
    return str(Torus(next(shape for shape in _small_shapes(tpu) if tpu.offers(shape))))


def _small_shapes(tpu: TpuType) -> list[Shape]:
    return [(1,) * tpu.axes, *FLAT_SHAPES, *SHAPES_BELOW_A_CUBE]


def _sizes_in(text: str) -> Shape:
    """What a malformed topology seems to ask for, so that the hint can come close."""
    words = "".join(char if char in "0123456789" else " " for char in text[:40]).split()
    return tuple(max(int(word), 1) for word in words)


def _hint(tpu: TpuType, wanted: Shape) -> str:
    def distance(shape: Shape) -> tuple[float, int]:
        by_chips = abs(math.log(math.prod(shape) / math.prod(wanted)))
        return by_chips, sum(abs(a - b) for a, b in zip(sorted(shape), sorted(wanted), strict=False))

    cubes = product(range(CUBE_EDGE, 9 * CUBE_EDGE, CUBE_EDGE), repeat=3)
    nearest = sorted(filter(tpu.offers, [*_small_shapes(tpu), *cubes]), key=distance)[:3]
    names = listed(map(Torus, nearest), "and")
    hint = f"the nearest offered are {names}" if len(nearest) > 1 else f"it is offered only as {names}"
    for sibling in TPU_TYPES.values():
        if sibling != tpu and sibling.generation == tpu.generation and sibling.offers(wanted):
            return f"{hint}; for {Torus(wanted)}, use {sibling.name}"
    return hint
