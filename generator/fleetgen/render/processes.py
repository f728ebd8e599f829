"""Child processes for rendering. They use further cores, and put limits on a site's own code.

Jinja's sandbox bounds neither time nor memory, and no signal handler interrupts `9**(9**9)`. So a child arms a timer
whose default action ends it, and leaves a note in shared memory of what it was running.
"""

import fcntl
import gc
import math
import mmap
import os
import pickle
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from itertools import accumulate, repeat
from typing import BinaryIO, Generic, NoReturn, TypeVar

from fleetgen.errors import UnfinishedError
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.quantity import MIB

# Seconds of CPU time, so that a busy machine does not fail a valid template.
_FIRST_ALLOWANCE = 2.0
_ALLOWANCE_PER_CALL = 0.025
_MEMORY_ALLOWANCE = 512 * MIB
_SECONDS_BETWEEN_MEASURES = 0.005
_USAGE = "/proc/self/statm"  # macOS has none
_pickled = cache(pickle.dumps)

Item = TypeVar("Item")
Result = TypeVar("Result")
_LARGEST_FILE = 8 * MIB


class SiteCodeLimiter:
    """Limits the CPU time and memory of a site's code in a child. The main process runs none, and sets no limits."""

    def __init__(self, note: mmap.mmap | None = None) -> None:
        self._note = note
        self._left = _FIRST_ALLOWANCE
        self._limits = resource.getrlimit(resource.RLIMIT_AS)
        self._usage = os.open(_USAGE, os.O_RDONLY) if note and os.path.exists(_USAGE) else None
        self._used, self._measured_at = 0, -math.inf

    def run(self, site_code: Callable[[], Result], origin: Origin) -> Result:
        if self._note is None:
            return site_code()
        self._note.seek(0)
        self._note.write(_pickled(origin))
        signal.setitimer(signal.ITIMER_PROF, min(self._left + _ALLOWANCE_PER_CALL, 2 * _FIRST_ALLOWANCE))
        try:
            self._cap_memory(*self._limits)
            return site_code()
        finally:
            resource.setrlimit(resource.RLIMIT_AS, self._limits)
            self._left = signal.setitimer(signal.ITIMER_PROF, 0)[0]
            self._note[0] = 0

    def _cap_memory(self, soft: int, hard: int) -> None:
        if self._usage is None:
            return
        if (now := time.monotonic()) > self._measured_at + _SECONDS_BETWEEN_MEASURES:
            self._used, self._measured_at = int(os.pread(self._usage, 64, 0).split()[0]) * mmap.PAGESIZE, now
        if soft == resource.RLIM_INFINITY or soft > self._used + _MEMORY_ALLOWANCE:
            resource.setrlimit(resource.RLIMIT_AS, (self._used + _MEMORY_ALLOWANCE, hard))


class _Child(Generic[Item, Result]):
    def __init__(self, start: Callable[[SiteCodeLimiter], Callable[[Item], Result]], items: Sequence[Item]) -> None:
        self._note = mmap.mmap(-1, 8192)
        reading, writing = os.pipe()
        if sys.platform == "linux":  # with room for a few results, a child need not wait while another is read
            with suppress(OSError):
                fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, MIB)
        self._pid = os.fork()
        if self._pid == 0:
            os.close(reading)
            self._serve(start, items, os.fdopen(writing, "wb"))
        os.close(writing)
        self._pipe = os.fdopen(reading, "rb")

    def _serve(
        self, start: Callable[[SiteCodeLimiter], Callable[[Item], Result]], items: Sequence[Item], pipe: BinaryIO
    ) -> NoReturn:
        try:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            gc.freeze()  # a collection would touch, and so copy, all that the parent has built
            work = start(SiteCodeLimiter(self._note))
            for item in items:
                pickle.dump(work(item), pipe, pickle.HIGHEST_PROTOCOL)
                pipe.flush()
        except (BrokenPipeError, MemoryError):
            pass
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)

    def receive(self) -> Result | FindingError:
        try:
            result: Result = pickle.load(self._pipe)
        except (EOFError, pickle.UnpicklingError):
            if self._note[0] == 0:
                raise UnfinishedError(
                    "a process that was rendering ended early", "it may have run out of memory"
                ) from None
            message = "this ran past the limits on a site's code: 2 s of CPU time, and 512 MiB"
            origin = pickle.loads(self._note)
            return FindingError("input-limit", message, origin, "bound its loops and its arithmetic")
        return result

    def close(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._pipe.close()
        self._note.close()


def in_children(
    start: Callable[[SiteCodeLimiter], Callable[[Item], Result]],
    items: Sequence[Item],
    count: int,
    size: Callable[[Item], int],
) -> Iterator[Result]:
    """The result for each item, in order. Each of `count` children calls `start` once to get its function."""
    sizes = [size(item) for item in items]
    with ExitStack() as stack:
        due: list[tuple[int, int, _Child[Item, Result]]] = []
        for share in filter(None, _shares(sizes, count)):
            child = _Child(start, [items[index] for index in share])
            stack.callback(child.close)
            due += zip(accumulate(sizes[index] for index in share), share, repeat(child))
        due.sort(reverse=True)  # a child waits once its pipe is full, so results are taken as they should be ready
        received: dict[int, Result | FindingError] = {}
        for wanted in range(len(items)):
            while wanted not in received:
                _, index, child = due.pop()
                received[index] = child.receive()
            if isinstance(result := received.pop(wanted), FindingError):
                raise result
            yield result


def _shares(sizes: Sequence[int], count: int) -> list[list[int]]:
    """The indices for each child, busiest first. The largest item that is left goes to the child that has the least."""
    shares: list[list[int]] = [[] for _ in range(count)]
    loads = [0] * count
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        lightest = loads.index(min(loads))
        shares[lightest].append(index)
        loads[lightest] += sizes[index]
    return [sorted(shares[child]) for child in sorted(range(count), key=lambda child: -loads[child])]


def check_size(size: int, origin: Origin, hint: str = "render less") -> None:
    if size > _LARGEST_FILE:
        raise FindingError("input-limit", "the rendered file would be larger than 8 MiB", origin, hint)


def check_total_size(size: int, origin: Origin) -> None:
    """All files are held in memory until each is known to be valid."""
    if size > 256 * MIB:
        raise FindingError("input-limit", "the rendered files would exceed 256 MiB in all", origin, "render less")
