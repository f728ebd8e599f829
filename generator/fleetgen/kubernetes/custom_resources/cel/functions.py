"""The functions and macros that the API server has, and that the library lacks or runs differently."""

import logging
import re
import sys
from collections.abc import Callable, Iterable
from datetime import datetime
from types import ModuleType
from typing import Any

Body = Callable[[Any], Any]
_stand_in = ModuleType("cel.cli")
sys.modules.setdefault("cel.cli", _stand_in)
try:
    from cel.cel import Context, OptionalValue, Program, compile
    from cel.stdlib import EXTENSIONS
finally:
    if sys.modules["cel.cli"] is _stand_in:
        del sys.modules["cel.cli"]

logging.getLogger("cel").addHandler(logging.NullHandler())  # it logs each error that it also raises

__all__ = ["EXTENSIONS", "Context", "OptionalValue", "Program", "compile"]


class FaultError(Exception):
    """A rule fails to run on this value, as when a key is absent or a text is no number. The server refuses that."""


class UndecidedError(Exception):
    """A rule fails to run for a reason that the server may not have."""


def _any_is(wanted: bool, items: Iterable[Any], body: Body) -> bool:
    """An error for one item does not count if another item decides the result."""
    failure: Exception | None = None
    for item in items:
        try:
            if body(item) is wanted:
                return True
        except FaultError as fault:
            failure = failure or fault
        except UndecidedError as undecided:
            failure = undecided
    if failure:
        raise failure
    return False


MACROS: dict[str, Callable[[Any, Body], Any]] = {
    "all": lambda items, body: not _any_is(False, items, body),
    "exists": lambda items, body: _any_is(True, items, body),
    "sortBy": lambda items, body: sorted(items, key=body),
    "optMap": lambda given, body: OptionalValue.of(body(given.value())) if given.has_value() else given,
    "optFlatMap": lambda given, body: body(given.value()) if given.has_value() else given,
}


def _select(parent: Any, key: Any) -> OptionalValue:
    if isinstance(parent, OptionalValue):
        return _select(parent.value(), key) if parent.has_value() else parent
    keys = range(len(parent)) if isinstance(parent, list) else parent.keys()
    return OptionalValue.of(parent[key]) if key in keys else OptionalValue.none()


def _present(entries: Any) -> Any:
    if isinstance(entries, dict):
        return {key: entry.value() for key, entry in entries.items() if entry.has_value()}
    return [entry.value() for entry in entries if entry.has_value()]


_ASCII_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t\n\f\r "}
_ESCAPE = r"\\Q.*?(?:\\E|\Z)|\\[pPx]\{.*?\}|\\."
_IN_A_CLASS = re.compile(rf"\[:\^?\w+:\]|\\[dwsDWS]-?|{_ESCAPE}|[\[&~]|(?<=-)-", re.DOTALL)
_IN_A_PATTERN = re.compile(rf"{_ESCAPE}|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]\\])*\]|\{{(?!\d+(?:,\d*)?\}})", re.DOTALL)


def _in_rust(match: re.Match[str]) -> str:
    """Respells a part of an RE2 pattern. In Rust's dialect classes have all of Unicode, and more signs are special."""
    part = match[0]
    if len(part) == 1 or part in (r"\<", r"\>"):
        return rf"\x{ord(part[-1]):02x}"
    if part[0] == "[":
        return part if match.re is _IN_A_CLASS else "[" + _IN_A_CLASS.sub(_in_rust, part[1:])
    if part[1] == "Q":
        return "".join(rf"\x{{{ord(sign):x}}}" for sign in part[2:].removesuffix(r"\E"))
    if members := _ASCII_CLASSES.get(part[1].lower()):
        return f"[{'^' if part[1].isupper() else ''}{members}]" + part[2:].replace("-", r"\-")
    return f"(?-u:{part})" if part == r"\b" else part


_MATCHES = compile("text.matches(pattern)")


def _matches(text: str, pattern: str) -> Any:
    try:
        return _MATCHES.execute(Context({"text": text, "pattern": _IN_A_PATTERN.sub(_in_rust, pattern)}))
    except RuntimeError as error:
        raise (FaultError if "regex parse error" in str(error) else UndecidedError) from error


_DURATION = compile("duration(text)")


def _duration(text: Any) -> Any:
    """The library ignores what follows a duration."""
    if not isinstance(text, str):
        return text
    if not re.fullmatch(r"[-+]?(0|((\d+(\.\d*)?|\.\d+)(ns|[uµm]?s|m|h))+)", text):
        raise FaultError
    return _DURATION.execute(Context({"text": text.removeprefix("+").replace("µ", "u")}))


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_as_text, value))}]"
    if isinstance(value, str | int | float):
        return str(value)
    raise UndecidedError


def _format(template: str, values: list[Any]) -> str:
    rest = iter(values)

    def filled(clause: re.Match[str]) -> str:
        if clause[1] == "%":
            return "%"
        return _as_text(next(rest)) if clause[1] == "s" else f"{next(rest):{clause[1]}}"

    return re.sub(r"%((?:\.\d+)?.)", filled, template)


def _in_zone(read: Callable[[datetime], int]) -> Callable[[datetime, str], int]:
    """The library reads the parts of a time only in UTC."""

    def in_zone(time: datetime, zone: str) -> int:
        from zoneinfo import ZoneInfo  # it is slow to import, and no built-in rule needs it

        return read(time.astimezone(datetime.strptime(zone, "%z").tzinfo if ":" in zone else ZoneInfo(zone)))

    return in_zone


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **EXTENSIONS["strings"],
    **EXTENSIONS["lists"],
    "bool": EXTENSIONS["core"]["bool"],
    "format": _format,
    # These are called only for the types that the library's own functions do not take.
    "string": _as_text,
    "int": lambda time: int(time.timestamp()),
    "getFullYear": _in_zone(lambda time: time.year),
    "getMonth": _in_zone(lambda time: time.month - 1),
    "getDate": _in_zone(lambda time: time.day),
    "getDayOfMonth": _in_zone(lambda time: time.day - 1),
    "getDayOfWeek": _in_zone(lambda time: time.isoweekday() % 7),
    "getDayOfYear": _in_zone(lambda time: time.timetuple().tm_yday - 1),
    "getHours": _in_zone(lambda time: time.hour),
    "getMinutes": _in_zone(lambda time: time.minute),
    "getSeconds": _in_zone(lambda time: time.second),
    "getMilliseconds": _in_zone(lambda time: time.microsecond // 1000),
    # Only a rewritten rule has these.
    "_select": _select,
    "_present": _present,
    "_size": len,  # the library counts the bytes of a text
    "_matches": _matches,
    "_duration": _duration,
    # Kubernetes adds these to the language.
    "find": lambda text, pattern: (re.search(pattern, text) or [""])[0],
    "findAll": lambda text, pattern: [match[0] for match in re.finditer(pattern, text)],
    "isSorted": lambda items: items == sorted(items),
    "sum": sum,
    "min": min,
    "max": max,
}
