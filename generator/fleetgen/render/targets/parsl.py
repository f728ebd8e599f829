"""A Python module with `make_config()` for each module, with an executor for each def."""

from fleetgen.project.engines import ParslExecutor
from fleetgen.project.runner import Runner
from fleetgen.render import readback
from fleetgen.render.bundle import ClusterOutput
from fleetgen.render.checks.promises import same_executors
from fleetgen.render.views import View

_TEMPLATE = "parsl/config.py.j2"
_VOLUMES = "persistent_volumes"  # written by itself, as the tuples that the provider insists on


def render(bundle: ClusterOutput) -> None:
    for module, runners in bundle.cluster.by_module("parsl").items():
        with bundle.attempt():
            executors = [_executor(bundle, runner) for runner in runners]
            variables = {
                "cluster": bundle.views.cluster(module),
                "executors": executors,
                "providers": {executor["provider"]: True for executor in executors},
                "selectors": {executor["selector"]: True for executor in executors},
                "strategy": executors[0]["strategy"],
                "max_idletime": executors[0]["max_idletime"],
            }
            text = bundle.templates.render(_TEMPLATE, variables)
            parsed = readback.python_module(text, bundle.templates.origin(_TEMPLATE))
            bundle.refuse(same_executors(parsed, runners), _TEMPLATE)
            bundle.add(f"parsl/{module}.py", runners[0].owner, text)


def _devices(runner: Runner, parsl: ParslExecutor) -> list[str]:
    """Each worker's CUDA_VISIBLE_DEVICES.

    Where nvidia-smi runs, Parsl divides a lone index by the number of workers for each GPU, which would leave
    the last GPUs idle. It passes a list on as it is, and CUDA reads "3," as a list of one.
    """
    divided = (
        runner.size.accelerator_resource == "nvidia.com/gpu" and len(parsl.workers) >= 2 * runner.size.accelerators
    )
    end = "," if divided and runner.size.accelerators > 1 else ""
    return [",".join(map(str, worker.accelerators)) + end for worker in parsl.workers if worker.accelerators]


def _executor(bundle: ClusterOutput, runner: Runner) -> View:
    """Parsl's lists have one entry for each worker and do not wrap around: a short one hangs tasks."""
    parsl = runner.parsl
    assert parsl
    cpus = [str(worker.cpus) for worker in parsl.workers if worker.cpus]
    return {
        "runner": bundle.views.runner(runner),
        "address": parsl.address,
        "workers": len(parsl.workers),
        "accelerators": _devices(runner, parsl),
        "cpu_affinity": ":".join(["list", *cpus]) if cpus else None,
        "selector": parsl.selector,
        "provider": parsl.provider,
        "provider_args": {name: value for name, value in parsl.provider_args.items() if name != _VOLUMES},
        "volumes": parsl.provider_args.get(_VOLUMES, []) if parsl.provider == "kubernetes" else [],
        "strategy": parsl.strategy,
        "max_idletime": parsl.max_idletime,
    }
