"""Shows the leader's log as it comes: a bar on a terminal, plain lines anywhere else."""

import contextlib
import re
from collections.abc import Callable, Iterator

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from fleetgen.commands.common.terminal import console
from fleetgen.model.text import printable

_COUNT = re.compile(r"\[(\d+)/(\d+)\] ")


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    out = console(stderr=True)
    if not out.is_terminal:
        yield lambda line: out.print(printable(line))
        return
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("links"), TimeElapsedColumn()
    with Progress(*columns, console=out, transient=True) as bar:
        task = bar.add_task("", total=None)

        def show(line: str) -> None:
            if count := _COUNT.match(line):
                bar.update(task, completed=int(count[1]), total=int(count[2]))
            out.print(printable(line), style="dim")

        yield show
