"""`set` and `unset`: one value of runners or fleets, for all clusters or for one."""

from collections.abc import Callable, Iterable, Sequence

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import MAX_DEPTH, is_null
from fleetgen.editing.file import EditedFile, Steps
from fleetgen.editing.per_cluster import Setting, parse_key, split_key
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


def set_value(folder: Folder, selection: Selection, dotted: str, typed: str) -> Proposal:
    inputs, value, cluster = read_project(folder), typed_value(typed), selection.cluster
    settings = _settings(folder, inputs, selection, dotted)
    if cluster is not None:
        _check_cluster(inputs, settings, cluster)
    files = _edited(settings, lambda setting: setting.set(value, cluster))
    proposal = Proposal(f"{_subject(settings, selection)} {dotted}: {inline(value)}", files, inputs=inputs)
    if cluster is None and (own := _with_their_own(settings)):
        proposal.notes.append(f"That is the default. A value of its own still holds in {listed(own)}.")
    return proposal


def unset_value(folder: Folder, selection: Selection, dotted: str) -> Proposal:
    inputs, cluster = read_project(folder), selection.cluster
    candidates = _settings(folder, inputs, selection, dotted)
    own = _with_their_own(candidates)
    if cluster is not None and cluster not in (*own, *inputs.clusters):  # a key left by a retired cluster may go
        raise _no_cluster(cluster, inputs)
    if not (settings := {setting: found for setting, found in candidates.items() if setting.node}):
        raise _not_set(candidates, selection)
    if cluster is not None:
        settings = {setting: found for setting, found in settings.items() if cluster in setting.per_cluster}
        if not settings:
            return Proposal(f"{_subject(candidates, selection)} has no {dotted} of its own")
    files = _edited(settings, lambda setting: setting.unset(cluster))
    summary = f"{_subject(settings, selection)} {dotted} {'follows the default' if cluster else 'is not set'}"
    notes = [f"The values for {listed(own)} go with it."] if own and not cluster else []
    return Proposal(summary, files, notes=notes, inputs=inputs)


def _settings(folder: Folder, inputs: Inputs, selection: Selection, dotted: str) -> Settings:
    files: dict[str, EditedFile] = {}
    settings: Settings = {}
    for definition in select(inputs, selection, dotted):
        origin = definition.node.at()
        if origin.file not in files:
            files[origin.file] = EditedFile(origin.file, folder.bytes(origin.file))
        whole = Section(files[origin.file], files[origin.file].path_of(origin))
        for section, key in places(inputs, definition.kind, whole, dotted, selection):
            settings[Setting(section, key, inputs.clusters)] = definition
    if not settings:
        which = f"of the type {quoted(selection.instance_type)}" if selection.instance_type else f"to take {dotted}"
        raise UsageError(f"{selection.name} has no pool {which}", "see its pools with `fleetgen explain`")
    return settings


def _edited(settings: Settings, edit: Callable[[Setting], Steps]) -> dict[str, bytes]:
    edits = grouped((setting.section.file, edit(setting)) for setting in settings)
    for file, steps in edits.items():
        file.apply(*steps)
    return {file.name: file.content for file in edits}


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
