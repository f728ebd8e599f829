"""Expands workflows into the jobs that they can start, following matrices, conditions and calls."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.cache import key_of, values
from fleetgen.documents.credentials import is_credential
from fleetgen.documents.reader import MAX_NODES, Reader
from fleetgen.model.finding import Finding, FindingError, Origin, not_checked
from fleetgen.model.regex import regex
from fleetgen.workflows.expressions.evaluation import Evaluator
from fleetgen.workflows.expressions.runs import MOST_STEPS, Budget, OutOfStepsError, Run, TooManyError
from fleetgen.workflows.expressions.values import OTHER_KEYS, Unknown, Value, as_text, is_known, origins
from fleetgen.workflows.files import unread
from fleetgen.workflows.job import Job, Name
from fleetgen.workflows.matrix import rows
from fleetgen.workflows.workflow import Input, Workflow, WrittenJob, read_workflow

_MOST_LEVELS = 10
"""GitHub's limit for workflows that call each other."""
_LONGEST_LABEL = 1024
_CALL, _DISPATCH = "workflow_call", "workflow_dispatch"
_TARGET = "pull_request_target"
_OPEN_EVENTS = ("pull_request", "pull_request_review", "pull_request_review_comment", _TARGET)
_THE_FORK, _OF_A_FORK = "github.event.pull_request.head.repo.", "a stranger's"
_RUNS_ANYWAY = regex(r"\b(?:always|cancelled|failure)\(")
_LEFT_OUT: dict[str, Value] = {"boolean": False, "number": 0.0}


class Expansion(Struct):
    jobs: list[Job] = []
    at_run_time: set[Origin] = set()
    """Each `runs-on` whose value is known only at run time."""
    findings: list[Finding] = []
    """What could not be read or expanded."""
    steps: int = 0


class _Links(Struct):
    """What has to be known of every workflow before any is expanded."""

    nodes: int
    fault: Finding | None = None
    calls: list[str] = []
    is_only_called: bool = False


def expand(files: Mapping[str, str]) -> Expansion:
    """`files` has the text of each workflow by its path. A workflow can call those in its own folder."""
    found, workflows = Expansion(), _Workflows(files)
    try:
        links = workflows.read_links(found.findings)
        called = {callee for link in links.values() for callee in link.calls}
        for file in (file for file, link in links.items() if not (link.is_only_called and file in called)):
            part = workflows.expanded(file, MOST_STEPS - found.steps)
            found.jobs += part.jobs
            found.at_run_time |= part.at_run_time
            found.findings += part.findings
            found.steps += part.steps
    except FindingError as error:
        found.findings.append(error.finding)
    return found


class _Workflows:
    """Parses a workflow only if the cache lacks what is asked of it."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files
        self._keys = {file: key_of("workflow", file, text) for file, text in files.items()}
        self._links: dict[str, _Links] = {}
        self._parsed: dict[str, Workflow] = {}

    def get(self, file: str) -> Workflow | None:
        if file in self._links and file not in self._parsed:
            self._parsed[file] = read_workflow(Reader(), self._files[file], file)
        return self._parsed.get(file)

    def read_links(self, findings: list[Finding]) -> dict[str, _Links]:
        """Those of the workflows that can be read."""
        nodes = 0
        for file, key in self._keys.items():
            links = values.load(key, _Links) or self._links_of(file)
            if links.fault:
                findings.append(links.fault)
            else:
                self._links[file] = links
            if (nodes := nodes + links.nodes) > MAX_NODES:
                message = f"the workflows have more than {MAX_NODES:,} nodes together"
                raise FindingError("input-limit", message, Origin(file), "check fewer folders in one run")
        return self._links

    def _links_of(self, file: str) -> _Links:
        reader = Reader()
        try:
            workflow = self._parsed[file] = read_workflow(reader, self._files[file], file)
        except FindingError as error:
            return _Links(reader.nodes, unread(error.finding))
        calls = [job.calls for job in workflow.jobs if job.calls]
        values.store(self._keys[file], links := _Links(reader.nodes, None, calls, workflow.inputs.keys() == {_CALL}))
        return links

    def expanded(self, file: str, most_steps: int) -> Expansion:
        reached = [file]
        for caller in reached:
            reached += (name for name in self._links[caller].calls if name in self._links and name not in reached)
        key = key_of("jobs", *(self._keys[name] for name in reached))
        if (found := values.load(key, Expansion)) and found.steps <= most_steps:
            return found
        found, budget, workflow = Expansion(), Budget(most_steps), self.get(file)
        assert workflow
        for frame in _frames(workflow, None, self):
            _add_jobs(frame, budget, found)
        found.steps = most_steps - budget.left
        if not any(is_credential(name.text) for job in found.jobs for name in job.names):
            values.store(key, found)
        return found


class _Frame(Struct, frozen=True, eq=False):
    """A job as one chain of callers reaches it."""

    workflow: Workflow
    job: WrittenJob
    caller: "_Frame | None"
    event: str | None = None
    """If set, the run is one that a fork's pull request starts by this event."""

    def for_a_fork(self, event: str) -> "_Frame":
        return replace(self, caller=self.caller and self.caller.for_a_fork(event), event=event)

    def with_those_it_needs(self) -> list["_Frame"]:
        """A job is skipped if one that it needs is."""
        jobs, by_name = [self.job], {job.name: job for job in self.workflow.jobs}
        for job in jobs:
            if not _RUNS_ANYWAY.search(str(job.condition and job.condition.value)):
                jobs += (by_name.pop(name) for name in job.needs if name in by_name)
        return [self, *(replace(self, job=job) for job in jobs[1:])]

    @property
    def chain(self) -> list["_Frame"]:
        return [*self.caller.chain, self] if self.caller else [self]

    def evaluator(self, run: Run) -> Evaluator:
        return Evaluator(run, self._look_up)

    def _look_up(self, run: Run, name: str) -> Value:
        """Contexts are worked out on demand, so a matrix that does not affect the runner is never expanded."""
        context, _, key = name.rpartition(".")
        if self.event and name == "github.event_name":
            return self.event
        if self.event and name.startswith(_THE_FORK) and key != "owner":
            return True if key == "fork" else _OF_A_FORK
        if name == "matrix":
            return run.choose((self, name), lambda: self._rows(run))
        if context == "inputs":
            return self._argument(run, key, self.caller) if self.caller else self._own_input(run, key)
        if context == "github.event.inputs":
            given = self.chain[0]._own_input(run, key)
            return as_text(given) if isinstance(given, bool) else given
        return Unknown(f"{name} of {self.workflow.file}" if name == "needs" else name)

    def _rows(self, run: Run) -> list[Value]:
        def without_matrix(run: Run, name: str) -> Value:
            return Unknown("matrix of itself") if name == "matrix" else self._look_up(run, name)

        strategy = Evaluator(run, without_matrix).value(self.job.strategy)
        return rows(strategy.get("matrix") if isinstance(strategy, dict) else strategy, run, self.job.matrix_keys)

    def _argument(self, run: Run, name: str, caller: "_Frame") -> Value:
        if name in caller.job.arguments:
            return caller.evaluator(run).value(caller.job.arguments[name])
        if (declared := self.workflow.inputs.get(_CALL, {}).get(name)) is None:
            return None
        return _without_contexts(run).value(declared.default) if declared.default else _LEFT_OUT.get(declared.type, "")

    def _own_input(self, run: Run, name: str) -> Value:
        """An input of a workflow that a person starts, or that another repository calls."""
        inputs, other = self.workflow.inputs, Unknown(f"input {name}")

        def options() -> list[Value]:
            found = [value for event in inputs for value in _offered(inputs[event].get(name), event, other, run)]
            return [value for value in found if value is not other] + [other] * (other in found or not found)

        return run.choose(("input", name), options)


def _offered(declared: Input | None, event: str, other: Unknown, run: Run) -> list[Value]:
    if declared and declared.type == "choice" and event == _DISPATCH:
        return [_without_contexts(run).value(replace(option, plain=False)) for option in declared.options]
    if declared and declared.default and declared.type != "boolean" and not (event == _CALL and declared.is_required):
        return [*filter(None, [_without_contexts(run).value(declared.default)]), other]
    return [other]


def _without_contexts(run: Run) -> Evaluator:
    """Evaluates an input's default, which could otherwise refer to itself."""
    return Evaluator(run, lambda _, name: Unknown(name))


def _frames(workflow: Workflow, caller: _Frame | None, workflows: _Workflows) -> Iterator[_Frame]:
    for job in workflow.jobs:
        frame = _Frame(workflow, job, caller)
        yield frame
        callee = workflows.get(job.calls or "")
        if callee and len(chain := frame.chain) < _MOST_LEVELS and all(one.workflow is not callee for one in chain):
            yield from _frames(callee, frame, workflows)


def _add_jobs(frame: _Frame, budget: Budget, found: Expansion) -> None:
    jobs: dict[Job, None] = {}
    try:
        budget.spend(10)
        for run, job in Run(budget).each_way(lambda run: (run, _job(frame, run))) if frame.job.runs_on else ():
            if isinstance(job, Origin):
                found.at_run_time.add(job)
            elif job.names and job not in jobs and _may_start(frame, run):
                budget.spend(50)  # for judging it
                jobs[job] = None
        if jobs:
            jobs = dict.fromkeys(_with_exposure(frame, list(jobs), budget))
    except TooManyError as error:
        message = f"the job {frame.job.name} is not checked in full: {error}"
        found.findings.append(not_checked("workflow", message, frame.job.origin, "split it into several jobs"))
    except (OutOfStepsError, RecursionError) as error:
        message = (
            "an expression of this job is nested too deeply"
            if isinstance(error, RecursionError)
            else f"the workflows take more than {MOST_STEPS:,} steps to expand"
        )
        hint = "simplify the job's matrix and expressions, or check fewer folders in one run"
        raise FindingError("input-limit", message, frame.job.origin, hint) from None
    found.jobs += jobs


def _with_exposure(frame: _Frame, jobs: list[Job], budget: Budget) -> list[Job]:
    """A fork may also rewrite `runs-on`, so a job that is not open proves nothing."""
    events = [event for event in _OPEN_EVENTS if event in frame.chain[0].workflow.inputs]
    for event in reversed(events):
        targets = _targets_of_a_fork(frame.for_a_fork(event), budget)
        is_theirs = event != _TARGET or frame.job.checks_out_the_head
        for index, job in enumerate(jobs):
            if targets is None or job.target in targets:
                jobs[index] = job._replace(open_to=event, runs_their_code=is_theirs)
    return jobs


def _targets_of_a_fork(frame: _Frame, budget: Budget) -> set[str] | None:
    """None if nothing in the job or before it asks who started the run."""
    deciding = [needed for caller in frame.chain for needed in caller.with_those_it_needs()]
    budget.spend(len(deciding))
    if not any("github." in text for one in deciding for text in one.job.deciding_texts):
        return None

    def target(run: Run) -> str | None:
        job = _job(frame, run) if all(one.evaluator(run).holds(one.job.condition) for one in deciding) else None
        return job.target if isinstance(job, Job) and not run.has_equated(_OF_A_FORK) else None

    return set(filter(None, Run(budget).each_way(target)))


def _may_start(frame: _Frame, run: Run) -> bool:
    return any(run.each_way(lambda way: all(one.evaluator(way).holds(one.job.condition) for one in frame.chain)))


def _job(frame: _Frame, run: Run) -> Job | Origin:
    """The job in this run, or the origin of its `runs-on` if that is known only at run time."""
    written, chain, evaluator = frame.job, frame.chain, frame.evaluator(run)
    assert written.runs_on
    run.budget.spend(10)
    origin, target = written.runs_on.at(), evaluator.value(written.runs_on)
    labels, group = (target.get("labels"), target.get("group")) if isinstance(target, dict) else (target, None)
    run.budget.spend_on(target)
    if not is_known(labels) or not (labels or is_known(group)):
        return origin
    names = [name for label in (labels if isinstance(labels, list) else [labels]) if (name := _name(label, origin))]
    has_container = _names_an_image(evaluator.value(written.image))
    has_services = any(_names_an_image(evaluator.value(image)) for image in written.service_images)
    power = next((one.job.power for one in reversed(chain) if one.job.power is not None), None)
    return Job(
        name=" / ".join(one.job.name for one in chain),
        labels=tuple({name.key: name for name in names}.values()),
        group=_name(group, origin),
        has_container=has_container,
        needs_docker=bool(has_container) or written.has_docker_step or has_services,
        has_services=has_services,
        runs_on=origin,
        caller=chain[0].job.origin if frame.caller else None,
        power=power or ("the trigger release" if "release" in chain[0].workflow.inputs else None),
    )


def _name(value: Value, runs_on: Origin) -> Name | None:
    if not isinstance(value, str | float) or not (text := as_text(value).strip()):
        return None
    return Name(text[:_LONGEST_LABEL], next(origins(value), runs_on))


def _names_an_image(container: Value) -> bool | None:
    """An empty image is GitHub's way to say that there is no container."""
    image = container.get("image", container.get(OTHER_KEYS)) if isinstance(container, dict) else container
    return None if isinstance(image, Unknown) else bool(image)
