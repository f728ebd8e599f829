"""A `fleet` or `nodepool` def, as the pools of one cluster."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from fleetgen.documents.node import YamlNode
from fleetgen.kubernetes.merge import merged
from fleetgen.model.machine import Machine
from fleetgen.model.marks import ARCH_LABEL, FLEET_LABEL, TYPE_LABEL, NodeMarks
from fleetgen.project.load.inputs import Definition
from fleetgen.project.pool import Pool
from fleetgen.project.resolve.context import ClusterContext, SkippedError
from fleetgen.project.resolve.layers import blocks, layered
from fleetgen.project.resolve.nodes import pool_node
from fleetgen.project.runner import slug


def resolve_pools(site: ClusterContext, definition: Definition) -> list[Pool]:
    """Clusters with the same values for a def and the same `nodepools` share the work."""
    module = definition.module.name
    settings = site.module_sources[module]
    if settings.get("nodepools", "provisioner") == "none":
        return []
    fleet = site.shared.pick(definition, site.id)
    key = (fleet, _fingerprint(settings))
    if key not in site.shared.pools:
        site.shared.pools[key] = _pools(site, definition, fleet)
    return [
        pool._replace(settings=settings, excluded=site.region in pool.source.get("exclude_regions", default=()))
        for pool in site.shared.pools[key]
    ]


@lru_cache(maxsize=16)
def _fingerprint(settings: YamlNode) -> object:
    """A pool keeps its pass-through blocks for findings, so those have to be the same lines too."""
    nodepools = settings.entries()["nodepools"]
    passed = (*blocks("node_pool", nodepools), *blocks("node_class", nodepools))
    return repr(nodepools.data()), *(leaf.origin for block in passed for _, leaf in block.leaves())


def _pools(site: ClusterContext, definition: Definition, fleet: YamlNode) -> list[Pool]:
    module = definition.module.name
    if fleet.has_fault():
        raise SkippedError
    if definition.kind == "nodepool":
        machine = _machine(site, fleet.get("instance_type"))
        return [_pool(site, module, fleet.get("name"), machine.family, machine, fleet, fleet, release=False)]
    return [
        _pool(site, module, name, fleet.get("name"), machine, fleet, entry, release=key == "release")
        for key in ("instances", "release")
        for name, machine, entry in _named_entries(site, fleet, key)
    ]


def _machine(site: ClusterContext, name: str) -> Machine:
    if (machine := site.shared.inputs.machine(name)) is None:
        raise SkippedError
    return machine


def _named_entries(site: ClusterContext, fleet: YamlNode, key: str) -> Iterator[tuple[str, Machine, YamlNode]]:
    """Renaming a NodePool replaces its nodes, so these names are part of the contract."""
    machines = [_machine(site, entry.get("type")) for entry in fleet.items(key)]
    families = Counter(name.rpartition(".")[2] for name in {machine.name for machine in machines})
    for machine, entry in zip(machines, fleet.items(key), strict=True):
        size = machine.name.rpartition(".")[2]
        parts = [fleet.get("name"), machine.name if families[size] > 1 else size]
        yield slug("-".join([*parts, key] if key == "release" else parts)), machine, entry


def _pool(
    site: ClusterContext,
    module: str,
    name: str,
    fleet_name: str,
    machine: Machine,
    fleet: YamlNode,
    entry: YamlNode,
    *,
    release: bool,
) -> Pool:
    settings = site.module_sources[module]
    inherited = YamlNode({key: node for key, node in fleet.value.items() if key not in ("instances", "release")})
    source = layered(site.shared.defaults("poolKeys"), None if entry is fleet else inherited, entry)
    node_pool = blocks("node_pool", settings.child("nodepools"), entry)
    node_class = blocks("node_class", settings.child("nodepools"), entry)
    class_spec = merged({}, node_class).get("spec", {})
    own = {FLEET_LABEL: fleet_name} | ({site.label("runner-class"): "release"} if release else {})
    labels = own | source.get("extra_labels", default={})
    taints = [{"key": key, "value": value, "effect": "NoSchedule"} for key, value in own.items()]
    kind = "gpu" if machine.has_accelerators else "cpu"
    baremetal = source.get("baremetal") and settings.get("nodepools", "baremetal_consolidate_after")
    script = source.get("user_data_script")
    return Pool(
        name=name,
        fleet=fleet_name,
        module=module,
        release=release,
        excluded=False,
        node=pool_node(machine, source, settings, class_spec, (node_class or [source])[-1].at()),
        weight=source.get("weight"),
        root_disk=source.get("node_disk_size"),
        has_nvme=source.get("has_nvme"),
        capacity_type=source.get("capacity_type"),
        reservations=_reservations(source, settings),
        consolidate_after=baremetal or settings.get("nodepools", f"{kind}_consolidate_after"),
        disruption_budget=settings.get("nodepools", f"{kind}_disruption_budget"),
        user_data_script=site.shared.inputs.scripts[module, script] if script else None,
        labels=labels,
        taints=taints,
        marks=_marks(name, machine, source.get("capacity_type"), labels, taints, node_pool),
        node_pool=node_pool,
        node_class=node_class,
        source=source,
        fleet_source=fleet,
        settings=settings,
        owner=fleet.at("name"),
    )


def _reservations(source: YamlNode, settings: YamlNode) -> tuple[str, ...]:
    inherited = settings.get("nodepools", "capacity_reservation_ids", default=[])
    reserved = source.get("capacity_type") == "reserved"
    return tuple(source.get("capacity_reservation_ids", default=inherited if reserved else []))


def _marks(
    name: str,
    machine: Machine,
    capacity_type: str,
    labels: dict[str, str],
    taints: list[dict[str, str]],
    node_pool: tuple[YamlNode, ...],
) -> NodeMarks:
    required = {
        TYPE_LABEL: machine.name,
        ARCH_LABEL: machine.arch,
        "kubernetes.io/os": "linux",
        "karpenter.sh/capacity-type": capacity_type,
        # Not rendered: Karpenter gives these to every node.
        "karpenter.sh/nodepool": name,
        "karpenter.k8s.aws/instance-family": machine.family,
        "karpenter.k8s.aws/instance-size": machine.name.rpartition(".")[2],
    }
    requirements = [{"key": key, "operator": "In", "values": [value]} for key, value in required.items()]
    template = {"metadata": {"labels": labels}, "spec": {"requirements": requirements, "taints": taints}}
    return NodeMarks.of(merged({"spec": {"template": template}}, node_pool))
