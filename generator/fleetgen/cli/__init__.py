"""The command line. Each command has a file, which is imported only when it is needed."""

import sys

from fleetgen import __version__


def main() -> None:
    if sys.argv[1:] == ["--version"]:  # answered before typer's import, which is most of a short run
        print(f"fleetgen {__version__}")
        return
    from fleetgen.cli.app import run

    run(sys.argv[1:])
