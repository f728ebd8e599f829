"""The command line. Each command has a file or a package, which is imported only when it is needed."""

import gc
import sys

from fleetgen import __version__
from fleetgen.commands.common.terminal import guard_streams

GC_THRESHOLD = 700_000
"""Garbage is collected rarely, since nearly all that a run builds lives until it ends."""


def main() -> None:
    guard_streams()
    if sys.argv[1:] == ["--version"]:  # answered before typer's import, which is most of a short run
        print(f"fleetgen {__version__}")
        return
    gc.set_threshold(GC_THRESHOLD)
    from fleetgen.commands.app import run

    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()  # spares the last collection
