"""Checks that the versions of the chart and of GitHub's runner image suit what a scale set uses."""

import re
from collections.abc import Iterator

from fleetgen.documents.document import KeyOf
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.chart import OF_LISTENERS_AND_RUNNERS
from fleetgen.engines.arc.scale_set import RunnerPod, ScaleSet
from fleetgen.kubernetes.pod_template import Container
from fleetgen.model.finding import Finding, Locator, Related
from fleetgen.model.regex import regex
from fleetgen.model.version import Version, parse_version
from fleetgen.rules.registry import WARNING, finding, rule

_FIRST_CHART_WITH: dict[tuple[str, ...], Version] = {
    ("listenerTemplate",): Version(0, 6, 0),
    ("annotations",): Version(0, 11, 0),
    ("listenerMetrics",): Version(0, 11, 0),
    ("namespaceOverride",): Version(0, 11, 0),
    ("resourceMeta",): Version(0, 11, 0),
    ("keyVault",): Version(0, 12, 0),
    ("containerMode", "kubernetesModeAdditionalRoleRules"): Version(0, 13, 1),
    ("scaleSetLabels",): Version(0, 14, 0),
    **{("resourceMeta", key): Version(0, 14, 0) for key in OF_LISTENERS_AND_RUNNERS},
}
_LAST_CHART_WITH = {("containerMode", "kubernetesModeServiceAccount"): Version(0, 10, 1)}
_NOVOLUME_CHART = Version(0, 13, 0)
_NOVOLUME_IMAGE = Version(2, 329, 0)
_LAST_REFUSED_IMAGE = Version(2, 331, 0)  # since April 2026
_GITHUBS_IMAGE = regex(r"(?:.*/)?actions/actions-runner(?::([^@]*))?(?:@.*)?")


def has_githubs_image(container: Container) -> bool:
    """Goes by the image's path, so it may come from a mirror."""
    return _GITHUBS_IMAGE.fullmatch(container.image or "") is not None


def _image_version(pod: RunnerPod) -> Version | None:
    found = _GITHUBS_IMAGE.fullmatch(pod.runner_container.image or "")
    return parse_version(found[1]) if found else None


def _lacks_the_hook(pod: RunnerPod) -> bool:
    version = _image_version(pod)
    return version is not None and pod.mode == "kubernetes-novolume" and version < _NOVOLUME_IMAGE


def the_chart(scale_set: ScaleSet) -> Related:
    return Related(scale_set.release.version.at(), "the chart")


def features_of(scale_set: ScaleSet) -> list[tuple[str, Locator, Version]]:
    """What it uses that older charts lack, each with its place and the first version that has it."""
    values = scale_set.values
    used: list[tuple[str, Locator, Version]] = [
        (path[-1], KeyOf(values.follow(path)), first) for path, first in _FIRST_CHART_WITH.items() if values.get(*path)
    ]
    if scale_set.mode.value == "kubernetes-novolume":
        used.append(("the mode kubernetes-novolume", scale_set.mode.source, _NOVOLUME_CHART))
    return [] if scale_set.release.is_rendered else used


@rule("chart-ignores", on=ScaleSet)
def is_newer_than_the_chart(scale_set: ScaleSet) -> Iterator[Finding]:
    chart = scale_set.chart_version
    for feature, where, first in features_of(scale_set):
        if chart and chart < first:
            yield finding(
                f"chart {chart} silently drops {feature}, which came with {first}",
                at=where.at(),
                related=[the_chart(scale_set)],
                hint=f"upgrade the chart and the controller to {first} or later, or do without it",
            )


@rule("chart-ignores", on=ScaleSet)
def is_older_than_the_chart(scale_set: ScaleSet) -> Iterator[Finding]:
    chart = scale_set.chart_version
    for path, last in _LAST_CHART_WITH.items():
        if chart and chart > last and scale_set.values.get(*path):
            yield finding(
                f"chart {chart} silently drops {path[-1]}, which was removed after {last}",
                at=scale_set.values.key_at(*path),
                related=[the_chart(scale_set)],
                hint="move it under resourceMeta",
            )


@rule("first-job-fails", on=RunnerPod)
def image_lacks_the_hook(pod: RunnerPod) -> Iterator[Finding]:
    if _lacks_the_hook(pod):
        yield finding(
            f"GitHub's image has the hook of kubernetes-novolume mode only from {_NOVOLUME_IMAGE}",
            at=pod.runner_container.source.at("image"),
            related=[Related(pod.scale_set.mode.origin, "the mode")],
            hint="use the latest image",
        )


@rule("outdated-runner", WARNING, on=RunnerPod)
def outdated_runner(pod: RunnerPod) -> Iterator[Finding]:
    """The runner image is one that github.com refuses. Runners cannot update themselves, so no job would start.

    Use the latest image, and move any pin forward every month or two. GitHub Enterprise Server may accept older ones.
    """
    version = _image_version(pod)
    url = pod.scale_set.values.get("githubConfigUrl")
    is_hosted = re.search(r"[/.](?:github|ghe)\.com/|^$", pod.scale_set.url) or is_unknown(url)
    if version and version <= _LAST_REFUSED_IMAGE and is_hosted and not _lacks_the_hook(pod):
        message = f"github.com refuses runner {version}, and the scale set then stays Outdated"
        yield finding(message, at=pod.runner_container.source.at("image"), hint="use the latest image")
