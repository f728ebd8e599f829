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
from fleetgen.engines.parsl.settings import ParslSettings, refused_argument, with_settings
from fleetgen.model.batch import BatchSettings
from fleetgen.model.quantity import GIB, MIB
from fleetgen.project.runner import Runner
from fleetgen.render import readback
from fleetgen.render.output import ClusterOutput
from fleetgen.render.views import View

_TEMPLATE = "parsl/config.py.j2"
_VOLUMES = "persistent_volumes"  # the template writes these separately, because the provider accepts only tuples
_PORT_RANGES = ("worker_port_range", "interchange_port_range")  # likewise, for the executor


def config_file(module: str) -> str:
    return f"parsl/{module}.py"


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
    arguments, drain = provider_arguments(runner, parsl), workers.drain_period(parsl)
    given = {**({"drain_period": drain} if drain else {}), **parsl.executor_args}
    return {
        "runner": output.views.runner(runner),
        "label": parsl.label,
        "init_blocks": first_blocks(runner, parsl),
        "states_workers": workers.has_to_state_the_count(runner, parsl),
        "address": None if parsl.address == "hostname" else parsl.address,
        "interface": parsl.interface,
        "by_hostname": parsl.address == "hostname",
        "workers": workers.worker_count(runner, parsl),
        "accelerators": workers.devices(runner, parsl),
        "cpu_affinity": workers.cpu_affinity(runner, parsl),
        "selector": parsl.selector,
        "executor_args": {name: value for name, value in given.items() if name not in _PORT_RANGES},
        "port_ranges": {name: value for name, value in parsl.executor_args.items() if name in _PORT_RANGES},
        "provider": parsl.provider,
        "provider_args": {name: value for name, value in arguments.items() if name != _VOLUMES},
        "launcher": parsl.launcher.type if parsl.launcher else None,
        "launcher_args": dict(parsl.launcher.arguments) if parsl.launcher else {},
        "volumes": arguments.get(_VOLUMES, []) if parsl.provider == "kubernetes" else [],
        "strategy": parsl.strategy,
        "max_idletime": parsl.max_idletime,
    }


def first_blocks(runner: Runner, parsl: ParslSettings) -> int:
    """Parsl would start them even above the cap, as in a paused cluster."""
    wanted = runner.caps.floor if parsl.first_blocks is None else parsl.first_blocks
    return wanted if runner.caps.cap is None else min(wanted, runner.caps.cap)


def provider_arguments(runner: Runner, parsl: ParslSettings) -> dict[str, Any]:
    """The def's own, and those that follow from its size and location. Raises FindingError for an unusable one."""
    derived: dict[str, Any] = {"nodes_per_block": parsl.nodes} if parsl.batch or parsl.nodes > 1 else {}
    if parsl.batch:
        derived |= (_slurm if parsl.provider == "slurm" else _pbs)(runner, parsl, parsl.batch)
    elif parsl.provider == "kubernetes":
        derived |= _kubernetes(runner, parsl)
    if setup := _worker_init(runner, parsl):
        derived["worker_init"] = setup
    return {**parsl.provider_args, **derived}


def _worker_init(runner: Runner, parsl: ParslSettings) -> str:
    exports = {"HIP_VISIBLE_DEVICES": workers.hip_devices(runner, parsl)}
    has_srun = parsl.provider == "slurm" and parsl.launcher and parsl.launcher.type == "srun"
    if has_srun and parsl.vcpu and not parsl.is_bare:
        # Since Slurm 22.05 srun is not told --cpus-per-task, so a site that binds tasks gives all workers one core.
        is_pinned = workers.is_pinned(runner, parsl)
        exports["SRUN_CPUS_PER_TASK"] = "$SLURM_CPUS_ON_NODE" if is_pinned else "$SLURM_CPUS_PER_TASK"
    lines = [f"export {name}={value}" for name, value in exports.items() if value]
    return "\n".join(filter(None, [*lines, parsl.setup]))


def _header(batch: BatchSettings, options: list[str]) -> dict[str, str]:
    lines = [*(f"{batch.prefix} {option}" for option in options), *filter(None, [batch.directives])]
    return {"scheduler_options": "\n".join(lines)} if lines else {}


def _slurm(runner: Runner, parsl: ParslSettings, batch: BatchSettings) -> dict[str, Any]:
    size, hosts = runner.size, runner.location.names.get("host")
    options = [f"--tmp={-(-size.disk.whole // MIB)}M"] if size.disk else []
    if hosts:
        options.append(f"--nodelist={','.join(hosts)}")
    derived: dict[str, Any] = {"cores_per_node": parsl.vcpu.whole} if parsl.vcpu else {}
    if size.memory:
        derived["mem_per_node"] = -(-size.memory.whole // GIB)
    if parsl.vcpu:  # or else Parsl's default takes the whole node
        derived["exclusive"] = workers.is_exclusive(runner, parsl)
    # Slurm refuses a request without a type beside one that has it, and Parsl's argument cannot hold a type.
    if size.accelerators and not batch.gpu_type:
        derived["gpus_per_node"] = size.accelerators
    elif size.accelerators and not any(asked.type and not asked.is_total for asked in parsl.gpu_requests):
        options.append(f"--gpus-per-node={batch.gpu_type}:{size.accelerators}")
    return derived | _header(batch, options) | ({"constraint": batch.constraint} if batch.constraint else {})


def _pbs(runner: Runner, parsl: ParslSettings, batch: BatchSettings) -> dict[str, Any]:
    size = runner.size
    chunk = [f"mem={-(-size.memory.whole // MIB)}mb"] if size.memory else []
    if size.accelerators:
        chunk.append(f"ngpus={size.accelerators}")
    # By default PBS may put several of a job's chunks on one node.
    is_whole = workers.has_every_cpu(runner, parsl)
    place = ["scatter"] if parsl.nodes > 1 and not (is_whole or parsl.is_bare) else []
    if workers.is_exclusive(runner, parsl) and not is_whole:
        place.append("excl")
    options = [f"-l place={':'.join(place)}"] if place and "place" not in parsl.header else []
    select = ":".join(filter(None, [*chunk, batch.select_options]))
    cpus = {"cpus_per_node": parsl.vcpu.whole} if parsl.vcpu else {}
    return {**cpus, "select_options": select, **_header(batch, options)}


def _kubernetes(runner: Runner, parsl: ParslSettings) -> dict[str, Any]:
    assert parsl.vcpu
    size, arguments, cpus = runner.size, parsl.provider_args, parsl.vcpu.milli / 1000
    derived: dict[str, Any] = dict.fromkeys(("init_cpu", "max_cpu"), int(cpus) if cpus.is_integer() else cpus)
    derived |= dict.fromkeys(("init_mem", "max_mem"), str(size.memory)) | {"image": parsl.image}
    if extra := {name: amount for name, amount in size.as_requests().items() if name not in ("cpu", "memory")}:
        derived |= {key: arguments.get(key, {}) | extra for key in ("extra_requests", "extra_limits")}
    # The provider checks its arguments' types, and wants text and tuples where YAML gives numbers and lists.
    derived |= {key: str(arguments[key]) for key in ("user_id", "group_id") if key in arguments}
    if volumes := arguments.get("persistent_volumes"):
        if not isinstance(volumes, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in volumes):
            message = "each persistent volume is a claim and a mount path"
            raise refused_argument(runner, "persistent_volumes", message, "write [[my-claim, /data]]")
        derived["persistent_volumes"] = [(str(claim), str(path)) for claim, path in volumes]
    return derived


def _literals(module: ast.Module) -> dict[str, Any]:
    """The literal arguments of each executor and of the calls inside it, by its label. No code is run."""
    executors: dict[str, Any] = {}
    for call in (node for node in ast.walk(module) if isinstance(node, ast.Call)):
        label = next((keyword.value for keyword in call.keywords if keyword.arg == "label"), None)
        if isinstance(label, ast.Constant):
            arguments = executors[str(label.value)] = {}
            for inner in ast.walk(call):
                if isinstance(inner, ast.keyword) and inner.arg:
                    with suppress(ValueError, TypeError):
                        arguments[inner.arg] = ast.literal_eval(inner.value)
    return executors


def _sources(runners: Sequence[Runner]) -> list[YamlNode]:
    executors = {
        parsl.label: {
            "min_blocks": source(runner.caps.floor, runner.at("min_runners")),
            "max_blocks": source(runner.caps.cap, runner.at("max_runners")),
        }
        for runner, parsl in with_settings(runners)
    }
    return [source(executors)]
