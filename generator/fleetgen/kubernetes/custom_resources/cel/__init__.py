"""CEL rules, evaluated by the Rust library `cel`, with some of the functions that Kubernetes adds to the language."""

import re
from functools import cache
from typing import Any

from fleetgen.kubernetes.custom_resources.cel.functions import (
    FUNCTIONS,
    MACROS,
    Context,
    FaultError,
    Program,
    UndecidedError,
    compile,
)
from fleetgen.kubernetes.custom_resources.cel.syntax import compiled_body, rewritten

_MOST_ITERATIONS = 10_000
# The library raises RuntimeError for whatever fails in a function, and keeps the cause only as text.
_FAULT_IN_A_FUNCTION = re.compile(
    r"Function '\w+' error: (?!Python function call failed: (?!FaultError|ValueError|IndexError))"
)


@cache
def compiled(rule: str) -> Program | None:
    """Returns None if the rule needs a function that is not defined here."""
    try:
        return compile(rewritten(rule))
    except (ValueError, RecursionError):
        return None


def verdict(rule: str, value: Any) -> bool | None:
    """Whether the rule holds, or None where only the server can tell."""
    if (program := compiled(rule)) is None:
        return None
    try:
        return _execute(program, _Evaluation().context(program, {"self": value})) is True
    except FaultError:
        return False
    except (UndecidedError, ValueError):  # the latter for a value that CEL has no type for
        return None


@cache
def _functions_of(program: Program) -> dict[str, Any]:
    """A context takes time for each function that it is given."""
    called = set(program.functions())
    return {name: function for name, function in FUNCTIONS.items() if name.rpartition(".")[2] in called}


def _execute(program: Program, context: Context) -> Any:
    try:
        return program.execute(context)
    except (KeyError, ZeroDivisionError) as error:
        raise FaultError from error
    except (RuntimeError, TypeError, ValueError, IndexError, OverflowError) as error:
        raise (FaultError if _FAULT_IN_A_FUNCTION.match(str(error)) else UndecidedError) from error


class _Evaluation:
    """One run of a rule. It counts iterations, since the library has no limit of its own."""

    def __init__(self) -> None:
        self._iterations = 0

    def context(self, program: Program, variables: dict[str, Any]) -> Context:
        return Context(variables, _functions_of(program) | {"_macro": self._macro, "_counted": self._counted})

    def _counted(self, items: Any) -> Any:
        self._iterations += len(items) if isinstance(items, list | dict) else 1
        if self._iterations > _MOST_ITERATIONS:
            raise UndecidedError
        return items

    def _macro(self, items: Any, name: str, variable: str, body: str, outer: dict[str, Any]) -> Any:
        program = compiled_body(body)
        context = self.context(program, outer)

        def run(item: Any) -> Any:
            self._counted([item])
            context.add_variable(variable, item)
            return _execute(program, context)

        return MACROS[name](items, run)
