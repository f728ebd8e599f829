"""`set` and `unset`: values of runners or fleets, for all clusters or for one, and a cluster's own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import MAX_DEPTH, is_null
from fleetgen.editing.file import EditedFile, Steps
from fleetgen.editing.pausing import ClustersFile
from fleetgen.editing.per_cluster import Key, Setting, parse_key, split_key
from fleetgen.editing.section import Section
from fleetgen.editing.selection import Selection, deployed, places, select
from fleetgen.editing.spelling import inline, typed_value
from fleetgen.editing.transaction import Proposal
from fleetgen.errors import UsageError
from fleetgen.model.finding import Origin
from fleetgen.model.mappings import grouped
from fleetgen.model.text import counted, listed, quoted, suggestion
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.resolve.layers import layered
from fleetgen.project.settings import COMMAND_LINE
from fleetgen.schemas.library import Library

Settings = dict[Setting, Definition]
_MOST_NODES = 20_000
_FORM = "write KEY=VALUE, such as arc-runners.runner_image=example.com/runner:7"


class EditedFiles:
    """The files of defs that one edit changes."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._files: dict[str, tuple[EditedFile, EditedFile]] = {}

    def section_of(self, definition: Definition) -> Section:
        """An edit moves lines, so the def is looked up in the file as it was read."""
        origin = definition.node.at()
        if origin.file not in self._files:
            file = EditedFile(origin.file, self._folder.bytes(origin.file))
            self._files[origin.file] = copy(file), file
        original, file = self._files[origin.file]
        return Section(file, original.path_of(origin))

    @property
    def contents(self) -> dict[str, bytes]:
        return {name: file.content for name, (_, file) in self._files.items()}


def set_values(folder: Folder, selection: Selection, typed: Mapping[str, str]) -> Proposal:
    """By dotted key. Only the result of all of them is checked."""
    inputs, cluster, files = read_project(folder), selection.cluster, EditedFiles(folder)
    said: list[tuple[str, str]] = []
    own: list[str] = []
    for dotted, text in typed.items():
        value, settings = typed_value(text), _settings(files, inputs, selection, dotted)
        if cluster is not None:
            _check_cluster(inputs, settings, cluster)
        _apply(settings, partial(Setting.set, value=value, cluster=cluster))
        said.append((_subject(settings, selection), f"{dotted}: {inline(value)}"))
        own += _with_their_own(settings)
    summary = "; ".join(f"{subject} {', '.join(values)}" for subject, values in grouped(said).items())
    proposal = Proposal(summary, files.contents, inputs=inputs)
    if cluster is None and own:
        proposal.notes.append(f"That is the default. A value of its own still holds in {listed(dict.fromkeys(own))}.")
    return proposal


def set_in_cluster(folder: Folder, cluster: str, typed: Mapping[str, str]) -> Proposal:
    file, values = ClustersFile(folder), {dotted: typed_value(text) for dotted, text in typed.items()}
    for dotted, value in values.items():
        file.apply(_of_a_cluster(file, cluster, dotted).set(value, None))
    return Proposal(f"{cluster}: {', '.join(f'{key}: {inline(value)}' for key, value in values.items())}", file.edited)


def unset_in_cluster(folder: Folder, cluster: str, dotted: str) -> Proposal:
    file = ClustersFile(folder)
    setting = _of_a_cluster(file, cluster, dotted)
    if setting.node is None:
        holder = setting.section.node(setting.key.path[:-1])
        hint = suggestion(setting.key.path[-1], holder.entries() if holder else (), "it may come from defaults")
        raise UsageError(f"{cluster} does not set {dotted}", hint)
    file.apply(setting.unset(None))
    return Proposal(f"{cluster} has no {dotted} of its own", file.edited)


def _of_a_cluster(file: ClustersFile, cluster: str, dotted: str) -> Setting:
    """A number picks an item of a list, as in `inventory.0.nodes`."""
    file.require(cluster)
    section, path = file.below("clusters", cluster), parse_key(split_key(dotted), Library(), "cluster").path
    for index, step in enumerate(path[1:-1], 1):
        if (node := section.node(path[:index])) and isinstance(node.value, list):
            if step not in map(str, range(len(node.value))):
                message = f"{'.'.join(path[:index])} has {counted(len(node.value), 'item')}, and none is {quoted(step)}"
                raise UsageError(message, "count them from 0, or set the whole list")
            section, path = section.below(*path[:index], int(step)), path[index + 1 :]
            break
    return Setting(section, Key(path, fixed=True, is_mapping=False), ())


def unset_value(folder: Folder, selection: Selection, dotted: str) -> Proposal:
    inputs, cluster, files = read_project(folder), selection.cluster, EditedFiles(folder)
    candidates = _settings(files, inputs, selection, dotted)
    own = _with_their_own(candidates)
    if cluster is not None and cluster not in (*own, *inputs.clusters):  # a key left by a retired cluster may go
        raise _no_cluster(cluster, inputs)
    if not (settings := {setting: found for setting, found in candidates.items() if setting.node}):
        raise _not_set(candidates, selection)
    if cluster is not None:
        settings = {setting: found for setting, found in settings.items() if cluster in setting.per_cluster}
        if not settings:
            return Proposal(f"{_subject(candidates, selection)} has no {dotted} of its own")
    _apply(settings, partial(Setting.unset, cluster=cluster))
    summary = f"{_subject(settings, selection)} {dotted} {'follows the default' if cluster else 'is not set'}"
    notes = [f"The values for {listed(own)} go with it."] if own and not cluster else []
    return Proposal(summary, files.contents, notes=notes, inputs=inputs)


def _settings(files: EditedFiles, inputs: Inputs, selection: Selection, dotted: str) -> Settings:
    settings: Settings = {}
    for definition in select(inputs, selection, dotted):
        whole = files.section_of(definition)
        for section, key in places(inputs, definition.kind, whole, dotted, selection):
            settings[Setting(section, key, inputs.clusters)] = definition
    if not settings:
        which = f"of the type {quoted(selection.instance_type)}" if selection.instance_type else f"to take {dotted}"
        raise UsageError(f"{selection.name} has no pool {which}", "see its pools with `fleetgen explain`")
    return settings


def _apply(settings: Settings, edit: Callable[[Setting], Steps]) -> None:
    for file, steps in grouped((setting.section.file, edit(setting)) for setting in settings).items():
        file.apply(*steps)


def _with_their_own(settings: Iterable[Setting]) -> list[str]:
    return list(dict.fromkeys(name for setting in settings for name in setting.per_cluster if name != "default"))


def _subject(settings: Settings, selection: Selection) -> str:
    names = list(dict.fromkeys(found.name for found in settings.values()))
    noun, defs = next(iter(settings.values())).noun, {found.node for found in settings.values()}
    subject = f"{counted(len(defs), noun)} ({listed(names, limit=5)})" if len(defs) > 1 else names[0]
    pools = f", in {counted(len(settings), 'pool')}," if len(settings) > len(defs) else ""
    return f"{f'{selection.cluster}: ' if selection.cluster else ''}{subject}{pools}"


def _not_set(settings: Settings, selection: Selection) -> UsageError:
    key = next(iter(settings)).key
    holders = (setting.section.node(key.path[:-1]) for setting in settings)
    beside = {name for holder in holders if holder for name in holder.entries()}
    name = selection.name
    message = f"no def that matches {name} sets" if selection.is_glob else f"the def of {name} does not set"
    return UsageError(f"{message} {key}", suggestion(key.path[-1], beside, "see its values with `fleetgen explain`"))


def _no_cluster(cluster: str, inputs: Inputs) -> UsageError:
    hint = suggestion(cluster, inputs.clusters) if inputs.clusters else "see `fleetgen validate`"
    return UsageError(f"no cluster is called {quoted(cluster)}", hint)


def _check_cluster(inputs: Inputs, settings: Settings, cluster: str) -> None:
    if cluster not in inputs.clusters:
        raise _no_cluster(cluster, inputs)
    first = next(iter(settings.values()))
    if not deployed(inputs, cluster, [first]):
        message = f"{cluster} does not deploy {first.name}, so the value would have no effect"
        raise UsageError(message, f"add {first.module.name} to the cluster's modules first")
    if key := next((setting.key for setting in settings if not setting.key.may_vary), None):
        hint = "leave out --cluster" if key.fixed else f"set each of its keys, as {key}.NAME"
        raise UsageError(f"{key} has no per-cluster form", hint)


def parse_overrides(assignments: Sequence[str]) -> YamlNode:
    """Returns one layer, which no schema has checked yet. If a key is given twice, the later value wins."""
    library, layers, nodes = Library(), [], 0
    for number, text in enumerate(assignments, 1):
        layers.append(_layer(text, library))
        nodes += _place(layers[-1], Origin(COMMAND_LINE, number))
        if nodes > _MOST_NODES:
            raise UsageError(f"--set gives more than {_MOST_NODES:,} values", "put them in clusters.yaml")
    return layered(*layers)


def _layer(text: str, library: Library) -> YamlNode:
    dotted, sign, typed = text.partition("=")
    if not sign:
        raise UsageError(f"--set {quoted(text)} has no value", _FORM)
    if len(steps := split_key(dotted)) > MAX_DEPTH:
        raise UsageError(f"--set {quoted(dotted)} is more than {MAX_DEPTH} keys deep", _FORM)
    if not typed or is_null(node := typed_value(typed)):  # as from a variable that the shell did not have
        hint = "--set cannot remove a key; for empty text, write KEY='\"\"'"
        raise UsageError(f"--set {quoted(text)} has no value", hint)
    for key in reversed(parse_key(steps, library, "cluster").path):
        node = YamlNode({key: node})
    return node


def _place(node: YamlNode, origin: Origin) -> int:
    """Gives every node this origin, and returns how many nodes there are."""
    node.origin = node.key = origin
    return 1 + sum(_place(inner, origin) for inner in node.inner())
