"""The ways that a run of a workflow may go.

Whatever differs between runs is a question with a few answers: which row of the matrix, whether this is a push. Work
is done once for each set of answers, so one condition has one outcome wherever it is written.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct

from fleetgen.workflows.expressions.syntax import Expression, parse
from fleetgen.workflows.expressions.values import Unknown, Value, order, parts, result_of

MOST_STEPS = 2_000_000
MOST_RUNS = 4096
T = TypeVar("T")


class OutOfStepsError(Exception):
    """Abandons all workflows."""


class TooManyError(Exception):
    """Abandons one job. Its text says what there are too many of."""


class Budget:
    """Bounds the time and the memory that a workflow takes."""

    def __init__(self, steps: int = MOST_STEPS) -> None:
        self.left = steps
        self._parsed: dict[str, list[Expression] | None] = {}

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise OutOfStepsError

    def spend_on(self, value: Value) -> None:
        for part in parts(value):
            self.spend(1 + len(part) // 64 if isinstance(part, str) else 1)

    def parsed(self, text: str) -> list[Expression] | None:
        if text not in self._parsed:
            self.spend(len(text))
            self._parsed[text] = parse(text)
        return self._parsed[text]


class Run(Struct):
    budget: Budget
    _answers: dict[Hashable, Any] = {}
    _untried: list[dict[Hashable, Any]] = []

    def each_way(self, work: Callable[["Run"], T]) -> Iterator[T]:
        """The result of `work` for each way that this run may go on."""
        untried = [dict(self._answers)]
        for _ in range(MOST_RUNS):
            yield work(Run(self.budget, untried.pop(), untried))
            if not untried:
                return
        raise TooManyError(f"its matrices and conditions have more than {MOST_RUNS:,} combinations")

    def choose(self, question: Hashable, options: Callable[[], Sequence[T]]) -> T:
        """There must be at least one option. They are worked out once, however many ways follow."""
        if question not in self._answers:
            found = options()
            self.budget.spend(len(found) * (1 + len(self._answers) // 4))
            self._untried += ({**self._answers, question: other} for other in reversed(found[1:]))
            self._answers[question] = found[0]
        answer: T = self._answers[question]
        return answer

    @property
    def has_guessed(self) -> bool:
        return any(isinstance(question, Unknown) for question in self._answers)

    def has_equated(self, text: str) -> bool:
        """Whether some unknown value has been taken to be this text."""
        return text in self._answers.values()

    def is_true(self, value: Value) -> bool:
        if isinstance(value, Unknown):
            return self.choose(value, lambda: (True, False))
        return isinstance(value, list | dict) or (bool(value) and not (isinstance(value, float) and math.isnan(value)))

    def is_equal(self, left: Value, right: Value) -> bool:
        """An unknown value that is taken to equal one thing then equals nothing else."""
        if isinstance(right, Unknown):
            left, right = right, left
        if not isinstance(left, Unknown):
            return order(left, right) == 0
        if ("value of", left) in self._answers and not isinstance(right, Unknown):
            return order(self._answers["value of", left], right) == 0
        is_equal = self.is_true(result_of("==", left, right))
        if is_equal and not isinstance(right, Unknown):
            self._answers["value of", left] = right
        return is_equal
