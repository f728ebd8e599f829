"""CPU affinity against the machine that it is for."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from fleetgen.hardware.numa import auto_affinity, local_cpus
from fleetgen.model.cpuset import CpuSet
from fleetgen.model.finding import Finding, Related
from fleetgen.model.text import counted
from fleetgen.project.runner import Affinity, Runner
from fleetgen.rules.registry import ERROR, WARNING, finding, rule

_ADD_A_MACHINE = "add a machine def: fleetgen machine {} --from-topo FILE"


def _shares_its_node(runner: Runner, affinity: Affinity) -> bool:
    return (
        runner.values.in_pod
        and "jobs" in runner.engine.offers
        and 0 < runner.size.accelerators < affinity.machine.accelerators
    )


def _missing_cpus(affinity: Affinity) -> CpuSet:
    return reduce(or_, affinity.written, CpuSet()) - CpuSet.of(range(affinity.machine.vcpu))


def _is_set_twice(runner: Runner) -> bool:
    return runner.sets("accelerator_cpu_mask") and runner.sets("accelerator_cpus")


def _usable(runner: Runner) -> Affinity | None:
    """Returns the affinity, unless it has an error that must be fixed first."""
    affinity = None if _is_set_twice(runner) else runner.affinity
    if affinity and runner.size.accelerators and not (_shares_its_node(runner, affinity) or _missing_cpus(affinity)):
        return affinity
    return None


@rule("invalid-value", on=Runner)
def cannot_apply(runner: Runner) -> Iterator[Finding]:
    if not (affinity := runner.affinity):
        return
    if _is_set_twice(runner):
        message = "accelerator_cpus and accelerator_cpu_mask are two spellings of one setting"
        yield finding(message, at=runner.at("accelerator_cpus"), hint="keep one of them")
    elif not runner.size.accelerators:
        yield finding(
            "there are no accelerators to pin CPUs to", at=runner.at(affinity.key), hint="set gpu, or remove this"
        )
    elif _usable(runner) and not affinity.cpus and runner.size.accelerators <= affinity.machine.accelerators:
        message = f"auto needs to know which CPUs are beside each accelerator of {affinity.machine.name}"
        yield finding(message, at=runner.at(affinity.key), hint=_ADD_A_MACHINE.format(affinity.machine.name))


@rule("affinity-out-of-range", ERROR, on=Runner)
def affinity_out_of_range(runner: Runner) -> Iterator[Finding]:
    """The affinity names a CPU that the machine lacks. The kernel would drop it without a word.

    Use the machine's CPU ids, which `fleetgen machine` shows, or `accelerator_cpus: auto`.
    """
    if (affinity := runner.affinity) and (missing := _missing_cpus(affinity)):
        message = f"{affinity.machine.name} has CPUs 0-{affinity.machine.vcpu - 1}, and no {missing}"
        yield finding(message, at=runner.at(affinity.key), hint="remove them, or write accelerator_cpus: auto")


@rule("affinity-partial-node", ERROR, on=Runner)
def affinity_partial_node(runner: Runner) -> Iterator[Finding]:
    """A pod with only some of a node's accelerators sees them renumbered, and gets CPUs of the kubelet's choice.

    Remove the affinity and let the pool's topology policy align the pod, or ask for the whole node.
    """
    if (affinity := runner.affinity) and _shares_its_node(runner, affinity):
        message = (
            f"the pod holds {runner.size.accelerators} of {affinity.machine.accelerators} accelerators, "
            "so it cannot know which host CPUs are beside them"
        )
        hint = "remove it, and set the fleet's topology_manager_policy: single-numa-node"
        yield finding(message, at=runner.at(affinity.key), hint=hint)


@rule("affinity-wrong-numa", WARNING, on=Runner)
def affinity_wrong_numa(runner: Runner) -> Iterator[Finding]:
    """An accelerator is given CPUs of another NUMA node, so its transfers cross the link between sockets.

    Use the CPUs that the finding names, or `accelerator_cpus: auto`.
    """
    if not (affinity := _usable(runner)):
        return
    pairs = ((index, cpus, local_cpus(affinity.machine, index)) for index, cpus in enumerate(affinity.cpus))
    if wrong := [(index, cpus - near, near) for index, cpus, near in pairs if near and cpus - near]:
        index, far, near = wrong[0]
        more = f"; {len(wrong) - 1} more {'are' if len(wrong) > 2 else 'is'} like it" if len(wrong) > 1 else ""
        message = f"accelerator {index} gets CPUs {far}, but its NUMA node has {near}{more}"
        yield finding(
            message, at=runner.at(affinity.key), hint="use the CPUs of each one's node, or accelerator_cpus: auto"
        )


@rule("affinity-leaves-cpus-out", WARNING, on=Runner)
def affinity_leaves_cpus_out(runner: Runner) -> Iterator[Finding]:
    """`auto` gives the accelerators fewer than half of the machine's CPUs, so pinned work cannot use the rest.

    Often the machine's `numa` came from a table that nvidia-smi cut off, or printed inside a job: make the def again
    with `--lscpu`. If the other CPUs really are beside no accelerator, accept the warning or list the CPUs yourself.
    """
    if not ((affinity := _usable(runner)) and affinity.auto and affinity.cpus):
        return
    machine = affinity.machine
    if 2 * (used := len(reduce(or_, auto_affinity(machine).values()))) < machine.vcpu:
        pinned = counted(machine.accelerators, "accelerator")
        message = f"auto pins {pinned} to {used} of the {machine.vcpu} CPUs of {machine.name}"
        hint = f"if its numa lacks CPUs, print it again: fleetgen machine {machine.name} --from-topo FILE --lscpu FILE"
        related = [Related(machine.origin, "the machine")] if machine.origin else []
        yield finding(message, at=runner.at(affinity.key), hint=hint, related=related)


@rule("not-checked", on=Runner)
def affinity_not_checked(runner: Runner) -> Iterator[Finding]:
    if (affinity := _usable(runner)) and not affinity.auto and not affinity.machine.knows_cpu_ids:
        name = affinity.machine.name
        message = f"the affinity is not checked against NUMA: the CPU numbering of {name} is unknown"
        yield finding(message, at=runner.at(affinity.key), hint=_ADD_A_MACHINE.format(name))
