"""A typed tree as each cluster sees it. A validator knows no per-cluster form, so it is given one view at a time."""

from typing import Any

from fleetgen.documents.node import FAULT, Deletion, PerCluster, YamlNode
from fleetgen.model.finding import Origin, Path

DEFAULT = "default"
"""Stands for the clusters that have no value of their own. No cluster may have this id."""
_UNSET = object()
_JSON_SCALARS = (str, int, float, bool, type(None))


def data_by_cluster(node: YamlNode) -> dict[str, Any]:
    """Plain data for DEFAULT and for each cluster that the tree names, without deletions and keys from `extra_keys`."""
    default, own = _data(node)
    return {cluster: data for cluster, data in {DEFAULT: default, **(own or {})}.items() if data is not _UNSET}


def _is_judged(node: YamlNode) -> bool:
    return not node.extra and type(node.value) is not Deletion


def _data(node: YamlNode) -> tuple[Any, dict[str, Any] | None]:
    """The default data, and the data of each cluster that differs from it."""
    value = node.value
    shape = type(value)
    if shape in _JSON_SCALARS:
        return value, None
    if shape is dict:
        return _mapping({key: _data(child) for key, child in value.items() if _is_judged(child)})
    if shape is list:
        default, own = _mapping(dict(enumerate(map(_data, filter(_is_judged, value)))))
        return list(default.values()), {cluster: [items[i] for i in sorted(items)] for cluster, items in own.items()}
    if shape is not PerCluster:
        return str(value), None
    default, inner = (_UNSET, None) if value.default.value is None else _data(value.default)
    clusters = inner or {}
    for cluster, child in value.clusters.items():
        data, inner = _data(child)
        clusters[cluster] = inner.get(cluster, data) if inner else data
    return default, clusters


def _mapping(entries: dict[Any, tuple[Any, dict[str, Any] | None]]) -> tuple[Any, dict[str, Any]]:
    default = {key: data for key, (data, _) in entries.items() if data is not _UNSET}
    clusters: dict[str, Any] = {}
    for key, (_, own) in entries.items():
        for cluster, data in own.items() if own else ():
            seen = clusters.setdefault(cluster, default.copy())
            seen[key] = data
            if data is _UNSET:
                del seen[key]
    return default, clusters


class View:
    """Finds the nodes behind one cluster's data. They are the tree's own, so that a fault can be marked there."""

    def __init__(self, root: YamlNode, cluster: str) -> None:
        self._root, self._cluster = root, cluster
        self._items: dict[YamlNode, list[YamlNode]] = {}

    def trail(self, path: Path) -> list[YamlNode]:
        """The root, and then a node for each step, until one is missing or is a fault."""
        nodes = [self._picked(self._root)]
        for step in path:
            holder = nodes[-1]
            if isinstance(step, int) and isinstance(holder.value, list):
                child: YamlNode | None = self._set_items(holder)[step]
            else:
                child = holder.entries().get(str(step))
            if child is None:
                break
            nodes.append(self._picked(child))
        return nodes

    def has_fault(self, node: YamlNode) -> bool:
        picked = self._picked(node)
        return picked.value is FAULT or any(map(self.has_fault, picked.inner()))

    def at(self, *path: str | int) -> Origin:
        return next(place for node in reversed(self.trail(path)) if (place := node.place))

    def key_at(self, *path: str | int) -> Origin:
        return self.trail(path)[-1].key or self.at(*path)

    def _picked(self, node: YamlNode) -> YamlNode:
        while isinstance(node.value, PerCluster):
            node = node.value.clusters.get(self._cluster, node.value.default)
        return node

    def _set_items(self, node: YamlNode) -> list[YamlNode]:
        if node not in self._items:
            self._items[node] = [
                i for i in filter(_is_judged, node.value) if i.value is None or self._picked(i).value is not None
            ]
        return self._items[node]
