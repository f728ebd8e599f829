"""A Python module with `make_config()` for each module, with an executor for each def."""

from fleetgen.model.runner import Runner
from fleetgen.render import readback
from fleetgen.render.bundle import Bundle
from fleetgen.render.checks.promises import same_executors
from fleetgen.render.views import View

_TEMPLATE = "parsl/config.py.j2"


def render(bundle: Bundle) -> None:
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


def _executor(bundle: Bundle, runner: Runner) -> View:
    """Parsl's lists have one entry for each worker and do not wrap around: a short one hangs tasks."""
    parsl = runner.parsl
    assert parsl
    cpus = [str(worker.cpus) for worker in parsl.workers if worker.cpus]
    return {
        "runner": bundle.views.runner(runner),
        "address": parsl.address,
        "workers": len(parsl.workers),
        "accelerators": [",".join(map(str, worker.accelerators)) for worker in parsl.workers if worker.accelerators],
        "cpu_affinity": ":".join(["list", *cpus]) if cpus else None,
        "selector": parsl.selector,
        "provider": parsl.provider,
        "provider_args": parsl.provider_args,
        "strategy": parsl.strategy,
        "max_idletime": parsl.max_idletime,
    }
