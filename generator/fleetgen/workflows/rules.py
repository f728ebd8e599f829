"""Checks each job against the runners that may get it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from fleetgen.model.finding import Finding, Related
from fleetgen.model.text import listed
from fleetgen.model.workload import RegisteredSet
from fleetgen.rules.registry import WARNING, declare, finding, judge, rule
from fleetgen.workflows.job import Job, Name
from fleetgen.workflows.misses import misses
from fleetgen.workflows.routing import Route, Runners

_MOST_FINDINGS = 1000


def judge_jobs(jobs: Iterable[Job], runners: Runners) -> Iterator[Finding]:
    """A job that is the same for several callers is judged once, for the first of them."""
    first: dict[Job, Job] = {}
    for job in jobs:
        first.setdefault(job._replace(name=_id(job), caller=None, open_to=None, runs_their_code=False, power=None), job)
    return islice((found for job in first.values() for found in judge(runners.route(job))), _MOST_FINDINGS)


@rule("unknown-runs-on", WARNING, on=Route)
def unknown_runs_on(route: Route) -> Iterator[Finding]:
    """No scale set, hosted runner or external runner matches a job of a workflow, so it waits until it times out.

    Correct its `runs-on`, or add the runner. List the labels that others provide under `external_runners`.
    """
    if route.is_matched:
        return
    for miss in misses(route.job, route.runners):
        if miss.is_near or not route.runners.is_partial:
            related = _related_places(route.job, miss.name)
            yield finding(miss.message, at=miss.name.origin, hint=miss.hint, related=related)


declare(
    "runs-on-mismatch",
    WARNING,
    """A scale set matches a job of a workflow, and cannot run it: the job has no `container` in a Kubernetes mode, or
    needs Docker where there is none, or the cap is 0 in every cluster.

    Change the job or the runner, or send the job to another. If the image brings Docker, accept it with `allow`.""",
    needs_workflows=True,
)


@rule("runs-on-mismatch", on=Route)
def lacks_a_container(route: Route) -> Iterator[Finding]:
    if route.job.has_container is False and (sets := [one for one in route.running if one.needs_container]):
        message = f"the job {_id(route.job)} has no container, and {_names(sets)} runs only jobs that have one"
        yield _mismatch(route.job, sets, message, "give the job a container: with an image, or use another runner")


@rule("runs-on-mismatch", on=Route)
def has_services_alone(route: Route) -> Iterator[Finding]:
    sets = [one for one in route.running if one.has_a_hook and not one.needs_container]
    if route.job.has_services and route.job.has_container is False and sets:
        message = f"the job {_id(route.job)} has services and no container, which the hook of {_names(sets)} refuses"
        yield _mismatch(route.job, sets, message, "give the job a container: with an image, or use another runner")


@rule("runs-on-mismatch", on=Route)
def needs_docker(route: Route) -> Iterator[Finding]:
    if route.job.needs_docker and (sets := [one for one in route.running if one.lacks_docker or one.is_windows]):
        message = f"the job {_id(route.job)} starts a container, and {_names(sets)} has nothing to run it with"
        hint = "give the runner a container mode, such as dind, or use another runner"
        on_windows = "GitHub runs containers only on Linux, so use another runner"
        in_values = "give the runner containerMode: {type: dind}, or use another runner"
        yield _mismatch(route.job, sets, message, *([on_windows] if sets[0].is_windows else [hint, in_values]))


@rule("runs-on-mismatch", on=Route)
def is_capped_at_zero(route: Route) -> Iterator[Finding]:
    if route.sets and not route.is_served and not route.runners.is_partial:
        message = f"the job {_id(route.job)} waits for {_names(route.sets)}, whose cap is 0 in every cluster"
        hint = "raise the cap, or use another runner; `fleetgen explain` says why it is 0"
        yield _mismatch(route.job, route.sets, message, hint, "raise maxRunners, or use another runner")


def _id(job: Job) -> str:
    return job.name.rpartition(" / ")[2]


def _names(sets: Sequence[RegisteredSet]) -> str:
    return listed(dict.fromkeys(one.name for one in sets), "or", limit=3)


def _mismatch(job: Job, sets: Sequence[RegisteredSet], message: str, hint: str, in_values: str = "") -> Finding:
    related = [*_related_places(job, job.names[0]), Related(sets[0].origin, "the runner")]
    clusters = list(dict.fromkeys(one.cluster for one in sets if one.cluster))
    return finding(
        message, at=job.origin, hint=hint, hint_without_defs=in_values, related=related, about=sets, clusters=clusters
    )


def _related_places(job: Job, name: Name) -> Iterator[Related]:
    """For a name that is written elsewhere: the `runs-on` that uses it, and the caller."""
    if name.origin.steps[: len(job.runs_on.steps)] != job.runs_on.steps or name.origin.file != job.runs_on.file:
        yield Related(job.runs_on, "used here")
        if job.caller and job.caller.file != name.origin.file:
            yield Related(job.caller, "for this caller")
