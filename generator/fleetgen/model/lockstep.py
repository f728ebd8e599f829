"""Does the same work for many items, one step at a time.

A runner passes through far more code than a CPU's caches and branch predictor can hold. Taking each step for many
runners before the next one is about a tenth faster than taking each runner through all of them.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Steps = Generator[None, None, T]
"""The work for one item. Each bare `yield` ends a step, and it returns a T."""
_AT_ONCE = 100


def all_at_once(work: Callable[P, Steps[T]]) -> Callable[P, T]:
    """The same function, for a caller that has only one item."""
    return lambda *arguments, **options: next(in_lockstep([work(*arguments, **options)]))


def in_lockstep(work: Iterable[Steps[T]]) -> Iterator[T]:
    """The results, in order."""
    waiting = iter(work)
    while running := dict(enumerate(islice(waiting, _AT_ONCE))):
        results = {}
        while running:
            for index, steps in list(running.items()):
                try:
                    next(steps)
                except StopIteration as end:
                    results[index] = end.value
                    del running[index]
        yield from (results[index] for index in range(len(results)))
