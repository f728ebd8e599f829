"""Renders a Python file for each module of defs, with an executor for each def."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines import by_module
from fleetgen.engines.parsl import workers
from fleetgen.engines.parsl.providers import provider_arguments
from fleetgen.engines.parsl.settings import ParslSettings
from fleetgen.project.runner import Runner
from fleetgen.render import readback
from fleetgen.render.output import ClusterOutput
from fleetgen.render.views import View

_TEMPLATE = "parsl/config.py.j2"
_VOLUMES = "persistent_volumes"  # the template writes these separately, because the provider accepts only tuples
_PORT_RANGES = ("worker_port_range", "interchange_port_range")  # likewise, for the executor


def config_file(module: str) -> str:
    return f"parsl/{module}.py"


def with_settings(runners: Sequence[Runner]) -> list[tuple[Runner, ParslSettings]]:
    return [(runner, parsl) for runner in runners if (parsl := ParslSettings.of(runner))]


def render(output: ClusterOutput, runners: Sequence[Runner]) -> None:
    for module, members in by_module(runners).items():
        owners = [runner.owner for runner in members]
        with output.attempt(*owners):
            executors = [_executor(output, runner, parsl) for runner, parsl in with_settings(members)]
            variables = {
                "cluster": output.views.cluster(module),
                "executors": executors,
                "providers": {executor["provider"]: True for executor in executors},
                "selectors": {executor["selector"]: True for executor in executors},
                "launchers": {executor["launcher"]: True for executor in executors if executor["launcher"]},
                "strategy": executors[0]["strategy"],
                "max_idletime": executors[0]["max_idletime"],
            }
            text = output.templates.render(_TEMPLATE, variables)
            data = _literals(readback.python_module(text, output.templates.origin(_TEMPLATE)))
            document = output.traced(_TEMPLATE, data, owners, partial(_sources, members))
            output.add(config_file(module), owners[0], text, documents=[document])


def _executor(output: ClusterOutput, runner: Runner, parsl: ParslSettings) -> View:
    """Parsl's lists have one entry for each worker and do not wrap around: a short one hangs tasks."""
    arguments = provider_arguments(runner, parsl)
    return {
        "runner": output.views.runner(runner),
        "address": parsl.address.ip,
        "interface": parsl.address.interface,
        "by_hostname": parsl.address.is_of_hostname,
        "workers": workers.worker_count(runner, parsl),
        "accelerators": workers.devices(runner, parsl),
        "cpu_affinity": workers.cpu_affinity(runner, parsl),
        "selector": parsl.selector,
        "executor_args": {name: value for name, value in parsl.executor_args.items() if name not in _PORT_RANGES},
        "port_ranges": {name: value for name, value in parsl.executor_args.items() if name in _PORT_RANGES},
        "provider": parsl.provider,
        "provider_args": {name: value for name, value in arguments.items() if name != _VOLUMES},
        "launcher": parsl.launcher.type if parsl.launcher else None,
        "launcher_args": dict(parsl.launcher.arguments) if parsl.launcher else {},
        "volumes": arguments.get(_VOLUMES, []) if parsl.provider == "kubernetes" else [],
        "strategy": parsl.strategy,
        "max_idletime": parsl.max_idletime,
    }


def _literals(module: ast.Module) -> dict[str, Any]:
    """The literal arguments of each executor and of the calls inside it, by its label. No code is run."""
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
