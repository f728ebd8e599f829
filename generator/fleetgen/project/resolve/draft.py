"""A runner before its engine has had its say: its shape, and the nodes that it may use."""

from dataclasses import replace
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.errors import BadValueError
from fleetgen.hardware.tpu import smallest_topology, tpu_slice
from fleetgen.model.finding import FindingError
from fleetgen.model.location import LEVELS, Location
from fleetgen.model.machine import Machine
from fleetgen.model.text import counted, listed, quoted
from fleetgen.model.tpu import Slice
from fleetgen.project.engines import Size
from fleetgen.project.pool import Pool
from fleetgen.project.resolve.context import ClusterContext, SkippedError
from fleetgen.project.resolve.layers import layered
from fleetgen.project.resolve.nodes import daemonsets


class Draft(NamedTuple):
    site: ClusterContext
    name: str
    module: str
    written: YamlNode
    source: YamlNode
    settings: YamlNode
    machine: Machine
    size: Size
    slice: Slice | None
    location: Location
    fleet: str | None
    release: bool
    pools: tuple[Pool, ...]
    excluded: bool

    def missing(self, keys: list[str], needed_by: str) -> FindingError:
        """For a cluster's settings that this runner needs. They are reported once, at the cluster."""
        message = f"{needed_by} need {listed(keys)}"
        hint = f"set {'it' if len(keys) == 1 else 'them'} in this cluster, or under defaults"
        return FindingError("missing-key", message, self.site.source.at(), hint)


def draft(site: ClusterContext, module: str, written: YamlNode, source: YamlNode) -> Draft:
    machine = site.shared.inputs.machine(source.get("instance_type"))
    if machine is None:
        raise SkippedError
    settings = site.module_sources[module]
    source = _with_selected_places(source, settings)
    tpus = _slice(machine, source)
    release = source.get("runner_class") == "release"
    provided = source.get("engine") != "parsl" and settings.get("nodepools", "provisioner") == "karpenter"
    fleet = _fleet(site, source, machine) if provided else None
    candidates = [pool for pool in site.pools.get(fleet or "", ()) if pool.release == release]
    own = [pool for pool in candidates if pool.instance_type == machine.name]
    if fleet and not own and site.may_have(fleet):
        raise SkippedError
    deciding = own or site.pools.get(fleet or "", [])
    return Draft(
        site=site,
        name=source.get("name"),
        module=module,
        written=written,
        source=source,
        settings=settings,
        machine=machine,
        size=_size(machine, source, tpus),
        slice=tpus,
        location=_location(source),
        fleet=fleet,
        release=release,
        pools=tuple(_as_seen_from(settings, pool, site) for pool in candidates if not pool.excluded),
        excluded=bool(deciding) and all(pool.excluded for pool in deciding),
    )


def _with_selected_places(source: YamlNode, settings: YamlNode) -> YamlNode:
    """A `node_selector` on the label of a level is a location by another name, and is checked as one."""
    selector = source.child("node_selector")
    if selector is None or source.get("engine") == "parsl":
        return source
    levels = settings.get("location_labels").items()
    places = {level: selector.value[label] for level, label in levels if label in selector.value}
    for level, node in places.items():
        named = source.get("location", level, default=node.value)
        if node.value not in (named if isinstance(named, list) else [named]):
            raise FindingError("invalid-value", f"this contradicts location.{level}", node.at(), "keep one of the two")
    return layered(source, source.holding({"location": selector.holding(places)})) if places else source


def _as_seen_from(settings: YamlNode, pool: Pool, site: ClusterContext) -> Pool:
    """The block of a runner's module may state larger DaemonSets than that of its fleet's."""
    if settings is site.source:
        return pool
    stated = daemonsets(pool.node.machine, settings)
    if stated == daemonsets(pool.node.machine, site.source):
        return pool
    return pool._replace(node=replace(pool.node, daemonsets=pool.node.daemonsets.at_least(stated)))


def _fleet(site: ClusterContext, source: YamlNode, machine: Machine) -> str:
    fleet: str = source.get("node_fleet", default=machine.family)
    if fleet not in site.shared.fleets and not site.may_have(fleet):
        hint = "define that fleet, or set node_fleet; where Karpenter is not used, set nodepools.provisioner: none"
        holders = {p.fleet for pools in site.pools.values() for p in pools if p.instance_type == machine.name}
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


def _size(machine: Machine, source: YamlNode, tpus: Slice | None) -> Size:
    accelerators = source.get("gpu")
    if tpus and accelerators not in (0, machine.accelerators):
        message = f"a pod on {machine.name} takes all of its {counted(machine.accelerators, 'chip')}"
        raise FindingError("invalid-value", message, source.at("gpu"), "remove gpu; tpu_topology gives the size")
    return Size(
        source.get("vcpu"),
        source.get("memory"),
        source.get("disk_size"),
        machine.accelerators if tpus else accelerators,
        machine.accelerator_resource,
    )


def _location(source: YamlNode) -> Location:
    given = source.get("location", default={})
    names = {
        level: tuple(given[level]) if isinstance(given[level], list) else (given[level],)
        for level in LEVELS
        if level in given
    }
    within, spread = given.get("within"), given.get("spread")
    if within and spread and LEVELS.index(spread) <= LEVELS.index(within):
        message = f"runners within one {within} cannot be spread by {spread}"
        hint = f"spread by a level below {within}, or remove one of the two"
        raise FindingError("invalid-value", message, source.at("location", "spread"), hint)
    return Location(names, within, spread)
