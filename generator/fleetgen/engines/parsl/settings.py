"""What a def and its cluster say about Parsl, read once."""

import shlex
from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from fleetgen.documents.node import Deletion, YamlNode
from fleetgen.engines.parsl import directives
from fleetgen.engines.parsl.directives import GpuRequest
from fleetgen.model.batch import BatchSettings
from fleetgen.model.finding import FindingError
from fleetgen.model.quantity import Quantity
from fleetgen.model.text import quoted
from fleetgen.project.runner import Runner

Provider = Literal["local", "slurm", "pbspro", "kubernetes"]
USUAL_LAUNCHERS = {"slurm": "srun", "pbspro": "mpiexec"}
"""The default launcher for a block of several nodes."""


class Launcher(NamedTuple):
    type: str
    arguments: Mapping[str, Any] = {}

    @property
    def spans_nodes(self) -> bool:
        """Such a launcher writes the workers' command to a script, which it then starts on each node."""
        return self.type not in ("single_node", "simple")


class ExecutorOptions(NamedTuple):
    """The `executor_args` that fleetgen has to understand, with Parsl's defaults."""

    cores_per_worker: float = 1
    mem_per_worker: float = 0
    available_accelerators: int | list[str] = 0
    cpu_affinity: str = "none"
    heartbeat_period: int = 30
    heartbeat_threshold: int = 120

    @property
    def accelerators(self) -> int:
        given = self.available_accelerators
        return given if isinstance(given, int) else len(given)

    @property
    def cpu_lists(self) -> int:
        return self.cpu_affinity.count(":")


class ParslSettings(Struct, frozen=True, kw_only=True):
    provider: Provider
    address: str | None
    """An IP address, or the word `hostname`. Without it or `interface`, Parsl probes for one."""
    interface: str | None
    launcher: Launcher | None
    """None means the provider's default, which starts workers on one node."""
    nodes: int
    label: str
    vcpu: Quantity | None
    """None takes whole nodes, or what the site gives by default."""
    first_blocks: int | None
    """How many start with the executor, if that is not the floor."""
    longest_task: float | None
    is_bare: bool
    workers: int | None
    """How many run on each node, if the def sets it."""
    selector: str
    strategy: str
    max_idletime: float
    image: str | None
    gpu_type: str | None
    """From `parsl.gpu_type`. `batch.gpu_type` may come from a directive too."""
    setup: str
    exclusive: bool | None
    """None leaves it to fleetgen."""
    batch: BatchSettings | None
    header: Mapping[str, str]
    """The options that the user gives to sbatch, or the resources that they give to qsub."""
    gpu_requests: list[GpuRequest]
    """The options in `header` that ask for GPUs."""
    executor: ExecutorOptions
    executor_args: Mapping[str, Any]
    provider_args: Mapping[str, Any]

    @staticmethod
    def of(runner: Runner) -> "ParslSettings | None":
        """None for another engine's runner."""
        return runner.values.engine_settings if isinstance(runner.values.engine_settings, ParslSettings) else None


def with_settings(runners: Iterable[Runner]) -> list[tuple[Runner, ParslSettings]]:
    return [(runner, parsl) for runner in runners if (parsl := ParslSettings.of(runner))]


def read_settings(runner: Runner) -> ParslSettings:
    """Raises FindingError for what Parsl could not be given."""
    block = runner.source.entries()["parsl"]
    provider, nodes = block.get("provider"), block.get("nodes_per_block", default=1)
    if provider == "kubernetes":
        _require_a_size(runner)
    provider_args, executor_args = _literals(block, "provider_args"), _literals(block, "executor_args")
    setup, header = _setup(runner, provider_args.get("worker_init")), _header(provider, provider_args)
    gpu_requests = directives.gpu_requests(header)
    gpu_type = block.get("gpu_type") if runner.size.accelerators else None
    batch = None
    if provider in ("slurm", "pbspro"):
        is_slurm = provider == "slurm"
        batch = BatchSettings(
            provider,
            queue=provider_args.get("partition" if is_slurm else "queue"),
            account=provider_args.get("account"),
            walltime=(_slurm_walltime if is_slurm else _pbs_walltime)(runner, provider_args.get("walltime"), header),
            directives=provider_args.get("scheduler_options", ""),
            setup=setup,
            qos=provider_args.get("qos"),
            clusters=provider_args.get("clusters"),
            constraint=_constraint(runner, provider_args.get("constraint")),
            gres=provider_args.get("gres"),
            gpu_type=gpu_type or next((request.type for request in gpu_requests if request.type), None),
            select_options=provider_args.get("select_options", "").strip().removeprefix(":"),
        )
    is_asked = header.get("--exclusive") == "" or "excl" in header.get("place", "")
    return ParslSettings(
        provider=provider,
        address=_address(runner, block.get("address")),
        interface=block.get("address", "interface"),
        launcher=_launcher(provider, block.get("launcher") or (nodes > 1 and USUAL_LAUNCHERS.get(provider))),
        nodes=nodes,
        label=executor_args.pop("label", runner.name),
        vcpu=runner.size.vcpu,
        first_blocks=provider_args.pop("init_blocks", None),
        longest_task=block.get("longest_task"),
        is_bare=block.get("bare", default=False),
        workers=block.get("workers"),
        selector=runner.source.get("selector"),
        strategy=block.get("strategy"),
        max_idletime=block.get("max_idletime"),
        image=runner.source.get("image") or provider_args.get("image"),
        gpu_type=gpu_type,
        setup=setup,
        exclusive=is_asked or (provider_args.get("exclusive") if provider == "slurm" else None),
        batch=batch,
        header=header,
        gpu_requests=gpu_requests,
        executor=ExecutorOptions(
            **{key: executor_args[key] for key in ExecutorOptions._fields if key in executor_args}
        ),
        executor_args=executor_args,
        provider_args=provider_args,
    )


def refused_argument(runner: Runner, argument: str, message: str, hint: str) -> FindingError:
    return FindingError("invalid-value/parsl-settings", message, runner.at("parsl", "provider_args", argument), hint)


def _literals(block: YamlNode, *path: str) -> dict[str, Any]:
    """The arguments as plain data, without those that `$patch: delete` removes."""
    kept = {name: node for name, node in block.entries(*path).items() if not isinstance(node.value, Deletion)}
    return {name: _literals(node) if node.entries() else node.data() for name, node in kept.items()}


def _require_a_size(runner: Runner) -> None:
    for key, amount in (("vcpu", runner.size.vcpu), ("memory", runner.size.memory)):
        if amount is None:
            message = f"a Parsl pod needs a value for {key}"
            raise FindingError("missing-key/parsl-settings", message, runner.at(key), f"set {key}")


def _setup(runner: Runner, worker_init: str | None) -> str:
    for name, value in runner.env.items():
        if not isinstance(value, str):
            message, hint = "engine parsl can give a variable only as text", "set it in parsl.provider_args.worker_init"
            raise FindingError("unsupported-by-engine", message, runner.at("env", name), hint)
    exports = [f"export {name}={shlex.quote(value)}" for name, value in runner.env.items()]
    return "\n".join(filter(None, [*exports, worker_init]))


def _address(runner: Runner, given: str | dict[str, str] | None) -> str | None:
    if not isinstance(given, str):
        return None
    try:
        if given != "hostname":
            ip_address(given)
    except ValueError:
        message = f"{quoted(given)} is not an IP address, and with anything else parsl.load hangs"
        hint = "write an IP address, the word hostname, or {interface: NAME}"
        raise FindingError("invalid-value/parsl-settings", message, runner.at("parsl", "address"), hint) from None
    return given


def _launcher(provider: Provider, given: str | dict[str, Any] | None) -> Launcher | None:
    if not given or provider == "kubernetes":
        return None
    if isinstance(given, str):
        return Launcher(given)
    return Launcher(given["type"], {name: value for name, value in given.items() if name != "type"})


def _header(provider: Provider, arguments: Mapping[str, Any]) -> dict[str, str]:
    text = arguments.get("scheduler_options", "")
    if provider == "slurm":  # Parsl writes gres after the user's lines, so it wins
        return directives.sbatch_options(text) | ({"--gres": arguments["gres"]} if arguments.get("gres") else {})
    return directives.pbs_resources(text) if provider == "pbspro" else {}


def _slurm_walltime(runner: Runner, given: str | None, header: Mapping[str, str]) -> int | None:
    text = "00:10:00" if given is None else given
    if text.count(":") != 2 or (seconds := directives.clock_seconds(text)) is None:
        message = "Parsl reads a walltime only as HH:MM:SS, and would fail at each submission"
        raise refused_argument(runner, "walltime", message, 'write it as "00:30:00" or "48:00:00"')
    whole_minutes = seconds - int(text.rpartition(":")[2])
    if seconds and not whole_minutes:
        message = "Parsl drops the seconds of a walltime, and Slurm reads 0 minutes as no limit"
        raise refused_argument(runner, "walltime", message, 'write at least "00:01:00"')
    return directives.slurm_seconds(header["--time"]) if "--time" in header else whole_minutes or None


def _pbs_walltime(runner: Runner, given: str | None, header: Mapping[str, str]) -> int:
    if not (seconds := directives.clock_seconds("00:20:00" if given is None else given)):
        message = "PBS needs a walltime above zero, in hours, minutes and seconds"
        raise refused_argument(runner, "walltime", message, 'write it as "00:30:00" or "48:00:00"')
    return directives.clock_seconds(header.get("walltime", "")) or seconds


def _constraint(runner: Runner, own: str | None) -> str | None:
    names = runner.location.names
    features = ["|".join(names[level]) for level in ("dc", "zone", "rack") if level in names] + ([own] if own else [])
    return "&".join(f"({term})" if "|" in term and len(features) > 1 else term for term in features) or None
