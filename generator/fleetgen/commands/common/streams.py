"""Keeps a command running, with its own exit status, when a standard stream is closed or loses its reader."""

import errno
import io
import os
import sys
from typing import Any, TextIO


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
