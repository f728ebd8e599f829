"""The files with which advice is taken."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from typing import Any

from fleetgen.advising.options import Movable, is_disk_stated, kept_keys
from fleetgen.advising.search import Move
from fleetgen.editing.per_cluster import Key, Setting
from fleetgen.editing.spelling import file_text, word
from fleetgen.editing.values import EditedFiles
from fleetgen.model.quantity import GIB
from fleetgen.model.resources import SIZE_KEYS, amount_text
from fleetgen.pipeline import Project
from fleetgen.project.bill import Purchase
from fleetgen.project.folder import Folder
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner, slug
from fleetgen.project.writing import FileChange, locked, recover, save

_HEAVIEST, _BETWEEN_WEIGHTS, _LONGEST_NAME = 100, 10, 36
_OF_THE_OLD_FLEET = ("name", "instances", "release", "allow", "instance_type", "weight", "node_disk_size")


class Edits:
    def __init__(self, project: Project, scope: Sequence[str]) -> None:
        """`scope` has the clusters that may change."""
        self._project, self._scope = project, scope
        self._defs = EditedFiles(project.folder)
        self._fleets: dict[str, bytes] = {}
        self._taken = {slug(pool.fleet) for cluster in project.clusters.values() for pool in cluster.pools}
        self._taken |= {slug(found.name or "") for found in project.inputs.definitions if found.kind == "fleet"}

    @property
    def files(self) -> dict[str, bytes]:
        """A new fleet comes before the defs that name it."""
        return self._fleets | self._defs.contents

    def move(self, move: Move) -> str | None:
        """Returns the name of the new fleet, if it needs one."""
        pools = [movable.pool for movable in move.options if movable.pool]
        fleet = self._add_fleet(move.purchase, pools) if move.purchase and pools else None
        for movable, option in move.options.items():
            self._set(movable, {SIZE_KEYS[name]: amount_text(name, amount) for name, amount in option.smaller.items()})
            if move.purchase:
                self._set(movable, {"instance_type": move.purchase.instance_type})
            if fleet:
                self._set(movable, {"node_fleet": fleet})
        return fleet

    def _set(self, movable: Movable, values: Mapping[str, str]) -> None:
        for key, value in values.items():
            self.set(movable.runner, movable.placements, key, value)

    def set(self, runner: Runner, clusters: Iterable[str], key: str, value: str) -> None:
        """It writes one value for all clusters if it can."""
        inputs, own = self._project.inputs, list(clusters)
        definition = next(found for found in inputs.definitions if found.node.at("name") == runner.owner)
        setting = Setting(self._defs.section_of(definition), Key((key,), False, False), inputs.clusters)
        running = (
            cluster.id
            for cluster in self._project.clusters.values()
            if any(other.owner == runner.owner and not other.is_excluded for other in cluster.runners)
        )
        is_for_all = not setting.per_cluster and set(running) <= set(own) and not self._leaves_some_out
        for cluster in [None] if is_for_all else own:
            setting.section.file.apply(setting.set(word(value), cluster))

    @property
    def _leaves_some_out(self) -> bool:
        return len(self._scope) < len(self._project.clusters)

    def _add_fleet(self, purchase: Purchase, pools: Sequence[Pool]) -> str:
        """It is like the old one, whose nodes jobs may still be on. The old types stay, for when the new one is out."""
        old = pools[0]
        entry: dict[str, Any] = {"type": purchase.instance_type}
        if purchase.volume and any(map(is_disk_stated, pools)):
            entry["node_disk_size"] = purchase.volume // GIB
        entries = [entry | _own_keys(old)]
        for pool in {pool.name: pool for pool in pools if purchase.instance_type not in pool.instance_types}.values():
            types = pool.instance_types if len(pool.machines) > 1 else pool.machine.name
            disk = {"node_disk_size": pool.source.get("node_disk_size").whole // GIB} if is_disk_stated(pool) else {}
            entries.append({"type": types, **disk, **_own_keys(pool)})
        weighted = [entry | {"weight": _HEAVIEST - _BETWEEN_WEIGHTS * index} for index, entry in enumerate(entries)]
        listed = {"default": [], **dict.fromkeys(self._scope, weighted)} if self._leaves_some_out else weighted
        shared = {key: value for key, value in old.fleet_source.data().items() if key not in _OF_THE_OLD_FLEET}
        name, path = self._free_name(purchase.instance_type, os.path.dirname(old.owner.file))
        fleet = {"name": name, **shared, "release" if old.release else "instances": listed}
        self._fleets[path] = file_text({"fleet": fleet}).encode()
        return name

    def _free_name(self, instance_type: str, folder: str) -> tuple[str, str]:
        stem = slug(instance_type).replace("xlarge", "xl")[:_LONGEST_NAME]
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        paths = ((name, os.path.join(folder, f"{name}.yaml")) for name in names if name not in self._taken)
        name, path = next(pair for pair in paths if not self._project.folder.has(pair[1]))
        self._taken.add(name)
        return name, path


def _own_keys(pool: Pool) -> dict[str, Any]:
    """A `nodepool` is its own fleet, and its keys go to the top."""
    return {} if pool.written is pool.fleet_source else kept_keys(pool)


def take(folder: Folder, files: Mapping[str, bytes]) -> None:
    """`folder` has each file as the search read it. If one has been saved since, nothing is written."""
    changes = [FileChange(name, folder.bytes(name) if folder.has(name) else None, new) for name, new in files.items()]
    if changes:
        with locked(folder.root):
            recover(folder.root)
            save(folder.root, changes)
