"""Chart values for each scale set, the template of its job pods, and the LimitRange that they need."""

from collections.abc import Sequence, Set
from functools import partial

from fleetgen.delivery import writable
from fleetgen.delivery.writable import Order, Orders
from fleetgen.documents.dialects import CORE
from fleetgen.documents.document import Document
from fleetgen.documents.node import Deletion, YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines import pinning
from fleetgen.engines.arc.pods import dind_resources, job_overlay, pods_of, runner_image, runner_overlays
from fleetgen.engines.arc.settings import ScaleSetSettings, release_name, values_file
from fleetgen.model.lockstep import Steps
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.runner import Runner, slug
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.render.output import ClusterOutput, Overlay
from fleetgen.render.views import View

_SMALL_RESOURCES = {"cpu": "100m", "memory": "128Mi"}
"""The LimitRange's default."""


def render(output: ClusterOutput, runners: Sequence[Runner]) -> None:
    scale_sets = [(runner, ScaleSetSettings.of(runner)) for runner in runners]
    limited = {
        settings.namespace: (runner, setting) for runner, settings in scale_sets if (setting := settings.limit_range)
    }
    with_limit_range = limited.keys() | output.cluster.limited_namespaces
    releases = output.attempt_each(
        (runner.owner, _render_scale_set(output, runner, settings, with_limit_range)) for runner, settings in scale_sets
    )
    for namespace, (runner, setting) in limited.items():
        with output.attempt():
            _render_limit_range(output, namespace, runner, setting)
    if releases:
        writable(output.cluster.source.get("arc", "delivery")).render(Orders(output, "arc", releases))
    pinning.render_config_maps(output, ((runner, settings.namespace) for runner, settings in scale_sets))


def _order(runner: Runner, settings: ScaleSetSettings, values: Document) -> Order:
    keys = runner.source.entries()
    return Order(
        runner=runner,
        name=release_name(runner),
        namespace=keys.get("release_namespace") or keys["namespace"],
        values=values,
        values_file=values_file(runner),
        blocks=blocks("release_fields", settings.block, runner.written),
        is_bare=settings.is_bare,
    )


def limit_range_defaults(setting: YamlNode) -> dict[str, str]:
    return _SMALL_RESOURCES | {name: str(node.value) for name, node in setting.entries().items()}


def _render_limit_range(output: ClusterOutput, namespace: str, runner: Runner, setting: YamlNode) -> None:
    variables = {
        "namespace": namespace,
        "labels": {} if runner.source.get("bare") else output.labels(DEFAULT_MODULE),
        "defaults": limit_range_defaults(setting),
        "cluster": output.views.cluster(),
    }
    document = output.document("arc/limit-range.yaml.j2", variables, [setting.place or runner.at("container_mode")])
    output.add_objects(f"manifests/{DEFAULT_MODULE}/limit-range-{namespace}.yaml", document)


def _scale_set_view(runner: Runner, settings: ScaleSetSettings) -> View:
    volume = runner.source.child("work_volume") if settings.mode == "kubernetes" else None
    return {
        "name": settings.name,
        "url": settings.url,
        "secret": runner.source.get("github_secret_name"),
        "group": settings.group,
        "namespace": settings.namespace,
        "image": runner_image(runner, settings),
        "chart_mode": settings.chart_mode,
        "work_volume": volume.data() if volume else None,
        "job_pod_config_map": f"arc-job-pod-{slug(runner.name)}" if settings.has_job_pod else None,
        **dind_resources(runner, settings),
    }


def _render_scale_set(
    output: ClusterOutput, runner: Runner, settings: ScaleSetSettings, with_limit_range: Set[str]
) -> Steps[Order]:
    labels = {} if settings.is_bare else output.labels(runner.module)
    variables = output.views.of_runner(runner) | {"labels": labels, "scale_set": _scale_set_view(runner, settings)}
    yield
    # A LimitRange refuses a request above its default limit. With `limit_range: false`, the site may have one.
    needs_limits = settings.namespace in with_limit_range or settings.block.child("limit_range") is not None
    pods = pods_of(output.cluster, runner, settings, labels, needs_limits=needs_limits)
    work_view = pods.work.view() | pinning.pin_view(runner)
    yield
    if settings.has_job_pod:
        overlay = job_overlay(runner, settings, pods.work)
        yield from _render_job_pod(output, runner, variables | {"pod": work_view}, overlay)
    yield
    document = yield from output.making(
        "arc/values.yaml.j2",
        variables | {"pod": pods.runner.view() | pinning.NO_PIN if settings.has_job_pod else work_view},
        runner.owners,
        overlays=[*runner_overlays(runner, settings, pods.runner), Overlay(_over_values(runner, settings))],
        sources=partial(_values_sources, runner, settings),
    )
    output.add(values_file(runner), runner.owner, document.text, documents=[document])
    return _order(runner, settings, document)


def _render_job_pod(output: ClusterOutput, runner: Runner, variables: View, overlay: Overlay) -> Steps[None]:
    template = yield from output.making(
        "arc/job-pod.yaml.j2", variables, runner.owners, overlays=[overlay], dialect=CORE
    )
    scale_set = variables["scale_set"]
    holder = {"name": scale_set["job_pod_config_map"], "namespace": scale_set["namespace"]}
    holder["files"] = {"job-pod.yaml": template.text}
    document = yield from output.making("config-map.yaml.j2", variables | holder, runner.owners, embedded=[template])
    output.add_objects(f"manifests/{runner.module}/job-pod-{runner.name}.yaml", document)


def _over_values(runner: Runner, settings: ScaleSetSettings) -> list[YamlNode]:
    """The blocks to merge over the chart's values. `template` is left out, as it is merged over the runner pod."""

    def passed(layer: YamlNode) -> list[YamlNode]:
        return [one.holding({k: v for k, v in one.value.items() if k != "template"}) for one in blocks("values", layer)]

    removed = (
        [source(dict.fromkeys(_implied_values(runner, settings), YamlNode(Deletion())))] if settings.is_bare else []
    )
    keys = {"scaleSetLabels": runner.source.child("labels")}
    if runner.sets("controller_service_account"):
        keys["controllerServiceAccount"] = runner.source.child("controller_service_account")
    if runner.sets("release_namespace"):
        keys["namespaceOverride"] = runner.source.child("namespace")
    return [
        *removed,
        *passed(settings.block),
        *([source(keys)] if any(keys.values()) else []),
        *passed(runner.written),
    ]


def _implied_values(runner: Runner, settings: ScaleSetSettings) -> list[str]:
    """The values that nobody set, and that only repeat what the chart does without them."""
    keys = runner.source.entries()
    way = writable(runner.settings.get("arc", "delivery"))
    is_implied = {
        "minRunners": not keys["min_runners"].place,
        "runnerGroup": not (keys["runner_group"].place or runner.release),
        # If a def repeats its own name as scale_set_name, it does so to keep this value.
        "runnerScaleSetName": settings.name == release_name(runner)
        and runner.source.get("scale_set_name") != runner.name,
        # Helm looks it up in the cluster, if the tool lets it.
        "controllerServiceAccount": not keys["controller_service_account"].place and way.runs_helm,
    }
    return [name for name, implied in is_implied.items() if implied]


def _values_sources(runner: Runner, settings: ScaleSetSettings) -> list[YamlNode]:
    keys = {
        "githubConfigUrl": runner.source.child("github_config_url"),
        "githubConfigSecret": runner.source.child("github_secret_name"),
        "runnerScaleSetName": source(settings.name, runner.at("scale_set_name")),
        "runnerGroup": source(settings.group, runner.at("runner_group")),
        "minRunners": source(runner.caps.floor, runner.at("min_runners")),
        "maxRunners": source(runner.caps.cap, runner.at("max_runners")),
        "controllerServiceAccount": runner.settings.child("arc", "controller_service_account"),
        "containerMode": {
            "type": source(settings.chart_mode, runner.at("container_mode")),
            "kubernetesModeWorkVolumeClaim": runner.source.child("work_volume"),
        },
    }
    return [source(keys)]
