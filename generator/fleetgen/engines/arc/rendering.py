"""Chart values for each scale set, the template of its job pods, and the LimitRange that they need."""

from collections.abc import Sequence
from functools import partial

from fleetgen.documents.document import Document
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines import pinning
from fleetgen.engines.arc import delivery
from fleetgen.engines.arc.settings import ScaleSetSettings, runner_fleet, values_file
from fleetgen.engines.pods import PodValues
from fleetgen.model.resources import requests_and_limits
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.runner import Runner, slug
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.render.output import ClusterOutput, Overlay
from fleetgen.render.views import View

_RUNNER_RESOURCES = {"cpu": "750m", "memory": "1Gi"}
"""ARC's runner container, where a pod of its own does the work."""
_DIND_RESOURCES = {"cpu": "1", "memory": "1Gi"}
_SMALL_RESOURCES = {"cpu": "100m", "memory": "128Mi"}
"""An init container that copies a few files; also the LimitRange's default."""


def render(output: ClusterOutput, runners: Sequence[Runner]) -> None:
    scale_sets = [(runner, ScaleSetSettings.of(runner)) for runner in runners]
    releases = []
    for runner, own in scale_sets:
        with output.attempt(runner.owner):
            releases.append(delivery.Release(runner, own.namespace, _render_scale_set(output, runner, own)))
    limited = {own.namespace: runner for runner, own in scale_sets if own.has_job_pods and own.block.get("limit_range")}
    for namespace, runner in limited.items():
        with output.attempt():
            _render_limit_range(output, namespace, runner)
    if releases:
        delivery.render(output, releases)
    pinning.render_config_maps(output, ((runner, own.namespace) for runner, own in scale_sets))


def _render_limit_range(output: ClusterOutput, namespace: str, runner: Runner) -> None:
    variables = {
        "namespace": namespace,
        "labels": output.labels(DEFAULT_MODULE),
        "defaults": _SMALL_RESOURCES,
        "cluster": output.views.cluster(),
    }
    document = output.document("arc/limit-range.yaml.j2", variables, [runner.at("container_mode")])
    output.add_objects(f"manifests/{DEFAULT_MODULE}/limit-range-{namespace}.yaml", document)


def _pods(output: ClusterOutput, runner: Runner, own: ScaleSetSettings) -> tuple[PodValues, PodValues]:
    """The runner pod, and the pod that does the work, which may be the same."""

    def pod(container: str) -> PodValues:
        return PodValues(output.cluster, runner, container, output.labels(runner.module))

    runner_pod = pod("runner").running(_image(runner, own), own.block.child("runner_image"))
    work = pod("$job") if own.has_job_pods else runner_pod
    work.sized(runner.size.as_requests()).with_env(pinning.pin_environment(runner))
    if own.has_job_pods:
        runner_pod.sized(_RUNNER_RESOURCES, dict.fromkeys(_RUNNER_RESOURCES, runner.at("container_mode")))
    if own.mode == "kubernetes":  # the hook binds the job pod to the runner's node, so that pod is the one placed
        return runner_pod.located().as_the_runner(), work.on_own_nodes()
    work.located().as_the_runner()
    if own.has_job_pods:
        fleet = runner_fleet(runner)
        runner_pod = runner_pod.on_fleet(fleet.value, fleet.at()) if fleet else runner_pod.located()
    return runner_pod, work


def _image(runner: Runner, own: ScaleSetSettings) -> str:
    image: str = (not own.has_job_pods and runner.source.get("image")) or own.block.get("runner_image")
    return image


def _render_scale_set(output: ClusterOutput, runner: Runner, own: ScaleSetSettings) -> Document:
    """Returns the chart's values."""
    config_map = f"arc-job-pod-{slug(runner.name)}" if own.has_job_pods else None
    volume = own.block.child("work_volume") if own.mode == "kubernetes" else None
    variables = output.views.of_runner(runner) | {"labels": output.labels(runner.module)}
    variables["scale_set"] = {
        "name": own.name,
        "url": own.url,
        "secret": own.block.get("github_secret_name"),
        "group": own.group,
        "namespace": own.namespace,
        "image": _image(runner, own),
        "work_volume": volume.data() if volume else None,
        "job_pod_config_map": config_map,
        "init_resources": requests_and_limits(_SMALL_RESOURCES),
        "dind_resources": requests_and_limits(_DIND_RESOURCES),
    }
    runner_pod, work = _pods(output, runner, own)
    work_view = work.view() | pinning.pin_view(runner)
    if config_map:
        _render_job_pod(output, runner, own, variables | {"pod": work_view}, work)

    def over_runner_pod(layer: YamlNode) -> list[YamlNode]:
        return [*blocks("pod", None if config_map else layer), *blocks("template", layer.child("values"))]

    values = blocks("values", own.block, runner.written)
    document = output.document(
        "arc/values.yaml.j2",
        variables | {"pod": runner_pod.view() | pinning.NO_PIN if config_map else work_view},
        runner.owners,
        overlays=[
            Overlay(
                runner_pod.blocks(over_runner_pod(own.block), over_runner_pod(runner.written)),
                ("template",),
                runner_pod.sources,
            ),
            Overlay([block.holding({k: v for k, v in block.value.items() if k != "template"}) for block in values]),
        ],
        sources=partial(_values_sources, runner, own),
    )
    output.add(values_file(runner), runner.owner, document.text, documents=[document])
    return document


def _render_job_pod(
    output: ClusterOutput, runner: Runner, own: ScaleSetSettings, variables: View, pod: PodValues
) -> None:
    overlay = Overlay(pod.blocks(blocks("pod", own.block), blocks("pod", runner.written)))
    template = output.document("arc/job-pod.yaml.j2", variables, runner.owners, overlays=[overlay], sources=pod.sources)
    name = variables["scale_set"]["job_pod_config_map"]
    holder = {"name": name, "namespace": own.namespace, "files": {"job-pod.yaml": template.text}}
    document = output.document("config-map.yaml.j2", variables | holder, runner.owners, embedded=[template])
    output.add_objects(f"manifests/{runner.module}/job-pod-{runner.name}.yaml", document)


def _values_sources(runner: Runner, own: ScaleSetSettings) -> list[YamlNode]:
    keys = {
        "githubConfigUrl": own.block.child("github_config_url"),
        "githubConfigSecret": own.block.child("github_secret_name"),
        "runnerScaleSetName": source(own.name, runner.owner),
        "runnerGroup": source(own.group, runner.at("runner_group")),
        "minRunners": source(runner.caps.floor, runner.at("min_runners")),
        "maxRunners": source(runner.caps.cap, runner.at("max_runners")),
        "controllerServiceAccount": runner.settings.child("arc", "controller_service_account"),
        "containerMode": {
            "type": source(own.mode, runner.at("container_mode")),
            "kubernetesModeWorkVolumeClaim": own.block.child("work_volume"),
        },
    }
    return [source(keys)]
