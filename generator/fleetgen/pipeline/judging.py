"""The one judge. It takes a store of one cluster's objects, whoever wrote them, to findings."""

from collections.abc import Callable, Set
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.engines import engines
from fleetgen.kubernetes.matching import ClusterNodes
from fleetgen.kubernetes.placement import place
from fleetgen.kubernetes.references import ChartObjects, Contents
from fleetgen.kubernetes.site_pods import admit_site_pods
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.access import Grant, Granted, Trust
from fleetgen.model.finding import Finding, Origin, Subject
from fleetgen.model.resources import Resources
from fleetgen.model.workload import Intent, RegisteredSet, Role, Workload
from fleetgen.nodes import provisioners
from fleetgen.nodes.described import as_far_as_known, described_nodes
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import judge


class Case(Struct, frozen=True):
    """All that the rules are given of one cluster."""

    store: ObjectStore
    deployment: Deployment
    subjects: list[Subject]
    failed: Set[Origin]

    def registered(self, trust: Callable[[RegisteredSet], Trust | None] = lambda _: None) -> list[RegisteredSet]:
        """The scale sets. Those whose trust is stated, in a def or by `trust`, have their nodes too."""
        every = (subject for subject in self.subjects if isinstance(subject, RegisteredSet))
        return [self._placed(one, stated) if (stated := one.access.trust or trust(one)) else one for one in every]

    def _placed(self, registered: RegisteredSet, trust: Trust) -> RegisteredSet:
        own = (
            placement
            for placement in self.deployment.placements
            if placement.workload.role is Role.RUNNERS
            and (placement.workload.owner == registered.origin or placement.name.split()[-1] == registered.name)
        )
        supplies = [offer.supply for placement in own for reach in placement.reaches for offer in reach.usable]
        remedy = "set metadataOptions.httpPutResponseHopLimit to 1 in the node class, with httpTokens required"
        roles = (
            Grant(Granted.INSTANCE_ROLE, "the IAM role of its nodes", supply.open_metadata.at(), True, remedy)
            for supply in supplies
            if supply.open_metadata
        )
        grants, nodes = (*registered.access.grants, *islice(roles, 1)), dict.fromkeys(one.name for one in supplies)
        return replace(registered, access=replace(registered.access, trust=trust, grants=grants, nodes=tuple(nodes)))

    def findings(self) -> list[Finding]:
        """The output of a def with an error is still judged, but a refusal of it would only repeat that error."""
        refusals = [finding for finding in self.store.findings if self.failed.isdisjoint(finding.owners)]
        said = {(finding.rule, finding.origin) for finding in refusals if finding.is_error}
        judged = (finding for finding in judge(*self.subjects) if (finding.rule, finding.origin) not in said)
        return list(self.store.unknowns.certain([*refusals, *judged]))


def examine(
    store: ObjectStore, cluster: Cluster, failed: Set[Origin] = frozenset(), *, with_supplies: bool = False
) -> Case:
    """Extracts the nodes and the workloads, and places those. `failed` are the defs that have an error."""
    admit_site_pods(store)
    provided = {name: provisioner.extract(store, cluster) for name, provisioner in provisioners().items()}
    runners = {runner.owner: runner for runner in cluster.runners}
    subjects = [
        _with_intent(found, runners, failed) for engine in engines() for found in engine.extract(store, cluster)
    ]
    workloads = [subject for subject in subjects if isinstance(subject, Workload)]
    nodes_for = described_nodes(provided, store, cluster, workloads)
    placeable: list[tuple[Workload, ClusterNodes]] = []
    for workload in workloads:
        if nodes := nodes_for(runners.get(workload.owner) if workload.owner else None):
            placeable.append((workload, nodes if store.is_whole else as_far_as_known(nodes, workload)))
    placed = {workload.owner for workload, _ in placeable if workload.intent}
    is_complete = all(owner in placed for owner, runner in runners.items() if "jobs" in runner.engine.offers)
    supplies = offered.supplies if with_supplies and (offered := nodes_for(None)) else ()
    contents = Contents(store, [one for one in subjects if isinstance(one, ChartObjects)])
    deployment = Deployment(cluster, place(placeable), is_complete, contents, supplies)
    return Case(store, deployment, [*subjects, *deployment.placements, deployment], failed)


def _with_intent(subject: Subject, runners: dict[Origin, Runner], failed: Set[Origin]) -> Subject:
    """A def with an error may ask for what its engine cannot render: no cap, or several hosts."""
    if not (isinstance(subject, Workload) and subject.owner in runners and subject.name == runners[subject.owner].name):
        return subject
    runner, has_failed = runners[subject.owner], subject.owner in failed
    is_its_work = subject.role is Role.RUNNERS or "jobs" not in runner.engine.offers
    intent = Intent(
        instance_type=runner.instance_type,
        fleet=runner.fleet,
        is_release=runner.release,
        size=Resources.of(runner.size.as_requests() if is_its_work else {}),
        hosts=subject.hosts if has_failed else runner.hosts,
        caps=runner.caps if runner.has_known_caps and not (has_failed and runner.caps.cap is None) else None,
        keys=runner,
    )
    return replace(subject, intent=intent)
