"""The RayCluster of each module."""

from collections.abc import Sequence
from functools import partial

from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines import by_module, pinning
from fleetgen.engines.pods import PodValues
from fleetgen.engines.ray import ray
from fleetgen.engines.ray.settings import RayClusterSettings
from fleetgen.model.finding import FindingError
from fleetgen.model.version import parse_version
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.runner import Runner, slug
from fleetgen.render.output import ClusterOutput, Overlay
from fleetgen.render.views import View

_HEAD, _PARAMETERS = ("spec", "headGroupSpec"), "rayStartParams"


def cluster_file(module: str) -> str:
    return f"manifests/{module}/ray-cluster.yaml"


def render(output: ClusterOutput, runners: Sequence[Runner]) -> None:
    for module, members in by_module(runners).items():
        with output.attempt(*(runner.owner for runner in members)):
            _render_cluster(output, module, members)
    pinning.render_config_maps(output, ((runner, RayClusterSettings.of(runner).namespace) for runner in runners))


def _image(runner: Runner) -> str:
    image: str = runner.source.get("image", default=runner.source.get("ray", "image"))
    return image


def _environment(runner: Runner) -> dict[str, str]:
    """Ray's start-up hooks run before a worker has its accelerators, so the module is preloaded instead."""
    if not runner.affinity:
        return {}
    added = {"PYTHONPATH": (pinning.MOUNT_PATH, ":"), ray.PRELOADED: (pinning.MODULE, ",")}
    variables = pinning.pin_environment(runner)
    for name, (ours, separator) in added.items():
        if isinstance(theirs := runner.env.get(name), dict):
            message = f"pinning has to add to {name}, so it cannot use valueFrom"
            raise FindingError("invalid-value/ray-cluster", message, runner.at("env", name), "write its value")
        variables[name] = f"{ours}{separator}{theirs}" if theirs else ours
    return variables


def _pod(output: ClusterOutput, runner: Runner, container: str) -> PodValues:
    is_bare = RayClusterSettings.of(runner).bare
    labels = {} if is_bare else output.labels(runner.module)
    return PodValues(output.cluster, runner, container, labels, is_bare=is_bare)


def _worker(output: ClusterOutput, runner: Runner) -> PodValues:
    pod = _pod(output, runner, "ray-worker")
    pod.running(_image(runner), runner.source.child("ray", "image")).with_own_size()
    pod.with_shared_memory(by_default=False)  # KubeRay mounts one by itself
    return pod.with_env(_environment(runner)).located().as_the_runner()


def _head(output: ClusterOutput, runner: Runner, image: str) -> PodValues:
    head = runner.source.entries("ray")["head"]
    keys = {"cpu": head.value["vcpu"], "memory": head.value["memory"]}
    pod = _pod(output, runner, "ray-head")
    pod.running(image, runner.settings.child("ray", "image") or runner.source.child("ray", "image"))
    origins = {name: node.place or runner.at("engine") for name, node in keys.items()}
    pod.sized({name: str(node.value) for name, node in keys.items()}, origins)
    fleet = head.child("node_fleet") if runner.fleet else None
    return pod.on_fleet(fleet.value, fleet.at()) if fleet else pod


def _group(output: ClusterOutput, runner: Runner, pod: PodValues) -> View:
    # For a task's `label_selector`. A Ray label has one value, so a level with several names gets none.
    places = {level: names[0] for level, names in runner.location.names.items() if len(names) == 1}
    labels = {output.cluster.label(key): value for key, value in {"runner": runner.name, **places}.items()}
    view = output.views.runner(runner)
    own = RayClusterSettings.of(runner)
    version = ray.ray_version(_image(runner)) or parse_version(own.version)
    return {
        "name": slug(runner.name),
        # A def that lacks its cap has been reported, and must not keep the rest of the module from being checked.
        "runner": view if runner.caps.cap is not None else view | {"max_runners": runner.caps.floor},
        "image": _image(runner),
        "labels": {} if own.bare or (version and version < ray.FIRST_WITH_LABELS) else labels,
        "start_params": _accelerators(runner),
        "pod": pod.view() | pinning.pin_view(runner),
    }


def _accelerators(runner: Runner) -> dict[str, str]:
    """KubeRay refuses these parameters beside a group's own `resources`."""
    resource, count = runner.size.accelerator_resource, pinning.assigned_units(runner)
    name, is_told = ray.rays_name(resource), runner.source.child("ray", "group", ray.RESOURCES)
    return (
        ray.declaration(name, count)
        if name and count and not (is_told or ray.is_seen_by_the_autoscaler(resource))
        else {}
    )


def _blocks(runner: Runner, *path: str, under: str = "") -> list[YamlNode]:
    """The cluster's pass-through block at a path below `ray`, and then the def's."""
    found = blocks(path[-1], *(holder.child("ray", *path[:-1]) for holder in (runner.settings, runner.written)))
    return [block.holding({under: block}) if under else block for block in found]


def _render_cluster(output: ClusterOutput, module: str, runners: list[Runner]) -> None:
    first = runners[0]
    block, own = first.source.entries()["ray"], RayClusterSettings.of(first)
    head_image = first.settings.get("ray", "image") or block.get("image") or _image(first)
    tagged = ray.ray_version(head_image)
    head, workers = _head(output, first, head_image), [(runner, _worker(output, runner)) for runner in runners]
    variables = {
        "cluster": output.views.cluster(module),
        "labels": output.labels(module),
        "ray": {
            "name": slug(module),
            "namespace": own.namespace,
            "version": own.version or (tagged and str(tagged)),
            "autoscaling": own.autoscaling,
            "bare": own.bare,
        },
        "head": {"image": head_image, "pod": head.view()},
        "groups": [_group(output, runner, pod) for runner, pod in workers],
    }
    overlays = [
        head.overlay((*_HEAD, "template"), (), blocks("pod", block.child("head"))),
        Overlay(_blocks(first, "head", "start_params", under=_PARAMETERS), _HEAD),
    ]
    for index, (runner, pod) in enumerate(workers):
        group = ("spec", "workerGroupSpecs", index)
        overlays.append(pod.overlay((*group, "template"), (), blocks("pod", runner.written)))
        overlays.append(Overlay(_blocks(runner, "group") + _blocks(runner, "start_params", under=_PARAMETERS), group))
    overlays.append(Overlay(_blocks(first, "cluster")))
    owners, sources = [runner.owner for runner in runners], partial(_sources, runners)
    document = output.document("ray/cluster.yaml.j2", variables, owners, overlays=overlays, sources=sources)
    output.add_objects(cluster_file(module), document)


def _sources(runners: list[Runner]) -> list[YamlNode]:
    """Several defs share the document, so a finding about a worker group has to point to that group's def."""
    groups = [
        {
            "groupName": slug(runner.name),
            "minReplicas": source(runner.caps.floor, runner.at("min_runners")),
            "maxReplicas": source(runner.caps.cap, runner.at("max_runners")),
            "template": source({"spec": {"tolerations": []}}, runner.owner),
        }
        for runner in runners
    ]
    name = source(slug(runners[0].module), runners[0].at("engine"))
    return [source({"metadata": {"name": name}, "spec": {"workerGroupSpecs": groups}})]
