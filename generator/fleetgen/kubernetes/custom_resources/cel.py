"""CEL rules, evaluated by Google's C++ library, with some of the functions that Kubernetes adds to the language."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_lists, ext_optional, ext_strings

_BOOL, _TEXT, _ANY = cel.Type.BOOL, cel.Type.STRING, cel.Type.DYN
_LIST = cel.Type.List(_ANY)
# The server refuses an object for which a rule fails to run, as when a key is absent or a text is no number.
# Other statuses may come from a function that only Kubernetes has.
_FAULTS_OF_THE_VALUE = ("NOT_FOUND", "INVALID_ARGUMENT")


def _method(name: str, parameters: list[cel.Type], result: cel.Type, run: Callable[..., Any]) -> cel.FunctionDecl:
    return cel.FunctionDecl(name, [cel.Overload(f"kubernetes_{name}", result, parameters, is_member=True, impl=run)])


@cache
def _environment() -> cel.Env:
    return cel.NewEnv(
        variables={"self": _ANY},
        extensions=[ext_strings.ExtStrings(), ext_lists.ExtLists(), ext_optional.ExtOptional()],
        functions=[
            _method("find", [_TEXT, _TEXT], _TEXT, lambda text, pattern: (re.search(pattern, text) or [""])[0]),
            _method("findAll", [_TEXT, _TEXT], _LIST, lambda text, pattern: [m[0] for m in re.finditer(pattern, text)]),
            _method("isSorted", [_LIST], _BOOL, lambda items: items == sorted(items)),
            _method("sum", [_LIST], _ANY, sum),
            _method("min", [_LIST], _ANY, min),
            _method("max", [_LIST], _ANY, max),
        ],
    )


@cache
def compiled(rule: str) -> cel.Expression | None:
    """Returns None if the rule needs a function that is not defined here."""
    try:
        return _environment().compile(rule)
    except RuntimeError:
        return None


def verdict(rule: str, value: Any) -> bool | None:
    """Whether the rule holds, or None where only the server can tell."""
    if (expression := compiled(rule)) is None:
        return None
    try:
        result = expression.eval(data={"self": value})
    except RuntimeError:  # the library's budget of 10,000 iterations
        return None
    if result.type() == cel.Type.ERROR:
        return False if result.value().startswith(_FAULTS_OF_THE_VALUE) else None
    return result.value() is True
