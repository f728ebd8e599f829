"""One release's values, put together from its layers as Helm does it."""

import re
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import Any, Protocol

from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.embedded import embedded_yaml
from fleetgen.documents.node import YamlNode
from fleetgen.documents.scalars import go_data
from fleetgen.kubernetes.store import StoredObject
from fleetgen.model.finding import Sourced
from fleetgen.model.text import quoted


class Surroundings(Protocol):
    """Where the files and objects that a release names are found."""

    def values_file(self, path: Fragment) -> Fragment | None: ...

    def find(self, kind: str, name: str, namespace: str) -> StoredObject | None: ...


class Layers:
    """From the weakest to the strongest."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self.read: list[Fragment] = []
        self.unread: list[Sourced[str]] = []

    def add(self, values: Fragment) -> None:
        self.read += filter(None, [values])

    def add_file(self, path: Fragment) -> None:
        if (values := self._surroundings.values_file(path)) is not None:
            self.add(values)
        else:
            self.unread.append(Sourced(f"the values in {quoted(path.data)}", path))

    def add_config_map(self, reference: Fragment, namespace: str) -> None:
        """One of Flux's `valuesFrom`."""
        kind, name = reference.get("kind"), str(reference.get("name"))
        is_whole = kind == "ConfigMap" and not reference["targetPath"]
        found = self._surroundings.find(kind, name, namespace) if is_whole else None
        if found and (text := found.root["data"][str(reference.get("valuesKey", default="values.yaml"))]):
            self.add(embedded_yaml(text))
        elif kind != "Secret":  # those are for credentials, which the rules do not look at
            self.unread.append(Sourced(f"the values in the {kind} {name}", reference["name"]))

    def add_assignments(self, items: Iterable[Fragment], *, as_text: bool = False) -> None:
        """What `helm --set` makes of each `{name: a.b, value: 1}`."""
        for item in items:
            name, value = str(item.get("name")), item.get("value")
            if "[" in name or value is None:
                self.unread.append(Sourced(f"the values that are set as {quoted(name)}", item["name"]))
                continue
            if as_text or item.get("forceString"):
                value = str(value)
            elif isinstance(value, str) and re.fullmatch("true|false|null|0|-?[1-9][0-9]*", value):
                value = go_data(YamlNode(value, plain=True))
            for key in reversed(re.split(r"(?<!\\)\.", name)):
                value = {key.replace("\\.", "."): value}
            self.add(Document(value, item.at("value")).root)

    def merged(self, release: Fragment) -> Fragment:
        """To Helm, null removes a key."""
        if len(self.read) == 1:
            return Fragment(self.read[0].document, self.read[0].path, without_nulls(self.read[0].data))
        data: Any = without_nulls(reduce(_over, (layer.data for layer in self.read), {}))
        return Document(data, release.at(), partial(_trees, self.read), owners=release.document.owners).root


def _over(base: Any, top: Any) -> Any:
    """As Helm merges: mappings by key, and anything else is replaced."""
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _over(base.get(key), value) for key, value in top.items()}
    return top


def _trees(layers: Sequence[Fragment]) -> list[YamlNode]:
    return [layer.tree for layer in layers]
