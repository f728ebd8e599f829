"""`--from-topo`: a machine def, from the output of `nvidia-smi topo -m` and `lscpu`."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import asdict, replace

from fleetgen.commands.common.terminal import print_json
from fleetgen.errors import BadValueError, UsageError
from fleetgen.hardware import catalogue
from fleetgen.hardware.lscpu import has_lscpu, parse_lscpu
from fleetgen.hardware.machine_def import MachineDef, machine_def
from fleetgen.hardware.topo import links_key, parse_topo
from fleetgen.model.finding import FindingError
from fleetgen.project.file_texts import MAX_FILE_SIZE, decode, read_argument
from fleetgen.render.escape.yaml_text import inline
from fleetgen.schemas.validator import check_argument


def def_from_topo(name: str, topo: Path, lscpu: Path | None) -> MachineDef:
    """`-` is standard input. The output of lscpu may also be in the table's own file."""
    check_argument(name, "placeName", "the machine's name")
    processors = None
    if lscpu and lscpu != topo:
        with _reading(lscpu) as text:
            processors = parse_lscpu(text)
    with _reading(topo) as text:
        if processors is None and (lscpu or has_lscpu(text)):
            processors = parse_lscpu(text)
        found = machine_def(name, parse_topo(text, processors), catalogue.find(name), processors)
        return replace(found, keys=found.keys | links_key(text))


@contextmanager
def _reading(path: Path) -> Iterator[str]:
    """Gives a file's text, and puts its name before what is wrong with it."""
    source, data = read_argument(path, MAX_FILE_SIZE)
    try:
        if len(data) > MAX_FILE_SIZE:
            raise BadValueError("it is larger than 4 MiB", "give only the output of nvidia-smi topo -m and of lscpu")
        yield decode(data, source)
    except FindingError as error:
        raise UsageError(f"{error.finding.origin}: {error.finding.message}", error.finding.hint) from None
    except BadValueError as error:
        raise UsageError(f"{source}: {error.message}", error.hint) from None


def _def_lines(found: MachineDef) -> Iterator[str]:
    for note in found.notes:
        yield from textwrap.wrap(note, 110, initial_indent="# ", subsequent_indent="#   ")
    yield "machine:"
    lists = {key: value for key, value in found.keys.items() if isinstance(value, list)}
    yield from (f"  {key}: {inline(value)}" for key, value in found.keys.items() if key not in lists)
    yield from (f"  {key}:  # fill this in" for key in found.missing)
    for key, items in lists.items():
        yield f"  {key}:"
        yield from (f"    - {inline(item)}" for item in items)


def print_def(found: MachineDef, form: str) -> None:
    if form == "json":
        data = asdict(found)
        print_json({"machine": data.pop("keys"), **data})
    else:
        print(*_def_lines(found), sep="\n")
