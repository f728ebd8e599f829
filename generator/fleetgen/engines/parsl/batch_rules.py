"""Checks the user's own batch directives against those that Parsl writes for the block."""

from collections.abc import Iterator

from fleetgen.engines.parsl import workers
from fleetgen.engines.parsl.settings import ParslSettings
from fleetgen.model.batch import DIRECTIVE_PREFIXES
from fleetgen.model.finding import Finding, Origin, Related
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.text import counted, quoted
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import WARNING, finding, rule

_PREFIXES = tuple(DIRECTIVE_PREFIXES.values())


def _at(runner: Runner, argument: str = "scheduler_options") -> Origin:
    return runner.at("parsl", "provider_args", argument)


def _settings_if(provider: str, runner: Runner) -> ParslSettings | None:
    parsl = ParslSettings.of(runner)
    return parsl if parsl and parsl.provider == provider else None


@rule("invalid-value", on=Runner)
def command_among_the_directives(runner: Runner) -> Iterator[Finding]:
    if not (batch := runner.values.batch):
        return
    lines = (line.strip() for line in batch.directives.split("\n"))
    if line := next((line for line in lines if line and not line.startswith("#")), None):
        lost = "the block's size" if batch.scheduler == "slurm" else "any further directive"
        yield finding(
            f"{quoted(line)} does not start with {batch.prefix}, so the scheduler stops there and misses {lost}",
            at=_at(runner),
            hint=f"write {batch.prefix} before it" if line.startswith("-") else "move the command to worker_init",
        )


@rule("ignored-directive", WARNING, on=Runner)
def ignored_directive(runner: Runner) -> Iterator[Finding]:
    """A line of `scheduler_options` has no effect: it is read as a comment, or the def's own replaces it.

    Start a directive with `#SBATCH` or `#PBS` in the first column, and leave the size to the def.
    """
    if not (batch := runner.values.batch):
        return
    for line in batch.directives.split("\n"):
        if line.strip().upper().startswith(_PREFIXES) and not line.startswith(batch.prefix):
            hint = f"start the line with {batch.prefix}, in the first column, or remove it"
            yield finding(f"the scheduler reads {quoted(line)} as a comment", at=_at(runner), hint=hint)


@rule("ignored-directive", on=Runner)
def replaced_by_the_size(runner: Runner) -> Iterator[Finding]:
    if not (parsl := _settings_if("slurm", runner)):
        return
    agreeing = {"--cpus-per-task": ("vcpu", [str(parsl.vcpu.whole)])} if parsl.vcpu else {}
    if memory := runner.size.memory:
        gib, mib = -(-memory.whole // GIB), memory.whole // MIB
        agreeing["--mem"] = ("memory", [f"{gib}g", f"{gib}gb", str(mib), f"{mib}m", f"{mib}mb"])
    for option, (key, values) in agreeing.items():
        if option in parsl.header and parsl.header[option].lower() not in values:
            message = f"{option}={parsl.header[option]} has no effect: Parsl writes the def's {key} after it"
            hint = "remove it, or write memory: none" if key == "memory" else "remove it, and set vcpu"
            yield finding(message, at=_at(runner), related=[Related(runner.at(key), f"the {key}")], hint=hint)


@rule("ignored-directive", on=Runner)
def replaced_by_the_constraint(runner: Runner) -> Iterator[Finding]:
    parsl, constraint = _settings_if("slurm", runner), runner.values.batch and runner.values.batch.constraint
    if parsl and constraint and (own := parsl.header.get("--constraint", constraint)) != constraint:
        message = f"--constraint={own} has no effect: Parsl writes --constraint={constraint} after it"
        yield finding(message, at=_at(runner), hint="move it to parsl.provider_args.constraint")


@rule("invalid-value", on=Runner)
def changes_a_slurm_block(runner: Runner) -> Iterator[Finding]:
    if not (parsl := _settings_if("slurm", runner)):
        return
    header, nodes = parsl.header, str(parsl.nodes)
    for option, wanted in (("--nodes", nodes), ("--ntasks", nodes), ("--ntasks-per-node", "1")):
        if set(header.get(option, wanted).split("-")) != {wanted}:
            block = f"one task on {counted(parsl.nodes, 'node')}"
            message = f"{option}={header[option]} changes the block, which is {block}"
            key = "parsl.nodes_per_block" if option == "--nodes" else "vcpu and parsl.workers"
            yield finding(message, at=_at(runner), hint=f"remove it, and set {key}")
    for option in ("--mem-per-cpu", "--mem-per-gpu"):
        if option in header and runner.size.memory:
            message = f"Slurm refuses {option} beside the --mem that the def's memory becomes"
            yield finding(message, at=_at(runner), hint="remove it, or write memory: none")
    if "--cpus-per-gpu" in header and parsl.vcpu:
        message = "Slurm refuses --cpus-per-gpu beside the --cpus-per-task that the def's vcpu becomes"
        yield finding(message, at=_at(runner), hint="remove it, and set vcpu")


@rule("invalid-value", on=Runner)
def asks_for_other_gpus(runner: Runner) -> Iterator[Finding]:
    """A def without `gpu` leaves them to its directives."""
    parsl, batch, count = _settings_if("slurm", runner), runner.values.batch, runner.size.accelerators
    if not (parsl and batch and count):
        return
    for request in parsl.gpu_requests:
        origin = _at(runner, "gres" if batch.gres and request.option.startswith("--gres") else "scheduler_options")
        if request.number != count * (parsl.nodes if request.is_total else 1) or request.type != batch.gpu_type:
            wanted = counted(count, f"{batch.gpu_type} GPU" if batch.gpu_type else "GPU")
            yield finding(
                f"{request.option} disagrees with the def, which asks for {wanted} on each node",
                at=origin,
                related=[Related(runner.at("gpu"), "the number")],
                hint="remove it, and set gpu and parsl.gpu_type",
            )


@rule("invalid-value", on=Runner)
def changes_a_pbs_block(runner: Runner) -> Iterator[Finding]:
    parsl, batch = _settings_if("pbspro", runner), runner.values.batch
    if not (parsl and batch):
        return
    keys = {"ncpus": "vcpu", "mem": "memory"} | ({"ngpus": "gpu"} if runner.size.accelerators else {})
    for name in (resource.partition("=")[0] for resource in batch.select_options.split(":")):
        if name in keys and (name != "mem" or runner.size.memory):
            message = f"the def's {keys[name]} already gives {name} to each node"
            yield finding(message, at=_at(runner, "select_options"), hint=f"remove {name} here")
    for name in (name for name in ("select", "nodes", *keys) if name in parsl.header):
        message = f"-l {name} cannot go beside the -l select that Parsl writes for the block's size"
        instead = keys.get(name, "parsl.nodes_per_block, and any further resource in select_options")
        yield finding(message, at=_at(runner), hint=f"remove it, and set {instead}")
    if (place := parsl.header.get("place")) is not None:
        if parsl.nodes > 1 and "pack" in place.split(":"):
            message = f"place={place} puts the block on one node, and it has {parsl.nodes}"
            yield finding(message, at=_at(runner), hint="write scatter instead of pack")
        if workers.is_pinned(runner, parsl) and not (parsl.exclusive or workers.has_every_cpu(runner, parsl)):
            message = (
                f"with place={place} the block may share its node, and a worker that is pinned to others' CPUs dies"
            )
            yield finding(message, at=_at(runner), hint="add :excl to it, or remove the affinity")


@rule("unsupported-by-engine", on=Runner)
def pbs_has_no_gpu_type(runner: Runner) -> Iterator[Finding]:
    if (parsl := _settings_if("pbspro", runner)) and parsl.gpu_type:
        message = "each PBS site has a resource of its own for the type of GPU"
        hint = "remove it, and name that resource in parsl.provider_args.select_options"
        yield finding(message, at=runner.at("parsl", "gpu_type"), hint=hint)
