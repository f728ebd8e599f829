"""Two states of an object, compared field by field."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any, NamedTuple

from fleetgen.documents.dialects import go_data
from fleetgen.documents.reader import Reader
from fleetgen.errors import BadValueError
from fleetgen.model.quantity import parse_quantity
from fleetgen.model.regex import regex

ORDER = "(order)"
"""The last step of the path where a list has the same items in another order."""

_IDENTIFIERS = ("mountPath", "name", "groupName", "deviceName", "key", "topologyKey", "id", "type")
_SETS = regex(
    "tolerations|taints|startupTaints|requirements|values|matchExpressions|.*SelectorTerms|topologySpreadConstraints"
    "|blockDeviceMappings|budgets|accessModes|imagePullSecrets|volumes|volumeMounts|ports|scaleSetLabels|add|drop"
)
"""Lists whose order means nothing."""
_OF_QUANTITIES = {"requests", "limits", "hard", "overhead", "default", "defaultRequest", "min", "max"}
_QUANTITIES = {"sizeLimit", "volumeSize", "divisor"}
_NOTHING_IF_EMPTY = {
    *("metadata", "labels", "annotations", "nodeSelector", "affinity", "securityContext"),
    *("resources", "requests", "limits", "data", "tags", "kubelet"),
}
"""Mappings that mean nothing when they are empty. Others may mean something, as `emptyDir: {}` does."""


class FieldChange(NamedTuple):
    path: tuple[str, ...]
    """Keys, and list items as `[name]` or `[0]`. The path continues into a YAML or JSON file in a ConfigMap."""
    old: Any
    new: Any
    """None where the field is not set."""
    is_cosmetic: bool = False
    """Whether the objects differ but mean the same: a set in another order, or a comment in an embedded file."""

    @property
    def field(self) -> str:
        return dotted(self.path)

    @property
    def lines(self) -> tuple[str, ...]:
        """The lines that differ, each after a - or a +. Empty unless the values are texts of several lines."""
        texts = [value for value in (self.old, self.new) if value is not None]
        if all(isinstance(text, str) for text in texts) and any("\n" in text for text in texts):
            return changed_lines(self.old, self.new)
        return ()


def dotted(path: tuple[str, ...]) -> str:
    """Joins a path, as in `spec.containers[runner].image`."""
    return "".join(step if step.startswith("[") else f".{step}" for step in path).removeprefix(".")


def field_changes(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[FieldChange]:
    """Compares plain data. A null or an empty list counts as a field that is not set, and `1024Mi` equals `1Gi`."""
    if _is_same(old, new):
        return
    key = path[-1] if path else ""
    if _are(dict, old, new):
        yield from _mapping_changes(old, new, path)
    elif _are(list, old, new):
        yield from _list_changes(old or [], new or [], path)
    elif isinstance(old, str) and isinstance(new, str) and key.endswith((".yaml", ".yml", ".json")):
        yield from _file_changes(old, new, path)
    elif not _is_same_amount(old, new, path):
        yield FieldChange(path, old, new)


def _is_same(old: Any, new: Any) -> bool:
    """`==` is not enough, because in Python `True == 1`."""
    is_a_scalar = not isinstance(old, dict | list) and isinstance(old, bool) == isinstance(new, bool)
    return bool(old == new) and (is_a_scalar or repr(old) == repr(new))


def _are(kind: type, old: Any, new: Any) -> bool:
    return all(value is None or isinstance(value, kind) for value in (old, new))


def _is_same_amount(old: Any, new: Any, path: tuple[str, ...]) -> bool:
    if _QUANTITIES.isdisjoint(path[-1:]) and _OF_QUANTITIES.isdisjoint(path[-2:-1]):
        return False
    try:
        return parse_quantity(str(old)) == parse_quantity(str(new))
    except BadValueError:
        return False


def _mapping_changes(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[FieldChange]:
    before, after = old or {}, new or {}
    for key in before | after:
        yield from field_changes(before.get(key), after.get(key), (*path, str(key)))
    if not (before or after) and _NOTHING_IF_EMPTY.isdisjoint(path[-1:]):
        yield FieldChange(path, old, new)


def _list_changes(old: list[Any], new: list[Any], path: tuple[str, ...]) -> Iterator[FieldChange]:
    is_set = bool(path and _SETS.fullmatch(path[-1]))
    if identifier := next((key for key in _IDENTIFIERS if _tells_apart(key, old) and _tells_apart(key, new)), None):
        before, after = ({item[identifier]: item for item in items} for items in (old, new))
        for name in before | after:
            pair, inner = (before.get(name), after.get(name)), (*path, f"[{name}]")
            yield from [FieldChange(inner, *pair)] if None in pair else field_changes(*pair, inner)
        was, now = [name for name in before if name in after], [name for name in after if name in before]
        if was != now:
            is_free = is_set or (path[-1:] == ("env",) and "$(" not in repr((old, new)))  # $(A) needs A before it
            yield FieldChange((*path, ORDER), was, now, is_free)
    elif is_set and old and len(old) == len(new) and not _unmatched(old, new):
        if any(any(field_changes(*pair)) for pair in zip(old, new, strict=True)):
            yield FieldChange((*path, ORDER), old, new, is_cosmetic=True)
    elif len(old) == len(new) and all(isinstance(item, dict) for item in (*old, *new)):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from field_changes(*pair, (*path, f"[{index}]"))
    elif is_set and all(isinstance(item, dict) for item in (*old, *new)):
        yield from (FieldChange((*path, "[]"), item, None) for item in _unmatched(old, new))
        yield from (FieldChange((*path, "[]"), None, item) for item in _unmatched(new, old))
    else:
        yield FieldChange(path, old or None, new or None)


def _tells_apart(key: str, items: list[Any]) -> bool:
    names = [item.get(key) if isinstance(item, dict) else None for item in items]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)


def _unmatched(items: list[Any], others: list[Any]) -> list[Any]:
    left = list(items)
    for other in others:
        if other in left:
            left.remove(other)
    return left


def _file_changes(old: str, new: str, path: tuple[str, ...]) -> Iterator[FieldChange]:
    before, after = _parsed(old), _parsed(new)
    if before is None or after is None:
        yield FieldChange(path, old, new)
    elif changes := list(field_changes(before, after, path)):
        yield from changes
    elif before == after:
        yield FieldChange(path, old, new, is_cosmetic=True)


@lru_cache(maxsize=1024)  # about half of all files repeat across clusters
def _parsed(text: str) -> dict[str, Any] | None:
    nodes, problems = Reader().documents_and_faults(text, "")
    data = go_data(nodes[0]) if len(nodes) == 1 and not problems else None
    return data if isinstance(data, dict) else None


@lru_cache(maxsize=1024)
def changed_lines(old: str | None, new: str | None) -> tuple[str, ...]:
    """Returns the lines that differ, each after a - or a +."""
    before, after = ([] if text is None else text.split("\n") for text in (old, new))
    lines: list[str] = []
    for action, first, last, new_first, new_last in SequenceMatcher(None, before, after).get_opcodes():
        if action != "equal":
            lines += (*(f"-{line}" for line in before[first:last]), *(f"+{line}" for line in after[new_first:new_last]))
    return tuple(lines)
