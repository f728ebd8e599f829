"""The arguments of each provider: those that a def gives, and those that follow from its size and location."""

from typing import Any

from fleetgen.engines.parsl import workers
from fleetgen.engines.parsl.settings import ParslSettings, refused_argument
from fleetgen.model.batch import BatchSettings
from fleetgen.model.quantity import GIB, MIB
from fleetgen.project.runner import Runner


def provider_arguments(runner: Runner, parsl: ParslSettings) -> dict[str, Any]:
    """Raises FindingError for one that the provider would choke on."""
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
    if parsl.provider == "slurm" and parsl.launcher and parsl.launcher.type == "srun":
        # Since Slurm 22.05 srun is not told --cpus-per-task, so a site that binds tasks gives all workers one core.
        is_pinned = workers.is_pinned(runner, parsl)
        exports["SRUN_CPUS_PER_TASK"] = "$SLURM_CPUS_ON_NODE" if is_pinned else "$SLURM_CPUS_PER_TASK"
    return "\n".join(
        filter(None, [*(f"export {name}={value}" for name, value in exports.items() if value), parsl.setup])
    )


def _header(batch: BatchSettings, options: list[str]) -> dict[str, str]:
    lines = [*(f"{batch.prefix} {option}" for option in options), *filter(None, [batch.directives])]
    return {"scheduler_options": "\n".join(lines)} if lines else {}


def _slurm(runner: Runner, parsl: ParslSettings, batch: BatchSettings) -> dict[str, Any]:
    size, hosts = runner.size, runner.location.names.get("host")
    options = [f"--tmp={-(-size.disk.whole // MIB)}M"] if size.disk else []
    if hosts:
        options.append(f"--nodelist={','.join(hosts)}")
    derived: dict[str, Any] = {"cores_per_node": parsl.vcpu.whole}
    if size.memory:
        derived["mem_per_node"] = -(-size.memory.whole // GIB)
    derived["exclusive"] = workers.is_exclusive(runner, parsl)
    # Slurm refuses a request without a type beside one that has it, and Parsl's argument cannot hold a type.
    if size.accelerators and not batch.gpu_type:
        derived["gpus_per_node"] = size.accelerators
    elif size.accelerators and not any(one.type and not one.is_total for one in parsl.gpu_requests):
        options.append(f"--gpus-per-node={batch.gpu_type}:{size.accelerators}")
    return derived | _header(batch, options) | ({"constraint": batch.constraint} if batch.constraint else {})


def _pbs(runner: Runner, parsl: ParslSettings, batch: BatchSettings) -> dict[str, Any]:
    size = runner.size
    chunk = [f"mem={-(-size.memory.whole // MIB)}mb"] if size.memory else []
    if size.accelerators:
        chunk.append(f"ngpus={size.accelerators}")
    # By default PBS may put several of a job's chunks on one node.
    place = ["scatter"] if parsl.nodes > 1 else []
    if workers.is_exclusive(runner, parsl) and not workers.has_every_cpu(runner, parsl):
        place.append("excl")
    options = [f"-l place={':'.join(place)}"] if place and "place" not in parsl.header else []
    select = ":".join(filter(None, [*chunk, batch.select_options]))
    return {"cpus_per_node": parsl.vcpu.whole, "select_options": select} | _header(batch, options)


def _kubernetes(runner: Runner, parsl: ParslSettings) -> dict[str, Any]:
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
