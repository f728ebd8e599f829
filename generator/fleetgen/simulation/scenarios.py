"""The project as it is, and as `--set` and `--selector` would change it."""

import itertools
import math
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import MAX_DEPTH, Reader
from fleetgen.errors import UsageError
from fleetgen.model.finding import Finding, FindingError, Origin
from fleetgen.model.location import HostRange
from fleetgen.model.text import counted, listed, quoted, suggestion
from fleetgen.pipeline import Project, build
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.project.load.defs import check_references
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.resolve.inventory import host_ranges, node_count
from fleetgen.project.resolve.layers import layered
from fleetgen.project.runner import Runner
from fleetgen.schemas.conform import Conformer
from fleetgen.schemas.scope import Log, Scope

BASELINE = "baseline"
MAX_SCENARIOS = 16
_ORIGIN = Origin("the command line")
_RESIZING_FORM = "inventory.TYPE.nodes=N, +N or -N"
_FORM = f"write RUNNER.KEY=VALUE, such as h100-1.max_runners=24, or {_RESIZING_FORM}"


class Scenario(Struct, frozen=True):
    name: str
    deployment: Deployment
    findings: list[Finding]
    """What the rules say about the changes. They are simulated all the same."""


class _Change(Struct, frozen=True):
    text: str
    runner: Runner
    path: tuple[str, ...]
    patch: YamlNode | None
    """A def with only that key, which the schema has accepted. None removes the key."""


class _Resizing(Struct, frozen=True):
    text: str
    target: str | int
    """An instance type, or the index of an entry."""
    nodes: int
    is_relative: bool


def scenarios(project: Project, cluster_id: str, settings: Sequence[str], selectors: Sequence[str]) -> list[Scenario]:
    """The baseline, and then all the settings together. Each repeated key or selector adds an alternative."""
    cluster = project.clusters[cluster_id]
    by_key: dict[object, list[_Change | _Resizing]] = {}
    for text in dict.fromkeys(settings):
        change = _parse(project, cluster, text)
        key = change.target if isinstance(change, _Resizing) else (change.runner.name, *change.path)
        by_key.setdefault(key, []).append(change)
    selections = dict(_selection(project, cluster, text) for text in selectors) or {"": []}
    combinations = math.prod(map(len, by_key.values())) if by_key else 0
    count = (1 + combinations) * len(selections)
    if count > MAX_SCENARIOS:
        raise UsageError(f"these options make {count:,} scenarios", f"compare at most {MAX_SCENARIOS} in one run")
    made = []
    for changes in [(), *itertools.product(*by_key.values())] if by_key else [()]:
        for selector, selecting in selections.items():
            name = ", ".join(filter(None, [selector, *(change.text for change in changes)])) or BASELINE
            made.append(_scenario(project, cluster, name, [*selecting, *changes]))
    return made


def _parse(project: Project, cluster: Cluster, text: str) -> _Change | _Resizing:
    target, equals, value = (part.strip() for part in text.partition("="))
    if not (equals and value and "." in target):
        raise UsageError(f"--set {quoted(text)} lacks a runner, a key or a value", _FORM)
    # A runner's name may hold dots too, so the longest that matches is meant.
    matching = [runner for runner in cluster.runners if target.startswith(f"{runner.name}.")]
    if not matching and target.startswith(("inventory.", "inventory[")):
        return _parse_resizing(project.inputs, cluster, target, value)
    if not matching:
        name = target.rpartition(".")[0]
        known = [runner.name for runner in cluster.runners]
        raise UsageError(f"{cluster.id} has no runner called {quoted(name)}", suggestion(name, known))
    runner = max(matching, key=lambda runner: len(runner.name))
    path = tuple(target[len(runner.name) + 1 :].split(".", MAX_DEPTH))
    if path[0] == "name":
        raise UsageError("--set cannot rename a runner", "the trace finds its runners by name")
    patch = _checked(project, f"--set {text}", path, value)
    if patch is None and runner.written.child(*path) is None:
        raise UsageError(f"--set {text}: the def does not set {'.'.join(path)}", "null only removes a key of the def")
    return _Change(f"{target}={value}", runner, path, patch)


def _selection(project: Project, cluster: Cluster, text: str) -> tuple[str, list[_Change]]:
    patch = _checked(project, f"--selector {text}", ("selector",), text)
    if patch is None:
        raise UsageError("--selector needs a value", "write random or block_id")
    changes = [
        _Change(text, runner, ("selector",), patch) for runner in cluster.runners if "selector" in runner.engine.honours
    ]
    if not changes:
        raise UsageError(f"--selector would change nothing: {cluster.id} has no Parsl runner", "leave it out")
    return patch.get("selector"), changes


def _checked(project: Project, option: str, path: tuple[str, ...], value: str) -> YamlNode | None:
    inputs, reader, log = project.inputs, Reader(strict=True), Log()
    try:
        documents = reader.documents(value.encode(errors="replace").decode(), _ORIGIN.file)
    except FindingError as error:
        raise _refused(option, error.finding) from None
    if not documents:
        return None
    node = documents[0]
    for key in reversed(path):
        node.key = _ORIGIN
        node = YamlNode({key: node}, _ORIGIN)
    scope = Scope(log, partial=True)
    patch = Conformer(inputs.library).conform(node, inputs.library["runner"], scope)
    check_references(inputs, scope)
    if findings := reader.findings + log.findings:
        raise _refused(option, findings[0])
    return patch


def _refused(option: str, finding: Finding) -> UsageError:
    return UsageError(f"{option}: {finding.message}", finding.hint)


def _scenario(project: Project, cluster: Cluster, name: str, changes: list[_Change | _Resizing]) -> Scenario:
    if not changes:
        return Scenario(name, project.deployments[cluster.id], [])
    inputs = replace(
        project.inputs,
        definitions=_definitions(project, name, [change for change in changes if isinstance(change, _Change)]),
        clusters=_clusters(project, cluster, [change for change in changes if isinstance(change, _Resizing)]),
    )
    built = build(project.folder, cluster.id, inputs=inputs, inspect=True)
    before = {(finding.rule, finding.message) for finding in project.findings}
    findings = [finding for finding in built.findings if (finding.rule, finding.message) not in before]
    if not built.is_placed:
        raise _refused(name, next(finding for finding in [*findings, *built.findings] if finding.is_error))
    return Scenario(name, built.deployments[cluster.id], findings)


def _clusters(project: Project, cluster: Cluster, changes: list[_Resizing]) -> dict[str, YamlNode]:
    entries = list(cluster.source.items("inventory"))
    for change in changes:
        entries = _resized(entries, change)
    layer = project.inputs.clusters[cluster.id]
    changed = layer.holding(layer.entries() | {"inventory": YamlNode(entries, _ORIGIN)}) if changes else layer
    return project.inputs.clusters | {cluster.id: changed}


def _definitions(project: Project, name: str, changes: list[_Change]) -> list[Definition]:
    definitions = list(project.inputs.definitions)
    altered = set()
    for change in changes:
        wanted = ("runner", change.runner.module, change.runner.name)
        index = next(i for i, one in enumerate(definitions) if (one.kind, one.module.name, one.name) == wanted)
        node = definitions[index].node
        changed = _without(node, change.path) if change.patch is None else layered(node, change.patch)
        definitions[index] = replace(definitions[index], node=node.holding(changed.value))
        altered.add(index)
    for node in (definitions[index].node for index in altered):
        missing = [key for key in ("vcpu", "memory") if not node.child(key)]
        if missing and project.inputs.library.needs_size(node):
            raise UsageError(f"{name}: the runner would have no {listed(missing, 'or')}", "set that as well")
    return definitions


def _without(node: YamlNode, path: tuple[str, ...]) -> YamlNode:
    entries = dict(node.entries())
    if (inner := entries.pop(path[0], None)) and path[1:]:
        entries[path[0]] = _without(inner, path[1:])
    return node.holding(entries)


def _parse_resizing(inputs: Inputs, cluster: Cluster, key: str, value: str) -> _Resizing:
    text = f"{key}={value}"
    named, number = re.fullmatch(r"inventory\.(.+)\.nodes", key), re.fullmatch(r"([-+]?)[0-9]{1,9}", value)
    if not (named and number):
        raise UsageError(f"--set {quoted(text)} gives no number of nodes for a type", f"write {_RESIZING_FORM}")
    target: str | int = named[1]
    if machine := inputs.machine(named[1]):
        target = machine.name
    elif not re.fullmatch("[0-9]{1,9}", named[1]):
        hint = suggestion(named[1], {*inputs.machines, *(group.instance_type for group in cluster.inventory)})
        raise UsageError(f"--set {text}: no instance type is called {quoted(named[1])}", hint)
    elif (target := int(named[1])) >= len(cluster.inventory):
        raise UsageError(f"--set {text}: the inventory has no such entry", "count its entries from 0, or name a type")
    return _Resizing(text, target, int(value), is_relative=bool(number[1]))


def _resized(entries: list[YamlNode], change: _Resizing) -> list[YamlNode]:
    """Nodes are removed from the end. New ones copy the last entry, including its location."""
    chosen = [index for index, entry in enumerate(entries) if change.target in (index, entry.get("instance_type"))]
    had = sum(node_count(entries[index]) for index in chosen)
    if (left := had + change.nodes if change.is_relative else change.nodes) < 0:
        message = f"--set {change.text}: the inventory has {counted(had, 'such node')}"
        raise UsageError(message, "remove no more than that")
    entries = list(entries)
    for index in chosen:
        entries[index] = _first_nodes(entries[index], kept := min(left, node_count(entries[index])))
        left -= kept
    if left or not chosen:
        like = entries[chosen[-1]] if chosen else YamlNode({"instance_type": YamlNode(change.target, _ORIGIN)}, _ORIGIN)
        entries.append(_with_nodes(like, "nodes", YamlNode(left, _ORIGIN)))
    return entries


def _first_nodes(entry: YamlNode, count: int) -> YamlNode:
    if count == node_count(entry):
        return entry
    if names := list(itertools.islice(itertools.chain(*host_ranges(entry)), count)):
        return _with_nodes(entry, "hosts", YamlNode([YamlNode(HostRange(name, 1), _ORIGIN) for name in names], _ORIGIN))
    return _with_nodes(entry, "nodes", YamlNode(count, _ORIGIN))


def _with_nodes(entry: YamlNode, key: str, value: YamlNode) -> YamlNode:
    rest = {name: node for name, node in entry.entries().items() if name not in ("hosts", "nodes")}
    return entry.holding(rest | {key: value})
