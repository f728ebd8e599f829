"""Reads each executor's blocks from the rendered Python. What is not a literal there comes from the def."""

import re
from collections.abc import Iterator
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.documents.tracing import source
from fleetgen.engines.parsl.rendering import config_file
from fleetgen.engines.parsl.settings import ParslSettings, with_settings
from fleetgen.engines.parsl.workers import is_exclusive, worker_count
from fleetgen.errors import BadValueError
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import FindingError, Sourced
from fleetgen.model.labels import TYPE_LABEL, Requirement
from fleetgen.model.pod import ContainerShape, NodeNeeds, PodShape
from fleetgen.model.quantity import GIB
from fleetgen.model.resources import CPU, DISK, MEMORY, Resources
from fleetgen.model.workload import Workers, Workload
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner


def extract(store: ObjectStore, cluster: Cluster) -> Iterator[Workload]:
    for runner, parsl in with_settings(cluster.runners):
        for document in store.files.get(config_file(runner.module), ()):
            with store.reading(runner.owners):
                yield _workload(cluster, runner, parsl, document.root[parsl.label] or document.root[runner.name])


def _workload(cluster: Cluster, runner: Runner, parsl: ParslSettings, executor: Fragment) -> Workload:
    if not executor:
        hint = "render every item of executors, with its runner's name as the label"
        raise FindingError("invalid-value/parsl-config", f"it lacks the executor {runner.name}", executor.at(), hint)
    nodes = max(_given(executor, "nodes_per_block", int) or 1, 1)
    parallelism = _given(executor, "parallelism", int | float)
    return Workload(
        name=runner.name,
        pod=_block(cluster, runner, parsl, executor),
        hosts=nodes,
        floor=Sourced(_given(executor, "min_blocks", int) or 0, executor["min_blocks"]),
        cap=Sourced(_given(executor, "max_blocks", int), executor["max_blocks"]),
        workers=Workers(
            each=nodes * (_given(executor, "max_workers_per_node", int) or worker_count(runner, parsl)),
            selector=parsl.selector,
            strategy=parsl.strategy,
            max_idletime=parsl.max_idletime,
            parallelism=parallelism if parallelism is not None and 0 <= parallelism < 1 else 1,
            walltime=parsl.batch.walltime if parsl.batch else None,
            drain=_given(executor, "drain_period", int),
            first=_given(executor, "init_blocks", int) or 0,
        ),
        owner=runner.owner,
    )


def _given(executor: Fragment, name: str, kind: Any) -> Any:
    return executor.get(name) if isinstance(executor.get(name), kind) else None


def _gpus_by_directive(runner: Runner, parsl: ParslSettings) -> int:
    """A def without `gpu` may still take some. They are counted where the machine has a figure for them."""
    if runner.size.accelerators or not (runner.machine and runner.machine.accelerators):
        return 0
    return max((gpus.number // (parsl.nodes if gpus.is_total else 1) for gpus in parsl.gpu_requests), default=0)


def _size(runner: Runner, parsl: ParslSettings, executor: Fragment) -> dict[str, str]:
    memory = _given(executor, "mem_per_node", int)
    rendered = {
        CPU: _given(executor, "cores_per_node", int)
        or _given(executor, "cpus_per_node", int)
        or _given(executor, "init_cpu", int | float)
        or (None if parsl.vcpu else runner.machine.vcpu if runner.machine and is_exclusive(runner, parsl) else 1),
        MEMORY: f"{memory}Gi" if memory else _given(executor, "init_mem", str),
        runner.size.accelerator_resource: _given(executor, "gpus_per_node", int) or _gpus_by_directive(runner, parsl),
        **(_given(executor, "extra_requests", dict) or {}),
    }
    return runner.size.as_requests() | {str(name): str(amount) for name, amount in rendered.items() if amount}


def _block(cluster: Cluster, runner: Runner, parsl: ParslSettings, executor: Fragment) -> PodShape:
    """A block is placed as a pod is. Slurm knows places as features, and hosts by their names."""
    written, keys = _size(runner, parsl, executor), {CPU: "vcpu", MEMORY: "memory", DISK: "disk_size"}
    try:
        requests = Resources.of(written)
    except BadValueError as error:
        raise FindingError(error.rule, error.message, executor.at(), error.hint or "correct it") from None
    steps = Resources()
    if parsl.provider == "slurm":  # it hands out whole cores, and Parsl asks it for whole GiB
        steps = Resources({CPU: 1000 * (runner.machine.threads_per_core if runner.machine else 1), MEMORY: GIB})
    requests += {name: -requests[name] % step for name, step in steps.items() if requests[name]}
    spelt = set(re.findall(r"[\w.-]+", f"{executor.get('constraint')} {executor.get('scheduler_options')}"))
    wanted = [
        Requirement(cluster.location_labels.get(level, level), "In", names, ("location", level))
        for level, names in runner.location.names.items()
        if level == "region" or spelt.issuperset(names)
    ]
    by_type = [Requirement(TYPE_LABEL, "In", (runner.machine.name,))] if runner.machine else []
    lines = {name: source(None, runner.at(keys.get(name, "gpu"))) for name in written}
    return PodShape(
        role="the block",
        source=source({"location": runner.source.child("location"), "resources": {"requests": lines}}, runner.owner),
        containers=(ContainerShape("block", requests, written),),
        requests=requests,
        needs=NodeNeeds((*by_type, *wanted)),
        granted_in=steps,
        is_exclusive=executor.get("exclusive", default=is_exclusive(runner, parsl)) is True,
    )
