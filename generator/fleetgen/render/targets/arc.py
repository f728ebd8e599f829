"""Chart values for each scale set, the template of its job pods, and the LimitRange that they need."""

from typing import Any

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Path
from fleetgen.model.resources import requests_and_limits
from fleetgen.project.engines import DIND_RESOURCES, SMALL_RESOURCES, ScaleSet
from fleetgen.project.runner import Runner, slug
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.render.bundle import ClusterOutput, Overlay
from fleetgen.render.checks.blame import Source
from fleetgen.render.checks.objects import JOB_POD, VALUES
from fleetgen.render.checks.promises import same_job_pod, same_scale_set
from fleetgen.render.targets import delivery
from fleetgen.render.targets.affinity import pin_environment, pin_view
from fleetgen.render.views import View, pod_view


def render(bundle: ClusterOutput) -> None:
    releases = []
    limited = {}
    for runner in bundle.cluster.runners:
        if scale_set := runner.scale_set:
            with bundle.attempt():
                releases.append(delivery.Release(runner, scale_set, _render_scale_set(bundle, runner, scale_set)))
            if scale_set.limit_range:
                limited[scale_set.namespace] = runner
    for namespace, runner in limited.items():
        with bundle.attempt():
            variables = {
                "namespace": namespace,
                "labels": bundle.labels(DEFAULT_MODULE),
                "defaults": SMALL_RESOURCES,
                "cluster": bundle.views.cluster(),
            }
            limit_range = bundle.document("arc/limit-range.yaml.j2", variables)
            bundle.add_objects(f"manifests/{DEFAULT_MODULE}/limit-range-{namespace}.yaml", runner.owner, limit_range)
    if releases:
        delivery.render(bundle, releases)


def own_tolerations(runner: Runner, pod_path: Path) -> list[Source]:
    node = runner.source.child("tolerations")
    return [Source((*pod_path, "spec", "tolerations"), node)] if node else []


def _pod(bundle: ClusterOutput, runner: Runner, scale_set: ScaleSet, *, job: bool) -> View:
    pod = scale_set.job_pod if job and scale_set.job_pod else scale_set.runner_pod
    works, placed = job or not scale_set.job_pod, pod is runner.pod
    labels = bundle.labels(runner.module, runner if placed else None)
    env = runner.env | pin_environment(runner) if works else {}
    view = pod_view(pod, labels, env, runner.source.get("scheduler_name") if placed else None)
    return view | {"pin": pin_view(runner) if works else None}


def _render_scale_set(bundle: ClusterOutput, runner: Runner, scale_set: ScaleSet) -> Any:
    """Returns the chart's values."""
    variables = bundle.views.of_runner(runner)
    config_map = f"arc-job-pod-{slug(runner.name)}"
    variables["scale_set"] = {
        "name": scale_set.name,
        "url": scale_set.url,
        "secret": scale_set.secret,
        "group": scale_set.group,
        "namespace": scale_set.namespace,
        "image": scale_set.image,
        "work_volume": scale_set.work_volume,
        "job_pod_config_map": config_map if scale_set.job_pod else None,
        "init_resources": requests_and_limits(SMALL_RESOURCES),
        "dind_resources": requests_and_limits(DIND_RESOURCES),
    }
    variables["labels"] = bundle.labels(runner.module)
    on_own_pool = bundle.marks_for(runner)
    if job_pod := scale_set.job_pod:
        template = bundle.document(
            "arc/job-pod.yaml.j2",
            variables | {"pod": _pod(bundle, runner, scale_set, job=True)},
            schema=JOB_POD,
            overlays=[Overlay(job_pod.overlays)],
            sources=own_tolerations(runner, ()),
            promise=lambda data: same_job_pod(data, job_pod, scale_set.mode, on_own_pool),
        )
        holder = {"name": config_map, "namespace": scale_set.namespace, "files": {"job-pod.yaml": template.text}}
        document = bundle.document("config-map.yaml.j2", variables | holder)
        bundle.add_objects(f"manifests/{runner.module}/job-pod-{runner.name}.yaml", runner.owner, document)

    # `template` is among the runner pod's overlays already.
    rest = [block.holding({k: v for k, v in block.value.items() if k != "template"}) for block in scale_set.values]
    claim = runner.settings.child("arc-runners", "work_volume") or YamlNode({})
    values = bundle.document(
        "arc/values.yaml.j2",
        variables | {"pod": _pod(bundle, runner, scale_set, job=False)},
        schema=VALUES,
        overlays=[Overlay(scale_set.runner_pod.overlays, ("template",)), Overlay(rest)],
        sources=[
            *own_tolerations(runner, ("template",)),
            Source(("containerMode", "kubernetesModeWorkVolumeClaim"), claim),
        ],
        promise=lambda data: same_scale_set(data, runner, None if runner.side_pod else on_own_pool),
    )
    bundle.add(f"values/{runner.name}.yaml", runner.owner, values.text)
    return values.data
