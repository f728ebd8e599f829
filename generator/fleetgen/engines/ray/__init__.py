"""KubeRay: a RayCluster for each module, with a worker group for each def."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fleetgen.documents.document import Fragment
from fleetgen.engines import Engine, disagreements, require_settings
from fleetgen.engines.ray import extraction, parameters, refusals, rendering, rules  # noqa: F401 - for their rules
from fleetgen.engines.ray.cluster import KINDS
from fleetgen.engines.ray.settings import RayClusterSettings
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, Subject
from fleetgen.model.output import Impact, ImpactKind
from fleetgen.model.regex import regex
from fleetgen.output.deployed import ClusterState
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import EngineValues, Runner
from fleetgen.render.output import ClusterOutput
from fleetgen.rules.registry import rule

_GROUP = regex(r"""^[ -]*groupName: ["']?([\w.-]+)""", re.MULTILINE)


class Ray(Engine):
    name = "ray"
    kinds = dict.fromkeys(KINDS, "ray.io/v1")

    def resolve(self, runner: Runner) -> EngineValues:
        if not (runner.sets("image") or runner.sets("ray", "image")):
            require_settings(runner, "Ray runners", "ray.image")
        return runner.values

    def render(self, output: ClusterOutput, runners: Sequence[Runner]) -> None:
        rendering.render(output, runners)

    def extract(self, store: ObjectStore, cluster: Cluster) -> Iterable[Subject]:
        return extraction.extract(store, [runner for runner in cluster.runners if self.serves(runner)])

    def members(self, path: str, text: str) -> Iterable[str]:
        return _GROUP.findall(text) if "RayCluster" in text else ()

    def impacts(self, before: ClusterState, after: ClusterState) -> Iterator[Impact]:
        for deployed, new in after.objects.items():
            old = before.objects.get(deployed) if deployed.kind == "RayCluster" else None
            if old and not new["spec"]["upgradeStrategy"]:
                was, now = _templates(old), _templates(new)
                if any(was[group] != now[group] for group in was.keys() & now.keys()):
                    why = "without an upgradeStrategy, running pods keep their old template; delete them to apply it"
                    yield Impact(ImpactKind.CAUTION, deployed.kind, deployed.name, why)


def _templates(cluster: Fragment) -> dict[object, object]:
    groups = (cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"])
    return {str(group.get("groupName")): group.get("template") for group in groups}


ENGINE = Ray()


@rule("invalid-value", on=Cluster)
def disagrees_with_its_module(cluster: Cluster) -> Iterator[Finding]:
    shared = {runner: RayClusterSettings.of(runner)._asdict() for runner in cluster.runners if ENGINE.serves(runner)}
    return disagreements(shared, "RayCluster")
