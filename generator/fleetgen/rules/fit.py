"""Whether one runner fits its node, and how well."""

from collections.abc import Iterator

from fleetgen.hardware.fit import NUMA, unchecked
from fleetgen.model.finding import Origin, Related
from fleetgen.model.machine import Fit
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS, Resources, amount_text, noun
from fleetgen.model.text import counted, listed
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import ERROR, WARNING, Problem, rule

_KEYS = {CPU: "vcpu", MEMORY: "memory", DISK: "disk_size"}


def _key(runner: Runner, resource: str) -> str:
    return "gpu" if resource == runner.machine.accelerator_resource else _KEYS.get(resource, "pod")


def _origin(runner: Runner, resource: str) -> Origin:
    key = _key(runner, resource)
    return runner.at(key if runner.written.child(key) else "pod")


def _text(resource: str, amount: int) -> str:
    """Memory in MiB, so that the figures of one subtraction can be compared."""
    return f"{amount // MIB}Mi" if resource == MEMORY else amount_text(resource, amount, exact=False)


def _largest(runner: Runner, resource: str, count: int = 1) -> int:
    """The most that the def may ask for, if `count` of it are to fit."""
    assert runner.fit
    others = runner.demand.total[resource] - runner.demand.parts["asked"][resource]
    most = max(0, runner.fit.node.free[resource] // count - others)
    step = {MEMORY: MIB, DISK: GIB}.get(resource, 1)
    return most // step * step


def _subtraction(runner: Runner, fit: Fit, resource: str) -> str:
    parts = {name: part[resource] for name, part in runner.demand.parts.items() if part[resource] > 0}
    own = runner.size.as_requests().get(resource, "no")
    more = [f"{amount_text(resource, amount)} for {name}" for name, amount in parts.items() if name != "asked"]
    node = fit.node
    text = f"{own}{'' if resource == MEMORY else f' {noun(resource)}'} asked"
    text += f", plus {listed(more)}" if more else ""
    text += f"; {node.machine.name} has {_text(resource, node.allocatable[resource])} allocatable"
    return text + (f", {_text(resource, node.free[resource])} after DaemonSets" if node.daemonsets[resource] else "")


@rule("does-not-fit", ERROR)
def does_not_fit(runner: Runner) -> Iterator[Problem]:
    """One runner needs more CPU, memory, disk or accelerators than its instance type has free.

    Ask for at most what the finding says fits, or choose a larger type. A Parsl block also needs a CPU for
    each worker.
    """
    if not (fit := runner.fit):
        return
    for resource in (name for name, count in fit.counts.items() if count == 0 and name != NUMA):
        if resource == PODS:
            message = f"{runner.machine.name} has no pod slots left after DaemonSets"
            yield Problem(message, runner.at("instance_type"), "choose a type with a higher pod limit")
            continue
        largest = _largest(runner, resource)
        fits = f"at most {amount_text(resource, largest)} fits" if largest else "nothing fits"
        lower = f"lower {_key(runner, resource)} to {amount_text(resource, largest)}, or " if largest else ""
        grow = "raise the pool's node_disk_size" if resource == DISK and runner.pool else "choose a larger type"
        daemonsets = runner.pool.settings if runner.pool else runner.settings
        taken = daemonsets.child("nodepools", "daemonsets", {DISK: "disk"}.get(resource, resource))
        related = [Related(taken.at(), "DaemonSets")] if taken and fit.node.daemonsets[resource] else []
        yield Problem(
            f"{_subtraction(runner, fit, resource)}; {fits}", _origin(runner, resource), lower + grow, related
        )


@rule("does-not-fit")
def more_workers_than_cpus(runner: Runner) -> Iterator[Problem]:
    cpus = runner.demand.parts["asked"][CPU] // 1000
    if runner.parsl and len(runner.parsl.workers) > cpus:
        key = ("parsl", "workers") if runner.source.child("parsl", "workers") else ("vcpu",)
        message = f"{counted(len(runner.parsl.workers), 'worker')} need a CPU each, and a block has {cpus}"
        yield Problem(message, runner.at(*key), "lower parsl.workers, or raise vcpu")


@rule("does-not-fit")
def side_pod_does_not_fit(runner: Runner, cluster: Cluster) -> Iterator[Problem]:
    if not (side := runner.side_pod) or runner.excluded or not (pools := cluster.pools_of(side.fleet or "")):
        return
    asked = side.pod.requests
    if all(any(asked[name] > pool.node.free[name] for name in asked) for pool in pools):
        node = pools[0].node
        name = next(name for name in asked if asked[name] > node.free[name])
        message = (
            f"{side.what}: {amount_text(name, asked[name])} {noun(name)} asked; no type of {side.fleet} has that "
            f"free ({node.machine.name} has {_text(name, node.free[name])})"
        )
        yield Problem(message, side.origin, f"add a larger instance type to {side.fleet}")


@rule("invalid-value")
def size_is_overridden(runner: Runner) -> Iterator[Problem]:
    """`pod` may add to a runner, but the def must not promise more than its pod asks for."""
    pod = (runner.scale_set and runner.scale_set.job_pod) or runner.pod
    if not (pod and pod.overlays):
        return
    asked = Resources.of(pod.resources)
    for item in (item for overlay in pod.overlays for item in overlay.items("spec", "containers")):
        given = item.entries("resources", "limits") | item.entries("resources", "requests")
        for name, node in given.items() if item.get("name") == pod.main else ():
            if Resources.of({name: node.value})[name] < asked[name]:
                message = f"this would take the place of the def's {pod.resources[name]}"
                yield Problem(message, node.at(), f"remove it, and set {_key(runner, name)}")


@rule("thin-headroom", WARNING)
def thin_headroom(runner: Runner) -> Iterator[Problem]:
    """One runner fits, but leaves under 1% of the machine's memory, so a DaemonSet that grows will stop it.

    Ask for a little less.
    """
    if not (runner.fit and runner.per_node and runner.in_pod):
        return
    left, margin = runner.fit.node.free[MEMORY] - runner.demand.total[MEMORY], runner.machine.memory // 100
    if left < margin:
        message = f"{_subtraction(runner, runner.fit, MEMORY)}; that leaves {left // MIB}Mi, under 1% of the machine"
        safe = max(0, _largest(runner, MEMORY) - margin) // MIB
        yield Problem(message, runner.at("memory"), f"lower memory to {safe}Mi")


@rule("stranded-accelerators", WARNING)
def stranded_accelerators(runner: Runner) -> Iterator[Problem]:
    """A node runs out of CPU, memory or disk while it still has accelerators for another runner.

    Ask for what the hint says, and every accelerator can be used.
    """
    accelerator = runner.machine.accelerator_resource
    if not (runner.fit and runner.per_node) or (possible := runner.fit.counts.get(accelerator, 0)) <= runner.per_node:
        return
    idle = runner.machine.accelerators - runner.per_node * runner.demand.total[accelerator]
    for resource in (name for name in runner.fit.limits if name in _KEYS):
        message = (
            f"{noun(resource)} runs out after {counted(runner.per_node, 'runner')} on {runner.machine.name}, "
            f"leaving {idle} of {runner.machine.accelerators} accelerators idle"
        )
        largest = amount_text(resource, _largest(runner, resource, possible))
        yield Problem(
            message, _origin(runner, resource), f"with {_KEYS[resource]} at {largest} or less, {possible} fit"
        )


@rule("not-checked", WARNING)
def resource_not_checked(runner: Runner) -> Iterator[Problem]:
    """A check needs a figure that fleetgen lacks: a NUMA layout, or how much of a resource a machine has.

    Give the figure in a `machine` def, or accept the warning with `allow`.
    """
    for resource in unchecked(runner.demand, runner.fit) if runner.fit else ():
        if resource != PODS:
            key = {DISK: "disk", runner.machine.accelerator_resource: "accelerators.count"}.get(resource)
            hint = f"set {key} in a machine def" if key else "check it by hand, and accept this with allow"
            message = f"{noun(resource)} is not checked: there is no figure for it on {runner.machine.name}"
            yield Problem(message, _origin(runner, resource), hint)
