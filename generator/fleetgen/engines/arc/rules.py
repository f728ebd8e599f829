"""A scale set against its controller, against GitHub, and against its def."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fleetgen.engines.arc.extraction import ScaleSet
from fleetgen.engines.arc.settings import HOOK_MODES, LONGEST_NAME, is_repository
from fleetgen.model.finding import Finding, Origin, Related
from fleetgen.model.text import listed
from fleetgen.project.cluster import Cluster
from fleetgen.rules.registry import ERROR, WARNING, across_clusters, finding, rule


@rule("chart-version-skew", ERROR, on=ScaleSet)
def chart_version_skew(scale_set: ScaleSet) -> Iterator[Finding]:
    """The chart and the controller differ in major.minor. The controller deletes such scale sets.

    Upgrade both together.
    """
    chart, controller = scale_set.chart_version, scale_set.controller_version
    minors = {found[1] for one in (chart, controller) if (found := re.match(r"v?([0-9]+\.[0-9]+)", one.value or ""))}
    if len(minors) > 1:
        yield finding(
            f"the controller is {controller.value} and would delete scale sets of chart {chart.value}",
            at=controller.origin,
            related=[Related(chart.origin, "the chart")],
            hint="give both one major.minor",
        )


@rule("invalid-value", on=Cluster)
def chart_is_not_in_a_registry(cluster: Cluster) -> Iterator[Finding]:
    arc = cluster.source.get("arc")
    if "chart_version" in arc and arc["delivery"] != "helmfile" and not re.fullmatch("oci://[^/]+/.+", arc["chart"]):
        message = f"{arc['delivery']} needs the chart's OCI address"
        yield finding(message, at=cluster.at("arc", "chart"), hint="write oci://REGISTRY/PATH/CHART")


@rule("invalid-value", on=ScaleSet)
def has_another_name_than_its_def(scale_set: ScaleSet) -> Iterator[Finding]:
    name, runner = scale_set.name, scale_set.runner
    if runner and name.value != runner.values.label:
        message = f"the scale set is called {name.value}, and jobs would look for {runner.values.label}"
        yield finding(message, at=name.origin, hint="leave that to the def's name and runner_name_prefix")


@rule("risky-name", WARNING, on=ScaleSet)
def risky_name(scale_set: ScaleSet) -> Iterator[Finding]:
    """The chart accepts the scale set's name, but users report trouble at this length.

    Keep it under 40 characters in the Kubernetes modes, and under 43 otherwise.
    """
    name = scale_set.name.value
    longest, harm = (
        (39, "the names of parallel job pods collide")
        if scale_set.mode.value in HOOK_MODES
        else (42, "its ServiceAccount's name is too long for Cilium")
    )
    if longest < len(name) <= LONGEST_NAME:
        message = f"the scale set {name} has {len(name)} characters; above {longest}, {harm}"
        yield finding(message, at=scale_set.name.origin, hint=f"shorten the name by {len(name) - longest}")


@rule("unreserved-job-pod", WARNING, on=ScaleSet)
def unreserved_job_pod(scale_set: ScaleSet) -> Iterator[Finding]:
    """In `kubernetes` mode only the small runner pod is scheduled, and nothing holds room for its job.

    Use `kubernetes-novolume`, or accept it where each runner has its node to itself.
    """
    if scale_set.mode.value == "kubernetes":
        message = "the job pod is bound to the runner's node past the scheduler, and fails if that node is full"
        yield finding(message, at=scale_set.mode.origin, hint="use container_mode: kubernetes-novolume")


class _Registration(NamedTuple):
    url: str
    group: str
    name: str
    origin: Origin
    """Of its group."""


def _registration(scale_set: ScaleSet) -> Iterator[_Registration]:
    runner, group = scale_set.runner, scale_set.group
    if runner is None or runner.is_valid:
        is_the_defs = runner and runner.values.identity["runner_group"] == group.value
        origin = (
            runner.source.entries()["runner_group"].origin or runner.settings.at()
            if runner and is_the_defs
            else group.origin
        )
        yield _Registration(scale_set.url.value.rstrip("/").lower(), group.value, scale_set.name.value, origin)


@across_clusters("scale-set-collision", ERROR, on=ScaleSet, keep=_registration)
def scale_set_collision(registered: Mapping[str, list[_Registration]]) -> Iterator[Finding]:
    """Two clusters register one name in one group at one URL, and the second listener crash-loops.

    Give each cluster its own `runner_group` or `runner_name_prefix`.
    """
    first: dict[tuple[str, str, str], tuple[str, _Registration]] = {}
    clashes: dict[tuple[Origin, str], list[tuple[str, str, _Registration]]] = {}
    for cluster, ours in ((cluster, one) for cluster, some in registered.items() for one in some):
        earlier, theirs = first.setdefault((ours.url, ours.group.lower(), ours.name), (cluster, ours))
        if earlier != cluster:
            clashes.setdefault((ours.origin, ours.group), []).append((earlier, cluster, theirs))
    for (origin, group), found in clashes.items():
        ids = list(dict.fromkeys(cluster for *pair, _ in found for cluster in pair))
        names, theirs = listed(dict.fromkeys(one.name for *_, one in found), limit=3), found[0][2]
        keys = "runner_name_prefix" if is_repository(theirs.url) else "runner_group or runner_name_prefix"
        yield finding(
            f"{listed(ids, limit=4)} each register {names} in the group {group}",
            at=origin,
            related=[Related(theirs.origin, f"in {ids[0]}")],
            hint=f"give each cluster its own {keys}",
            clusters=ids,
        )
