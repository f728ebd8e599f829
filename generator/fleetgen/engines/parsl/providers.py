"""The arguments of each provider: those that a def gives, and those that follow from its size and location."""

import re
import shlex
from typing import Any

from fleetgen.model.finding import FindingError
from fleetgen.model.quantity import GIB, MIB, Quantity
from fleetgen.project.runner import Runner


def provider_arguments(runner: Runner) -> dict[str, Any]:
    """Raises FindingError for one that the provider would choke on."""
    provider, given = runner.source.get("parsl", "provider"), runner.source.child("parsl", "provider_args")
    arguments = given.data() if given else {}
    if provider != "kubernetes":
        runner.machine_for(f"Parsl's {provider} provider", "engine")
    _required(runner)
    derived: dict[str, Any] = {}
    if provider == "slurm":
        derived = _slurm(runner, arguments, pinned=runner.affinity is not None)
    elif provider == "kubernetes":
        derived = _kubernetes(runner, arguments)
    if exports := [f"export {name}={shlex.quote(value)}" for name, value in runner.env.items()]:
        derived["worker_init"] = "\n".join(filter(None, [*exports, arguments.get("worker_init")]))
    return arguments | derived


def _required(runner: Runner) -> tuple[Quantity, Quantity]:
    size = runner.size
    if size.vcpu is None or size.memory is None:
        key = "memory" if size.vcpu else "vcpu"
        raise FindingError("missing-key", f"a Parsl block needs a figure for {key}", runner.at(key), f"set {key}")
    return size.vcpu, size.memory


def _refused(runner: Runner, argument: str, message: str, hint: str) -> FindingError:
    return FindingError("invalid-value", message, runner.source.at("parsl", "provider_args", argument), hint)


def _slurm(runner: Runner, arguments: dict[str, Any], *, pinned: bool) -> dict[str, Any]:
    if "walltime" in arguments and not re.fullmatch(r"[0-9]+:[0-9]+:[0-9]+", arguments["walltime"]):
        message = "Parsl reads a walltime only as HH:MM:SS, and would fail at each submission"
        raise _refused(runner, "walltime", message, 'write it as "00:30:00" or "48:00:00"')
    size, names = runner.size, runner.location.names
    vcpu, memory = _required(runner)
    options = [f"--tmp={-(-size.disk.whole // MIB)}M"] if size.disk else []
    if "host" in names:
        options.append(f"--nodelist={','.join(names['host'])}")
    derived: dict[str, Any] = {
        "nodes_per_block": 1,
        "cores_per_node": vcpu.whole,
        "mem_per_node": -(-memory.whole // GIB),
        # Parsl's default takes the whole node, which would leave room for one runner however small.
        # But on a shared node Slurm picks the CPUs, and a worker that is pinned to others dies.
        "exclusive": arguments.get("exclusive", pinned or vcpu.whole == runner.machine_for("Slurm").vcpu),
    }
    if size.accelerators:
        derived["gpus_per_node"] = size.accelerators
    if lines := [*(f"#SBATCH {option}" for option in options), *filter(None, [arguments.get("scheduler_options")])]:
        derived["scheduler_options"] = "\n".join(lines)
    features = ["|".join(names[level]) for level in ("dc", "zone", "rack") if level in names]
    if features := [*features, *filter(None, [arguments.get("constraint")])]:
        grouped = (f"({feature})" if "|" in feature and len(features) > 1 else feature for feature in features)
        derived["constraint"] = "&".join(grouped)
    return derived


def _kubernetes(runner: Runner, arguments: dict[str, Any]) -> dict[str, Any]:
    size = runner.size
    vcpu, memory = _required(runner)
    cpus = vcpu.milli / 1000
    derived: dict[str, Any] = dict.fromkeys(("init_cpu", "max_cpu"), int(cpus) if cpus.is_integer() else cpus)
    derived |= dict.fromkeys(("init_mem", "max_mem"), str(memory))
    if image := runner.source.get("image"):
        derived["image"] = image
    if extra := {name: amount for name, amount in size.as_requests().items() if name not in ("cpu", "memory")}:
        derived |= {key: arguments.get(key, {}) | extra for key in ("extra_requests", "extra_limits")}
    # The provider checks its arguments' types, and wants text and tuples where YAML gives numbers and lists.
    derived |= {key: str(arguments[key]) for key in ("user_id", "group_id") if key in arguments}
    if volumes := arguments.get("persistent_volumes"):
        if not isinstance(volumes, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in volumes):
            message = "each persistent volume is a claim and a mount path"
            raise _refused(runner, "persistent_volumes", message, "write [[my-claim, /data]]")
        derived["persistent_volumes"] = [(str(claim), str(path)) for claim, path in volumes]
    return derived
