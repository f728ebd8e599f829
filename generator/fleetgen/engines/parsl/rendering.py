"""The Python module of each module's executors."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines import by_module
from fleetgen.engines.parsl.providers import provider_arguments
from fleetgen.model.cpuset import CpuSet
from fleetgen.project.runner import Runner
from fleetgen.render import readback
from fleetgen.render.output import ClusterOutput
from fleetgen.render.views import View

_TEMPLATE = "parsl/config.py.j2"
_VOLUMES = "persistent_volumes"  # written by itself, as the tuples that the provider insists on
_MOST_WORKERS = 8192


class Worker(NamedTuple):
    accelerators: tuple[int, ...]
    cpus: CpuSet | None


def config_file(module: str) -> str:
    return f"parsl/{module}.py"


def worker_count(runner: Runner) -> int:
    whole_cpus = runner.size.vcpu.milli // 1000 if runner.size.vcpu else 1
    count: int = (
        runner.source.get("parsl", "workers") or runner.size.accelerators or min(max(whole_cpus, 1), _MOST_WORKERS)
    )
    return count


def render(output: ClusterOutput, runners: Sequence[Runner]) -> None:
    for module, members in by_module(runners).items():
        owners = [runner.owner for runner in members]
        with output.attempt(*owners):
            executors = [_executor(output, runner) for runner in members]
            variables = {
                "cluster": output.views.cluster(module),
                "executors": executors,
                "providers": {executor["provider"]: True for executor in executors},
                "selectors": {executor["selector"]: True for executor in executors},
                "strategy": executors[0]["strategy"],
                "max_idletime": executors[0]["max_idletime"],
            }
            text = output.templates.render(_TEMPLATE, variables)
            data = _literals(readback.python_module(text, output.templates.origin(_TEMPLATE)))
            document = output.traced(_TEMPLATE, data, owners, partial(_sources, members))
            output.add(config_file(module), owners[0], text, documents=[document])


def _worker(runner: Runner, index: int, workers: int) -> Worker:
    """More workers than accelerators take turns on them; fewer get several each."""
    accelerators = runner.size.accelerators
    if workers >= accelerators:
        mine: tuple[int, ...] = (index % accelerators,) if accelerators else ()
    else:
        mine = tuple(range(index * accelerators // workers, (index + 1) * accelerators // workers))
    pinned = runner.affinity and runner.affinity.cpus
    return Worker(mine, reduce(or_, (pinned[one] for one in mine)) if pinned else None)


def _devices(runner: Runner, workers: list[Worker]) -> list[str]:
    """Each worker's CUDA_VISIBLE_DEVICES.

    Where nvidia-smi runs, Parsl divides a lone index by the number of workers for each GPU, which would leave
    the last GPUs idle. It passes a list on as it is, and CUDA reads "3," as a list of one.
    """
    divided = runner.size.accelerator_resource == "nvidia.com/gpu" and len(workers) >= 2 * runner.size.accelerators
    end = "," if divided and runner.size.accelerators > 1 else ""
    return [",".join(map(str, worker.accelerators)) + end for worker in workers if worker.accelerators]


def _executor(output: ClusterOutput, runner: Runner) -> View:
    """Parsl's lists have one entry for each worker and do not wrap around: a short one hangs tasks."""
    block, arguments, count = runner.source.entries()["parsl"], provider_arguments(runner), worker_count(runner)
    workers = [_worker(runner, index, count) for index in range(count)]
    cpus = [str(worker.cpus) for worker in workers if worker.cpus]
    return {
        "runner": output.views.runner(runner),
        "address": block.get("address"),
        "workers": count,
        "accelerators": _devices(runner, workers),
        "cpu_affinity": ":".join(["list", *cpus]) if cpus else None,
        "selector": runner.source.get("selector"),
        "provider": block.get("provider"),
        "provider_args": {name: value for name, value in arguments.items() if name != _VOLUMES},
        "volumes": arguments.get(_VOLUMES, []) if block.get("provider") == "kubernetes" else [],
        "strategy": block.get("strategy"),
        "max_idletime": block.get("max_idletime"),
    }


def _literals(module: ast.Module) -> dict[str, Any]:
    """By label, the arguments that each executor and the calls inside it get as literals. Nothing is run."""
    executors: dict[str, Any] = {}
    for call in (node for node in ast.walk(module) if isinstance(node, ast.Call)):
        label = next((one.value for one in call.keywords if one.arg == "label"), None)
        if isinstance(label, ast.Constant):
            arguments = executors[str(label.value)] = {}
            for inner in ast.walk(call):
                if isinstance(inner, ast.keyword) and inner.arg:
                    with suppress(ValueError, TypeError):
                        arguments[inner.arg] = ast.literal_eval(inner.value)
    return executors


def _sources(runners: Sequence[Runner]) -> list[YamlNode]:
    keys = {"min_blocks": "min_runners", "max_blocks": "max_runners"}
    caps = {one: {"min_blocks": one.caps.floor, "max_blocks": one.caps.cap} for one in runners}
    return [
        source(
            {one.name: {name: source(cap, one.at(keys[name])) for name, cap in caps[one].items()} for one in runners}
        )
    ]
