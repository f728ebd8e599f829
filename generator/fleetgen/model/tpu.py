"""A TPU machine type, and a slice of such machines."""

import math

from msgspec import Struct

from fleetgen.runtime.linkscan.geometry import Torus

Shape = tuple[int, ...]

FLAT_SHAPES = ((2, 2), (2, 4), (4, 4), (4, 8), (8, 8), (8, 16), (16, 16))
SHAPES_BELOW_A_CUBE = ((2, 2, 1), (2, 2, 2), (2, 2, 4), (2, 4, 4))
CUBE_EDGE = 4


class TpuType(Struct, frozen=True):
    name: str
    generation: str
    accelerator: str  # the value of the node label cloud.google.com/gke-tpu-accelerator
    vcpu: int
    memory_gib: int
    chips_per_host: int
    axes: int
    max_chips: int  # in the largest slice

    def offers(self, shape: Shape) -> bool:
        if len(shape) != self.axes or not self.chips_per_host <= math.prod(shape) <= self.max_chips:
            return False
        if self.max_chips == 1 or shape in FLAT_SHAPES or shape in SHAPES_BELOW_A_CUBE:
            return True
        whole_cubes = self.axes == 3 and all(size % CUBE_EDGE == 0 for size in shape)
        return whole_cubes and (self.generation == "v4" or list(shape) == sorted(shape))


class Slice(Struct, frozen=True):
    tpu: TpuType
    torus: Torus

    @property
    def topology(self) -> str:
        return str(self.torus)

    @property
    def chips(self) -> int:
        return math.prod(self.torus.shape)

    @property
    def hosts(self) -> int:
        return self.chips // self.tpu.chips_per_host
