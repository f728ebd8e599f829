"""Classes of link between GPUs, as `nvidia-smi topo -m` names them. Only pairs of one class are equally fast."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping

from .geometry import Chip, Link

Classes = Mapping[Link, str]

MOST_NVLINKS = 18  # that one GPU has
_NAME = re.compile("[A-Z][A-Z0-9#]{1,7}")
_ROW = re.compile(r"\s*GPU[0-9]+\s(.*)")


def rows_of_table(table: str) -> list[str]:
    """The cells between GPUs, which come first in each row. The header has no X."""
    rows = [found[1].split() for line in table.splitlines() if (found := _ROW.match(line))]
    rows = [cells for cells in rows if "X" in cells]
    return [" ".join(cells[: len(rows)]) for cells in rows]


def parse_classes(text: str | None, gpus: int) -> Classes:
    """From the one class of all pairs, or from a row for each GPU with "/" between them. Raises ValueError."""
    if text is None:
        return {}
    cells = [row.upper().split() for row in text.split("/")]
    if len(cells) == 1 and len(cells[0]) == 1:
        cells = [["X" if a == b else cells[0][0] for b in range(gpus)] for a in range(gpus)]
    if len(cells) != gpus:
        raise ValueError(f"it needs a row for each of {gpus} GPUs, and has {len(cells)}")
    for gpu, row in enumerate(cells):
        if len(row) != gpus or row[gpu] != "X":
            raise ValueError(f"the row of GPU {gpu} needs {gpus} cells, with X in its own column")
    classes: dict[Link, str] = {}
    for a, b in itertools.combinations(range(gpus), 2):
        if cells[a][b] != cells[b][a]:
            raise ValueError(f"the rows of GPUs {a} and {b} disagree on the link between them")
        if not _NAME.fullmatch(cells[a][b]):
            raise ValueError(f"the link between GPUs {a} and {b} needs a class such as NV12 or SYS")
        classes[(a,), (b,)] = cells[a][b]
    return classes


def nvlinks(link_class: str | None) -> int:
    """How many NVLinks are bonded in a link of this class."""
    found = re.fullmatch("NV([0-9]{1,2})", link_class or "")
    return int(found[1]) if found else 0


def as_built(seen: Classes) -> Classes:
    """The classes that a node would show if it were healthy, as far as its present table tells.

    The table leaves out NVLinks that are down, so a GPU that lost some would be a class of its own, and pass.
    Only the old meshes of NV1 and NV2 mix widths by design.
    """
    widest = max(seen.values(), key=nvlinks, default="")
    if nvlinks(widest) < 4:
        return seen
    totals: Counter[Chip] = Counter()
    for link, name in seen.items():
        totals.update(dict.fromkeys(link, nvlinks(name)))
    switched = max(totals.values()) > MOST_NVLINKS  # a switch offers all of a GPU's links to every peer
    return {link: widest if switched or nvlinks(name) else name for link, name in seen.items()}
