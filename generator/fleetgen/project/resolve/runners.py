"""A `runner` def in one cluster."""

from collections.abc import Mapping

from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.errors import BadValueError
from fleetgen.hardware.numa import auto_affinity
from fleetgen.hardware.tpu import smallest_topology, tpu_slice
from fleetgen.model.finding import FindingError
from fleetgen.model.location import LEVELS, Location
from fleetgen.model.machine import NVIDIA_GPU, Machine
from fleetgen.model.text import counted, listed, quoted
from fleetgen.model.tpu import Slice
from fleetgen.model.workload import Caps
from fleetgen.project.load.inputs import Definition
from fleetgen.project.resolve.context import ClusterContext, SkippedError
from fleetgen.project.resolve.layers import layered, only
from fleetgen.project.resolve.pools import known_machine
from fleetgen.project.runner import Affinity, Runner, Size, needs_a_type
from fleetgen.schemas.engine_keys import EngineKeys

# With a fault in one of these, the runner's size and nodes are still known and worth checking.
_DISPENSABLE = {"min_runners", "max_runners", "env", "allow", "selector", "runner_group", "scheduler_name"}
_OF_A_MACHINE = ("tpu_topology", "accelerator_cpus", "accelerator_cpu_mask")


def resolve_runner(context: ClusterContext, definition: Definition) -> Runner:
    inputs, settings = context.shared.inputs, context.module_sources[definition.module.name]
    picked = context.shared.pick(definition, context.id)
    faulty = _faulty_keys(picked)
    written = picked.holding({k: v for k, v in picked.value.items() if k not in faulty}) if faulty else picked
    engine = inputs.library.engine(written.get("engine"))
    source = _inheriting(context, engine, settings, written)
    machine = _machine(context, source)
    provisioner = settings.get("nodepools", "provisioner") if "pods" in engine.offers else None
    source = with_selected_places(source, settings) if provisioner else source
    tpus = _slice(machine, source) if machine else None
    release = source.get("runner_class") == "release"
    has_pools = provisioner and inputs.library.provisioners[provisioner].has_pools
    fleet = _fleet(context, source, machine) if has_pools else None
    pools = [pool for pool in context.pools.get(fleet or "", ()) if pool.release == release]
    of_type = [pool for pool in pools if machine is None or machine.name in pool.instance_types]
    if fleet and not of_type and context.may_have(fleet):
        raise SkippedError
    deciding = of_type or context.pools.get(fleet or "", [])
    size = _size(machine, source, tpus)
    return Runner(
        name=source.get("name"),
        module=definition.module.name,
        engine=engine,
        provisioner=provisioner,
        machine=machine,
        size=size,
        slice=tpus,
        fleet=fleet,
        release=release,
        pools=tuple(pool for pool in pools if not pool.excluded),
        caps=_caps(source, settings, is_excluded=bool(deciding) and all(pool.excluded for pool in deciding)),
        location=resolve_location(source, settings.get("location_labels") if provisioner else None),
        env={name: node.data() for name, node in source.entries("env").items()},
        affinity=_affinity(machine, source, size.accelerators) if machine else None,
        is_inventoried=any(machine is None or group.instance_type == machine.name for group in context.inventory),
        written=written,
        source=source,
        settings=settings,
        faulty_keys=faulty,
    )


def _faulty_keys(node: YamlNode) -> frozenset[str]:
    faulty = frozenset(key for key, child in node.entries().items() if child.has_fault())
    if node.value is FAULT or not all(key in _DISPENSABLE or node.value[key].extra for key in faulty):
        raise SkippedError
    return faulty


def _inheriting(context: ClusterContext, engine: EngineKeys, settings: YamlNode, written: YamlNode) -> YamlNode:
    """Merges the def over its keys' defaults, and over what it inherits from the cluster."""
    library = context.shared.inputs.library
    if (engine.name, settings) not in context.inherited:
        defaults = context.shared.defaults("runner").entries()
        built_in = {key: node for key, node in defaults.items() if key in engine.honours and not node.entries()}
        inherited = {path[-1]: node for path in engine.inherits if (node := settings.child(*path))}
        context.inherited[engine.name, settings] = layered(YamlNode(built_in), YamlNode(inherited))
    switched = {key: node for key in library.switches if (node := written.child(key)) and node.value is not False}
    as_blocks = written.holding(written.value | {key: node.holding(node.entries()) for key, node in switched.items()})
    return layered(context.inherited[engine.name, settings], only(settings, *switched), as_blocks)


def _machine(context: ClusterContext, source: YamlNode) -> Machine | None:
    if (name := source.get("instance_type")) is not None:
        return known_machine(context, name)
    if key := next(filter(source.child, _OF_A_MACHINE), None):
        raise needs_a_type(key, source.at(key))
    return None


def _fleet(context: ClusterContext, source: YamlNode, machine: Machine | None) -> str | None:
    fleet: str | None = source.get("node_fleet", default=machine and machine.family)
    if machine and fleet and fleet not in context.shared.fleets and not context.may_have(fleet):
        hint = "define that fleet, or set node_fleet; where Karpenter is not used, set nodepools.provisioner: none"
        holders = {p.fleet for pools in context.pools.values() for p in pools if machine.name in p.instance_types}
        if holders:
            hint = f"set node_fleet to {listed(sorted(holders), 'or')}"
        message = f"no fleet is called {quoted(fleet)}, the default for {machine.name}"
        raise FindingError("unknown-fleet", message, source.at("instance_type"), hint)
    return fleet


def _slice(machine: Machine, source: YamlNode) -> Slice | None:
    topology = source.get("tpu_topology")
    try:
        if machine.tpu:
            return tpu_slice(machine.tpu, topology or smallest_topology(machine.tpu))
        if topology:
            raise BadValueError(f"{machine.name} has no TPUs", "use a TPU machine type, or remove tpu_topology")
    except BadValueError as error:
        origin = source.at("tpu_topology")
        raise FindingError("invalid-tpu-topology", error.message, origin, error.hint or "") from None
    return None


def _size(machine: Machine | None, source: YamlNode, tpus: Slice | None) -> Size:
    accelerators = source.get("gpu")
    if machine and tpus and accelerators not in (0, machine.accelerators):
        message = f"a pod on {machine.name} takes all of its {counted(machine.accelerators, 'chip')}"
        raise FindingError("invalid-value/runner", message, source.at("gpu"), "remove gpu; tpu_topology gives the size")
    vcpu, memory = (None if source.get(key) == "none" else source.get(key) for key in ("vcpu", "memory"))
    return Size(
        vcpu,
        memory,
        source.get("disk_size"),
        machine.accelerators if machine and tpus else accelerators,
        machine.accelerator_resource if machine else NVIDIA_GPU,
    )


def _affinity(machine: Machine, source: YamlNode, count: int) -> Affinity | None:
    if masks := source.get("accelerator_cpu_mask"):
        key, sets = "accelerator_cpu_mask", masks.sets
    elif source.get("accelerator_cpus") == "auto":
        shares = auto_affinity(machine)
        known = all(index in shares for index in range(count))
        return Affinity("accelerator_cpus", True, (), tuple(shares[index] for index in range(count) if known), machine)
    elif lists := source.get("accelerator_cpus"):
        key, sets = "accelerator_cpus", tuple(lists)
    else:
        return None
    return Affinity(key, False, sets, tuple(sets[index % len(sets)] for index in range(count)), machine)


def _caps(source: YamlNode, settings: YamlNode, *, is_excluded: bool) -> Caps:
    """`auto` has no number until the pods and pools are rendered."""
    asked = source.get("max_runners", default="unlimited")
    if is_excluded or settings.get("pause_runners"):
        return Caps(0, 0, asked, "exclude_regions" if is_excluded else "pause_runners")
    return Caps(source.get("min_runners", default=0), asked if isinstance(asked, int) else None, asked)


def with_selected_places(source: YamlNode, settings: YamlNode) -> YamlNode:
    """Treats a `node_selector` on a location's label, such as the zone's, as that `location`."""
    selector = source.entries("node_selector")
    labels = settings.get("location_labels").items() if selector else ()
    places = {level: selector[label] for level, label in labels if label in selector}
    if places := {level: node for level, node in places.items() if not source.child("location", level)}:
        return layered(source, source.holding({"location": source.value["node_selector"].holding(places)}))
    return source


def resolve_location(source: YamlNode, labels: Mapping[str, str] | None) -> Location:
    """`labels` has the node label of each level. It is None if the runner has no pods."""
    given = source.get("location", default={})
    names = {
        level: tuple(given[level]) if isinstance(given[level], list) else (given[level],)
        for level in LEVELS
        if level in given
    }
    location = Location(names, given.get("within"), given.get("spread"))
    if location.within and location.spread and LEVELS.index(location.spread) <= LEVELS.index(location.within):
        message = f"runners within one {location.within} cannot be spread by {location.spread}"
        hint = f"spread by a level below {location.within}, or remove one of the two"
        raise FindingError("invalid-value/location", message, source.at("location", "spread"), hint)
    for key, level in location.uses.items():
        if labels is not None and level not in labels:
            message = f"no node label is known for the level {level}"
            hint = f"set location_labels.{level} in clusters.yaml"
            raise FindingError("missing-key/location", message, source.at("location", key), hint)
    return location
