"""A def against its engine and its hardware, and what is rendered against its def."""

from collections.abc import Iterator

from fleetgen.model.finding import Finding, Related
from fleetgen.model.resources import CPU, MEMORY, amount_text, noun
from fleetgen.model.text import counted, listed
from fleetgen.model.workload import Role, Workload
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.rules.fit import size_key
from fleetgen.rules.registry import ERROR, WARNING, finding, rule
from fleetgen.schemas.library import Library


@rule("unsupported-by-engine", ERROR, on=Runner)
def unsupported_by_engine(runner: Runner) -> Iterator[Finding]:
    """The runner's engine cannot honour a key. It is refused, because ignoring it would mislead.

    Remove the key, or change `engine`.
    """
    engine = runner.engine
    for key in (key for key in runner.stated_keys if key not in engine.honours):
        able = (other.name for other in Library().engines.values() if key in other.honours)
        hint = f"remove it, or set engine to {listed(able, 'or')}"
        yield finding(f"engine {engine.name} cannot honour {key}", at=runner.key_at(key), hint=hint)
    for path, reason, hint in runner.values.unsupported:
        if runner.sets(*path):
            yield finding(reason, at=runner.key_at(*path), hint=hint)
    if _lacks_a_cap(runner) and runner.sets("max_runners"):
        yield finding(f"engine {engine.name} needs a cap", at=runner.at("max_runners"), hint="write a number, or auto")


def _lacks_a_cap(runner: Runner) -> bool:
    needs_one = "jobs" in runner.engine.offers and "unlimited" not in runner.engine.offers
    return needs_one and runner.has_known_caps and runner.caps.asked == "unlimited"


@rule("missing-key", on=Runner)
def needs_a_cap(runner: Runner) -> Iterator[Finding]:
    if _lacks_a_cap(runner) and not runner.sets("max_runners"):
        message = f"engine {runner.engine.name} needs max_runners"
        yield finding(message, at=runner.owner, hint="set it to a number, or to auto")


@rule("invalid-value", on=Pool)
def contradicts_its_type(pool: Pool) -> Iterator[Finding]:
    for machine in pool.machines:
        entry = [Related(pool.origin_of(machine), "the instance type")]
        if (arch := pool.stated_arch) not in (None, machine.arch):
            hint = f"write arch: {machine.arch}, or remove arch: it follows from the type"
            yield finding(f"{machine.name} is {machine.arch}, not {arch}", at=pool.at("arch"), hint=hint, related=entry)
        has_other_kind = machine.has_accelerators and not machine.accelerator_resource.endswith("/gpu")
        if pool.stated_gpu not in (None, machine.has_accelerators) and not (machine.uncounted or has_other_kind):
            has = counted(machine.accelerators, "accelerator") if machine.accelerators else "no accelerators"
            hint = "correct or remove gpu: it follows from the type"
            yield finding(f"{machine.name} has {has}", at=pool.at("gpu"), hint=hint, related=entry)


@rule("invalid-value", on=Workload)
def is_smaller_than_its_def(workload: Workload) -> Iterator[Finding]:
    """A pod may ask for more than its def says, and is then judged by that."""
    pod = workload.pod
    for name, amount in workload.intent.size.items() if workload.intent else ():
        if pod.main.requests[name] < amount:
            yield finding(
                f"{pod.role} asks for {pod.main.written.get(name, 'no')} {noun(name)}, "
                f"where the def says {amount_text(name, amount)}",
                at=pod.at(*pod.main.path, "resources", "requests", name),
                hint=f"leave the size to the def, and set {size_key(name)} there",
            )


@rule("invalid-value", on=Workload)
def has_other_caps_than_its_def(workload: Workload) -> Iterator[Finding]:
    """Otherwise `pause` would not drain it, nor `show` tell the truth."""
    intent = workload.intent
    if not (intent and intent.caps and workload.role is Role.RUNNERS):
        return
    for what, rendered, wanted, origin in (
        ("the cap", workload.cap.value, intent.caps.cap, workload.cap.source),
        ("the floor", workload.floor.value, intent.caps.floor, workload.floor.source),
        ("the number of hosts", workload.hosts, intent.hosts, workload.pod.source),
    ):
        if rendered != wanted:
            found, expected = ("absent" if value is None else value for value in (rendered, wanted))
            yield finding(
                f"{what} is {found} in what is rendered, and {expected} by the def",
                at=origin.at(),
                hint="leave that to the def, and set it there",
            )


@rule("limit-raises-request", WARNING, on=Workload)
def limit_raises_request(workload: Workload) -> Iterator[Finding]:
    """A `pod` block gives the main container only a limit. That becomes its request too, in place of the def's.

    Use the def's `limits`, or write the request beside the limit.
    """
    pod = workload.pod
    for name in (CPU, MEMORY):
        if workload.intent and pod.main.requests[name] > workload.intent.size[name] > 0:
            origin = pod.request_origin(name)
            if origin.steps[-3:-1] == ("resources", "limits"):
                message = f"this raises the request to {pod.main.written[name]} too"
                yield finding(message, at=origin, hint=f"remove it, and set limits.{size_key(name)} in the def")
