"""A `fleet` or `nodepool` def, as the pools of one cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source as nodes_of
from fleetgen.model.labels import FLEET_LABEL
from fleetgen.model.machine import Machine
from fleetgen.model.mappings import grouped
from fleetgen.project.load.inputs import Definition
from fleetgen.project.pool import Pool
from fleetgen.project.resolve.context import ClusterContext, Shared, SkippedError
from fleetgen.project.resolve.layers import layered, only
from fleetgen.project.runner import Runner, slug

_HEAVIEST = 100


def resolve_pools(context: ClusterContext, definition: Definition) -> list[Pool]:
    """Clusters with the same values for a def and the same `nodepools` share the work."""
    shared, settings = context.shared, context.module_sources[definition.module.name]
    if not shared.inputs.library.provisioners[settings.get("nodepools", "provisioner")].has_pools:
        return []
    fleet = shared.pick(definition, context.id)
    key = (fleet, _fingerprint(settings))
    if key not in shared.pools:
        shared.pools[key] = list(_pools(context, definition, fleet))
    excluded = context.region in fleet.get("exclude_regions", default=())
    return [replace(pool, settings=settings, region=context.region, excluded=excluded) for pool in shared.pools[key]]


def complete_pools(shared: Shared, pools: Sequence[Pool], runners: Sequence[Runner]) -> list[Pool]:
    """Adds the defaults that depend on the cluster's other pools and on its runners, and then the variables."""
    weights = _default_weights(pools)
    users = grouped(((runner.fleet, runner.release), runner) for runner in runners)
    completed = []
    for pool in pools:
        defaults = dict(shared.completion.pool_defaults(pool, users.get((pool.fleet, pool.release), [])))
        defaults |= {"weight": weights[pool]} if pool in weights else {}
        if (key := (pool.source, *defaults.items())) not in shared.completed_pools:
            source = layered(nodes_of(defaults), pool.source) if defaults else pool.source
            shared.completed_pools[key] = shared.completion.pool(replace(pool, source=source))
        done = shared.completed_pools[key]
        completed.append(replace(pool, source=done.source, variables=done.variables))
    return completed


def _default_weights(pools: Sequence[Pool]) -> dict[Pool, int]:
    """Karpenter takes pools of one weight by name, descending, so it would start g6.48xlarge before g6.2xlarge."""
    fleets = grouped(((pool.fleet, pool.release), pool) for pool in pools)
    weights: dict[Pool, int] = {}
    for members in fleets.values():
        stated = [pool.weight.value for pool in members if pool.weight and type(pool.weight.value) is int]
        others = sorted((pool for pool in members if not pool.weight), key=_turn)
        if len(others) > 1:
            heaviest = min(len(others), min(stated, default=_HEAVIEST + 1) - 1)
            weights |= zip(others, range(heaviest, 0, -1), strict=False)
    return weights


def _turn(pool: Pool) -> tuple[bool, tuple[int, int, int], bool]:
    """Reserved nodes are paid for already. A pool of several types counts as its largest, which a pod may get."""
    bought = pool.source.get("capacity_type", default="")
    return "reserved" not in bought, max(machine.size for machine in pool.machines), "spot" not in bought


@lru_cache(maxsize=16)
def _fingerprint(settings: YamlNode) -> str:
    return repr(settings.entries()["nodepools"].data())


def _pools(context: ClusterContext, definition: Definition, fleet: YamlNode) -> Iterator[Pool]:
    if fleet.has_fault():
        raise SkippedError
    module, inputs = definition.module.name, context.shared.inputs
    settings = context.module_sources[module]
    inherited = YamlNode({key: node for key, node in fleet.value.items() if key not in ("instances", "release")})
    defaults = layered(context.shared.defaults("poolKeys"), only(settings.child("nodepools"), "node_image"))
    for name, machines, entry, release in _entries(context, definition.kind, fleet):
        source = layered(defaults, None if entry is fleet else inherited, entry)
        fleet_name = machines[0].family if entry is fleet else fleet.get("name")
        script = source.get("user_data_script")
        yield Pool(
            name=name,
            fleet=fleet_name,
            module=module,
            provisioner=settings.get("nodepools", "provisioner"),
            machines=machines,
            os="windows" if source.get("node_image", default="").startswith("windows") else "linux",
            stated_arch=source.get("arch"),
            stated_gpu=source.get("gpu"),
            region=context.region,
            release=release,
            excluded=False,
            labels_and_taints={FLEET_LABEL: fleet_name}
            | ({inputs.settings.label("runner-class"): "release"} if release else {}),
            script=inputs.scripts[module, script] if script else None,
            source=source,
            written=entry,
            fleet_source=fleet,
            settings=settings,
        )


def _entries(
    context: ClusterContext, kind: str, fleet: YamlNode
) -> Iterator[tuple[str, tuple[Machine, ...], YamlNode, bool]]:
    """Yields each pool's name, machines, entry and whether it is for releases.

    The names must never change, because renaming a pool replaces its nodes. So only an entry's first type counts.
    """
    if kind == "nodepool":
        yield fleet.get("name"), (known_machine(context, fleet.get("instance_type")),), fleet, False
    for key in ("instances", "release"):
        types = [entry.get("type") if entry.items("type") else [entry.get("type")] for entry in fleet.items(key)]
        families = Counter(name.rpartition(".")[2] for name in {names[0] for names in types})
        for names, entry in zip(types, fleet.items(key), strict=True):
            size, machines = names[0].rpartition(".")[2], tuple(known_machine(context, name) for name in names)
            parts = [fleet.get("name"), names[0] if families[size] > 1 else size]
            yield slug("-".join([*parts, key] if key == "release" else parts)), machines, entry, key == "release"


def known_machine(context: ClusterContext, name: str) -> Machine:
    if (machine := context.shared.inputs.machine(name)) is None:
        raise SkippedError
    return machine
