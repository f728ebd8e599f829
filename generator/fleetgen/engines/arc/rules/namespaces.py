"""The LimitRange that the scale sets of a namespace share."""

from collections.abc import Iterator

from fleetgen.engines.arc.rendering import limit_range_defaults
from fleetgen.engines.arc.settings import ScaleSetSettings
from fleetgen.engines.arc.subjects import UnlimitedContainer
from fleetgen.model.finding import Finding
from fleetgen.model.resources import noun
from fleetgen.model.text import listed
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import finding, rule


def _scale_sets(cluster: Cluster) -> list[tuple[Runner, ScaleSetSettings]]:
    return [(runner, ScaleSetSettings.of(runner)) for runner in cluster.runners if runner.engine.name == "arc"]


@rule("invalid-value", on=Cluster)
def disagrees_on_the_limit_range(cluster: Cluster) -> Iterator[Finding]:
    first: dict[str, dict[str, str]] = {}
    for runner, settings in _scale_sets(cluster):
        setting = settings.limit_range
        if setting and (defaults := limit_range_defaults(setting)) != first.setdefault(settings.namespace, defaults):
            message = f"the namespace {settings.namespace} has one LimitRange, and its modules give it different sizes"
            hint = "set limit_range once for the cluster, or give the module a namespace of its own"
            yield finding(message, at=setting.place or runner.owner, hint=hint, about=[runner])


@rule("invalid-value", on=UnlimitedContainer)
def request_is_above_the_default_limit(container: UnlimitedContainer) -> Iterator[Finding]:
    for name in container.exceeded[:1]:
        given = f"the LimitRange's {container.defaults[name]}"
        message = f"without a limit on {noun(name)}, {container.role} gets {given}, and the pod is refused"
        yield finding(message, at=container.origin, hint=_hint(container))


@rule("first-job-may-fail", on=UnlimitedContainer)
def is_held_to_the_default_limit(container: UnlimitedContainer) -> Iterator[Finding]:
    if not container.exceeded:
        limits = listed(f"{amount} of {noun(name)}" for name, amount in container.defaults.items())
        message = f"{container.role} lacks a limit, so the LimitRange for job pods holds it to {limits}"
        yield finding(message, at=container.origin, hint=_hint(container))


def _hint(container: UnlimitedContainer) -> str:
    moving = ", or move the def to a namespace without that LimitRange" if container.is_for_other_scale_sets else ""
    return f"{container.remedy}, or set arc-runners.limit_range: false{moving}"
