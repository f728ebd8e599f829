"""One release's values, put together from its layers as Helm does it."""

import re
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import Any

from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.documents.redaction import redacted
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import FindingError, Unknown
from fleetgen.model.text import quoted

_INDEX = re.compile(r"\[[0-9]{1,2}\]")
_LONGEST_NAME = 250
"""The limit for the name of an assignment, in which each step is a level of nesting."""
MOST_LAYERS = 500


class Layers:
    """The layers of a release's values. A later layer overrides an earlier one."""

    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        self.read: list[Fragment] = []
        self.unknown: list[Unknown] = []
        self._in_lists: list[tuple[list[str | int], Any]] = []

    def add(self, values: Fragment) -> None:
        self.read += filter(None, [values])
        if len(self.read) > MOST_LAYERS:
            message = f"the release has more than {MOST_LAYERS} values files and parameters"
            raise FindingError("input-limit", message, values.at(), "put the values in one file")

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
            value = text if as_text or item.get("forceString") else _typed(text)
            if _INDEX.search(name):  # this cannot be a layer, whose list would replace the whole list
                self._in_lists.append((_steps(name), value))
            else:
                self.add(Document(_assigned(None, _steps(name), value), item.at("value")).root)

    def merged(self, release: Fragment) -> Fragment:
        """Merges the layers. As in Helm, null removes a key."""
        if len(self.read) == 1 and not self._in_lists:
            return Fragment(self.read[0].document, self.read[0].path, without_nulls(self.read[0].data))
        data: Any = reduce(_over, (layer.data for layer in self.read), {})
        for steps, value in self._in_lists:
            data = _assigned(data, steps, value)
        trees = partial(_trees, self.read)
        return Document(redacted(without_nulls(data)), release.at(), trees, owners=release.document.owners).root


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


def _trees(layers: Sequence[Fragment]) -> list[YamlNode]:
    return [layer.tree for layer in layers]
