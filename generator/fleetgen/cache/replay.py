"""Replays a run that only reads, if the file system would give it the same answers as before.

The questions are noted where Python asks the system, so that no reader can forget to declare an input.
"""

import builtins
import io
import json
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from hashlib import file_digest, sha256
from typing import Any, TextIO

from fleetgen import cache

_VARIABLES = ("GITHUB_ACTIONS", "GITHUB_WORKSPACE", "NO_COLOR", "TERM", "COLUMNS", "HOME")
"""All that change what a run reads or prints."""
_QUESTIONS = ("stat", "lstat", "listdir", "scandir", "readlink", "access")
_real: dict[str, Callable[..., Any]] = {name: getattr(os, name) for name in _QUESTIONS} | {"open": open}
_Question = tuple[Any, ...]
"""The name of a function, and its arguments."""


def key_for(arguments: list[str]) -> str:
    streams = [
        (stream.isatty() and os.get_terminal_size(stream.fileno()), stream.encoding)
        for stream in (sys.stdout, sys.stderr)
    ]
    user = (os.geteuid(), os.getgroups(), [os.environ.get(name) for name in _VARIABLES])
    return cache.key_of("run", ascii((arguments, os.getcwd(), streams, user)))


def replayed(key: str) -> int | None:
    """Prints what the run printed, and returns its status. None if it has to run."""
    if (content := cache.load(key)) is None:
        return None
    answers, printed, status = json.loads(content)
    if not all(_answer(question) == answer for *question, answer in answers):
        return None
    for number, text in printed:
        stream = sys.stdout if number == 1 else sys.stderr
        stream.write(text)
        stream.flush()
    return int(status)


def _answer(question: Any) -> Any:
    try:
        if question[0] != "open":
            return _gist(question[0], _real[question[0]](*question[1:]))
        if not stat.S_ISREG(_real["stat"](question[1]).st_mode):  # opening a pipe would wait
            return None
        with _real["open"](question[1], "rb", buffering=0) as file:
            return _digest(file)
    except OSError as error:
        return [error.errno]


def _gist(name: str, result: Any) -> Any:
    """Times and sizes decide nothing that the content does not."""
    if name == "scandir":
        return sorted([entry.name, entry.is_dir(), entry.is_symlink()] for entry in result)
    return result.st_mode if name in ("stat", "lstat") else sorted(result) if name == "listdir" else result


def _digest(file: Any) -> str:
    is_small = os.fstat(file.fileno()).st_size < 1 << 20
    return (sha256(file.read()) if is_small else file_digest(file, "sha256")).hexdigest()[:32]


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_ctime_ns


class _Tee:
    def __init__(self, stream: TextIO, number: int, printed: list[tuple[int, str]]) -> None:
        self.unrecorded, self._number, self._printed = stream, number, printed

    def write(self, text: str) -> int:
        self._printed.append((self._number, text))
        return self.unrecorded.write(text)

    def writelines(self, lines: Iterator[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unrecorded, name)


def unrecorded(stream: TextIO) -> TextIO:
    """For what only this run has to say, such as that it waits."""
    return getattr(stream, "unrecorded", stream)


class _Recording:
    def __init__(self) -> None:
        self.answers: dict[_Question, Any] = {}
        self.printed: list[tuple[int, str]] = []
        self._opened: dict[str, tuple[int, ...]] = {}
        self._is_sound = True

    @property
    def is_sound(self) -> bool:
        """Whether the run wrote nothing, and saw one state of the files."""
        try:
            return self._is_sound and all(_signature(os.stat(path)) == was for path, was in self._opened.items())
        except OSError:
            return False

    def _note(self, question: _Question, answer: Any) -> None:
        self._is_sound &= self.answers.setdefault(question, answer) == answer

    def call(self, name: str, path: Any = ".", *more: Any, **options: Any) -> Any:
        real = _real[name]
        text = os.fspath(path) if self._is_sound and isinstance(path, str | os.PathLike) else None
        if not self._is_sound or (isinstance(text, str) and cache.is_no_input(text)):
            return real(path, *more, **options)
        if name == "stat" and not options.get("follow_symlinks", True):
            name = "lstat"
        is_writing = name == "open" and not set(more[0] if more else options.get("mode", "r")) <= set("rbt")
        self._is_sound &= not is_writing or isinstance(path, int)
        if not isinstance(text, str) or is_writing:
            return real(path, *more, **options)
        question = (name, text, *more) if name == "access" else (name, text)
        try:
            result = real(path, *more, **options)
        except OSError as error:
            self._note(question, [error.errno])
            raise
        if name == "open":
            status = os.fstat(result.fileno())
            self._is_sound &= stat.S_ISREG(status.st_mode)
            self._opened.setdefault(text, _signature(status))
        self._note(question, _answer(question) if name in ("open", "scandir") else _gist(name, result))
        return result


@contextmanager
def recording(key: str) -> Iterator[None]:
    """Keeps the run in the block if it ends with a verdict."""
    record, status = _Recording(), None
    replaced = [(os, name, partial(record.call, name)) for name in _QUESTIONS]
    replaced += [(module, "open", partial(record.call, "open")) for module in (builtins, io)]
    streams = [
        (sys, "stdout", _Tee(sys.stdout, 1, record.printed)),
        (sys, "stderr", _Tee(sys.stderr, 2, record.printed)),
    ]
    try:
        with ExitStack() as restoring:
            for module, name, replacement in (*replaced, *streams):
                restoring.callback(setattr, module, name, getattr(module, name))
                setattr(module, name, replacement)
            yield
    except SystemExit as end:
        status = end.code
        raise
    finally:
        if status in (0, 1) and record.is_sound:
            answers = [(*question, answer) for question, answer in record.answers.items()]
            cache.store(key, json.dumps([answers, record.printed, status]).encode())
