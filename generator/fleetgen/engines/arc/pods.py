"""The runner pod and the job pod of a def: the values for their templates, and the blocks that go over those."""

import math
from collections.abc import Sequence
from functools import partial
from operator import ge
from typing import Any

from msgspec import Struct

from fleetgen.documents.node import Deletion, YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines import pinning
from fleetgen.engines.arc.hook import JOB, RUNNER_USER
from fleetgen.engines.arc.settings import HOOK_MODES, ScaleSetSettings, runner_fleet
from fleetgen.engines.pods import PodValues, own_limits
from fleetgen.model.labels import OS_LABEL
from fleetgen.model.machine import Machine
from fleetgen.model.resources import CPU, MEMORY, requests_and_limits
from fleetgen.project.cluster import Cluster
from fleetgen.project.pool import Pool
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.runner import Runner
from fleetgen.render.output import Overlay

_RUNNER_RESOURCES = {"cpu": "750m", "memory": "1Gi"}
"""The size of the runner container if a separate job pod does the work."""
_DOCKERD = ("dockerd", "--host=unix:///var/run/docker.sock", "--group=123")
_TIMEOUT_VARIABLE = "ACTIONS_RUNNER_PREPARE_JOB_TIMEOUT_SECONDS"
_DELETE = YamlNode(Deletion())


class Pods(Struct, frozen=True):
    runner: PodValues
    work: PodValues
    """The job pod, or else the runner pod again."""


def runner_image(runner: Runner, settings: ScaleSetSettings) -> str:
    image: str = (not settings.has_job_pod and runner.source.get("image")) or settings.block.get("runner_image")
    return image


def pods_of(
    cluster: Cluster, runner: Runner, settings: ScaleSetSettings, labels: dict[str, str], *, needs_limits: bool
) -> Pods:
    """`needs_limits` is for the small runner container beside a job pod, which otherwise has only requests."""

    def pod(container: str) -> PodValues:
        return PodValues(cluster, runner, container, labels, is_bare=settings.is_bare)

    runner_pod = pod("runner").running(runner_image(runner, settings), settings.block.child("runner_image"))
    work = pod(JOB) if settings.has_job_pod else runner_pod
    work.with_own_size().with_env(pinning.pin_environment(runner)).with_shared_memory()
    if settings.mode in HOOK_MODES and (timeout := settings.wanted("prepare_job_timeout")):
        runner_pod.with_default_variable(_TIMEOUT_VARIABLE, str(math.ceil(timeout.value)))
    if settings.mode == "kubernetes" and not settings.is_bare:  # a new volume belongs to root
        runner_pod.with_default("securityContext", "fsGroup", value=RUNNER_USER)
    if settings.has_job_pod:
        runner_pod.sized(_RUNNER_RESOURCES, dict.fromkeys(_RUNNER_RESOURCES, runner.at("container_mode")))
        runner_pod = runner_pod if needs_limits else runner_pod.without_limits()
    _place(runner, settings, Pods(runner_pod, work))
    return Pods(runner_pod, work)


def dind_resources(runner: Runner, settings: ScaleSetSettings) -> dict[str, Any]:
    """Docker may use the def's size, and asks for none of it, so that a node counts that size once.

    The init container has the def's size too. It runs before the others, and so adds nothing. But a pod gets CPUs of
    its own only if each container requests its limits, so there Docker has a small share on top.
    """
    if settings.needs_exclusive_cpus or all(runner.source.child("docker", key) for key in ("vcpu", "memory")):
        own = {"init_resources": {"cpu": "100m", "memory": "128Mi"}, "dind_resources": {"cpu": "1", "memory": "1Gi"}}
        return {key: requests_and_limits(amounts) for key, amounts in own.items()}
    requests = {name: amount for name, amount in runner.size.as_requests().items() if name in (CPU, MEMORY)}
    limits = {name: amount for name, amount in own_limits(runner).items() if name in (CPU, MEMORY)}
    sides = {"init_resources": (requests, limits), "dind_resources": (dict.fromkeys(limits, "0"), limits)}
    return {
        key: {side: given for side, given in zip(("requests", "limits"), pair, strict=True) if given}
        for key, pair in sides.items()
    }


def _place(runner: Runner, settings: ScaleSetSettings, pods: Pods) -> None:
    if settings.has_job_pod and settings.mode == "kubernetes":
        # The hook binds the job pod to the runner's node, so the small pod has to land where the job has room.
        pods.work.on_own_nodes()
        pods.runner.located().as_the_runner()
        if runner.machine and any(pool.instance_types != [runner.machine.name] for pool in runner.pools):
            pods.runner.among_types(_as_roomy_as(runner.machine, runner.pools))
        return
    pods.work.located().as_the_runner()
    if settings.has_job_pod and (fleet := runner_fleet(runner)):
        pods.runner.on_fleet(fleet.value, fleet.at())
    elif settings.has_job_pod:
        pods.runner.located()
    elif runner.source.get("os") == "windows" and not settings.is_bare:
        pods.runner.selecting(OS_LABEL, "windows", ("os",))
        pods.runner.tolerating("node.kubernetes.io/os", "windows")  # GKE's taint


def _as_roomy_as(own: Machine, pools: Sequence[Pool]) -> list[str]:
    """The def's type, and those in one list with it that have at least as much of everything."""
    beside = (machine for pool in pools if own in pool.machines for machine in pool.machines)
    roomy = (other for other in beside if other.arch == own.arch and all(map(ge, other.size, own.size)))
    return list(dict.fromkeys([own.name, *(machine.name for machine in roomy)]))


def job_overlay(runner: Runner, settings: ScaleSetSettings, pod: PodValues) -> Overlay:
    return pod.overlay((), [*_bare(settings), *blocks("pod", settings.block)], blocks("pod", runner.written))


def runner_overlays(runner: Runner, settings: ScaleSetSettings, pod: PodValues) -> list[Overlay]:
    def passed(layer: YamlNode) -> list[YamlNode]:
        return [*blocks("pod", None if settings.has_job_pod else layer), *blocks("template", layer.child("values"))]

    inherited, written = [*_bare(settings), *passed(settings.block)], passed(runner.written)
    for key, block in (("command", _command(runner)), ("docker", _docker(runner) if settings.mode == "dind" else None)):
        if block:  # a key beats the blocks of the layers below its own
            (written if runner.sets(key) else inherited).insert(0, block)
    overlays = [pod.overlay(("template",), inherited, written)]
    for block in (*inherited, *written) if settings.is_bare else ():
        names = [one.get("name") for one in block.items("spec", "containers")]
        if "runner" in names[1:]:
            overlays.append(
                Overlay(
                    (), ("template", "spec"), defaults=partial(_with_containers_first, names[: names.index("runner")])
                )
            )
    return overlays


def _with_containers_first(names: list[str], spec: dict[str, Any]) -> dict[str, Any]:
    """Containers start in their order. So in a bare pod, those that a block lists before the runner stay before it."""
    return spec | {"containers": sorted(spec["containers"], key=lambda one: one["name"] not in names)}


def _bare(settings: ScaleSetSettings) -> list[YamlNode]:
    return [source({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": _DELETE}}})] if settings.is_bare else []


def _command(runner: Runner) -> YamlNode | None:
    command = runner.source.child("command")
    if command is None and runner.source.get("os") != "windows":
        return None
    return source(
        {"spec": {"containers": [{"name": "runner", "command": command if command and command.value else _DELETE}]}}
    )


def _docker(runner: Runner) -> YamlNode | None:
    if not (docker := runner.source.child("docker")):
        return None
    flags = [f"--registry-mirror={mirror}" for mirror in docker.get("registry_mirrors", default=())]
    if mtu := docker.get("mtu"):
        # The first is for the default bridge only, and the runner makes a network for each job.
        flags += [f"--mtu={mtu}", f"--default-network-opt=bridge=com.docker.network.driver.mtu={mtu}"]
    flags += docker.get("args", default=())
    size: dict[str, Any] = {"cpu": docker.child("vcpu"), "memory": docker.child("memory")}
    daemon = {
        "name": "dind",
        "image": docker.child("image"),
        "args": source([*_DOCKERD, *flags], docker.at("args")) if flags else None,
        "resources": requests_and_limits(size),
    }
    return source({"spec": {"initContainers": [daemon]}})
