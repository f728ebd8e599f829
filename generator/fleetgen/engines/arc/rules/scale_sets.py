"""Checks a scale set's name, URL and job pod, and that no two clusters register the same one."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from fleetgen.delivery import writable
from fleetgen.engines.arc.scale_set import RunnerPod, ScaleSet
from fleetgen.engines.arc.settings import HOOK_MODES, LONGEST_NAME, ScaleSetSettings, group_origin, is_repository
from fleetgen.kubernetes.formats import SUBDOMAIN
from fleetgen.kubernetes.placement import Placement
from fleetgen.model.finding import Finding, Origin, Related
from fleetgen.model.labels import TYPE_LABEL
from fleetgen.model.text import listed
from fleetgen.model.workload import Workload
from fleetgen.project.cluster import Cluster
from fleetgen.rules.registry import ERROR, PEDANTIC, WARNING, Ties, across_clusters, finding, rule
from fleetgen.schemas.library import Library


@rule("invalid-value", on=ScaleSet)
def url_has_the_wrong_form(scale_set: ScaleSet) -> Iterator[Finding]:
    url = scale_set.values["githubConfigUrl"].sourced()
    if isinstance(url.value, str) and url.value and (hint := _remedy_for(url.value)):
        yield finding("runners cannot register at a URL of this form", at=url.origin, hint=hint)


@lru_cache
def _remedy_for(url: str) -> str | None:
    meant = re.sub(
        r"(//[^/]+)/(?:orgs|organizations)/([^/]+).*|\.git/?$", lambda m: f"{m[1]}/{m[2]}" if m[1] else "", url
    )
    form = Library()["githubUrl"]
    if not re.fullmatch(form["pattern"], meant):
        return str(form["x-hint"])
    return None if meant == url else f"write {meant}"


@rule("invalid-value", on=Cluster)
def chart_is_not_in_a_registry(cluster: Cluster) -> Iterator[Finding]:
    settings = cluster.source.entries()["arc"]
    way, is_in_one = writable(settings.get("delivery")), re.fullmatch("oci://[^/]+/.+", settings.get("chart"))
    if settings.get("chart_version") and way.needs_a_registry(settings) and not is_in_one:
        message = f"{way.tool} needs the chart's OCI address"
        yield finding(message, at=cluster.at("arc", "chart"), hint="write oci://REGISTRY/PATH/CHART")


@rule("invalid-value", on=ScaleSet)
def has_another_name_than_its_def(scale_set: ScaleSet) -> Iterator[Finding]:
    name, runner = scale_set.stated_name, scale_set.runner
    if runner and name and name.value != runner.values.label:
        message = f"the scale set is called {name.value}, and jobs would look for {runner.values.label}"
        yield finding(message, at=name.origin, hint="leave that to the def's name and runner_name_prefix")


@rule("invalid-value", on=ScaleSet)
def name_is_invalid_for_objects(scale_set: ScaleSet) -> Iterator[Finding]:
    """The chart names its objects after the scale set, with `-` for `_`."""
    name, runner = scale_set.stated_name, scale_set.runner
    if name is None:
        return
    for problem in SUBDOMAIN(name.value.replace("_", "-")):
        origin = runner.at("name") if runner and not runner.sets("scale_set_name") else name.origin
        yield finding(f"the chart cannot name an object after {name.value}", at=origin, hint=problem.hint)


@rule("risky-name", WARNING, on=ScaleSet)
def risky_name(scale_set: ScaleSet) -> Iterator[Finding]:
    """The chart accepts the scale set's name, but users report trouble at this length.

    Keep it under 40 characters in the Kubernetes modes, and under 43 otherwise.
    """
    name, stated = scale_set.name, scale_set.stated_name
    longest, harm = (
        (39, "the names of parallel job pods collide")
        if scale_set.mode.value in HOOK_MODES
        else (42, "its ServiceAccount's name is too long for Cilium")
    )
    if stated and longest < len(name) <= LONGEST_NAME:
        message = f"the scale set {name} has {len(name)} characters; above {longest}, {harm}"
        yield finding(message, at=stated.origin, hint=f"shorten the name by {len(name) - longest}")


@rule("unreserved-job-pod", WARNING, on=RunnerPod)
def unreserved_job_pod(pod: RunnerPod) -> Iterator[Finding]:
    """In `kubernetes` mode only the small runner pod is scheduled, and nothing holds room for its job.

    Use `kubernetes-novolume`, or accept it where each runner has its node to itself.
    """
    if pod.mode == "kubernetes" and pod.has_sized_jobs:
        described = (*pod.store.of_kind("karpenter.sh/NodePool"), *pod.store.existing("Node"))
        are_nodes_known = described or TYPE_LABEL in pod.template.node_selector
        message = "the job pod is bound to the runner's node without the scheduler, and fails if that node is full"
        yield finding(
            message,
            at=pod.scale_set.mode.origin,
            hint="use container_mode: kubernetes-novolume",
            hint_without_defs="set type: kubernetes-novolume, or add the job's needs to the runner's requests",
            severity=WARNING if are_nodes_known else PEDANTIC,
        )


@rule("unreserved-job-pod", on=Placement)
def lands_where_the_job_has_no_room(placement: Placement) -> Iterator[Finding]:
    small = [offer.supply.machine.name for offer in placement.work.offers if not offer.fit.count]
    if placement.workload.follows_companion and small and placement.work.usable:
        yield finding(
            f"the runner pod may land on {listed(dict.fromkeys(small), 'or', limit=3)}, where its job pod has no room",
            at=placement.work.pod.at("spec", "nodeSelector"),
            hint="select only nodes that hold both",
        )


@rule("first-job-fails", on=Workload)
def job_pod_needs_the_runners_port(workload: Workload) -> Iterator[Finding]:
    if workload.follows_companion and workload.companion and workload.pod.shares_a_port_with(workload.companion):
        message = "the job pod is bound to the runner's node, where the runner pod already has this port of the host"
        origin = workload.pod.at(*workload.pod.main.path, "ports")
        yield finding(message, at=origin, hint="give the two pods different host ports")


class _Registration(NamedTuple):
    url: str
    group: str
    name: str
    origin: Origin
    """Where its group is set."""
    naming_key: str
    """The key that would change its name."""


def _registration(scale_set: ScaleSet) -> Iterator[_Registration]:
    runner, group = scale_set.runner, scale_set.group
    if scale_set.url and (runner is None or runner.is_valid):
        is_the_defs = runner and ScaleSetSettings.of(runner).group == group
        origin = group_origin(runner) if runner and is_the_defs else scale_set.values.at("runnerGroup")
        key = "scale_set_name" if runner and runner.sets("scale_set_name") else "runner_name_prefix"
        yield _Registration(scale_set.url, group, scale_set.name, origin, key)


def _to_be_registered(cluster: Cluster) -> Iterator[tuple[str, str, str]]:
    for settings in (ScaleSetSettings.of(runner) for runner in cluster.runners if runner.engine.name == "arc"):
        yield settings.url.rstrip("/").lower(), settings.group.lower(), settings.name


@across_clusters("scale-set-collision", ERROR, on=ScaleSet, keep=_registration, ties=Ties(_to_be_registered))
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
        keys = listed(dict.fromkeys(one.naming_key for *_, one in found))
        yield finding(
            f"{listed(ids, limit=4)} each register {names} in the group {group}",
            at=origin,
            related=[Related(theirs.origin, f"in {ids[0]}")],
            hint=f"give each cluster its own {keys if is_repository(theirs.url) else f'runner_group or {keys}'}",
            clusters=ids,
        )
