"""The command line. Each command has a file or a package, which is imported only when it is needed."""

import atexit
import gc
import os
import sys
from contextlib import AbstractContextManager, nullcontext

from fleetgen import __version__, cache
from fleetgen.cache import replay
from fleetgen.commands.common.terminal import guard_streams

GC_THRESHOLD = 700_000
"""Garbage is collected rarely, since nearly all that a run builds lives until it ends."""
_REPLAYED = ("validate", "generate", "lint")


def main() -> None:
    guard_streams()
    if sys.argv[1:] == ["--version"]:  # answered before typer's import, which is most of a short run
        print(f"fleetgen {__version__}")
        return
    gc.set_threshold(GC_THRESHOLD)
    arguments = sys.argv[1:]
    if "--no-cache" in arguments[: arguments.index("--") if "--" in arguments else None]:
        arguments.remove("--no-cache")
    else:
        cache.switch_on()
    try:
        with _replaying(arguments):
            from fleetgen.commands.app import run

            run(arguments)
    except SystemExit as end:
        atexit.register(_leave, end.code)
        raise


def _leave(status: object) -> None:
    """Spares freeing each object, which takes a twentieth of a run."""
    if isinstance(status, int):
        sys.stderr.flush()
        os._exit(status)


def _replaying(arguments: list[str]) -> AbstractContextManager[None]:
    """Exits at once if this run has been made before. What a cluster or standard input gives is never kept."""
    reads_more = any(argument.startswith("--context") or os.path.normpath(argument) == "-" for argument in arguments)
    if not (cache.is_on() and arguments and arguments[0] in _REPLAYED) or reads_more:
        return nullcontext()
    try:
        key = replay.key_for(arguments)
        status = replay.replayed(key)
    except OSError:  # the run will meet it too, and say what it is
        return nullcontext()
    if status is not None:
        sys.exit(status)
    return replay.recording(key)
