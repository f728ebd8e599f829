"""What `nvidia-smi` says about this node's GPUs."""

import asyncio
import contextlib
import os
from collections.abc import Iterator
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from .classes import Classes, as_built, nvlinks, parse_classes, rows_of_table
from .geometry import Chip, chip_name, link_name

DEADLINE = 60  # a broken GPU can hang nvidia-smi


class Survey(NamedTuple):
    classes: Classes
    ids: dict[Chip, dict[str, str]]
    warnings: list[str]


async def survey(gpus: int, stated: Classes) -> Survey:
    """`stated` is the machine def's table. It wins, since the node's own shows a dead bridge as plain PCIe."""
    seen: Classes = {}
    with contextlib.suppress(ValueError):
        seen = parse_classes("/".join(rows_of_table(await _ask("topo", "-m"))), gpus)
    listing = await _ask("--query-gpu=uuid,pci.bus_id", "--format=csv,noheader")
    rows = [line.split(", ") for line in listing.splitlines() if line.startswith("GPU-") and line.count(", ") == 1]
    ids: dict[Chip, dict[str, str]] = {}
    if len(rows) == gpus:
        ids = {(index,): {"uuid": uuid, "pci": pci} for index, (uuid, pci) in enumerate(rows)}
        if len(os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")) == gpus > 1:
            del os.environ["CUDA_VISIBLE_DEVICES"]  # it gives the workers all GPUs, but maybe in another order
    classes = stated or as_built(seen)
    return Survey(classes, ids, list(_warnings(gpus, classes, seen, bool(stated))))


def _warnings(gpus: int, classes: Classes, seen: Classes, is_stated: bool) -> Iterator[str]:
    if not classes and gpus > 2:
        yield f"nvidia-smi gave no table of {gpus} GPUs, so all pairs count as alike; set links in the machine def"
    if odd := [link for link in seen if nvlinks(seen[link]) != nvlinks(classes[link])]:
        more = f", and differs on {len(odd) - 1} more" if odd[1:] else ""
        yield f"nvidia-smi shows {link_name(odd[0])} as {seen[odd[0]]} where {classes[odd[0]]} is expected{more}"
    joined = {gpu for link, name in classes.items() if nvlinks(name) for gpu in link}
    if joined and not is_stated and (apart := [(gpu,) for gpu in range(gpus) if (gpu,) not in joined]):
        yield (
            f"nvidia-smi shows no NVLink on GPU {', '.join(map(chip_name, apart))}, unlike the others, "
            "so a bridge may be dead; set links in the machine def to say what the node should have"
        )


async def _ask(*arguments: str) -> str:
    """Returns no text if nvidia-smi is missing or hangs, because the scan can run without it."""
    try:
        process = await asyncio.create_subprocess_exec("nvidia-smi", *arguments, stdout=PIPE, stderr=DEVNULL)
    except OSError:
        return ""
    try:
        output, _ = await asyncio.wait_for(process.communicate(), DEADLINE)
    except asyncio.TimeoutError:  # noqa: UP041
        return ""
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
    return output.decode(errors="replace")
