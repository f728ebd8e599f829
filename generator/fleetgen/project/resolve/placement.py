"""Selectors, tolerations and affinities that take a pod to its nodes."""

from typing import Any

from fleetgen.model.finding import FindingError
from fleetgen.model.location import LEVELS
from fleetgen.model.marks import ARCH_LABEL, FLEET_LABEL, HARD_AFFINITY, TYPE_LABEL
from fleetgen.project.engines import Placement
from fleetgen.project.resolve.context import SkippedError
from fleetgen.project.resolve.draft import Draft


def _tolerating(labels: dict[str, str]) -> list[dict[str, Any]]:
    return [{"key": key, "operator": "Equal", "value": value, "effect": "NoSchedule"} for key, value in labels.items()]


def on_fleet(draft: Draft, fleet: str | None) -> Placement:
    """For a side pod. Without Karpenter there are no fleets, and it goes on any node without taints."""
    if fleet and fleet not in draft.site.pools and draft.site.may_have(fleet):
        raise SkippedError
    karpenter = draft.settings.get("nodepools", "provisioner") == "karpenter"
    labels = {FLEET_LABEL: fleet} if fleet and karpenter else {}
    return Placement(labels, _tolerating(labels))


def on_own_nodes(draft: Draft) -> Placement:
    """The runner's nodes, wherever they are."""
    own = {FLEET_LABEL: draft.fleet} if draft.fleet else {}
    if draft.release:
        own[draft.site.label("runner-class")] = "release"
    selector = dict(own) if draft.fleet else {TYPE_LABEL: draft.machine.name, **own}
    if any(pool.node.machine.arch != draft.machine.arch for pool in draft.pools):
        selector[ARCH_LABEL] = draft.machine.arch
    if draft.slice:
        selector["cloud.google.com/gke-tpu-accelerator"] = draft.slice.tpu.accelerator
        selector["cloud.google.com/gke-tpu-topology"] = draft.slice.topology
    tolerations = _tolerating(own)
    if draft.machine.has_accelerators:  # GKE and many device plugins taint such nodes
        tolerations.append({"key": draft.machine.accelerator_resource, "operator": "Exists", "effect": "NoSchedule"})
    further = draft.source.child("tolerations")
    return Placement(
        selector | draft.source.get("node_selector", default={}), tolerations + (further.data() if further else [])
    )


def located(draft: Draft, *, as_group: bool = True) -> Placement:
    """The runner's nodes at its location. `within` and `spread` relate the pods of one runner."""
    location, labels = draft.location, _level_labels(draft)
    siblings = {"matchLabels": {draft.site.label("runner"): draft.name}}
    affinity: dict[str, Any] = {}
    if location.names:
        expressions = [
            {"key": labels[level], "operator": "In", "values": list(names)} for level, names in location.names.items()
        ]
        affinity["nodeAffinity"] = {HARD_AFFINITY: {"nodeSelectorTerms": [{"matchExpressions": expressions}]}}
    if location.within and as_group:  # a rack's name is only unique below its zone, so every level above is shared
        shared = [level for level in LEVELS[: LEVELS.index(location.within) + 1] if level in labels]
        terms = [{"topologyKey": labels[level], "labelSelector": siblings} for level in shared]
        affinity["podAffinity"] = {HARD_AFFINITY: terms}
    spread = None
    if location.spread and as_group:
        skew = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        spread = [{"topologyKey": labels[location.spread], **skew, "labelSelector": siblings}]
    return on_own_nodes(draft)._replace(affinity=affinity or None, spread=spread)


def _level_labels(draft: Draft) -> dict[str, str]:
    labels: dict[str, str] = draft.settings.get("location_labels")
    for key, level in draft.location.uses.items():
        if level not in labels:
            message = f"no node label is known for the level {level}"
            hint = f"set location_labels.{level} in clusters.yaml"
            raise FindingError("missing-key", message, draft.source.at("location", key), hint)
    return labels
