"""The kubelet's topology manager, which rejects pods after the scheduler has accepted them."""

from collections.abc import Iterator

from fleetgen.hardware.fit import NUMA, fit
from fleetgen.hardware.numa import Rejection, layout, rejection
from fleetgen.model.finding import Related
from fleetgen.model.text import counted
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import ERROR, WARNING, Problem, rule


def _strict_pools(runner: Runner) -> Iterator[Pool]:
    """The pools with a strict policy that the scheduler may send the runner to."""
    for pool in runner.pools:
        if pool.node.is_strict and runner.pod and not any(pool.marks.mismatches(runner.pod.spec)):
            counts = fit(runner.demand, pool.node).counts
            if all(count for resource, count in counts.items() if resource != NUMA):
                yield pool


def _policy(pool: Pool) -> list[Related]:
    return [Related(pool.at("topology_manager_policy"), "the pool's policy")]


def _reason(why: Rejection, pool: Pool) -> tuple[str, str, str]:
    """The key at fault, what is wrong, and what would be admitted."""
    nodes = layout(pool.node.machine)
    cpus, accelerators = max(node.vcpu for node in nodes), max(len(node.accelerators) for node in nodes)
    claim, spans = why.claim, "span {} NUMA nodes".format
    if pool.node.topology_policy == "single-numa-node" and why.accelerator_width > 1:
        return (
            "gpu",
            f"{claim.accelerators} accelerators {spans(why.accelerator_width)}",
            f"ask for {accelerators} at most",
        )
    if pool.node.topology_policy == "single-numa-node" and why.cpu_width > 1:
        return "vcpu", f"{claim.cpus} CPUs {spans(why.cpu_width)}", f"ask for {cpus} at most"
    if why.cpu_width != why.accelerator_width and why.cpu_width and why.accelerator_width:
        reason = (
            f"{claim.cpus} CPUs need {counted(why.cpu_width, 'NUMA node')} "
            f"and {claim.accelerators} accelerators need {why.accelerator_width}"
        )
        least, most = (why.accelerator_width - 1) * cpus + 1, why.accelerator_width * cpus
        return "vcpu", reason, f"set vcpu from {least} to {most}"
    return "vcpu", f"{claim.cpus} CPUs are not free beside its accelerators, after the reserved ones", "lower vcpu"


@rule("numa-never-admitted", ERROR)
def numa_never_admitted(runner: Runner) -> Iterator[Problem]:
    """The pool's topology policy rejects the pod even on an empty node.

    Change the shape as the hint says, or give it a fleet with the policy `best-effort`.
    """
    for pool in _strict_pools(runner):
        exclusive = bool(runner.demand.guaranteed)
        if pool.node.machine.numa and (why := rejection(runner.demand, pool.node, exclusive_cpus=exclusive)):
            key, reason, remedy = _reason(why, pool)
            message = f"{pool.node.topology_policy} never admits it on {pool.instance_type}: {reason}"
            hint = f"{remedy}, or use a fleet with topology_manager_policy: best-effort"
            yield Problem(message, runner.at(key), hint, _policy(pool))


@rule("numa-never-admitted")
def scan_never_admitted(runner: Runner) -> Iterator[Problem]:
    scan, pool = runner.link_scan, runner.pool
    if scan and runner.engine != "none" and pool and runner.per_node and NUMA in fit(scan.demand, pool.node).limits:
        message = f"a scan takes the whole node, which {pool.node.topology_policy} never admits on {pool.instance_type}"
        hint = "move link_scan to a def with engine: none, on a fleet with topology_manager_policy: best-effort"
        yield Problem(message, runner.at("link_scan"), hint, _policy(pool))


@rule("numa-fragmentation", WARNING)
def numa_fragmentation(runner: Runner, cluster: Cluster) -> Iterator[Problem]:
    """Under a strict policy, the shape needs all of a NUMA node's accelerators, on a pool with smaller shapes.

    The scheduler counts accelerators by node, so it now and then picks one where the free ones are on both
    sides, and the pod fails. Give the shape a fleet of its own.
    """
    wanted = runner.size.accelerators
    for pool in _strict_pools(runner):
        per_node = max((len(node.accelerators) for node in pool.node.machine.numa), default=0)
        if not 0 < per_node <= wanted < pool.node.machine.accelerators or not fit(runner.demand, pool.node).count:
            continue
        neighbours = (other for other in cluster.runners if any(shared.name == pool.name for shared in other.pools))
        if any(0 < other.size.accelerators < wanted for other in neighbours):
            message = (
                f"it needs all {per_node} accelerators of a NUMA node under {pool.node.topology_policy}, "
                f"and smaller shapes on {pool.name} may leave none whole"
            )
            hint = "give it a fleet of its own, or accept occasional failures with allow"
            yield Problem(message, runner.at("gpu"), hint, _policy(pool), [pool])


@rule("not-checked")
def admission_not_checked(runner: Runner) -> Iterator[Problem]:
    for pool in _strict_pools(runner):
        policy, name = pool.node.topology_policy, pool.instance_type
        if not pool.node.machine.numa:
            message = f"admission under {policy} is not checked: the NUMA layout of {name} is unknown"
            hint = f"describe it: fleetgen machine {name} --from-topo FILE, or numa: N in a machine def"
            yield Problem(message, pool.at("topology_manager_policy"), hint, about=[pool])
        elif runner.demand.guaranteed is None:
            why = rejection(runner.demand, pool.node, exclusive_cpus=True)
            if why and not rejection(runner.demand, pool.node, exclusive_cpus=False):
                key, reason, remedy = _reason(why, pool)
                message = f"if the site's own LimitRange makes the pod Guaranteed, {policy} rejects it: {reason}"
                yield Problem(message, runner.at(key), remedy, _policy(pool), [pool])
