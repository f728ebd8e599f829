"""A job against the runners that may get it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from fleetgen.model.finding import Finding, Related
from fleetgen.model.registered_set import RegisteredSet
from fleetgen.model.text import listed, nearest, quoted
from fleetgen.rules.registry import WARNING, declare, finding, judge, rule
from fleetgen.workflows import hosted, slips
from fleetgen.workflows.job import Job, Name
from fleetgen.workflows.routing import DEFAULT_LABELS, Route, Runners, group_key

_MOST_FINDINGS = 1000


def judge_jobs(jobs: Iterable[Job], runners: Runners) -> Iterator[Finding]:
    """Callers that leave a job the same share its findings, so the first stands for all."""
    first: dict[Job, Job] = {}
    for job in jobs:
        first.setdefault(job._replace(name=_id(job), caller=None), job)
    return islice((found for job in first.values() for found in judge(runners.route(job))), _MOST_FINDINGS)


class _Miss(NamedTuple):
    name: Name
    message: str
    hint: str
    is_near: bool
    """Whether it is a mistake, whatever other runners there may be."""


@rule("unknown-runs-on", WARNING, on=Route)
def unknown_runs_on(route: Route) -> Iterator[Finding]:
    """No scale set, hosted runner or external runner matches a job of a workflow, so it waits until it times out.

    Correct its `runs-on`, or add the runner. List the labels that others provide under `external_runners`.
    """
    for miss in () if route.is_matched else _misses(route.job, route.runners):
        if miss.is_near or not route.runners.is_partial:
            yield finding(miss.message, at=miss.name.origin, hint=miss.hint, related=_way_there(route.job, miss.name))


def _misses(job: Job, runners: Runners) -> Iterator[_Miss]:
    in_any_group = runners.having(job.labels)
    if job.group and (in_any_group or not job.labels):
        yield _in_other_group(job, job.group, in_any_group, runners)
        return
    own = [label for label in job.labels if runners.having([label])]
    if named := next((one for label in own for one in runners.having([label]) if one.name.lower() == label.key), None):
        yield _more_than_it_has(job, named)
        return
    lacking = [label for label in job.labels if label not in own and not runners.is_external(label)]
    if unknown := [one for one in lacking if one.key not in DEFAULT_LABELS and not hosted.is_hosted(one.key)]:
        yield from (_unknown_label(label, runners, is_alone=len(job.labels) == 1) for label in unknown)
    else:
        yield _not_together(job, own, runners)


def _external(runners: Runners) -> str:
    return f"if others provide it, add it to {runners.external_setting}"


def _in_other_group(job: Job, group: Name, sets: list[RegisteredSet], runners: Runners) -> _Miss:
    groups = list(dict.fromkeys(one.group for one in sets))
    is_near = bool(slips.meant(group_key(group), map(str.lower, groups)))
    if not job.labels:
        close = nearest(group.text, groups)
        hint = f"did you mean {quoted(close)}?" if close else _external(runners)
        return _Miss(group, f"no scale set is in the group {quoted(group.text)}", hint, is_near)
    labels = listed(quoted(label.text) for label in job.labels)
    hint = f"name the group {listed(groups, 'or', limit=4)}, or none"
    return _Miss(group, f"no scale set in the group {quoted(group.text)} has {labels}", hint, is_near)


def _more_than_it_has(job: Job, named: RegisteredSet) -> _Miss:
    extra = [label for label in job.labels if label.key not in map(str.lower, named.labels)]
    names = listed((quoted(label.text) for label in extra), "or")
    message = f"a job needs one runner with all of its labels, and {named.name} does not have {names}"
    return _Miss(extra[0], message, f"write runs-on: {named.name}", named.is_whole)


def _unknown_label(label: Name, runners: Runners, *, is_alone: bool) -> _Miss:
    message = f"no runner has the label {quoted(label.text)}"
    if hosted.is_retired(label.key) and is_alone:
        hint = f"GitHub has retired this image; use a newer one, such as {label.key.partition('-')[0]}-latest"
        return _Miss(label, message, hint, False)
    known = [*runners.labels, *(hosted.COMMON if is_alone else ["self-hosted"])]
    if slip := slips.meant(label.key, known):
        return _Miss(label, message, f"did you mean {quoted(slip)}?", True)
    close = None if runners.is_partial else nearest(label.key, known)
    hint = f"the nearest is {quoted(close)}; or, {_external(runners)}" if close else _external(runners)
    return _Miss(label, message, hint, False)


def _not_together(job: Job, own: list[Name], runners: Runners) -> _Miss:
    if len(job.labels) == 1:
        hint = f"a scale set has only its name and its labels, so name one; or, {_external(runners)}"
        return _Miss(job.labels[0], f"no runner has the label {quoted(job.labels[0].text)}", hint, False)
    message = f"no runner has all of the labels {listed(quoted(label.text) for label in job.labels)}"
    if own and runners.having(own):
        extra = [label for label in job.labels if label not in own]
        hint = f"remove {listed(label.text for label in extra)}: a scale set has only its name and its labels"
        return _Miss(extra[0], message, hint, False)
    hint = f"name one scale set or hosted runner; or, if others provide these, add them to {runners.external_setting}"
    return _Miss(job.labels[0], message, hint, False)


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
def needs_docker(route: Route) -> Iterator[Finding]:
    if route.job.needs_docker and (sets := [one for one in route.running if one.lacks_docker or one.is_windows]):
        message = f"the job {_id(route.job)} starts a container, and {_names(sets)} has nothing to run it with"
        hint = "give the runner a container mode, such as dind, or use another runner"
        on_windows = "GitHub runs containers only on Linux, so use another runner"
        yield _mismatch(route.job, sets, message, on_windows if sets[0].is_windows else hint)


@rule("runs-on-mismatch", on=Route)
def is_capped_at_zero(route: Route) -> Iterator[Finding]:
    if route.sets and not route.is_served and not route.runners.is_partial:
        message = f"the job {_id(route.job)} waits for {_names(route.sets)}, whose cap is 0 in every cluster"
        hint = "raise the cap, or use another runner; `fleetgen explain` says why it is 0"
        yield _mismatch(route.job, route.sets, message, hint)


def _id(job: Job) -> str:
    return job.name.rpartition(" / ")[2]


def _names(sets: Sequence[RegisteredSet]) -> str:
    return listed(dict.fromkeys(one.name for one in sets), "or", limit=3)


def _mismatch(job: Job, sets: Sequence[RegisteredSet], message: str, hint: str) -> Finding:
    related = [*_way_there(job, job.names[0]), Related(sets[0].origin, "the runner")]
    clusters = list(dict.fromkeys(one.cluster for one in sets if one.cluster))
    return finding(message, at=job.origin, hint=hint, related=related, about=sets, clusters=clusters)


def _way_there(job: Job, name: Name) -> Iterator[Related]:
    """From where a name is written to the `runs-on` that it ends up in."""
    if name.origin.steps[: len(job.runs_on.steps)] != job.runs_on.steps or name.origin.file != job.runs_on.file:
        yield Related(job.runs_on, "used here")
        if job.caller and job.caller.file != name.origin.file:
            yield Related(job.caller, "for this caller")
