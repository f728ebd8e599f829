"""Plain data in which every value can name its origin, even if no single file holds that data.

Rendered text, and a pod as a chart or a hook completes it, are put together from several sources. Few of their values
ever get a finding, so the data stays plain, and origins are worked out when the first is asked for.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property, reduce
from operator import getitem
from typing import Any

import msgspec
from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import traced
from fleetgen.model.finding import Origin, Path, Sourced

_NO_ITEMS: Iterator[Any] = iter(())


def without_nulls(data: Any) -> Any:
    """Kubernetes takes a null field for one that is not there. Data without any is returned as it is."""
    return _without_nulls(data) if b"null" in msgspec.json.encode(data) else data


def _without_nulls(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_nulls(one) for key, one in data.items() if one is not None}
    return [_without_nulls(one) for one in data] if isinstance(data, list) else data


class Document(Struct, eq=False, dict=True):
    data: Any
    fallback: Origin
    """The origin of a value that no source accounts for."""
    sources: Callable[[], Iterable[YamlNode]] = tuple
    """Returns trees shaped like the data, or like parts of it. If several have a value, the last one set it."""
    template: str | None = None
    """The text of the file that `fallback` names, if that is a template in which to look for the line."""
    owners: tuple[Origin, ...] = ()
    """The defs that it is rendered for."""
    text: str = ""
    """The text that it was read from, if any."""
    embedded: tuple["Document", ...] = ()
    """Documents whose text may be one of its values, such as a file in a ConfigMap."""
    is_built_in: bool = False
    """Whether a built-in template rendered it unchanged, with no value that a built-in CRD's rules could refuse."""

    @cached_property
    def tree(self) -> YamlNode:
        return traced(self.data, list(self.sources()), self.fallback, self.template)

    @property
    def is_a_sites(self) -> bool:
        """Whether a site's template rendered it, or a file inside it."""
        return any(document.template for document in (self, *self.embedded))

    @property
    def root(self) -> "Fragment":
        return Fragment(self, (), self.data)


class Fragment(Struct, frozen=True, eq=False, gc=False):
    """A place in a document. Its data is None where the document has nothing, so that lookups can be chained."""

    document: Document
    path: Path
    data: Any

    def __bool__(self) -> bool:
        return self.data is not None

    def __getitem__(self, key: str) -> "Fragment":
        data = self.data.get(key) if type(self.data) is dict else None
        return Fragment(self.document, self.path + (key,), data)  # noqa: RUF005 - unpacking is slower, and this is hot

    def __iter__(self) -> Iterator["Fragment"]:
        """The items of a list. Any other value has none."""
        if type(self.data) is not list:
            return _NO_ITEMS
        document, path = self.document, self.path
        return iter([Fragment(document, (*path, index), item) for index, item in enumerate(self.data)])

    def having(self, key: str) -> list["Fragment"]:
        """The items of a list that have this key. It spares making a fragment of each of the others."""
        if type(self.data) is not list:
            return []
        items = enumerate(self.data)
        return [
            Fragment(self.document, (*self.path, n), item) for n, item in items if type(item) is dict and key in item
        ]

    def column(self, key: str) -> list[Any]:
        """What each item of a list has for this key."""
        if type(self.data) is not list:
            return []
        return [item.get(key) if type(item) is dict else None for item in self.data]

    def fields(self, keys: Container[str]) -> list[tuple[str, "Fragment"]]:
        """The entries of a mapping that have one of these keys."""
        return [(key, self[key]) for key in self.data if key in keys] if type(self.data) is dict else []

    def follow(self, path: Path) -> "Fragment":
        """Returns the fragment at `path`, which must exist."""
        return Fragment(self.document, (*self.path, *path), reduce(getitem, path, self.data))

    def get(self, *keys: str, default: Any = None) -> Any:
        data = self.data
        for key in keys:
            data = data.get(key) if type(data) is dict else None
        return default if data is None else data

    def sourced(self, default: Any = None) -> Sourced[Any]:
        return Sourced(default if self.data is None else self.data, self)

    def derived(self, data: Any) -> "Fragment":
        """Returns a new document with `data`. Values that came from this fragment keep their origins."""
        return Document(data, self.document.fallback, self.as_sources, owners=self.document.owners).root

    def as_sources(self) -> list[YamlNode]:
        return [self.tree]

    def entries(self) -> dict[str, "Fragment"]:
        return {key: self[key] for key in self.data} if type(self.data) is dict else {}

    @property
    def tree(self) -> YamlNode:
        """This fragment as nodes with origins, to use as a source of another document."""
        return self.document.tree.child(*self.path) or YamlNode(None)

    def at(self, *path: str | int) -> Origin:
        return self.document.tree.at(*self.path, *path)

    def key_at(self, *path: str | int) -> Origin:
        return self.document.tree.key_at(*self.path, *path)


class KeyOf(Struct, frozen=True):
    """Points to a mapping's key, where the key is what matters."""

    entry: Fragment

    def at(self, *path: str | int) -> Origin:
        return self.entry.key_at(*path)

    def key_at(self, *path: str | int) -> Origin:
        return self.entry.key_at(*path)
