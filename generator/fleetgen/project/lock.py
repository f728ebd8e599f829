"""One writer at a time in a project."""

import errno
import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_NO_LOCKS_HERE = (errno.EBADF, errno.ENOLCK, errno.ENOTSUP)  # some network file systems


@contextmanager
def locked(root: Path, *, shared: bool = False) -> Iterator[None]:
    """Locks the project's folder itself, so no lock file exists to be committed or left behind."""
    descriptor = os.open(root, os.O_RDONLY)
    try:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another fleetgen in this project to finish.", file=sys.stderr, flush=True)
            fcntl.flock(descriptor, kind)
        except OSError as error:
            if error.errno not in _NO_LOCKS_HERE:
                raise
        yield
    finally:
        os.close(descriptor)
