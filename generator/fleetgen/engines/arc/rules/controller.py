"""Holds a scale set to its controller."""

from collections.abc import Iterator

from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.controller import Controller, skew
from fleetgen.engines.arc.rules.versions import the_chart
from fleetgen.engines.arc.scale_set import RunnerPod, ScaleSet
from fleetgen.engines.arc.values import NEWEST_CHART
from fleetgen.kubernetes.pod_security import enforced_levels
from fleetgen.model.finding import Finding, Related
from fleetgen.model.text import nearest
from fleetgen.model.version import Version, parse_version
from fleetgen.rules.registry import ERROR, WARNING, declare, finding, rule

_WITHOUT_DEFAULT_METRICS = Version(0, 11, 0)
_VALUES = {
    *("affinity", "env", "flags", "fullnameOverride", "image", "imagePullSecrets", "labels", "metrics", "nameOverride"),
    *("namespaceOverride", "nodeSelector", "podAnnotations", "podLabels", "podSecurityContext", "pprof", "resources"),
    *("priorityClassName", "replicaCount", "securityContext", "serviceAccount", "tolerations", "volumeMounts"),
    *("topologySpreadConstraints", "volumes", "global"),
}
"""All that the controller's chart reads."""
_OWN_LABELS = {f"app.kubernetes.io/{name}" for name in ("part-of", "component", "version", "name", "instance")}
_A_TYPO = 0.85


@rule("chart-version-skew", ERROR, on=ScaleSet)
def chart_version_skew(scale_set: ScaleSet) -> Iterator[Finding]:
    """The chart and the controller differ in major.minor, or before 0.12 at all. The controller deletes the scale set.

    Upgrade both together.
    """
    chart, versions = str(scale_set.release.version.data), [one.version for one in scale_set.controllers]
    faults = [version and skew(chart, version.value) for version in versions]
    if faults and all(faults) and (controller := versions[0]):
        yield finding(
            f"the controller is {controller.value} and would delete scale sets of chart {chart}",
            at=controller.origin,
            related=[the_chart(scale_set)],
            hint=f"give both the same {faults[0]}",
        )


declare(
    "controller-mismatch",
    WARNING,
    """A scale set does not suit the controller that the files install: it names another account, lies outside the
    namespace that is watched, or lacks what the controller's metrics or update strategy need.

    Change one of the two. If another controller serves it, accept this with `allow`.""",
)


def _watches(controller: Controller, scale_set: ScaleSet) -> bool:
    watched, namespace = controller.setting("flags", "watchSingleNamespace"), scale_set.namespace
    return not (watched and namespace) or is_unknown(namespace) or str(watched.data) == namespace


def _own(scale_set: ScaleSet) -> list[Controller]:
    return [controller for controller in scale_set.controllers if _watches(controller, scale_set)]


@rule("controller-mismatch", on=ScaleSet)
def is_not_watched(scale_set: ScaleSet) -> Iterator[Finding]:
    if _own(scale_set) or not scale_set.controllers:
        return
    if watched := scale_set.controllers[0].setting("flags", "watchSingleNamespace"):
        namespace = scale_set.values["namespaceOverride"] or scale_set.release.namespace
        yield finding(
            f"the controller watches only {watched.data}, and starts no runners in {scale_set.namespace}",
            at=watched.at(),
            related=[Related(namespace.at(), "the scale set is here")],
            hint="remove watchSingleNamespace, or move the scale set",
        )


@rule("controller-mismatch", on=ScaleSet)
def names_another_account(scale_set: ScaleSet) -> Iterator[Finding]:
    """The chart gives that account the Role with which the controller creates the runners."""
    stated, own = scale_set.values["controllerServiceAccount"], _own(scale_set)
    name, namespace = stated.get("name"), stated.get("namespace")

    def may_be_its(controller: Controller) -> bool:
        account, place = controller.account, controller.namespace
        is_there = place in (None, namespace) or is_unknown(namespace)
        return is_there and (account is None or account.value == name or is_unknown(name))

    if name and namespace and own and not any(map(may_be_its, own)):
        account, place = own[0].account, own[0].namespace or namespace
        real = account.value if account else name
        yield finding(
            f"controllerServiceAccount is {name} in {namespace}, and the controller runs as {real} in {place}",
            at=stated.at("name" if real != name else "namespace"),
            related=[Related(account.origin, "which this gives")] if account else [],
            hint=f"write {{name: {real}, namespace: {place}}}",
        )


@rule("controller-mismatch", on=ScaleSet)
def lacks_listener_metrics(scale_set: ScaleSet) -> Iterator[Finding]:
    own = _own(scale_set)
    if not own or scale_set.values["listenerMetrics"] or scale_set.release.may_get("listenerMetrics"):
        return
    version, metrics = own[0].version, own[0].setting("metrics", "listenerAddr")
    if version and parse_version(version.value) == _WITHOUT_DEFAULT_METRICS and metrics:
        yield finding(
            f"where the controller has metrics on, a listener of {version.value} crashes without listenerMetrics",
            at=scale_set.values.at(),
            related=[Related(metrics.at(), "metrics are on")],
            hint="copy listenerMetrics from the chart's values.yaml, or upgrade both to 0.12 or later",
        )


@rule("controller-mismatch", on=ScaleSet)
def floor_blocks_updates(scale_set: ScaleSet) -> Iterator[Finding]:
    floor, own = scale_set.values["minRunners"], _own(scale_set)
    strategy = own[0].setting("flags", "updateStrategy") if own else None
    if strategy and strategy.data == "eventual" and type(floor.data) is int and floor.data > 0:
        yield finding(
            "with updateStrategy eventual, a change leaves no listener for as long as idle runners are up",
            at=strategy.at(),
            related=[Related(floor.at(), "these stay up")],
            hint="write immediate, or keep no floor",
        )


@rule("leads-nowhere", on=ScaleSet)
def controller_ignores_a_value(scale_set: ScaleSet) -> Iterator[Finding]:
    """Only what was meant to have an effect is reported: people write `installCRDs` and the like from habit."""
    for release in (controller.installed for controller in scale_set.controllers):
        version = parse_version(str(release.version.data)) if release else None
        if release is None or release.parent or release.is_a_template or (version and version > NEWEST_CHART):
            continue
        for key, value in release.values.entries().items():
            meant = nearest(key, _VALUES, _A_TYPO)
            is_a_level_too_many = 2 * len(value.entries().keys() & _VALUES) > len(value.entries())
            if key not in _VALUES and (meant or is_a_level_too_many or key == "maxRunners"):
                hint = "name the chart of scale sets" if key == "maxRunners" else "move what is under it to the top"
                hint = f"did you mean {meant}?" if meant else hint
                yield finding(f"the controller's chart has no value {key}", at=value.key_at(), hint=hint)


@rule("leads-nowhere", on=ScaleSet)
def controller_repeats_a_label(scale_set: ScaleSet) -> Iterator[Finding]:
    for controller in scale_set.controllers:
        if labels := controller.setting("podLabels"):
            for key in sorted(labels.entries().keys() & _OWN_LABELS):
                message = f"the controller's chart sets {key} itself, and Flux refuses a key that is rendered twice"
                yield finding(message, at=labels.key_at(key), hint="remove it")


@rule("first-job-may-fail", on=ScaleSet)
def listener_has_no_containers(scale_set: ScaleSet) -> Iterator[Finding]:
    template = scale_set.values["listenerTemplate"]
    if template.entries() and not template["spec"] and not scale_set.may_be_incomplete:
        message = "without spec.containers, the API server refuses the listener that the controller makes from this"
        yield finding(message, at=template.key_at(), hint="add spec: {containers: [{name: listener}]}")


@rule("pod-security", on=RunnerPod)
def listener_is_refused(pod: RunnerPod) -> Iterator[Finding]:
    """A listener that has a template is checked as any pod is."""
    scale_set = pod.scale_set
    if scale_set.values["listenerTemplate"] or scale_set.release.may_be_changed:
        return
    level = enforced_levels(pod.store).get(scale_set.listener_namespace or "")
    if level and level.data == "restricted":
        yield finding(
            f"the namespace {scale_set.listener_namespace} enforces restricted, which refuses the listener as it is",
            at=scale_set.values.at(),
            related=[Related(level.at(), "the level")],
            hint="give the container listener a securityContext that meets it, under listenerTemplate",
        )
