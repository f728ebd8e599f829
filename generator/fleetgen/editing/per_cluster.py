"""The steps that set or unset one key of a def, whose values may have the per-cluster form."""

from collections.abc import Collection

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.editing.file import Steps
from fleetgen.editing.keys import Key
from fleetgen.editing.section import Keys, Section
from fleetgen.editing.spelling import word

_LINK_SCAN = ("link_scan",)


class Setting:
    """One key of a def, or of an entry of a fleet."""

    def __init__(self, section: Section, key: Key, clusters: Collection[str]) -> None:
        self.section, self.key, self._clusters = section, key, clusters

    @property
    def node(self) -> YamlNode | None:
        return self.section.node(self.key.path)

    @property
    def per_cluster(self) -> dict[str, YamlNode]:
        """The entries of the value if it has the per-cluster form; otherwise empty."""
        entries = self.node.entries() if self.node and self.key.may_vary else {}
        return entries if any(name == "default" or name in self._clusters for name in entries) else {}

    @property
    def clusters_with_their_own(self) -> list[str]:
        return [name for name in self.per_cluster if name != "default"]

    def set(self, value: YamlNode, cluster: str | None) -> Steps:
        section, keys = self.section, self.key.path
        scan = section.node(_LINK_SCAN)
        if keys[:1] == _LINK_SCAN and keys[1:] and scan and isinstance(scan.value, str) and not is_null(scan):
            yield from section.put(_LINK_SCAN, word(""))  # its settings take the place of `true`
        if self.per_cluster and (cluster or "default" not in value.entries()):
            yield from section.put((*keys, cluster or "default"), value)
        elif cluster is None:
            yield from section.put(keys, value)
        elif self.node is None:
            yield from section.put(keys, YamlNode({"default": word("null"), cluster: value}))
        else:
            yield from section.nest(keys, "default")
            yield from section.put((*keys, cluster), value)

    def unset(self, cluster: str | None) -> Steps:
        keys = self.key.path
        if cluster is None:
            yield from self._remove(keys)
            return
        yield from self.section.remove((*keys, cluster))
        left = self.per_cluster
        if not left or (list(left) == ["default"] and left["default"].value == "null" and left["default"].plain):
            yield from self._remove(keys)
        elif list(left) == ["default"]:
            yield from self.section.unnest(keys)

    def _remove(self, keys: Keys) -> Steps:
        """Also removes mappings that held only this key. A `{}` in a block stays, because `set` never writes one."""
        section = self.section
        mapping, _ = section.find(keys)
        is_last = len(keys) > 1 and len(mapping.entries) == 1
        if not is_last or (mapping.flow and not section.find(keys[:-1])[0].flow):
            yield from section.remove(keys)
        elif keys[:-1] == _LINK_SCAN:  # without the key there would be no scan
            yield from section.put(_LINK_SCAN, word("true"))
        else:
            yield from section.remove(keys)
            yield from self._remove(keys[:-1])
