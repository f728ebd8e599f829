"""What the scale sets of one cluster share: release names, registrations, and a namespace's LimitRange."""

from collections.abc import Iterator

from fleetgen.engines.arc.rendering import limit_range_defaults
from fleetgen.engines.arc.settings import DeliverySettings, ScaleSetSettings, release_name
from fleetgen.engines.arc.subjects import UnlimitedContainer
from fleetgen.model.finding import Finding, Related
from fleetgen.model.resources import noun
from fleetgen.model.text import listed
from fleetgen.project.cluster import Cluster
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.runner import Runner, slug
from fleetgen.rules.registry import finding, rule


def _scale_sets(cluster: Cluster) -> list[tuple[Runner, ScaleSetSettings]]:
    return [(runner, ScaleSetSettings.of(runner)) for runner in cluster.runners if runner.engine.name == "arc"]


@rule("duplicate-name", on=Cluster)
def shares_a_name(cluster: Cluster) -> Iterator[Finding]:
    """One label may serve two organisations or groups, from two namespaces."""
    taken: dict[tuple[str, ...], Runner] = {}
    # All Applications or HelmReleases are in one namespace, wherever their releases are.
    share_a_namespace = DeliverySettings.of(cluster).tool != "helmfile"
    for runner, settings in _scale_sets(cluster):
        release, is_renamed = release_name(runner), bool(blocks("release_fields", settings.block, runner.written))
        namespace = "" if share_a_namespace and not is_renamed else settings.release_namespace
        name, url = settings.name, settings.url
        for key, claim, what in (
            ("release_name", (namespace, release), f"the release {release}"),
            ("scale_set_name", (settings.namespace, slug(name)), f"the scale set {name} in {settings.namespace}"),
            ("scale_set_name", (url.rstrip("/").lower(), settings.group.lower(), name), f"{name} at {url}"),
        ):
            if slug((first := taken.setdefault((key, *claim), runner)).name) != slug(runner.name):
                yield finding(
                    f"{first.name} and {runner.name} are both {what}",
                    at=runner.at(key),
                    related=[Related(first.at(key), "the other")],
                    hint=f"give one of them another {key}",
                    about=[runner],
                )
                break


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
