"""What there is to say about a runner or a fleet in one cluster."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.errors import UsageError
from fleetgen.model.finding import Finding, Origin
from fleetgen.model.supply import NodeSupply
from fleetgen.model.text import listed, quoted, suggestion
from fleetgen.pipeline import Project
from fleetgen.project.cluster import Cluster
from fleetgen.schemas.library import Library
from fleetgen.workflows.job import Job

Reason = tuple[str, Origin | None]


class Value(NamedTuple):
    path: tuple[str, ...]
    node: YamlNode
    block: tuple[str, ...]
    """The path of the pass-through block that holds the value; empty if there is none."""
    pool: str | None = None
    """The pool that has this value, if the fleet's pools differ in it."""
    is_duration: bool = False

    @classmethod
    def of(cls, path: tuple[str, ...], node: YamlNode, schema_name: str, library: Library) -> Self:
        schema = library[schema_name]
        for length, key in enumerate(path, 1):
            schema = library.expand(schema.get("properties", {}).get(key, {}))
            if "x-pass-through" in schema:
                return cls(path, node, path[:length])
        return cls(path, node, (), is_duration=schema.get("format") == "duration")


class Explanation(Struct, frozen=True):
    noun: str
    """`runner` or `fleet`."""
    name: str
    cluster: str
    deployed: bool
    reasons: list[Reason] = []
    values: list[Value] = []
    findings: list[Finding] = []
    daemonset_tolerations: list[dict[str, str]] = []
    jobs: list[Job] = []
    """The workflow jobs that ask for the runner."""


def explain_absent(project: Project, noun: str, name: str, cluster: Cluster) -> Explanation | None:
    """Says why the cluster lacks the def. Returns None if an error may be the only reason."""
    definitions = [found for found in project.inputs.definitions if found.kind != "machine" and found.name]
    homes = [found for found in definitions if (found.noun, found.name) == (noun, name)]
    here = [found for found in homes if found.module.name in cluster.modules]
    if any(found.is_deployed_in(cluster.id) for found in here) or (not homes and project.inputs.may_define(name)):
        return None
    if here:
        switch = (here[0].node.for_cluster(cluster.id) or here[0].node).at("deployed")
        return Explanation(noun, name, cluster.id, False, [("Its def sets deployed to false", switch)])
    if not homes:
        nouns = dict.fromkeys((noun, "fleet"))
        known = {str(found.name) for found in definitions if found.noun in nouns}
        raise UsageError(f"no {listed(nouns, 'or')} is called {quoted(name)}", suggestion(name, known))
    reasons: list[Reason] = [(f"It is defined in the module {one.module.name}", one.node.at("name")) for one in homes]
    reasons.append(
        (f"{cluster.id} does not deploy {listed((one.module.name for one in homes), 'or')}", cluster.at("modules"))
    )
    return Explanation(noun, name, cluster.id, False, reasons)


def tolerations_for(supplies: Iterable[NodeSupply]) -> list[dict[str, str]]:
    """The tolerations that a DaemonSet needs to reach all these nodes."""
    taints = {(taint.key, taint.value, taint.effect) for supply in supplies for taint in supply.taints}
    return [
        {"key": key, **({"value": value} if value else {"operator": "Exists"}), "effect": effect}
        for key, value, effect in sorted(taints)
        if effect != "PreferNoSchedule"
    ]
