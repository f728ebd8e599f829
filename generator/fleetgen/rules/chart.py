"""The traps of ARC's chart and of its container hooks: what they accept, and then drop or garble."""

import re
from collections.abc import Iterator

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Related
from fleetgen.model.text import quoted
from fleetgen.model.yaml_words import survives_unquoted_in_go
from fleetgen.project.cluster import Cluster
from fleetgen.project.engines import ScaleSet
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import ERROR, WARNING, Problem, rule

_HOOK_VOLUMES = {"kubernetes": ("work",), "kubernetes-novolume": ("work", "externals", "github")}
_HOOK_CONTAINERS = {"kubernetes": ("job",), "kubernetes-novolume": ("job", "fs-init")}
_HOOK_MOUNTS = ("/__w", "/__e", "/github")
_SCHEDULER_KEYS = ("nodeSelector", "affinity", "topologySpreadConstraints", "schedulerName")


@rule("chart-version-skew", ERROR)
def chart_version_skew(cluster: Cluster) -> Iterator[Problem]:
    """The chart and the controller differ in major.minor. The controller deletes such scale sets.

    Upgrade both together.
    """
    if not (chart := cluster.chart) or not any(runner.scale_set for runner in cluster.runners):
        return
    if len({tuple(re.findall("[0-9]+", v)[:2]) for v in (chart.version, chart.controller_version)}) > 1:
        message = f"the controller is {chart.controller_version} and would delete scale sets of chart {chart.version}"
        related = [Related(cluster.at("arc", "chart_version"), "the chart")]
        yield Problem(message, cluster.at("arc", "controller_version"), "give both one major.minor", related)


@rule("invalid-value")
def chart_is_not_in_a_registry(cluster: Cluster) -> Iterator[Problem]:
    chart = cluster.chart
    if chart and chart.delivery != "helmfile" and not re.fullmatch("oci://[^/]+/.+", chart.reference):
        hint = "write oci://REGISTRY/PATH/CHART"
        yield Problem(f"{chart.delivery} needs the chart's OCI address", cluster.at("arc", "chart"), hint)


def _emitted_bare(runner: Runner, scale_set: ScaleSet) -> Iterator[tuple[str, YamlNode | None]]:
    """The texts that the chart's templates write without quotes."""
    yield scale_set.name, runner.written.child("name")
    yield scale_set.group, runner.source.child("runner_group")
    yield scale_set.secret, runner.settings.child("arc-runners", "github_secret_name")
    yield scale_set.namespace, runner.settings.child("arc-runners", "namespace")
    nodes = list(runner.settings.entries("arc", "controller_service_account").values())
    for values in scale_set.values:
        for key in ("proxy", "githubServerTLS", "keyVault"):
            nodes += (leaf for _, leaf in (values.child(key) or YamlNode({})).leaves())
        for key in ("labels", "annotations"):
            yield from ((name, YamlNode(name, node.key)) for name, node in values.entries(key).items())
    yield from ((node.value, node) for node in nodes if isinstance(node.value, str))


@rule("chart-ignores", ERROR)
def garbled_by_the_chart(runner: Runner) -> Iterator[Problem]:
    """The chart or the container hook would accept a value, and then drop or garble it.

    Follow the hint: each trap has its own way round.
    """
    for text, node in _emitted_bare(runner, runner.scale_set) if runner.scale_set else ():
        if node and not survives_unquoted_in_go(text):
            message = f"the chart writes {quoted(text)} without quotes, and it is then read as something else"
            yield Problem(message, node.at(), 'choose one that is no number or boolean, and has no " #" or ": "')


@rule("chart-ignores")
def containers_that_miss(runner: Runner) -> Iterator[Problem]:
    if not (scale_set := runner.scale_set):
        return
    for pod in filter(None, (scale_set.runner_pod, scale_set.job_pod)):
        with_images = {each.get("name") for each in pod.spec["containers"] if "image" in each}
        for item in (item for overlay in pod.overlays for item in overlay.items("spec", "containers")):
            name = item.get("name", default="")
            by_hook = pod is scale_set.job_pod and name.startswith("$")
            if by_hook and item.child("image"):
                message = f"the hook ignores the image of {name}"
                yield Problem(message, item.at("image"), "set it with container: in the workflow")
            elif name and not by_hook and name != pod.main and name not in with_images:
                message = f"{quoted(name)} is not the container that does the work, so it would be a new one"
                if name == "dind" and scale_set.mode == "dind":
                    yield Problem(message, item.at("name"), "dind is a native sidecar: list it under initContainers")
                else:
                    yield Problem(message, item.at("name"), f"call it {pod.main}, or give a sidecar its image")
        for overlay in pod.overlays:
            for key in overlay.entries("metadata").keys() - {"labels", "annotations"}:
                hint = "remove it: only labels and annotations are passed on"
                yield Problem(f"a pod's metadata.{key} is dropped", overlay.at("metadata", key), hint)


@rule("chart-ignores")
def replaces_the_hooks_own(runner: Runner) -> Iterator[Problem]:
    if not (scale_set := runner.scale_set) or not scale_set.job_pod:
        return
    for spec in filter(None, (overlay.child("spec") for overlay in scale_set.job_pod.overlays)):
        yield from _taken_names(spec, scale_set.mode)
        if scale_set.mode == "kubernetes":
            for key in filter(spec.child, _SCHEDULER_KEYS):
                message = f"the hook binds the job pod to the runner's node, so its {key} moves nothing"
                yield Problem(message, spec.at(key), "use node_selector, location or values.template.spec")
            continue
        if spec.child("initContainers"):
            message = "initContainers would replace the hook's fs-init, without which no job starts"
            yield Problem(message, spec.at("initContainers"), "do that work in a sidecar under containers, or a step")
        if spec.child("securityContext") and "fsGroup" not in scale_set.job_pod.spec["securityContext"]:
            message = "securityContext would replace the hook's, and drop its fsGroup"
            yield Problem(message, spec.at("securityContext"), "add fsGroup: 1001")


def _taken_names(spec: YamlNode, mode: str) -> Iterator[Problem]:
    for volume in spec.items("volumes"):
        if (name := volume.get("name")) in _HOOK_VOLUMES[mode]:
            yield Problem(f"the hook adds a volume called {name} too", volume.at("name"), "choose another name")
    for item in spec.items("containers"):
        if (name := item.get("name")) in _HOOK_CONTAINERS[mode] and item.child("image"):
            yield Problem(f"the hook adds a container called {name} too", item.at("name"), "choose another name")
    for job in (item for item in spec.items("containers") if item.get("name") == "$job"):
        for mount in job.items("volumeMounts"):
            if (path := mount.get("mountPath")) in _HOOK_MOUNTS:
                yield Problem(f"the hook mounts {path} too", mount.at("mountPath"), "choose another path")


@rule("chart-ignores")
def disconnects_the_job_pod(runner: Runner) -> Iterator[Problem]:
    overlays = runner.scale_set.runner_pod.overlays if runner.scale_set and runner.scale_set.job_pod else ()
    for item in (item for overlay in overlays for item in overlay.items("spec", "containers")):
        for variable in item.items("env") if item.get("name") == "runner" else ():
            if variable.get("name") == "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE":
                message = "the hook would no longer read the job pod that has the def's size and nodes"
                yield Problem(message, variable.at("name"), "remove it, and change the job pod with pod")


@rule("unreserved-job-pod", WARNING)
def unreserved_job_pod(runner: Runner) -> Iterator[Problem]:
    """In `kubernetes` mode only the small runner pod is scheduled, and nothing holds room for its job.

    Use `kubernetes-novolume`, or accept it where each runner has its node to itself.
    """
    if runner.scale_set and runner.scale_set.mode == "kubernetes":
        message = "the job pod is bound to the runner's node past the scheduler, and fails if that node is full"
        yield Problem(message, runner.at("container_mode"), "use container_mode: kubernetes-novolume")
