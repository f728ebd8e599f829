"""What differs between two states of one cluster, and each change with every place that shares it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.documents.redaction import shown
from fleetgen.documents.tracing import source
from fleetgen.kubernetes.comparing import field_changes
from fleetgen.model.mappings import without_none
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Outline
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner

T = TypeVar("T")
Values = dict[str, Any]
PER_NODE, FIRST_NODE = "runners per node", "launched first"
"""The only keys of a change that no file can set."""


class Action(StrEnum):
    """In the order in which a reviewer needs them."""

    REPLACE = "replace"
    """A key changes by which the engine identifies a runner, so the engine sees a different runner."""
    REMOVE = "remove"
    RENAME = "rename"
    ADD = "add"
    CHANGE = "change"


class Difference(NamedTuple):
    """One change to one thing in one cluster."""

    action: Action
    kind: str
    """`settings`, `cluster`, `runner`, `pool` or `machine`."""
    name: str = ""
    key: str = ""
    before: Any = None
    after: Any = None


class Change(Struct):
    action: Action
    kind: str
    key: str
    before: Any
    after: Any
    where: dict[str, list[str]] = {}
    """The names of the runners, pools or machines in each cluster."""


def shared(differences: Iterable[tuple[str | None, Difference]]) -> list[Change]:
    """Joins equal differences into one change. The cluster is None for a difference of the whole project."""
    changes: dict[tuple[str, ...], Change] = {}
    for cluster, (action, kind, name, key, before, after) in differences:
        identity = (action, kind, key, repr(before), repr(after))
        change = changes.setdefault(identity, Change(action, kind, key, before, after))
        if cluster is not None:
            change.where.setdefault(cluster, []).extend([name] if name else [])
    actions, kinds = list(Action), ["settings", "cluster", "machine", "runner", "pool"]
    return sorted(changes.values(), key=lambda change: (actions.index(change.action), kinds.index(change.kind)))


def values_of(node: YamlNode | None, *without: str) -> dict[str, Any]:
    return {key: inner.unwrapped() for key, inner in (node.entries() if node else {}).items() if key not in without}


def differing(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any, Any]]:
    """Each key that differs, with both values as they may be printed. An item that comes or goes is taken apart."""
    for change in field_changes(before, after, path):
        old, new = source(change.old), source(change.new)
        if None in (change.old, change.new) and (old.entries() or new.entries()):
            yield from differing(change.old, change.new, change.path)
        elif not (change.is_cosmetic or old.has_fault() or new.has_fault() or old.data() == new.data()):
            name = change.field.removesuffix("].value")  # a variable goes by its name
            was, now = (shown(node.data(), name, (), with_literals=True) for node in (old, new))
            yield change.field, was, now


class State(NamedTuple):
    inputs: Inputs
    cluster: Cluster
    outline: Outline | None

    def node_of(self, runner: Runner) -> tuple[str, int] | None:
        return self.outline.first_nodes.get(runner.name) if self.outline else None


def differences(before: State, after: State) -> Iterator[Difference]:
    old, new = before.cluster, after.cluster
    replaced = list(_replaced(old, new))
    yield from replaced
    said = {(one.key, one.before, one.after) for one in replaced}
    for one in (
        *_settings(old, new),
        *_machines(before, after),
        *_members(
            "runner", old, new, lambda cluster: {r.name: r for r in cluster.runners}, partial(_runner, before, after)
        ),
        *_members("pool", old, new, lambda cluster: {p.name: p for p in cluster.pools if not p.excluded}, _pool),
    ):
        key = one.key.rpartition(".")[2]
        if (key, str(one.before), str(one.after)) not in said:
            yield one


def caps(old: Cluster, new: Cluster) -> Iterator[Difference]:
    """The caps and floors as they are rendered. `differences` reports `auto` or a pause in place of these numbers."""
    was = {runner.name: runner.caps for runner in old.runners}
    for runner in (runner for runner in new.runners if runner.name in was):
        yield Difference(Action.CHANGE, "runner", runner.name, "max_runners", was[runner.name].cap, runner.caps.cap)
        yield Difference(Action.CHANGE, "runner", runner.name, "min_runners", was[runner.name].floor, runner.caps.floor)


def _replaced(old: Cluster, new: Cluster) -> Iterator[Difference]:
    was = {runner.name: _identity(runner) for runner in old.runners}
    for runner in new.runners:
        if (before := was.get(runner.name)) and (after := _identity(runner)):
            yield from (Difference(Action.REPLACE, "runner", runner.name, *one) for one in differing(before, after))


def _identity(runner: Runner) -> Values:
    return dict(runner.values.identity) if runner.is_valid else {}


def _settings(old: Cluster, new: Cluster) -> Iterator[Difference]:
    def values(cluster: Cluster, block: YamlNode) -> Values:
        implied = {"cluster_name": cluster.name, "pause_runners": bool(block.get("pause_runners"))}
        return values_of(block) | implied | {"modules": sorted(block.get("modules", default=())) or None}

    common = list(differing(values(old, old.source), values(new, new.source)))
    yield from (Difference(Action.CHANGE, "cluster", "", *one) for one in common)
    for module, now in new.module_sources.items():
        was = old.module_sources.get(module)
        if was is not None and not (was is old.source and now is new.source):
            for key, before, after in differing(values(old, was), values(new, now)):
                if (key, before, after) not in common:  # named as it is written, in the module's own block
                    yield Difference(Action.CHANGE, "cluster", "", f"{module}.{key.partition('.')[2]}", before, after)


def _machines(before: State, after: State) -> Iterator[Difference]:
    def used(cluster: Cluster) -> set[str]:
        described = {name for pool in cluster.pools for name in pool.instance_types}
        described |= {one.instance_type for one in cluster.inventory}
        return described | {runner.machine.name for runner in cluster.runners if runner.machine}

    was, now = ({d.name: d.node for d in state.inputs.definitions if d.kind == "machine"} for state in (before, after))
    for name in sorted(used(before.cluster) & used(after.cluster)):
        for one in differing(values_of(was.get(name), "name"), values_of(now.get(name), "name")):
            yield Difference(Action.CHANGE, "machine", name, *one)


def _members(
    kind: str,
    old: Cluster,
    new: Cluster,
    members: Callable[[Cluster], Mapping[str, T]],
    values: Callable[[T, T], tuple[Values, Values]],
) -> Iterator[Difference]:
    """Compares runners or pools. If a def could not be resolved, none is reported as added or removed because of it."""
    was, now = members(old), members(new)
    yield from (Difference(Action.REMOVE, kind, name) for name in was if name not in now and new.complete)
    added = (name for name in now if name not in was and old.complete)
    yield from (Difference(Action.ADD, kind, name, after=_outline(now[name])) for name in added)
    for name in filter(was.__contains__, now):
        yield from (Difference(Action.CHANGE, kind, name, *one) for one in differing(*values(was[name], now[name])))


def _outline(member: object) -> dict[str, object] | None:
    """The size and the cap of a new runner, which is what a reviewer asks first."""
    if not (isinstance(member, Runner) and member.is_valid):
        return None
    size, cap = member.size, member.caps.cap
    values = {
        "instance_type": member.instance_type,
        "vcpu": size.vcpu and str(size.vcpu),
        "memory": size.memory and str(size.memory),
        size.accelerator_resource: size.accelerators or None,
        "min_runners": member.caps.floor or None,
        "max_runners": "unlimited" if cap is None else cap,
    }
    return without_none(values)


def _runner(was: State, now: State, old: Runner, new: Runner) -> tuple[Values, Values]:
    """The values to compare. Inherited ones are left out, since they are reported once, as the cluster's settings."""
    if not (old.is_valid and new.is_valid):
        return {}, {}
    before, after = values_of(old.source), values_of(new.source)
    if (old.module, old.engine.name) == (new.module, new.engine.name):
        before, after = (_as_far_as(values, old.written, new.written) for values in (before, after))
    first, second = _worked_out(old), _worked_out(new)
    if old.caps.stopped_by or new.caps.stopped_by:  # a pause is one change, not one for every cap
        first.pop("max_runners", None)
        second.pop("max_runners", None)
    if (old_node := was.node_of(old)) and (new_node := now.node_of(new)):
        first[PER_NODE], second[PER_NODE] = old_node[1], new_node[1]
        types = old_node[0], new_node[0]
        if types != (old.instance_type, new.instance_type):  # or else the def's own key says it
            first[FIRST_NODE], second[FIRST_NODE] = types
    return before | first, after | second


def _as_far_as(values: Any, *written: YamlNode | None) -> Any:
    """Leaves out the keys that none of `written` has."""
    mappings = [node.entries() for node in written if node]
    if not (isinstance(values, dict) and any(mappings)):
        return values
    keys = dict.fromkeys(key for mapping in mappings for key in mapping if key in values)
    return {key: _as_far_as(values[key], *(mapping.get(key) for mapping in mappings)) for key in keys}


def _worked_out(runner: Runner) -> Values:
    values: Values = {
        "module": runner.module,
        "node_fleet": runner.fleet,
        "link_scan": isinstance(runner.source.get("link_scan"), dict),
        "stopped by exclude_regions": runner.is_excluded,
    }
    if runner.caps.asked == "auto":
        values["max_runners"] = f"auto ({runner.caps.cap})"
    return values


def _pool(old: Pool, new: Pool) -> tuple[Values, Values]:
    def values(pool: Pool) -> Values:
        more = {"module": pool.module, "type": ", ".join(pool.instance_types)}
        return values_of(pool.source, "name", "instance_type") | more

    return values(old), values(new)
