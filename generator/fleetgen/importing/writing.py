"""Turns a plan into files, and writes all of them or none. A new file never replaces one that exists."""

import os
import re
from typing import Any

from msgspec import Struct

from fleetgen.documents.node import PerCluster, YamlNode
from fleetgen.editing.file import EditedFile, Steps
from fleetgen.editing.per_cluster import Key, Setting
from fleetgen.editing.section import Section
from fleetgen.editing.spelling import file_text, node_of
from fleetgen.engines.importing import ImportPlan, Keys, Target
from fleetgen.errors import UsageError
from fleetgen.project.blocks import without_empty_mappings
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.settings import CLUSTERS_FILE, DEFAULT_MODULE
from fleetgen.project.writing import FileChange, save


class Files(Struct):
    new: dict[str, str] = {}
    changed: list[FileChange] = []


def files_of(plan: ImportPlan, folder: Folder, target: Target) -> Files:
    inputs, cluster = target.inputs, target.cluster
    files, entry = Files(), without_empty_mappings(plan.cluster)
    for module, keys, remarks in plan.defs:
        name = f"{_defs_folder(inputs, module)}/{keys['name']}.yaml"
        files.new[os.path.normpath(name)] = file_text(_tidied({"runner": keys}), remarks)
    edited: dict[str, EditedFile] = {}

    def opened(name: str) -> EditedFile:
        return edited.get(name) or edited.setdefault(name, EditedFile(name, folder.bytes(name)))

    for definition, path, value in plan.values:
        origin = definition.node.at()
        file = opened(origin.file)
        file.apply(_own_value(Section(file, _path_of(file, definition)), inputs, definition, path, value, cluster))
    if not target.is_new_project:
        file = opened(CLUSTERS_FILE)
        file.apply(_added(Section(file, (0,)), ("clusters", cluster), entry))
    else:
        top = without_empty_mappings({"defaults": without_empty_mappings(plan.defaults)})
        files.new[CLUSTERS_FILE] = file_text(_tidied(top | {"clusters": {cluster: entry}}))
    changes = (FileChange(name, folder.bytes(name), file.content) for name, file in edited.items())
    files.changed = [one for one in changes if one.old != one.new]
    return files


def _tidied(data: Any, key: str = "") -> Any:
    """Rendered objects have their keys sorted, and their CPUs as text."""
    if isinstance(data, dict):
        first = {name: data[name] for name in ("name", "image") if name in data and key == "[]"}
        return {name: value if key == "env" else _tidied(value, name) for name, value in (first | data).items()}
    if isinstance(data, list):
        return [_tidied(item, "[]") for item in data]
    return int(data) if key in ("vcpu", "cpu") and re.fullmatch("[1-9][0-9]{0,5}", str(data)) else data


def _as_node(data: Any, key: str = "") -> YamlNode:
    return node_of(_tidied(data, key))


def _defs_folder(inputs: Inputs, module: str) -> str:
    pattern = inputs.settings.defs
    return pattern.partition("*")[0] if module == DEFAULT_MODULE else pattern.replace("*", module, 1)


def _path_of(file: EditedFile, definition: Definition) -> tuple[int, str]:
    """Finds the def by its name, since earlier edits may have moved its lines."""
    documents = enumerate(file.documents.items())
    return next(number for number, one in documents if one.get("runner", "name") == definition.name), "runner"


def _own_value(section: Section, inputs: Inputs, definition: Definition, keys: Keys, value: Any, cluster: str) -> Steps:
    setting = Setting(section, Key(keys, fixed=False, is_mapping=False), [*inputs.clusters, cluster])
    if keys == ("deployed",) and setting.node is None:
        yield from setting.set(_as_node({"default": True, cluster: value}), None)
    elif value is not None:
        yield from setting.set(_as_node(value, keys[0]), cluster)
    elif _has_a_default(definition, keys):  # only the default can be "not set", so the others get theirs by name
        default = setting.per_cluster.get("default") or setting.node
        assert default
        for other in [one for one in inputs.clusters if one not in setting.per_cluster]:
            yield from setting.set(default, other)
        yield from setting.set(_as_node(None), None)


def _has_a_default(definition: Definition, keys: Keys) -> bool:
    node = definition.node.child(*keys)
    return node is not None and (not isinstance(node.value, PerCluster) or node.value.default.value is not None)


def _added(section: Section, keys: Keys, value: Any) -> Steps:
    there = section.node(keys)
    if there and there.entries() and isinstance(value, dict):
        for key, inner in value.items():
            yield from _added(section, (*keys, key), inner)
    else:
        yield from section.put(keys, _as_node(value))


def write(folder: Folder, files: Files) -> None:
    """Writes clusters.yaml last, because until then no cluster deploys the new modules."""
    for name in (one for one in files.new if folder.has(one) or not folder.holds(one)):
        problem = "is there already" if folder.holds(name) else "would be outside the project"
        raise UsageError(
            f"{name} {problem}, and nothing was written", "move it away, or import into a new folder with -C DIR"
        )
    new = [FileChange(name, None, text.encode()) for name, text in files.new.items()]
    if changes := sorted([*new, *files.changed], key=lambda change: change.name == CLUSTERS_FILE):
        save(folder.root, changes)
