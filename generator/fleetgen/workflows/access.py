"""What a job can reach. Files can show that a runner is exposed, and never that it is safe."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from fleetgen.model.access import Grant, Granted, Trust, Visibility
from fleetgen.model.finding import Finding, Origin, Related, Subject
from fleetgen.model.mappings import grouped
from fleetgen.model.text import listed
from fleetgen.model.workload import RegisteredSet
from fleetgen.rules.registry import PEDANTIC, WARNING, declare, finding, judge, rule
from fleetgen.workflows.job import Job
from fleetgen.workflows.routing import Runners


class Exposure(Subject, Struct, frozen=True, eq=False):
    """One scale set, with the jobs that it may get and the trusted scale sets of its cluster."""

    runners: RegisteredSet
    jobs: Sequence[Job]
    trusted: Sequence[RegisteredSet]

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.runners.owners

    @property
    def is_untrusted(self) -> bool:
        return self.runners.access.trust is Trust.UNTRUSTED

    def for_steps(self, *kinds: Granted) -> list[Grant]:
        return [grant for grant in self.runners.access.grants if grant.is_for_steps and grant.kind in kinds]


class Neighbours(Subject, Struct, frozen=True, eq=False):
    """The scale sets of one cluster that are not declared trusted."""

    each: Sequence[RegisteredSet]


def judge_access(sets: Sequence[RegisteredSet], jobs: Sequence[Job]) -> Iterator[Finding]:
    """`sets` are those of one cluster."""
    runners, telling = Runners(sets), [job for job in jobs if job.open_to or job.power]
    taken = grouped((id(one), job) for job in telling for one in runners.route(job).sets)
    trusted = [one for one in sets if one.access.trust is Trust.TRUSTED]
    others = Neighbours([one for one in sets if one.access.trust is not Trust.TRUSTED])
    return judge(others, *(Exposure(one, taken.get(id(one), ()), trusted) for one in sets))


@rule("exposed-credential", WARNING, on=Exposure)
def exposed_credential(exposure: Exposure) -> Iterator[Finding]:
    """GitHub's credential is in the container that runs a job's steps. With it, any job can register runners of its
    own, and so take other jobs and their secrets.

    Remove it: the controller uses the credential, and the runner does not need it. Give jobs a Secret of their own.
    """
    for grant in exposure.for_steps(Granted.CREDENTIAL):
        message = f"every job gets {grant.what}, which is the credential that registers runners at GitHub"
        yield finding(message, at=grant.origin, hint="remove it; the runner needs no credential of its own")


declare(
    "untrusted-access",
    WARNING,
    """A runner takes code from anyone, by its `trust` or by the workflows, and that code can reach the node, the
    cluster, a Secret, or what trusted jobs use. Docker alone does not count.

    Remove that access, or [keep such jobs apart](security.md). If the repository is private, set `trust: trusted`.""",
    needs_workflows=True,
)


def _open_to_anyone(exposure: Exposure, grants: Sequence[Grant], jobs: Sequence[Job]) -> Iterator[Finding]:
    name = exposure.runners.name
    for grant in grants:
        if exposure.is_untrusted:
            yield finding(f"the untrusted jobs of {name} get {grant.what}", at=grant.origin, hint=grant.remedy)
        elif jobs and exposure.runners.access.trust is None:
            yield finding(
                f"pull requests from forks start the job {jobs[0].name} on {name}, where it gets {grant.what}",
                at=grant.origin,
                related=[Related(jobs[0].origin, f"on {jobs[0].open_to}")],
                hint=f"{grant.remedy}; or set trust: trusted, if no stranger can open a pull request",
                hint_without_defs=f"{grant.remedy}; or give --trusted {name}, if no stranger can open a pull request",
            )


@rule("untrusted-access", on=Exposure)
def reaches_the_node(exposure: Exposure) -> Iterator[Finding]:
    """With so much at stake, a stranger's title or branch name in a script is risk enough."""
    return _open_to_anyone(exposure, exposure.for_steps(Granted.NODE), [job for job in exposure.jobs if job.open_to])


@rule("untrusted-access", on=Exposure)
def has_rights(exposure: Exposure) -> Iterator[Finding]:
    jobs = [job for job in exposure.jobs if job.runs_their_code]
    return _open_to_anyone(exposure, exposure.for_steps(Granted.RIGHTS), jobs)


@rule("untrusted-access", on=Exposure)
def gets_a_secret(exposure: Exposure) -> Iterator[Finding]:
    return _open_to_anyone(exposure, exposure.for_steps(Granted.SECRET), ())


@rule("untrusted-access", on=Exposure)
def has_the_instances_role(exposure: Exposure) -> Iterator[Finding]:
    return _open_to_anyone(exposure, exposure.for_steps(Granted.INSTANCE_ROLE), ())


@rule("untrusted-access", on=Exposure)
def takes_jobs_with_power(exposure: Exposure) -> Iterator[Finding]:
    for job in exposure.jobs:
        if job.power and exposure.is_untrusted:
            yield finding(
                f"the job {job.name} has {job.power}, and runs on {exposure.runners.name}, which is untrusted",
                at=job.origin,
                related=[Related(exposure.runners.origin, "the runner")],
                hint="send it to a trusted runner",
            )


def _shared(exposure: Exposure, others: Sequence[RegisteredSet], what: str, at: Origin, *hints: str) -> Finding:
    trusted = listed((other.name for other in others), limit=3)
    return finding(
        f"{exposure.runners.name} is untrusted, and {what} the trusted {trusted}",
        at=at,
        related=[Related(others[0].origin, "is trusted")],
        hint=hints[0],
        hint_without_defs=hints[-1],
    )


@rule("untrusted-access", on=Exposure)
def shares_a_namespace(exposure: Exposure) -> Iterator[Finding]:
    namespace = exposure.runners.access.namespace
    others = [other for other in exposure.trusted if other.access.namespace == namespace]
    if exposure.is_untrusted and namespace and others:
        hints = "give it a namespace of its own, with the key namespace", "install it in a namespace of its own"
        yield _shared(exposure, others, f"is in the namespace {namespace} with", exposure.runners.origin, *hints)


@rule("untrusted-access", on=Exposure)
def writes_a_shared_cache(exposure: Exposure) -> Iterator[Finding]:
    own = exposure.runners.access
    for cache in own.caches:
        if not (exposure.is_untrusted and cache.is_written):
            continue
        others = [other for other in exposure.trusted if any(one.what == cache.what for one in other.access.caches)]
        if cache.seen_in is Visibility.NODE and own.nodes:
            others = [other for other in others if set(own.nodes) & set(other.access.nodes)]
        elif cache.seen_in is Visibility.NAMESPACE:
            others = [other for other in others if other.access.namespace == own.namespace]
        if others:
            hint = "mount it with readOnly: true, or give these runners a volume of their own"
            yield _shared(exposure, others, f"writes to {cache.what}, which is also mounted by", cache.origin, hint)


@rule("untrusted-access", on=Exposure)
def shares_a_node(exposure: Exposure) -> Iterator[Finding]:
    """A privileged Docker daemon starts whatever container a step asks for."""
    own = exposure.runners.access
    privileged = [grant for grant in own.grants if grant.kind is Granted.PRIVILEGE]
    others = [other for other in exposure.trusted if set(own.nodes) & set(other.access.nodes)]
    if exposure.is_untrusted and privileged and others:
        hints = (
            "give it a fleet of its own, with node_fleet",
            "give it nodes of its own, with a taint and a nodeSelector",
        )
        yield _shared(exposure, others, f"has {privileged[0].what} on the nodes of", privileged[0].origin, *hints)


@rule("untrusted-access", on=Neighbours)
def is_in_the_default_group(neighbours: Neighbours) -> Iterator[Finding]:
    if sets := [one for one in neighbours.each if one.access.is_in_the_default_group]:
        yield finding(
            "every repository of the organisation may be able to send jobs to the default runner group",
            at=sets[0].origin,
            hint="set runner_group to a group that lists its repositories",
            hint_without_defs="set runnerGroup to a group that lists its repositories",
            severity=PEDANTIC,
            about=sets,
        )


@rule("untrusted-access", on=Neighbours)
def has_no_network_policy(neighbours: Neighbours) -> Iterator[Finding]:
    open_sets = ((one.access.namespace, one) for one in neighbours.each if one.access.lacks_a_network_policy)
    for namespace, sets in grouped(open_sets).items():
        yield finding(
            f"no NetworkPolicy in these files keeps the jobs in {namespace or 'this namespace'} from other services",
            at=sets[0].origin,
            hint="render one with outputs, or list the one that you have under existing",
            hint_without_defs="add one that allows only DNS and the internet",
            severity=PEDANTIC,
            about=sets,
        )
