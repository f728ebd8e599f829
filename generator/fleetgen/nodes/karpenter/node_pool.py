"""The nodes that one NodePool can launch, type by type, as Karpenter decides it."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.hardware import catalogue
from fleetgen.hardware.allocatable import karpenter_capacity
from fleetgen.kubernetes.values import amounts
from fleetgen.model.finding import Origin, Sourced, Subject
from fleetgen.model.labels import ABSENT, ANY, FLEET_LABEL, OS_LABEL, TYPE_LABEL, UNKNOWN, Choices, Requirement, only
from fleetgen.model.location import NodeGroup
from fleetgen.model.machine import Machine, NodeShape
from fleetgen.model.quantity import MIB
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS, Resources, amount_text, noun
from fleetgen.model.supply import NodeLimit, NodeSupply, Obstacle
from fleetgen.nodes.karpenter import labels as known
from fleetgen.nodes.karpenter.clouds import EC2, Cloud
from fleetgen.nodes.karpenter.labels import EFA
from fleetgen.nodes.karpenter.node_class import NodeClass
from fleetgen.nodes.karpenter.pool_spec import PoolSpec
from fleetgen.nodes.settings import daemonsets
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool

_EC2_REPORTS = (EFA, "vpc.amazonaws.com/pod-eni", "aws.amazon.com/neuroncore")


class NodePool(Subject, Struct, frozen=True, eq=False):
    source: Fragment
    spec: PoolSpec
    class_source: Fragment | None
    """None if the EC2NodeClass that it names is not among the documents."""
    node_class: NodeClass
    cluster: Cluster
    entry: Pool | None
    """The fleet's entry that it is rendered for."""
    is_anothers: bool = False
    """Whether another tool deploys it."""

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.entry.owners if self.entry else ()

    @property
    def name(self) -> str:
        name: str = self.spec.name.data
        return name

    @property
    def cloud(self) -> Cloud:
        return self.spec.cloud

    @property
    def has_reservations(self) -> bool:
        return self.class_source is None or bool(self.class_source.get("spec", "capacityReservationSelectorTerms"))

    @property
    def reservation_ids(self) -> list[Sourced[str]]:
        """Empty if any term selects reservations by something other than an id."""
        terms = list(self.class_source["spec"]["capacityReservationSelectorTerms"]) if self.class_source else []
        return [term["id"].sourced() for term in terms] if all(term["id"] for term in terms) else []

    @property
    def requirements(self) -> list[Requirement]:
        return self.spec.requirements

    def choices(self, label: str) -> Sourced[Choices]:
        return self.spec.choices.get(label) or Sourced(ANY, self.source)

    def supplies(self, among: Sequence[str] | None = None) -> Iterator[NodeSupply]:
        """One supply for each instance type. A type that the pool names but cannot launch has an `obstacle`."""
        is_named = self.choices(TYPE_LABEL).value.values is not None
        for machine, labels, obstacle in self.types(among):
            if not obstacle or is_named or (self.entry and machine in self.entry.machines):
                yield self._supply(machine, labels, obstacle)

    def types(
        self, among: Sequence[str] | None = None
    ) -> Iterator[tuple[Machine, dict[str, Choices], Obstacle | None]]:
        """The types that it names, or else that its requirements on types allow. Each has its labels.

        If it names none, `among` has those of the catalogue to try.
        """
        named, cloud = self.choices(TYPE_LABEL).value.values, self.cloud
        among = catalogue.names(cloud.catalogue) if among is None and named is None else among or ()
        names = [*among, *self.cluster.machines] if named is None else sorted(named)
        of_entry = self.entry.instance_types if self.entry else []
        for name in dict.fromkeys([*of_entry, *names]):
            machine = catalogue.find_among(self.cluster.machines, name)
            if machine and (name in of_entry or (cloud.may_have(name) and (named or self.allows(machine)))):
                yield machine, *self._labels(machine)

    def allows(self, machine: Machine, requirements: Sequence[Requirement] | None = None) -> bool:
        """A quick test that most of the catalogue fails, which avoids working out all labels of each type."""
        labels = self.cloud.labels(machine)
        return all(labels[one.key].meeting(one) for one in requirements or self.requirements if one.key in labels)

    def _labels(self, machine: Machine) -> tuple[dict[str, Choices], Obstacle | None]:
        is_inventoried = self.cluster.groups_of(machine.name) is not None
        labels = self.cloud.labels(machine) | known.place_labels(None if is_inventoried else self.cluster.region)
        labels[known.POOL_LABEL] = only(self.name)
        if self.cloud is EC2:
            labels[known.CLASS_LABEL] = only(self.spec.class_reference.value)
        if self.node_class.os:
            labels[OS_LABEL] = only(self.node_class.os)
        images, obstacle = self.node_class.images, None
        if build := images.family.windows_build:
            labels[known.BUILD_LABEL] = only(build)
        if images.source and (refusal := images.refusal(machine)):
            obstacle = Obstacle(Sourced(refusal, images.source), "choose another image, or other instance types")
        for wanted in self.requirements:
            had = labels.get(wanted.key, UNKNOWN)
            if left := had.meeting(wanted):
                labels[wanted.key] = left
            elif obstacle is None:
                reason = f"it requires {wanted}, and {machine.name} has {had}"
                obstacle = Obstacle(Sourced(reason, self.source.follow(wanted.path)), "change that requirement")
        for label in (FLEET_LABEL, self.cluster.label("runner-class")):
            labels.setdefault(label, ABSENT)
        return labels, obstacle

    def _supply(self, machine: Machine, labels: dict[str, Choices], obstacle: Obstacle | None) -> NodeSupply:
        spec, cluster = self.source["spec"], self.cluster
        settings = self.entry.settings if self.entry else cluster.source
        overhead = settings.get("nodepools", "vm_memory_overhead")
        node = self.node_class.node(machine, overhead, daemonsets(machine, settings))
        published = catalogue.find(machine.name) or machine
        expected = self._expected(machine, overhead)
        limit, too_low = self._limit(published, overhead) if spec["limits"] else (None, None)
        if (replicas := spec["replicas"]) and not (limit and limit.nodes < replicas.data):
            limit, too_low = _static_limit(replicas)
        levels, groups = cluster.levels, cluster.groups_of(machine.name)
        inventory = groups and tuple(group for group in groups if _is_within(group, labels, levels))
        if inventory == ():
            reason = f"the inventory has no {machine.name} in the places that it requires"
            obstacle = obstacle or Obstacle(Sourced(reason, self.spec.name), "correct the inventory, or the pool")
        return NodeSupply(
            name=self.name,
            node=node,
            labels=labels,
            taints=self.spec.taints,
            levels=levels,
            inventory=inventory,
            source=self.source,
            name_source=self.spec.name,
            owner=self.entry.owner if self.entry else None,
            daemonsets_source=settings.child("nodepools", "daemonsets"),
            policy_source=self.node_class.policy,
            is_pool=True,
            is_release=labels[cluster.label("runner-class")].single == "release",
            is_reserved=labels[known.CAPACITY_TYPE_LABEL].single == "reserved",
            limit=limit,
            min_values=self.spec.min_values,
            obstacle=obstacle or too_low,
            expected=NodeShape(published, expected, node.daemonsets) if expected else None,
            weight=spec.get("weight", default=0),
            consolidation=self.spec.consolidation,
            keep_empty=self.spec.keep_empty,
            open_metadata=self._open_metadata,
            volume=self.node_class.volume,
            set_up=partial(self.node_class.with_disk, overhead),
        )

    @property
    def _open_metadata(self) -> Fragment | None:
        """A pod is one hop further from the metadata service than its node."""
        if not (self.class_source and (options := self.class_source["spec"]["metadataOptions"])):
            return None
        if options.get("httpEndpoint") == "disabled":
            return None
        if options.get("httpTokens") == "optional":
            return options["httpTokens"]
        return options["httpPutResponseHopLimit"] if options.get("httpPutResponseHopLimit", default=1) > 1 else None

    def room_on(self, machine: Machine) -> tuple[int, ...]:
        """What a node has of each resource that all nodes have, and how many such nodes there may be."""
        overhead = self.cluster.source.get("nodepools", "vm_memory_overhead")
        offered = self.node_class.node(machine, overhead, Resources()).allocatable
        limit = self._limit(machine, overhead)[0] if self.source["spec"]["limits"] else None
        return offered[CPU], offered[MEMORY], offered[DISK], offered[PODS], limit.nodes if limit else sys.maxsize

    def _expected(self, machine: Machine, overhead: float) -> Resources | None:
        """What Karpenter expects a node to offer, for a type with a `machine` def. It knows only what EC2 reports."""
        if machine.origin is None:
            return None
        reported = Resources({name: count for name, count in machine.resources.items() if name in _EC2_REPORTS})
        published = catalogue.find(machine.name) or replace(machine, resources=reported)
        unreported = {*machine.resources, machine.accelerator_resource} - reported.keys()
        return Resources(dict.fromkeys(unreported, 0) | self.node_class.expected(published, overhead))

    def _limit(self, machine: Machine, overhead: float) -> tuple[NodeLimit | None, Obstacle | None]:
        """A node is launched only if its whole capacity fits under what remains of each limit."""
        limits = self.source["spec"]["limits"]
        each = karpenter_capacity(machine, self.node_class.disk(machine), overhead) + {"nodes": 1}
        allowed = amounts(limits, keep_zeros=True)
        counts = {name: most // each[name] for name, most in allowed.items() if each[name]}
        if not counts:
            return None, None
        name = min(counts, key=counts.__getitem__)
        written = limits[name]
        limit = NodeLimit(counts[name], Sourced(f"{name}: {written.data}", written))
        return limit, None if counts[name] else _too_low(machine, name, each, allowed, written)


def _static_limit(replicas: Fragment) -> tuple[NodeLimit, Obstacle | None]:
    """A static pool keeps a fixed number of nodes, and launches no more for a pod."""
    limit = NodeLimit(replicas.data, Sourced(f"replicas: {replicas.data}", replicas))
    return limit, None if limit.nodes else Obstacle(Sourced("it has 0 replicas", replicas), "raise or remove replicas")


def _too_low(machine: Machine, name: str, each: Resources, allowed: Resources, written: Fragment) -> Obstacle:
    size = amount_text(name, each[name], exact=False)
    reason = f"its limit on {noun(name)} is {written.data}, and one {machine.name} counts as {size}"
    lacks_a_unit = name == MEMORY and 0 < allowed[name] < 16 * MIB
    hint = f"give the limit a unit: {written.data}Gi" if lacks_a_unit else f"raise the limit to {size} or more"
    return Obstacle(Sourced(reason, written), hint)


def _is_within(group: NodeGroup, labels: Mapping[str, Choices], levels: Mapping[str, str]) -> bool:
    stated = ((label, place.name(level)) for place in group.places[:1] for label, level in levels.items())
    return all(name is None or labels.get(label, ANY).allows(name) for label, name in stated)
