"""A `fleet` or `nodepool` def, as the pools of one cluster."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from fleetgen.documents.node import YamlNode
from fleetgen.model.labels import FLEET_LABEL
from fleetgen.model.machine import Machine
from fleetgen.project.load.inputs import Definition
from fleetgen.project.pool import Pool
from fleetgen.project.resolve.context import ClusterContext, SkippedError
from fleetgen.project.resolve.layers import layered
from fleetgen.project.runner import slug


def resolve_pools(context: ClusterContext, definition: Definition) -> list[Pool]:
    """Clusters with the same values for a def and the same `nodepools` share the work."""
    shared, settings = context.shared, context.module_sources[definition.module.name]
    if not shared.inputs.library.provisioners[settings.get("nodepools", "provisioner")].has_pools:
        return []
    fleet = shared.pick(definition, context.id)
    key = (fleet, _fingerprint(settings))
    if key not in shared.pools:
        shared.pools[key] = [shared.completion.pool(pool) for pool in _pools(context, definition, fleet)]
    excluded = context.region in fleet.get("exclude_regions", default=())
    return [replace(pool, settings=settings, region=context.region, excluded=excluded) for pool in shared.pools[key]]


@lru_cache(maxsize=16)
def _fingerprint(settings: YamlNode) -> str:
    return repr(settings.entries()["nodepools"].data())


def _pools(context: ClusterContext, definition: Definition, fleet: YamlNode) -> Iterator[Pool]:
    if fleet.has_fault():
        raise SkippedError
    module, inputs = definition.module.name, context.shared.inputs
    settings = context.module_sources[module]
    inherited = YamlNode({key: node for key, node in fleet.value.items() if key not in ("instances", "release")})
    for name, machine, entry, release in _entries(context, definition.kind, fleet):
        source = layered(context.shared.defaults("poolKeys"), None if entry is fleet else inherited, entry)
        fleet_name = machine.family if entry is fleet else fleet.get("name")
        script = source.get("user_data_script")
        yield Pool(
            name=name,
            fleet=fleet_name,
            module=module,
            provisioner=settings.get("nodepools", "provisioner"),
            machine=machine,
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


def _entries(context: ClusterContext, kind: str, fleet: YamlNode) -> Iterator[tuple[str, Machine, YamlNode, bool]]:
    """Yields each pool's name, machine, entry and whether it is for releases.

    The names must never change, because renaming a pool replaces its nodes.
    """
    if kind == "nodepool":
        yield fleet.get("name"), _machine(context, fleet.get("instance_type")), fleet, False
    for key in ("instances", "release"):
        machines = [_machine(context, entry.get("type")) for entry in fleet.items(key)]
        families = Counter(name.rpartition(".")[2] for name in {machine.name for machine in machines})
        for machine, entry in zip(machines, fleet.items(key), strict=True):
            size = machine.name.rpartition(".")[2]
            parts = [fleet.get("name"), machine.name if families[size] > 1 else size]
            yield slug("-".join([*parts, key] if key == "release" else parts)), machine, entry, key == "release"


def _machine(context: ClusterContext, name: str) -> Machine:
    if (machine := context.shared.inputs.machine(name)) is None:
        raise SkippedError
    return machine
