"""What Parsl would refuse in a def, hang on, or accept to no effect."""

import keyword
import re
from collections.abc import Iterator

from fleetgen.engines import disagreements
from fleetgen.engines.parsl import workers
from fleetgen.engines.parsl.rendering import first_blocks
from fleetgen.engines.parsl.settings import USUAL_LAUNCHERS, ExecutorOptions, ParslSettings, with_settings
from fleetgen.model.finding import Finding, Related
from fleetgen.model.mappings import grouped
from fleetgen.model.text import counted, listed, nearest, quoted, span
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import WARNING, finding, rule

_COMMON_ARGUMENTS = ("parallelism", "worker_init")
_BATCH_ARGUMENTS = (*_COMMON_ARGUMENTS, "account", "walltime", "scheduler_options", "cmd_timeout")
PROVIDER_ARGUMENTS = {
    "local": (*_COMMON_ARGUMENTS, "cmd_timeout"),
    "slurm": (
        *_BATCH_ARGUMENTS,
        *("partition", "qos", "constraint", "clusters", "regex_job_id", "status_batch_size", "exclusive", "gres"),
    ),
    "pbspro": (*_BATCH_ARGUMENTS, "queue", "select_options"),
    "kubernetes": (
        *_COMMON_ARGUMENTS,
        *("image", "namespace", "pod_name", "user_id", "group_id", "run_as_non_root", "secret"),
        *("persistent_volumes", "service_account_name", "annotations", "extra_requests", "extra_limits"),
    ),
}
EXECUTOR_ARGUMENTS = (
    *ExecutorOptions._fields,
    *("launch_cmd", "interchange_launch_cmd", "loopback_address", "worker_port", "worker_port_range"),
    *("interchange_port_range", "working_dir", "worker_debug", "prefetch_capacity", "drain_period", "poll_period"),
    *("address_probe_timeout", "worker_logdir_root", "block_error_handler", "encrypted"),
)
LAUNCHER_ARGUMENTS = {
    "single_node": ("debug", "fail_on_any"),
    "simple": ("debug",),
    "srun": ("debug", "overrides"),
    "mpiexec": ("debug", "overrides", "bind_cmd"),
    "mpirun": ("debug", "overrides", "bash_location"),
}
_OTHER_NAMES = {"partition": "queue", "queue": "partition"}


@rule("selector-needs-autoscale", WARNING, on=Runner)
def selector_needs_autoscale(runner: Runner) -> Iterator[Finding]:
    """`block_id` drains older blocks so that they can be released, but this strategy never releases one.

    Use the strategy `htex_auto_scale`.
    """
    if (parsl := ParslSettings.of(runner)) and parsl.selector == "block_id" and parsl.strategy != "htex_auto_scale":
        yield finding(
            f"block_id saves nothing under the strategy {parsl.strategy}, which never releases a single block",
            at=runner.at("selector"),
            related=[Related(runner.at("parsl", "strategy"), "the strategy")],
            hint="set parsl.strategy: htex_auto_scale",
        )


@rule("no-block-starts", WARNING, on=Runner)
def no_block_starts(runner: Runner) -> Iterator[Finding]:
    """Under the strategy `none`, Parsl starts only its first blocks. Without any, tasks wait for ever.

    Set `min_runners`, or another strategy. Allow this if your program scales the executor itself.
    """
    parsl, caps = ParslSettings.of(runner), runner.caps
    if (
        parsl
        and parsl.strategy == "none"
        and runner.has_known_caps
        and caps.cap != 0
        and not first_blocks(runner, parsl)
    ):
        cause = "min_runners" if parsl.first_blocks is None else "init_blocks"
        message = f"the strategy none starts no block for {runner.name}, whose {cause} is 0"
        yield finding(message, at=runner.at("parsl", "strategy"), hint=f"set {cause}, or remove the strategy")


@rule("min-above-max", on=Runner)
def starts_above_its_cap(runner: Runner) -> Iterator[Finding]:
    parsl, cap = ParslSettings.of(runner), runner.caps.cap
    if parsl and parsl.first_blocks and cap and runner.caps.asked != "auto" and parsl.first_blocks > cap:
        yield finding(
            f"init_blocks ({parsl.first_blocks}) is above max_runners ({cap})",
            at=runner.at("parsl", "provider_args", "init_blocks"),
            related=[Related(runner.at("max_runners"), "the cap")],
            hint="lower init_blocks or raise the cap",
        )


@rule("invalid-value", on=Runner)
def task_outlasts_its_block(runner: Runner) -> Iterator[Finding]:
    parsl = ParslSettings.of(runner)
    if not (parsl and parsl.batch and parsl.batch.walltime and parsl.longest_task):
        return
    at, latest = runner.at("parsl", "longest_task"), workers.drain_period(parsl) or 0
    if not latest:
        message = f"a block lasts {span(parsl.batch.walltime)}, too short to start and then run a task of this length"
        yield finding(message, at=at, hint="raise parsl.provider_args.walltime")
    elif not 0 < parsl.executor_args.get("drain_period", latest) <= latest:
        message = "with this drain_period, a block takes tasks that it cannot finish"
        yield finding(message, at=runner.at("parsl", "executor_args", "drain_period"), hint="remove it")


def _in_worker_init(name: str, value: str) -> str:
    line = f'export {name}="{value}"' if re.fullmatch(r"[\w/:.${}-]{1,80}", value) else "it"
    return f"move {line} to parsl.provider_args.worker_init, which the shell expands"


def _loses_the_systems_programs(runner: Runner, parsl: ParslSettings) -> bool:
    path, is_mended = runner.env.get("PATH"), "PATH=" in parsl.provider_args.get("worker_init", "")
    return path is not None and not is_mended and {"/bin", "/usr/bin"}.isdisjoint(re.split("/?:", path.rstrip("/")))


@rule("first-job-fails", on=Runner)
def replaces_the_path(runner: Runner) -> Iterator[Finding]:
    if (parsl := ParslSettings.of(runner)) and _loses_the_systems_programs(runner, parsl):
        path = runner.env["PATH"]
        message = "env is taken letter for letter, so PATH loses /usr/bin, and the block dies before its first task"
        yield finding(
            message, at=runner.at("env", "PATH"), hint=_in_worker_init("PATH", path if "$" in path else f"{path}:$PATH")
        )


@rule("leads-nowhere", on=Runner)
def variable_is_not_expanded(runner: Runner) -> Iterator[Finding]:
    if not (parsl := ParslSettings.of(runner)):
        return
    for name, value in runner.env.items():
        used = re.search(r"\$\{?[A-Z_][A-Z0-9_]+\b\}?|^~/", value)
        if used and not (name == "PATH" and _loses_the_systems_programs(runner, parsl)):
            message = f"env is taken letter for letter, so {used[0]} in {name} is not expanded"
            yield finding(message, at=runner.at("env", name), hint=_in_worker_init(name, value))


@rule("duplicate-name", on=Cluster)
def repeats_a_label(cluster: Cluster) -> Iterator[Finding]:
    labels = grouped(((runner.module, parsl.label), runner) for runner, parsl in with_settings(cluster.runners))
    for (_, label), (first, *others) in labels.items():
        for runner in others:
            message, at = f"{first.name} has the label {label} too", runner.at("parsl", "executor_args", "label")
            yield finding(message, at=at, hint="give each def of a module its own", about=[runner])


@rule("does-not-fit", on=Runner)
def more_workers_than_room(runner: Runner) -> Iterator[Finding]:
    if not (parsl := ParslSettings.of(runner)):
        return
    count = workers.worker_count(runner, parsl)
    for limit in (limit for limit in workers.worker_limits(runner, parsl) if count > limit.most):
        origin = runner.at("parsl", "workers") if parsl.workers else runner.at(*limit.key.split("."))
        lower = "lower parsl.workers, or " if limit.most else ""
        yield finding(f"{counted(count, 'worker')} {limit.reason}", at=origin, hint=f"{lower}raise {limit.key}")


@rule("affinity-partial-node", on=Runner)
def pinned_on_a_shared_node(runner: Runner) -> Iterator[Finding]:
    """A block with all of the accelerators and nearly all of the CPUs is safe: each worker keeps some of its CPUs."""
    parsl, affinity = ParslSettings.of(runner), runner.affinity
    if not (parsl and workers.is_pinned(runner, parsl) and workers.shares_its_node(runner, parsl)):
        return
    if affinity and runner.size.accelerators >= affinity.machine.accelerators:
        others = affinity.machine.vcpu - (parsl.vcpu.whole if parsl.vcpu else 1)
        if all(len(cpus) > others for cpus in affinity.cpus):
            return
    yield finding(
        "the block shares its node, so Slurm picks its CPUs, and a worker that is pinned to others dies",
        at=runner.at(affinity.key) if affinity else runner.at("parsl", "executor_args", "cpu_affinity"),
        related=[Related(runner.at("parsl", "provider_args", "exclusive"), "what shares the node")],
        hint="remove it, or set parsl.provider_args.exclusive: true",
    )


@rule("stranded-accelerators", on=Runner)
def uneven_shares_on_rocm(runner: Runner) -> Iterator[Finding]:
    if (parsl := ParslSettings.of(runner)) and workers.hip_devices(runner, parsl):
        count, gpus = workers.worker_count(runner, parsl), runner.size.accelerators
        if count < gpus and gpus % count:
            message = f"on ROCm all workers see equally many GPUs, so {gpus % count} of {gpus} would be idle"
            yield finding(message, at=runner.at("parsl", "workers"), hint=f"use a number that divides {gpus}")


@rule("invalid-value", on=Runner)
def launcher_cannot_start_the_block(runner: Runner) -> Iterator[Finding]:
    if not (parsl := ParslSettings.of(runner)):
        return
    launcher, usual = parsl.launcher, USUAL_LAUNCHERS.get(parsl.provider, "srun or mpiexec")
    origin, hint = runner.at("parsl", "launcher" if launcher else "nodes_per_block"), f"set parsl.launcher to {usual}"
    lacks_hosts = parsl.nodes > 1 and "PBS_NODEFILE" not in parsl.setup
    if parsl.nodes > 1 and parsl.provider == "kubernetes":
        yield finding("a block on Kubernetes is one pod", at=origin, hint="set parsl.nodes_per_block: 1")
    elif parsl.nodes > 1 and not (launcher and launcher.spans_nodes):
        name = launcher.type if launcher else "single_node"
        message = f"the launcher {name} starts workers on one node, and a block has {parsl.nodes}"
        yield finding(message, at=origin, hint=hint)
    elif launcher and (launcher.type, parsl.provider) == ("srun", "pbspro"):
        yield finding("srun is part of Slurm, and cannot start workers under PBS", at=origin, hint=hint)
    elif launcher and (launcher.type, parsl.provider) == ("mpiexec", "slurm") and lacks_hosts:
        message = "Parsl's mpiexec takes its hosts from PBS_NODEFILE, so under Slurm it uses only the first node"
        yield finding(message, at=origin, hint=hint)


@rule("invalid-value", on=Runner)
def executor_argument_cannot_work(runner: Runner) -> Iterator[Finding]:
    if not (parsl := ParslSettings.of(runner)):
        return
    options, count = parsl.executor, workers.worker_count(runner, parsl)

    def refused(name: str, message: str, hint: str) -> Finding:
        return finding(message, at=runner.at("parsl", "executor_args", name), hint=hint)

    if runner.size.accelerators and "available_accelerators" in parsl.executor_args:
        yield refused("available_accelerators", "the def's gpu already gives each worker its accelerators", "remove it")
    if runner.affinity and "cpu_affinity" in parsl.executor_args:
        yield refused("cpu_affinity", f"{runner.affinity.key} already gives each worker its CPUs", "keep one of them")
    elif options.cpu_lists not in (0, count):
        message = f"it has {counted(options.cpu_lists, 'list')} for {counted(count, 'worker')}, so tasks would hang"
        yield refused("cpu_affinity", message, "write one list for each worker")
    if options.heartbeat_period >= options.heartbeat_threshold:
        message = (
            f"workers report every {options.heartbeat_period} s, "
            f"and Parsl treats them as lost after {options.heartbeat_threshold} s"
        )
        name = "heartbeat_threshold" if "heartbeat_threshold" in parsl.executor_args else "heartbeat_period"
        yield refused(name, message, "make heartbeat_threshold several times heartbeat_period")


@rule("unknown-key", on=Runner)
def unknown_launcher_argument(runner: Runner) -> Iterator[Finding]:
    if (parsl := ParslSettings.of(runner)) and (launcher := parsl.launcher):
        known = LAUNCHER_ARGUMENTS[launcher.type]
        for name in (name for name in launcher.arguments if name not in known):
            message = f"the launcher {launcher.type} has no argument {quoted(name)}"
            origin = runner.source.key_at("parsl", "launcher", name)
            yield finding(message, at=origin, hint=f"remove it; this launcher takes {listed(known)}")


def _unknown_arguments(runner: Runner) -> Iterator[tuple[Finding, bool]]:
    """A finding for each, and whether it is surely a mistake. If not, another version of Parsl may take it."""
    if not (parsl := ParslSettings.of(runner)):
        return
    for key, of, given, known in (
        ("provider_args", f"the {parsl.provider} provider", parsl.provider_args, PROVIDER_ARGUMENTS[parsl.provider]),
        ("executor_args", "the executor", parsl.executor_args, EXECUTOR_ARGUMENTS),
    ):
        for name in (name for name in given if name not in known):
            message, origin = f"{of} has no argument {quoted(name)}", runner.source.key_at("parsl", key, name)
            meant = _OTHER_NAMES[name] if _OTHER_NAMES.get(name) in known else nearest(name, known, cutoff=0.8)
            if meant or keyword.iskeyword(name):
                yield finding(message, at=origin, hint=f"did you mean {quoted(meant)}?" if meant else "remove it"), True
            else:
                hint = "remove it, or accept this with allow if your Parsl has it"
                yield finding(f"in Parsl 2026.10, {message} that YAML can set", at=origin, hint=hint), False


@rule("unknown-key", on=Runner)
def misspelt_argument(runner: Runner) -> Iterator[Finding]:
    return (found for found, is_mistake in _unknown_arguments(runner) if is_mistake)


@rule("not-checked", on=Runner)
def unfamiliar_argument(runner: Runner) -> Iterator[Finding]:
    return (found for found, is_mistake in _unknown_arguments(runner) if not is_mistake)


@rule("invalid-value", on=Cluster)
def disagrees_with_its_module(cluster: Cluster) -> Iterator[Finding]:
    shared = {
        runner: {"strategy": parsl.strategy, "max_idletime": parsl.max_idletime}
        for runner, parsl in with_settings(cluster.runners)
    }
    return disagreements(shared, "Config")


@rule("not-checked", on=Cluster)
def pods_cannot_reach_pools(cluster: Cluster) -> Iterator[Finding]:
    for runner in (runner for runner in cluster.runners if ParslSettings.of(runner) and runner.values.in_pod):
        pools = (pool for pool in cluster.pools if runner.instance_type in pool.instance_types and not pool.excluded)
        if pool := next(pools, None):
            yield finding(
                f"Parsl's pods have no tolerations, so they cannot run on {pool.name}, and other nodes are unknown",
                at=runner.at("parsl", "provider"),
                related=[Related(pool.type_origin, "the pool")],
                hint=f"provide {runner.instance_type} nodes without taints, and accept this with allow",
                about=[runner],
            )
