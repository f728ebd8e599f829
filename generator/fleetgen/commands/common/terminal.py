"""Printing to the standard streams, with colour and progress bars only on a terminal."""

import errno
import io
import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TextIO

from fleetgen.cache.replay import unrecorded
from fleetgen.errors import FleetgenError
from fleetgen.model.regex import regex
from fleetgen.model.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.table import Table

JSON_VERSION = 1
DIRECTORY: ContextVar[str] = ContextVar("directory", default="")
"""The run's -C."""
_ON_A_PROJECT = regex(r"`fleetgen (?!lint|rules|import)[a-z][^`\n]*(?=`)")


class _Outlet(io.FileIO):
    is_lost = False

    def write(self, data: Any) -> int:
        if not self.is_lost:
            try:
                return super().write(data)
            except OSError as error:
                self.is_lost = True
                # A full disk cuts a result short, so it is a failure, as long as there is somewhere to say so.
                if error.errno not in (errno.EPIPE, errno.EBADF) and self.fileno() == 1:
                    raise
        return len(data)


def guard_streams() -> None:
    for number, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None:  # or the next file to be opened would take its number
            os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
            if number == 0:
                sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stdout, sys.stderr = _guarded(1, sys.stdout), _guarded(2, sys.stderr)


def _guarded(number: int, like: TextIO | None) -> TextIO:
    return io.TextIOWrapper(
        io.BufferedWriter(_Outlet(number, "w", closefd=False)),
        encoding=like.encoding if like else "utf-8",
        errors="backslashreplace",  # an ASCII locale must not turn an accent into a crash
        line_buffering=bool(like and (like.line_buffering or getattr(like, "write_through", False))),
    )


def was_delivered(stream: TextIO) -> bool:
    """Whether everything that was printed to `stream` could be written."""
    stream.flush()
    outlet = getattr(stream.buffer, "raw", None)
    return not (isinstance(outlet, _Outlet) and outlet.is_lost)


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def located(text: str) -> str:
    """Adds the run's -C to each command that the text suggests, so that it works from the same folder."""
    if os.path.normpath(directory := DIRECTORY.get()) == ".":
        return text
    option = f" -C {shlex.quote(directory)}"
    return _ON_A_PROJECT.sub(lambda found: found[0] if " -C " in found[0] else found[0] + option, text)


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps({"version": JSON_VERSION, **data}, indent=2))


def print_error(error: FleetgenError) -> None:
    print(f"error: {printable(error.message)}", file=sys.stderr)
    if error.hint:
        print(f"  = hint: {printable(located(error.hint))}", file=sys.stderr)


def console(*, stderr: bool = False) -> "Console":
    """A console that takes text literally, and does not fold lines that go to a file."""
    from rich.console import Console

    stream = unrecorded(sys.stderr) if stderr else sys.stdout
    return Console(
        file=stream,
        markup=False,
        emoji=False,
        highlight=False,
        color_system="auto" if wants_colour(stream) else None,
        width=None if stream.isatty() else 10_000,
    )


def table(*headings: str, numbers_from: int | None = None) -> "Table":
    """A table in the house style. Columns from `numbers_from` on are aligned right."""
    from rich.table import Table

    made = Table(box=None, pad_edge=False, header_style="bold")
    for index, heading in enumerate(headings):
        numeric = numbers_from is not None and index >= numbers_from
        made.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    return made


def print_table(made: "Table") -> None:
    """Prints it without the spaces with which rich fills each row to the table's width."""
    out = console()
    with out.capture() as captured:
        out.print(made)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")


@contextmanager
def progress(description: str, *, after: float = 1.0) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with the work done and the total. A bar appears on a terminal, in a long run."""
    started = time.monotonic()
    with ExitStack() as stack:
        bar: Progress | None = None

        def update(done: int, total: int) -> None:
            nonlocal bar
            if bar is None and done < total and time.monotonic() - started > after and sys.stderr.isatty():
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=console(stderr=True), transient=True))
                bar.add_task(description)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield update
