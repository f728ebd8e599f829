"""Says what is not known about a scale set. The checks that depend on it are silent."""

from collections.abc import Iterator

from fleetgen.documents.redaction import is_redacted
from fleetgen.documents.unknowns import unknown_parts
from fleetgen.engines.arc.hook import template_path
from fleetgen.engines.arc.rules.versions import features_of
from fleetgen.engines.arc.scale_set import RunnerPod, ScaleSet
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.model.finding import Finding
from fleetgen.rules.registry import PEDANTIC, WARNING, finding, rule


@rule("not-checked", on=ScaleSet)
def unread_values(scale_set: ScaleSet) -> Iterator[Finding]:
    hint = "set them with a def's keys or its values block, or accept this with allow"
    for unknown in scale_set.release.unknown:
        severity = WARNING if unknown.is_a_layer else PEDANTIC
        yield finding(f"{unknown.cause} are not checked", at=unknown.origin, hint=hint, severity=severity)


@rule("not-checked", on=ScaleSet)
def filled_in_later(scale_set: ScaleSet) -> Iterator[Finding]:
    if scale_set.runner:  # nothing fills in what a project renders
        return
    release = scale_set.release
    stated = (release.values, release.named_at, release.namespace, None if release.is_rendered else release.version)
    for part in (part for whole in stated if whole for part in unknown_parts(whole)):
        if not is_redacted(part.data):
            message = "the values that another tool fills in are not checked"
            yield finding(message, at=part.at(), hint="write them out", severity=PEDANTIC)


@rule("not-checked", on=ScaleSet)
def unknown_chart_version(scale_set: ScaleSet) -> Iterator[Finding]:
    if scale_set.chart_version is None and not scale_set.release.is_rendered:
        for _, where, _ in features_of(scale_set)[:1]:
            yield finding(
                "whether the chart is new enough for its values",
                at=where.at(),
                hint="pin one exact version",
                hint_without_defs="give --chart-version",
                severity=PEDANTIC,
            )


@rule("not-checked", on=RunnerPod)
def own_hook(pod: RunnerPod) -> Iterator[Finding]:
    """Without a mode, the hook may be any program."""
    if pod.mode not in HOOK_MODES and (variable := template_path(pod.template)):
        message = "the job pod of a hook that is set up without containerMode"
        yield finding(message, at=variable.source.at("name"), hint="check it by hand", severity=PEDANTIC)
