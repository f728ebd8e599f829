"""The other clusters that have to be judged before one of them is known to be right."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fleetgen.documents.node import YamlNode
from fleetgen.project.cluster import Cluster
from fleetgen.project.load.inputs import Inputs
from fleetgen.render.templates import site_templates
from fleetgen.rules.registry import TIES

_CHANGES_ANY_FIELD = "release_fields"


def tied_to(
    asked: Mapping[str, Cluster], known: Sequence[Cluster], inputs: Inputs, *, is_to_all: bool
) -> list[Cluster]:
    others = [cluster for cluster in known if cluster.id not in asked]
    if not others or is_to_all or _may_differ_from_the_defs(inputs):
        return others
    own = [(ties, {tie for cluster in asked.values() for tie in ties.of(cluster)}) for ties in TIES]
    return [other for other in others if any(not ours.isdisjoint(ties.of(other)) for ties, ours in own)]


def _may_differ_from_the_defs(inputs: Inputs) -> bool:
    written = [*inputs.defaults, *inputs.clusters.values(), *(definition.node for definition in inputs.definitions)]
    fields = {_CHANGES_ANY_FIELD}.union(*(ties.fields for ties in TIES))
    return bool(site_templates(inputs)) or not fields.isdisjoint(_keys(written))


def _keys(nodes: Iterable[YamlNode]) -> Iterator[str]:
    for node in nodes:
        yield from node.entries()
        yield from _keys(node.inner())
