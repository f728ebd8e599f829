"""One release's values, put together from its layers as Helm does it."""

import re
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import Any

from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.documents.redaction import redacted
from fleetgen.documents.tracing import source
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import FindingError, Route, Unknown
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted

_INDEX = regex(r"\[[0-9]{1,2}\]")
_LONGEST_NAME = 250
"""The limit for the name of an assignment, in which each step is a level of nesting."""
MOST_LAYERS = 500
_Assignment = tuple[list[str | int], Any, Fragment]
"""A path, its value, and the item that sets it."""


class Layers:
    """The layers of a release's values. A later layer overrides an earlier one, and assignments come last."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self.read: list[Fragment] = []
        self.unknown: list[Unknown] = []
        self._assignments: list[_Assignment] = []

    def add(self, values: Fragment) -> None:
        self.read += filter(None, [values])
        self._note_template(values)
        self._check_count(values)

    def add_file(self, written: Fragment, path_from_the_top: str | None = None) -> None:
        """Without the second argument, the path leads from the folder of the file in which it is written."""
        path, is_from_the_top = path_from_the_top or str(written.data), path_from_the_top is not None
        if documents := self._store.values_file(written, path, from_the_top=is_from_the_top):
            self.add(as_one(documents))
        else:
            self.unknown.append(Unknown(f"the values in {quoted(written.data)}", written.at()))

    def note_unread(self, written: Fragment, what: str) -> None:
        """For a field that adds values in a way that fleetgen does not follow."""
        if written.data:
            self.unknown.append(Unknown(f"the values in {what}", written.at(), is_a_layer=False))

    def add_assignments(self, items: Iterable[Fragment], *, as_text: bool = False) -> None:
        """Adds each `{name: a.b, value: 1}` as `helm --set` does."""
        for item in items:
            name, value = str(item.get("name")), item.get("value")
            if value is None or len(name) > _LONGEST_NAME or "[" in _INDEX.sub("", name):
                self.unknown.append(Unknown(f"the values that are set as {quoted(name)}", item.at("name")))
                continue
            text = str(value).lower() if isinstance(value, bool) else str(value)
            steps = _steps(name)
            value = _assignable(text, as_text=bool(as_text or item.get("forceString")))
            self._assignments.append((steps, value, item))
            self._check_count(item)

    @property
    def assigned(self) -> frozenset[str]:
        return frozenset(str(steps[0]) for steps, _, _ in self._assignments)

    def merged(self, release: Fragment, defaults: Fragment | None = None) -> Fragment:
        """As in Helm, null removes a key. `defaults` are those of the team's own chart, in which no list is edited."""
        self._note_template(release)
        layers = [*filter(None, [defaults]), *self.read]
        if len(layers) == 1 and not self._assignments:
            return Fragment(layers[0].document, layers[0].path, without_nulls(layers[0].data))
        data: Any = reduce(_over, (layer.data for layer in self.read), {})
        is_whole = not any(unknown.is_a_layer for unknown in self.unknown)
        for steps, value, _ in self._assignments:
            if is_whole or all(isinstance(step, str) for step in steps):  # the rest of its list may not be known
                data = _assigned(data, steps, value)
        data = redacted(without_nulls(_over(defaults.data, data) if defaults else data))
        trees = partial(_trees, layers, self._assignments)
        return Document(data, release.at(), trees, owners=release.document.owners).root

    def _check_count(self, last: Fragment) -> None:
        if len(self.read) + len(self._assignments) > MOST_LAYERS:
            message = f"the release has more than {MOST_LAYERS} values files and parameters"
            raise FindingError("input-limit", message, last.at(), "put the values in one file")

    def _note_template(self, part: Fragment) -> None:
        self.unknown += (unknown for unknown in self._store.unrendered(part) if unknown not in self.unknown)


def as_one(documents: Sequence[Fragment]) -> Fragment:
    """Merges the documents of a values file as Helm does. Nulls stay, because they remove keys of lower layers."""
    if len(documents) == 1:
        return documents[0]
    return Document(reduce(_over, (one.data for one in documents)), documents[0].at(), partial(_trees, documents)).root


def _steps(name: str) -> list[str | int]:
    parts = re.split(r"(?<!\\)\.", _INDEX.sub(r".\g<0>", name))
    return [int(part[1:-1]) if _INDEX.fullmatch(part) else part.replace("\\.", ".") for part in parts]


def _assigned(data: Any, steps: Sequence[str | int], value: Any) -> Any:
    if not steps:
        return value
    if isinstance(step := steps[0], str):
        entries = data if isinstance(data, dict) else {}
        return entries | {step: _assigned(entries.get(step), steps[1:], value)}
    items = list(data) if isinstance(data, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = _assigned(items[step], steps[1:], value)
    return items


def _assignable(text: str, *, as_text: bool) -> Any:
    """`{a,b}` is a list."""
    if text.startswith("{") and text.endswith("}") and not text.startswith("{{"):
        return [item if as_text else _typed(item) for item in text[1:-1].split(",")]
    text = text.replace("\\,", ",")
    return text if as_text else _typed(text)


def _typed(text: str) -> Any:
    """`--set` does not read YAML: it knows three words, in any case, and whole numbers that do not start with 0."""
    if re.fullmatch("0|([-+][0-9]|[1-9])[0-9]{0,17}", text):
        return int(text)
    return {"true": True, "false": False, "null": None}.get(text.lower(), text)


def _over(base: Any, top: Any) -> Any:
    """As Helm merges: mappings by key, and anything else is replaced."""
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _over(base.get(key), value) for key, value in top.items()}
    return top


def _trees(layers: Sequence[Fragment], assignments: Sequence[_Assignment] = ()) -> list[YamlNode]:
    """An assignment that names an item of a list is known by the other fields that are set in that item."""
    assigned: Any = {}
    for steps, value, item in assignments:
        route: Route = ()
        for step in steps:
            route = (route, step)
        leaf = source(value, item.at("value")._replace(route=route))
        leaf.key = item.at("name")._replace(route=route)
        assigned = _assigned(assigned, steps, leaf)
    return [*(layer.tree for layer in layers), _around(assigned)]


def _around(data: Any) -> YamlNode:
    """What holds assigned values is placed at the first of them."""
    if isinstance(data, dict | list):
        inner = {key: _around(value) for key, value in (data.items() if isinstance(data, dict) else enumerate(data))}
        first = next((child.key for child in inner.values() if child.key), None)
        place = first and first._replace(route=first.route[0] if first.route else ())
        return YamlNode(inner if isinstance(data, dict) else list(inner.values()), place, place)
    return source(data)
