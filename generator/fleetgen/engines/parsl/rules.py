"""What Parsl would refuse in a def, or accept to no effect."""

import keyword
from collections.abc import Iterator

from fleetgen.engines.modules import disagreements
from fleetgen.engines.parsl.rendering import worker_count
from fleetgen.model.finding import Finding, Origin, Related
from fleetgen.model.text import counted, nearest, quoted
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import WARNING, finding, rule

_COMMON_ARGUMENTS = ("parallelism", "worker_init")
_PROVIDER_ARGUMENTS = {
    "local": (*_COMMON_ARGUMENTS, "cmd_timeout"),
    "slurm": (
        *_COMMON_ARGUMENTS,
        *("partition", "account", "qos", "constraint", "clusters", "walltime", "scheduler_options"),
        *("regex_job_id", "cmd_timeout", "status_batch_size", "exclusive", "gres"),
    ),
    "kubernetes": (
        *_COMMON_ARGUMENTS,
        *("image", "namespace", "pod_name", "user_id", "group_id", "run_as_non_root", "secret"),
        *("persistent_volumes", "service_account_name", "annotations", "extra_requests", "extra_limits"),
    ),
}


def _provider(runner: Runner) -> str | None:
    provider: str | None = runner.source.get("parsl", "provider") if runner.engine.name == "parsl" else None
    return provider


@rule("selector-needs-autoscale", WARNING, on=Runner)
def selector_needs_autoscale(runner: Runner) -> Iterator[Finding]:
    """`block_id` drains older blocks so that they can be released, but this strategy never releases one.

    Use the strategy `htex_auto_scale`.
    """
    strategy = runner.source.get("parsl", "strategy")
    if _provider(runner) and runner.source.get("selector") == "block_id" and strategy != "htex_auto_scale":
        yield finding(
            f"block_id saves nothing under the strategy {strategy}, which releases no single block",
            at=runner.at("selector"),
            related=[Related(runner.at("parsl", "strategy"), "the strategy")],
            hint="set parsl.strategy: htex_auto_scale",
        )


@rule("does-not-fit", on=Runner)
def more_workers_than_cpus(runner: Runner) -> Iterator[Finding]:
    if (
        _provider(runner)
        and runner.size.vcpu
        and (workers := worker_count(runner)) > (cpus := runner.size.vcpu.milli // 1000)
    ):
        key = ("parsl", "workers") if runner.source.child("parsl", "workers") else ("vcpu",)
        message = f"{counted(workers, 'worker')} need a CPU each, and a block has {cpus}"
        yield finding(message, at=runner.at(*key), hint="lower parsl.workers, or raise vcpu")


def _strange_arguments(runner: Runner) -> Iterator[tuple[str, Origin, str | None]]:
    """Arguments that the provider is not known to take, each with the one that was probably meant."""
    known = _PROVIDER_ARGUMENTS.get(_provider(runner) or "", ())
    for name, node in runner.source.entries("parsl", "provider_args").items() if known else ():
        if name not in known:
            yield name, node.key_at(), nearest(name, known, cutoff=0.8)


@rule("unknown-key", on=Runner)
def misspelt_provider_argument(runner: Runner) -> Iterator[Finding]:
    for name, origin, meant in _strange_arguments(runner):
        if meant or keyword.iskeyword(name):
            hint = f"did you mean {quoted(meant)}?" if meant else "remove it"
            yield finding(f"the provider has no argument {quoted(name)}", at=origin, hint=hint)


@rule("not-checked", on=Runner)
def unfamiliar_provider_argument(runner: Runner) -> Iterator[Finding]:
    for name, origin, meant in _strange_arguments(runner):
        if not meant and not keyword.iskeyword(name):
            message = f"the {_provider(runner)} provider of Parsl 2026.10 takes no literal {quoted(name)}"
            yield finding(message, at=origin, hint="remove it, or accept this with allow if your Parsl does")


@rule("invalid-value", on=Cluster)
def disagrees_with_its_module(cluster: Cluster) -> Iterator[Finding]:
    return disagreements(cluster, "parsl", ("strategy", "max_idletime"), "Config")


@rule("not-checked", on=Cluster)
def pods_cannot_reach_pools(cluster: Cluster) -> Iterator[Finding]:
    for runner in (runner for runner in cluster.runners if _provider(runner) == "kubernetes"):
        pools = (pool for pool in cluster.pools if pool.instance_type == runner.instance_type and not pool.excluded)
        if pool := next(pools, None):
            yield finding(
                f"Parsl's pods have no tolerations, so they cannot run on {pool.name}, and other nodes are unknown",
                at=runner.at("parsl", "provider"),
                related=[Related(pool.type_origin, "the pool")],
                hint=f"provide {runner.instance_type} nodes without taints, and accept this with allow",
                about=[runner],
            )
