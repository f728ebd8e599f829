"""A file that is named on the command line."""

import sys
from pathlib import Path

from fleetgen.errors import UsageError


def read_argument(path: Path, limit: int) -> tuple[str, bytes]:
    """Returns the file's name for messages, and at most `limit` + 1 bytes of it. `-` is standard input."""
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    try:
        with open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped) as stream:
            return name, stream.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None
