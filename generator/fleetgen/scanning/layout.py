"""Where the chips and links of a fabric go on a page."""

import math

from msgspec import Struct

from fleetgen.runtime.linkscan.geometry import AllPairs, Chip, Fabric, Link, Torus, chip_name, links_of

Point = complex  # x + yj, which makes the vector arithmetic plain arithmetic

CHIP_HEIGHT = 20
_PAGE_WIDTH = 1500
_HEADING_HEIGHT = 22


class Stroke(Struct, frozen=True):
    """One visible piece of a link, and the place on it for a marker."""

    start: Point
    end: Point
    marker: Point


class Layout(Struct):
    chip_width: float
    size: Point = 0j
    chips: dict[Chip, Point] = {}
    links: dict[Link, list[Stroke]] = {}
    panels: list[tuple[str, Point, Point]] = []  # heading, corner, size
    key: str = ""


def lay_out(fabric: Fabric) -> Layout:
    return _grids(fabric) if isinstance(fabric, Torus) else _ring(fabric)


def _grids(torus: Torus) -> Layout:
    """A grid for each z. A link that leaves its grid is a stub at both of its chips."""
    layout = Layout(chip_width=12 + 6 * len(chip_name(tuple(size - 1 for size in torus.shape))))
    rows, columns, layers = (*torus.shape, 1)[:3]
    gap = 50 if layers > 1 else 34
    across, down = layout.chip_width + gap, CHIP_HEIGHT + gap
    heading = _HEADING_HEIGHT if layers > 1 else 0
    panel = complex(columns * across + 36, rows * down + 36 + heading)
    fit = max(int(_PAGE_WIDTH // (panel.real + 12)), 1)
    abreast = max(count for count in range(1, min(fit, 4 if layers > 4 else 2) + 1) if layers % count == 0)
    for z in range(layers):
        corner = complex(z % abreast * (panel.real + 12), z // abreast * (panel.imag + 12))
        layout.panels.append((f"z = {z}" if layers > 1 else "", corner, panel))
        layout.size = corner + panel
    for chip in torus.chips():
        x, y, z = (*chip, 0)[:3]
        inside = complex(18 + (y + 0.5) * across, 18 + heading + (x + 0.5) * down)
        layout.chips[chip] = layout.panels[z][1] + inside
    stubs = (complex(0, CHIP_HEIGHT / 2 + 22), layout.chip_width / 2 + 22, complex(layout.chip_width / 2 + 10, -24))
    for a, b in links_of(torus):
        axis = next(axis for axis in range(len(a)) if a[axis] != b[axis])
        start, end = layout.chips[a], layout.chips[b]
        wraps = b[axis] - a[axis] > 1
        if axis < 2 and not wraps:
            layout.links[a, b] = [Stroke(start, end, (start + end) / 2)]
        else:
            stub = -stubs[axis] if wraps else stubs[axis]
            layout.links[a, b] = [Stroke(at, tip, tip) for at, tip in ((start, start + stub), (end, end - stub))]
    layout.key = " ".join(
        ["x runs down, y across."]
        + ["Slanted stubs lead to the next z (up) and the previous (down)."] * (layers > 1)
        + ["Stubs at the edges wrap around."] * any(torus.wraps)
    )
    return layout


def _ring(gpus: AllPairs) -> Layout:
    radius = max(200, 7 * gpus.count)
    centre = complex(radius + 80, radius + 34)
    layout = Layout(chip_width=34, size=2 * centre, key="Each line is the path between two GPUs.")
    layout.panels.append(("", 0j, layout.size))
    for (index,) in gpus.chips():
        angle = math.tau * index / gpus.count
        layout.chips[index,] = centre + radius * complex(math.sin(angle), -math.cos(angle))
    for a, b in links_of(gpus):
        start, end = layout.chips[a], layout.chips[b]
        # Off the middle, where all the diameters cross.
        layout.links[a, b] = [Stroke(start, end, start + (end - start) * 0.4)]
    return layout
