"""The fields that differ between two renderings, without those that only repeat a changed value."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from fleetgen.comparing.clusters import Action, Difference
from fleetgen.kubernetes.comparing import FieldChange, field_changes
from fleetgen.model.regex import regex
from fleetgen.output.deployed import Files, documents, identified, is_applied, objects_in
from fleetgen.output.differences import FILE, ChangedField, object_fields, whole
from fleetgen.project.runner import slug

_WORD = regex("[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+")
_IN_TOO_MANY_KEYS = {"runner", "runners"}


def def_named_in(text: str, names: Mapping[str, str]) -> str | None:
    """The names of files and objects end in the name of their def. `names` is keyed by slug."""
    words = slug(text).split("-")
    return next(filter(None, (names.get("-".join(words[start:])) for start in range(len(words)))), None)


class Explanations:
    """The changed values of one cluster."""

    def __init__(self, differences: Iterable[Difference], defs: Iterable[str], members: Mapping[str, str]) -> None:
        """`defs` are the names of its runners and pools. `members` maps runners that share a file to that file."""
        self._defs, self._members = {slug(name): name for name in defs}, members
        self._values: dict[str, list[Difference]] = {}
        self._coming_or_going: set[str] = set()
        for one in differences:
            if one.action in (Action.ADD, Action.REMOVE):
                self._coming_or_going.add(one.name)
            else:
                self._values.setdefault(one.name, []).append(one)

    def explain(self, field: ChangedField) -> bool:
        path, old, new, _ = field.change
        items = [step[1:-1] for step in path if step.startswith("[")]
        texts = [PurePosixPath(field.path).stem, *items]
        owners = [def_named_in(text, self._defs) for text in texts]
        is_whole = (old is None or new is None) and (not path or path[-1].startswith("["))
        if is_whole and owners[-1] in self._coming_or_going:
            return True
        sharing = (name for name, file in self._members.items() if file == field.path and not path)
        values = [one for owner in ("", *filter(None, owners), *sharing) for one in self._values.get(owner, ())]
        leaves = list(_leaves(field.change))
        return bool(leaves) and all(any(_follows(leaf, value) for value in values) for leaf in leaves)


def _leaves(change: FieldChange) -> Iterator[FieldChange]:
    """Splits a change into its smallest parts: the fields of an added or removed item, or the lines of a text."""
    if lines := change.lines:
        gone, come = ([line[1:] for line in lines if line[0] == sign] for sign in "-+")
        if len(gone) == len(come):
            yield from (FieldChange((old,), old, new) for old, new in zip(gone, come, strict=True))
    elif isinstance(item := change.old or change.new, dict) and None in (change.old, change.new):
        inner = (one for one in field_changes(change.old, change.new, change.path) if (one.old or one.new) != item)
        yield from (one for one in inner if f"[{one.old or one.new}]" != change.path[-1])
    else:
        yield change


def _follows(field: FieldChange, value: Difference) -> bool:
    """Whether the field changes from the value's old text to its new text, and has a name like the value's key."""
    old, new, before, after = map(_text, (field.old, field.new, value.before, value.after))
    if before is None or after is None:  # what stands in for a value that is not set is a default, or nothing
        is_alike = (old, new) != (None, None) and (new == after if before is None else old == before)
    else:
        is_alike = (old, new) == (before, after) or bool(old and before and _replaced(old, before, after) == new)
    return is_alike and _share_a_word(value.key.rpartition(".")[2], " ".join(field.path[-3:]))


def _text(value: Any) -> str | None:
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _replaced(text: str, old: str, new: str) -> str:
    start, end = (edge * letter.isalnum() for edge, letter in ((r"(?<![^\W_])", old[0]), (r"(?![^\W_])", old[-1])))
    return re.sub(start + re.escape(old) + end, lambda _: new, text)


def _share_a_word(key: str, field: str) -> bool:
    """A word may also be part of another, as `cpu` is of `vcpu`."""
    ours, theirs = ({word.lower() for word in _WORD.findall(text)} - _IN_TOO_MANY_KEYS for text in (key, field))
    return any(a == b or (min(len(a), len(b)) > 2 and (a in b or b in a)) for a in ours for b in theirs)


def changed_fields(cluster: str, before: Files, after: Files) -> Iterator[ChangedField]:
    """An object may move between files without a change. A removed object is an impact, and is not listed here."""
    paths = [path for path in {**before, **after} if before.get(path) != after.get(path)]
    yield from object_fields(cluster, objects_in(before, paths), objects_in(after, paths))
    for path in paths:
        old, new = (_content(path, files.get(path)) for files in (before, after))
        if (old is None) != (new is None):
            changes = [whole(is_new=old is None)]
        elif isinstance(old, str) or isinstance(new, str):
            changes = [FieldChange((), before[path], after[path])]
        else:
            changes = list(field_changes(old, new))
        yield from (ChangedField(cluster, FILE, PurePosixPath(path).stem, change, path) for change in changes)


def _content(path: str, text: str | None) -> Any:
    """What a file holds apart from Kubernetes objects: its data, or its text if it is not YAML or JSON."""
    if text is None or not (found := documents(path, text)):
        return text
    others = [one.data for one in found if not (is_applied(path) and any(identified([one.root])))]
    return others[0] if len(others) == 1 and isinstance(others[0], dict) else others or None
