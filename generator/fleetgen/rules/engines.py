"""Keys that an engine cannot honour, and settings that the defs of one module have to share."""

import keyword
from collections.abc import Iterator

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Origin, Related
from fleetgen.model.text import listed, nearest, quoted
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import ERROR, WARNING, Problem, rule

_IN_PODS = ("arc", "ray", "none")
_ENGINES_OF = {
    "min_runners": ("arc", "ray", "parsl"),
    "max_runners": ("arc", "ray", "parsl"),
    "values": ("arc",),
    "runner_group": ("arc",),
    "runner_class": ("arc",),
    "container_mode": ("arc",),
    "scheduler_name": ("arc", "ray"),
    "ray": ("ray",),
    "parsl": ("parsl",),
    "selector": ("parsl",),
    "node_fleet": _IN_PODS,
    "node_selector": _IN_PODS,
    "tolerations": _IN_PODS,
    "pod": _IN_PODS,
    "tpu_topology": _IN_PODS,
}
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
_SHARED_BY_A_MODULE = {"ray": ("namespace", "version", "head"), "parsl": ("strategy", "max_idletime")}


def _key(runner: Runner, *path: str) -> Origin:
    node = runner.written.child(*path)
    return (node and node.key) or runner.owner


@rule("unsupported-by-engine", ERROR)
def unsupported_by_engine(runner: Runner) -> Iterator[Problem]:
    """The runner's engine cannot honour a key. It is refused, because ignoring it would mislead.

    Remove the key, or change `engine`.
    """
    for key in runner.written.entries():
        if runner.engine not in (engines := _ENGINES_OF.get(key, (runner.engine,))):
            hint = f"remove it, or set engine to {listed(engines, 'or')}"
            yield Problem(f"engine {runner.engine} cannot honour {key}", _key(runner, key), hint)
    for path, reason, hint in _unsupported_here(runner):
        if runner.written.child(*path):
            yield Problem(reason, _key(runner, *path), hint)
    if runner.engine in ("ray", "parsl") and runner.written.get("max_runners") == "unlimited":
        message = f"engine {runner.engine} needs a cap"
        yield Problem(message, runner.at("max_runners"), "write a number, or auto")


def _unsupported_here(runner: Runner) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """Keys that the engine knows, but not with the runner's other settings."""
    if runner.scale_set and runner.scale_set.job_pod:
        yield (("image",), f"in {runner.scale_set.mode} mode the workflow sets the image", "use container: there")
    if runner.scale_set and runner.hosts > 1:
        message = f"an ARC runner is one pod, and this slice has {runner.hosts} hosts"
        yield ("tpu_topology",), message, "choose a topology of one host, or engine: ray"
    if runner.engine == "none":
        for key in ("within", "spread"):
            yield ("location", key), f"engine none has no runners for {key} to relate", "remove it"
        for key in () if runner.link_scan else ("env", "image", "pod"):
            yield ((key,), f"without link_scan, engine none has no pod for {key}", "remove it, or set link_scan")
    if parsl := runner.parsl:
        if parsl.provider != "kubernetes":
            yield ("image",), f"Parsl's {parsl.provider} provider runs no image", "remove it"
        for key in ("within", "spread", *(() if parsl.provider == "slurm" else ("dc", "zone", "rack", "host"))):
            yield ("location", key), f"Parsl's {parsl.provider} provider cannot express {key}", "remove it"


@rule("missing-key")
def needs_a_cap(runner: Runner) -> Iterator[Problem]:
    if runner.engine in ("ray", "parsl") and runner.sound and not runner.written.child("max_runners"):
        yield Problem(f"engine {runner.engine} needs max_runners", runner.owner, "set it to a number, or to auto")


@rule("missing-key")
def needs_a_placement_policy(runner: Runner) -> Iterator[Problem]:
    label = "cloud.google.com/placement-policy-name"
    large = runner.slice and runner.slice.tpu.generation == "7x" and runner.hosts > 1
    if large and runner.pod and not runner.scale_set and label not in runner.pod.spec["nodeSelector"]:
        hint = f"add node_selector: {{{label}: NAME}}"
        yield Problem("a 7x slice of several hosts needs its placement policy", runner.at("tpu_topology"), hint)


@rule("selector-needs-autoscale", WARNING)
def selector_needs_autoscale(runner: Runner) -> Iterator[Problem]:
    """`block_id` drains older blocks so that they can be released, but this strategy never releases one.

    Use the strategy `htex_auto_scale`.
    """
    if (parsl := runner.parsl) and parsl.selector == "block_id" and parsl.strategy != "htex_auto_scale":
        message = f"block_id saves nothing under the strategy {parsl.strategy}, which releases no single block"
        related = [Related(runner.at("parsl", "strategy"), "the strategy")]
        yield Problem(message, runner.at("selector"), "set parsl.strategy: htex_auto_scale", related)


def _strange_arguments(runner: Runner) -> Iterator[tuple[str, YamlNode, str | None]]:
    """Arguments that the provider is not known to take, each with the one that was probably meant."""
    known = _PROVIDER_ARGUMENTS[runner.parsl.provider] if runner.parsl else ()
    for name, node in runner.source.entries("parsl", "provider_args").items() if known else ():
        if name not in known:
            yield name, node, nearest(name, known, cutoff=0.8)


@rule("unknown-key")
def misspelt_provider_argument(runner: Runner) -> Iterator[Problem]:
    for name, node, meant in _strange_arguments(runner):
        if meant or keyword.iskeyword(name):
            hint = f"did you mean {quoted(meant)}?" if meant else "remove it"
            yield Problem(f"the provider has no argument {quoted(name)}", node.key or node.at(), hint)


@rule("not-checked")
def unfamiliar_provider_argument(runner: Runner) -> Iterator[Problem]:
    for name, node, meant in _strange_arguments(runner):
        if runner.parsl and not meant and not keyword.iskeyword(name):
            message = f"the {runner.parsl.provider} provider of Parsl 2026.10 takes no literal {quoted(name)}"
            yield Problem(message, node.key or node.at(), "remove it, or accept this with allow if your Parsl does")


@rule("invalid-value")
def disagrees_with_its_module(cluster: Cluster) -> Iterator[Problem]:
    first: dict[tuple[str, str], Runner] = {}
    for runner in (runner for runner in cluster.runners if runner.engine in _SHARED_BY_A_MODULE):
        engine = runner.engine
        other = first.setdefault((runner.module, engine), runner)
        for key in _SHARED_BY_A_MODULE[engine]:
            if runner.source.get(engine, key) != other.source.get(engine, key):
                odd, rest = (runner, other) if runner.written.child(engine, key) else (other, runner)
                whole = "RayCluster" if engine == "ray" else "Config"
                message = f"a module is one {whole}, and {rest.name} has another {engine}.{key}"
                hint = "set it alike for all of the module's defs, or move this def to a module of its own"
                yield Problem(message, odd.at(engine, key), hint, [Related(rest.owner, "the other def")], [odd])


@rule("not-checked")
def parsl_pods_cannot_reach_pools(runner: Runner, cluster: Cluster) -> Iterator[Problem]:
    pools = (pool for pool in cluster.pools if pool.instance_type == runner.machine.name and not pool.excluded)
    if runner.parsl and runner.in_pod and (pool := next(pools, None)):
        message = f"Parsl's pods have no tolerations, so they cannot run on {pool.name}, and other nodes are unknown"
        hint = f"provide {runner.machine.name} nodes without taints, and accept this with allow"
        yield Problem(message, runner.at("parsl", "provider"), hint, [Related(pool.type_origin, "the pool")])
