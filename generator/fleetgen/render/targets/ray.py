"""A RayCluster for each module, with a worker group for each def."""

from collections.abc import Iterator
from typing import Any

from fleetgen.model.finding import Path
from fleetgen.project.runner import Runner, slug
from fleetgen.render.bundle import ClusterOutput, Overlay
from fleetgen.render.checks.promises import same_group, same_pod
from fleetgen.render.targets.affinity import MOUNT_PATH, pin_environment, pin_view
from fleetgen.render.targets.arc import own_tolerations
from fleetgen.render.views import View, pod_view
from fleetgen.schemas.explain import Violation


def render(bundle: ClusterOutput) -> None:
    for module, runners in bundle.cluster.by_module("ray").items():
        with bundle.attempt():
            _render_cluster(bundle, module, runners)


def _environment(runner: Runner) -> dict[str, str]:
    """Ray's start-up hooks run before a worker has its accelerators, so the module is preloaded instead."""
    if not runner.affinity:
        return runner.env
    added = {"PYTHONPATH": (MOUNT_PATH, ":"), "RAY_preload_python_modules": ("fleetgen_pin", ",")}
    joined = {name: between.join(filter(None, (ours, runner.env.get(name)))) for name, (ours, between) in added.items()}
    return runner.env | pin_environment(runner) | joined


def _group(bundle: ClusterOutput, runner: Runner) -> View:
    assert runner.ray
    assert runner.pod
    labels, scheduler = bundle.labels(runner.module, runner), runner.source.get("scheduler_name")
    return {
        "name": slug(runner.name),
        "runner": bundle.views.runner(runner),
        "image": runner.ray.image,
        "labels": runner.ray.labels,
        "pod": pod_view(runner.pod, labels, _environment(runner), scheduler) | {"pin": pin_view(runner)},
    }


def _pod_path(index: int) -> Path:
    return ("spec", "workerGroupSpecs", index, "template")


def _render_cluster(bundle: ClusterOutput, module: str, runners: list[Runner]) -> None:
    ray = runners[0].ray
    assert ray
    labels = bundle.labels(module)

    def promise(data: Any) -> Iterator[Violation]:
        spec = data.get("spec", {})
        groups = {group["groupName"]: group for group in spec.get("workerGroupSpecs", ())}
        yield from same_pod(spec.get("headGroupSpec", {}).get("template", {}), ray.head)
        for runner in runners:
            yield from same_group(groups.get(slug(runner.name), {"template": {}}), runner, bundle.marks_for(runner))

    variables = {
        "cluster": bundle.views.cluster(module),
        "labels": labels,
        "ray": {"name": ray.cluster, "namespace": ray.namespace, "version": ray.version},
        "head": {"image": ray.head_image, "pod": pod_view(ray.head, labels)},
        "groups": [_group(bundle, runner) for runner in runners],
    }
    overlays = [Overlay(ray.head.overlays, ("spec", "headGroupSpec", "template"))]
    overlays += (Overlay(runner.pod.overlays, _pod_path(index)) for index, runner in enumerate(runners) if runner.pod)
    sources = [source for index, runner in enumerate(runners) for source in own_tolerations(runner, _pod_path(index))]
    document = bundle.document("ray/cluster.yaml.j2", variables, overlays=overlays, sources=sources, promise=promise)
    bundle.add_objects(f"manifests/{module}/ray-cluster.yaml", runners[0].owner, document)
