"""What going from one state of a cluster to another does to it, and what has to be done by hand."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fleetgen.model.output import Deployed, Impact, ImpactKind, Removal
from fleetgen.model.regex import regex
from fleetgen.output.deployed import ClusterState, Files, Installed, objects_in

NO_LONGER_RENDERED = "no longer in the output"
_IDENTIFYING = regex(r"^.*\b(?:kind|name|namespace)\b.*$", re.MULTILINE)
_HOLDING_OTHERS = ("Namespace", "CustomResourceDefinition")
_LAST_STAGE = 9


class ImpactSource:
    """What an engine or a provisioner knows about changing the things that it deploys."""

    watched_keys: Sequence[str] = ()
    """The YAML keys whose change may call for a command, beside kinds, names and namespaces."""

    def releases(self, files: Files) -> Iterable[Installed]:
        return ()

    def members(self, path: str, text: str) -> Iterable[str]:
        """The names of its runners in this file, if they have no file or object of their own."""
        return ()

    def impacts(self, before: ClusterState, after: ClusterState) -> Iterable[Impact]:
        """A removed object that none of these impacts covers gets a plain `kubectl delete`."""
        return ()


class ImpactFinder:
    def __init__(self, sources: Sequence[ImpactSource]) -> None:
        self._sources = sources
        keys = "|".join(key for source in sources for key in source.watched_keys)
        # A key's line, and the lines below it that hold its value.
        self._watched = re.compile(rf"^(( *)(?! ).*\b(?:{keys})\b.*(?:\n\2[ -].*)*)", re.MULTILINE)

    def state(self, files: Files, paths: Iterable[str] | None = None) -> ClusterState:
        """With `paths`, it has only the objects in those files."""
        releases = [release for source in self._sources for release in source.releases(files)]
        return ClusterState(objects_in(files, files if paths is None else paths), releases, self.members(files))

    def members(self, files: Files) -> dict[str, str]:
        """By name, the file of each runner that has no file or object of its own."""
        return {name: path for path in files for one in self._sources for name in one.members(path, files[path])}

    def impacts(self, before: ClusterState, after: ClusterState) -> list[Impact]:
        known = [impact for source in self._sources for impact in source.impacts(before, after)]
        handled = {impact.removal.target for impact in known if impact.removal}
        handled |= {release.installer for release in before.releases if release.installer and release.is_shared}
        gone = (one for one in before.objects if one not in after.objects and one not in handled)
        others = [
            Impact(ImpactKind.REMOVAL, "runner", name, f"no longer in {path}")
            for name, path in before.members.items()
            if name not in after.members
        ]
        return list(dict.fromkeys([*known, *(_plain_removal(one, after) for one in gone), *others]))

    def between(self, before: Files, after: Files) -> list[Impact]:
        return self.impacts(self.state(before), self.state(after))

    def removals(self, before: Files, after: Files) -> list[Removal]:
        """Parses only files in which a name or a watched key changed, so a new cap or image costs nothing here."""
        changed = [path for path in {**before, **after} if before.get(path) != after.get(path)]
        paths = [path for path in changed if self._signature(before.get(path)) != self._signature(after.get(path))]
        if before.keys().isdisjoint(paths):
            return []
        old = self.state(before, paths)
        # An object may have moved to a file that a stopped run has written already, and a namespace may be in use.
        missing = {one.name for one in old.objects.keys() - objects_in(after, paths).keys()}
        naming = [path for path, text in after.items() if any(name in text for name in missing)]
        return in_order(removals_of(self.impacts(old, self.state(after, [*paths, *naming]))))

    def _signature(self, text: str | None) -> list[object] | None:
        return None if text is None else [*_IDENTIFYING.findall(text), *self._watched.findall(text)]


def _plain_removal(gone: Deployed, after: ClusterState) -> Impact:
    if gone.kind == "Namespace" and any(one.namespace == gone.name for one in after.ids):
        why = f"{NO_LONGER_RENDERED}; do not delete it, as the output still has things in it"
        return Impact(ImpactKind.REMOVAL, gone.kind, gone.name, why)
    removal = Removal(gone, stage=_LAST_STAGE) if gone.kind in _HOLDING_OTHERS else Removal(gone)
    return Impact(ImpactKind.REMOVAL, gone.kind, gone.name, NO_LONGER_RENDERED, removal)


def removals_of(impacts: Iterable[Impact]) -> Iterator[Removal]:
    return (impact.removal for impact in impacts if impact.removal)


def in_order(removals: Iterable[Removal]) -> list[Removal]:
    """One removal for each target, in the order in which they have to be run."""
    once: dict[Deployed, Removal] = {}
    for removal in sorted(removals, key=lambda one: one.order):
        once.setdefault(removal.target, removal)
    return list(once.values())
