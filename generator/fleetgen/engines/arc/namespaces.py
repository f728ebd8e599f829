"""What the scale sets of one cluster share: release names, registrations, and a namespace's LimitRange."""

from collections.abc import Iterator

from fleetgen.engines.arc.rendering import limit_range_defaults
from fleetgen.engines.arc.settings import ScaleSetSettings, release_name
from fleetgen.engines.pods import own_limits
from fleetgen.model.finding import Finding, Related
from fleetgen.model.resources import CPU, MEMORY, Resources, noun
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner, slug
from fleetgen.rules.registry import finding, rule


def _scale_sets(cluster: Cluster) -> list[tuple[Runner, ScaleSetSettings]]:
    return [(runner, ScaleSetSettings.of(runner)) for runner in cluster.runners if runner.engine.name == "arc"]


@rule("duplicate-name", on=Cluster)
def shares_a_name(cluster: Cluster) -> Iterator[Finding]:
    """One label may serve two organisations or groups, from two namespaces."""
    taken: dict[tuple[str, ...], Runner] = {}
    has_one_list = (
        cluster.source.get("arc", "delivery") != "helmfile"
    )  # Applications and HelmReleases share a namespace
    for runner, own in _scale_sets(cluster):
        release = release_name(runner)
        for key, claim, what in (
            ("release_name", ("" if has_one_list else own.namespace, release), f"the release {release}"),
            ("scale_set_name", (own.namespace, slug(own.name)), f"the scale set {own.name} in {own.namespace}"),
            ("scale_set_name", (own.url.rstrip("/").lower(), own.group.lower(), own.name), f"{own.name} at {own.url}"),
        ):
            if slug((first := taken.setdefault((key, *claim), runner)).name) != slug(runner.name):
                message, other = (
                    f"{first.name} and {runner.name} are both {what}",
                    [Related(first.at(key), "the other")],
                )
                yield finding(message, at=runner.at(key), related=other, hint="rename one", about=[runner])
                break


@rule("invalid-value", on=Cluster)
def disagrees_on_the_limit_range(cluster: Cluster) -> Iterator[Finding]:
    first: dict[str, dict[str, str]] = {}
    for runner, own in _scale_sets(cluster):
        setting = own.limit_range
        if setting and (defaults := limit_range_defaults(setting)) != first.setdefault(own.namespace, defaults):
            message = f"the namespace {own.namespace} has one LimitRange, and its modules give it different sizes"
            hint = "set limit_range once for the cluster, or give the module a namespace of its own"
            yield finding(message, at=setting.place or runner.owner, hint=hint, about=[runner])


def _given_limits(cluster: Cluster) -> Iterator[tuple[Runner, str, str, bool]]:
    """The limits that a def leaves out and the LimitRange fills in: what it gives, and whether that is too low."""
    scale_sets = _scale_sets(cluster)
    limited = {own.namespace: limit_range_defaults(setting) for _, own in scale_sets if (setting := own.limit_range)}
    for runner, own in (pair for pair in scale_sets if pair[1].namespace in limited and not pair[0].sets("pod")):
        defaults, requests, limits = limited[own.namespace], runner.size.as_requests(), own_limits(runner)
        for name in (name for name in (CPU, MEMORY) if name not in limits):
            yield runner, name, defaults[name], Resources.of(requests)[name] > Resources.of(defaults)[name]


_WAYS_OUT = "give it a limit, or set arc-runners.limit_range: false, or use another namespace than the job pods'"


@rule("invalid-value", on=Cluster)
def request_is_above_the_default_limit(cluster: Cluster) -> Iterator[Finding]:
    for runner, name, default, is_too_low in _given_limits(cluster):
        if is_too_low:
            message = f"without a limit on {noun(name)} it gets the LimitRange's {default}, and the pod is refused"
            yield finding(message, at=runner.at("limits"), hint=_WAYS_OUT, about=[runner])


@rule("first-job-may-fail", on=Cluster)
def is_held_to_the_default_limit(cluster: Cluster) -> Iterator[Finding]:
    for runner, name, default, is_too_low in _given_limits(cluster):
        if not is_too_low:
            message = f"without a limit on {noun(name)} it gets the LimitRange's, and is held to {default}"
            yield finding(message, at=runner.at("limits"), hint=_WAYS_OUT, about=[runner])
