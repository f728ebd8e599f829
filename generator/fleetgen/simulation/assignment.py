"""Which runner each job goes to, or why it can never run."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from fleetgen.kubernetes.placement import Placement
from fleetgen.model.mappings import grouped
from fleetgen.model.resources import CPU, MEMORY, amount_text
from fleetgen.model.text import counted, listed, quoted
from fleetgen.model.workload import Role
from fleetgen.project.cluster import Cluster
from fleetgen.project.deployment import Deployment
from fleetgen.project.runner import Runner
from fleetgen.simulation.supply import most_runners, supply_of
from fleetgen.simulation.traces.job import Job, JobSize


class Assignment(NamedTuple):
    job: Job
    runner: Placement


class Refusal(NamedTuple):
    """A job that can never run."""

    job: Job
    runner: str | None
    reason: str


class _NodeShare(NamedTuple):
    """What a runner has, or a job needs, on each of its nodes. Sorting compares the fields in this order."""

    gpus: int
    millicores: int
    memory: int


def by_label(cluster: Cluster) -> dict[str, Runner]:
    """Runners by name and by `runs-on` label, in lower case as GitHub compares them."""
    runners = cluster.runners
    named = {runner.name.lower(): runner for runner in runners}
    return named | {runner.values.label.lower(): runner for runner in runners if runner.values.label}


def by_cluster(jobs: Sequence[Job], deployments: Mapping[str, Deployment]) -> dict[str, list[Job]]:
    """A job goes to the first cluster that can run it, or else to the first of all."""
    assigners = {cluster: Assigner(deployment) for cluster, deployment in deployments.items()}

    @cache
    def cluster_for(job: Job) -> str:
        able = (cluster for cluster, assigner in assigners.items() if isinstance(assigner.assign(job), Assignment))
        return next(able, next(iter(assigners)))

    return grouped((cluster_for(Job(0, job.labels, 0, job.runners, size=job.size)), job) for job in jobs)


class Assigner:
    def __init__(self, deployment: Deployment) -> None:
        self._cluster, self._known = deployment.cluster, by_label(deployment.cluster)
        self.working = {name: one for name, one in deployment.runners.items() if one.workload.role is Role.RUNNERS}
        self._rooms: dict[str, float] = {}

    def assign(self, job: Job) -> Assignment | Refusal:
        return self._by_size(job, job.size) if job.size else self._by_label(job)

    def _by_label(self, job: Job) -> Assignment | Refusal:
        runner = next((self._known[label.lower()] for label in job.labels if label.lower() in self._known), None)
        if runner is None:
            wanted = listed(map(quoted, job.labels), "or") or "a job without labels"
            return Refusal(job, None, f"no runner of {self._cluster.id} answers to {wanted}")
        if runner.name not in self.working:
            return Refusal(job, runner.name, f"its engine is {runner.engine.name}, which runs no jobs")
        return self._tried(job, self.working[runner.name])

    def _by_size(self, job: Job, size: JobSize) -> Assignment | Refusal:
        """Chooses the smallest runner that can run the job. If none can, the smallest with nodes says why."""
        need = _NodeShare(*(-(-total // size.nodes) for total in (size.gpus, size.cpus * 1000, size.memory)))
        refusals = []
        for (gpus, millicores, memory), runner in self._shapes:
            if gpus < need.gpus or millicores < need.millicores or memory < need.memory:
                continue
            workers, hosts = runner.workload.workers, runner.workload.hosts
            count = math.ceil(size.nodes * (workers.each if workers else 1) / hosts)  # it has its nodes to itself
            if isinstance(tried := self._tried(job._replace(runners=count), runner), Assignment):
                return tried
            refusals.append(tried)
        if refusals:
            return min(refusals, key=lambda refusal: not self._rooms[str(refusal.runner)])
        return Refusal(job, None, f"no runner of {self._cluster.id} has {_in_words(need)} on one node")

    @cached_property
    def _shapes(self) -> list[tuple[_NodeShare, Placement]]:
        """The runners, smallest first. TPU slices are left out, since no batch job asks for one."""
        runners = (
            self.working[one.name] for one in self._cluster.runners if one.name in self.working and not one.slice
        )
        return sorted(((_share_of(runner), runner) for runner in runners), key=lambda pair: pair[0])

    def _tried(self, job: Job, runner: Placement) -> Assignment | Refusal:
        if runner.name not in self._rooms:
            self._rooms[runner.name] = supply_of(runner, self._cluster.region).room
        reason = _obstacle(job, runner, self._rooms[runner.name])
        return Refusal(job, runner.name, reason) if reason else Assignment(job, runner)


def _share_of(runner: Placement) -> _NodeShare:
    """A runner that does not request a resource has all that the node has. An exclusive block has every CPU."""
    pod = runner.workload.pod
    asked = pod.main.requests
    cpu, memory = (
        asked[name] or (runner.best_offer.fit.node.free[name] if runner.best_offer else 0) for name in (CPU, MEMORY)
    )
    if pod.is_exclusive and runner.best_offer:
        cpu = runner.best_offer.supply.machine.vcpu * 1000
    return _NodeShare(sum(count for name, count in asked.items() if name.endswith("/gpu")), cpu, memory)


def _in_words(need: _NodeShare) -> str:
    parts = [counted(need.gpus, "GPU")] * bool(need.gpus) + [counted(math.ceil(need.millicores / 1000), "CPU")]
    return listed(parts + [f"{amount_text(MEMORY, need.memory, exact=False)} of memory"] * bool(need.memory))


def _obstacle(job: Job, runner: Placement, room: float) -> str | None:
    """What would stop the job even if it had the cluster to itself."""
    workers, stopped_by = runner.workload.workers, runner.caps and runner.caps.stopped_by
    unit, each = ("workers", workers.each) if workers else ("runners", 1)
    limit = each * most_runners(runner.workload)
    if runner.workload.cap.value == 0 and (stopped_by or room):
        return f"{stopped_by or 'max_runners'} makes its cap 0"
    if not room and not runner.work.nodes.supplies:
        return "the cluster describes no nodes; give it an inventory, or list its Nodes under existing"
    if not room:
        return "no node that it may use holds it"
    if not limit:
        return "its strategy is none and min_runners is 0, so no block ever starts"
    if workers and workers.walltime and job.duration > workers.walltime:
        minutes, seconds = divmod(round(workers.walltime), 60)
        walltime = "{:02}:{:02}:{:02}".format(*divmod(minutes, 60), seconds)
        return f"it takes longer than the walltime of a block ({walltime}); raise parsl.provider_args.walltime"
    if job.size and job.runners > (most := min(limit, room * each)):
        nodes = int(most * runner.workload.hosts / each)
        return f"it needs more nodes at once than its {'cap allows' if most == limit else 'cluster has'} ({nodes:,})"
    if job.runners > limit:
        return f"it needs more {unit} at once than its cap allows ({limit:,})"
    if job.runners > room * each:
        return f"it needs more {unit} at once than its nodes hold ({room * each:,})"
    return None
