"""GitHub Actions scale sets, through the chart of the Actions Runner Controller."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from fleetgen.delivery.release import Installation, Release
from fleetgen.engines import Assumption, Counterparts, Engine
from fleetgen.engines.arc import assumptions, extraction, impacts, rendering, rules, search, settings
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Subject
from fleetgen.model.output import Impact
from fleetgen.output.deployed import ClusterState, Files
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import EngineValues, Runner
from fleetgen.render.output import ClusterOutput

if TYPE_CHECKING:
    from fleetgen.engines.importing import ImportPlan, Target
    from fleetgen.foreign.repository import Repository

__all__ = ["ENGINE", "rules"]


class Arc(Engine):
    name = "arc"
    chart = search.CHART
    watched_keys = impacts.WATCHED_KEYS

    def resolve(self, runner: Runner) -> EngineValues:
        return settings.resolve(runner)

    def assume(self, clusters: Sequence[Cluster], runners: Sequence[Runner]) -> Iterable[Assumption]:
        return assumptions.assume(clusters, runners)

    def render(self, output: ClusterOutput, runners: Sequence[Runner]) -> None:
        rendering.render(output, runners)

    def extract(self, store: ObjectStore, cluster: Cluster) -> Iterable[Subject]:
        return extraction.extract(store, cluster, [runner for runner in cluster.runners if self.serves(runner)])

    def installations(self, store: ObjectStore) -> Iterable[Installation]:
        return search.find_scale_sets(store)

    def releases(self, files: Files) -> Iterable[Release]:
        return (scale_set.release for scale_set in impacts.rendered_scale_sets(files))

    def impacts(self, before: ClusterState, after: ClusterState) -> Iterable[Impact]:
        return impacts.impacts(before, after)

    def counterparts(self, cluster: str, rendered: Files, repository: "Repository") -> Counterparts:
        from fleetgen.engines.arc.comparing import counterparts  # few commands need it

        return counterparts(cluster, rendered, repository)

    def plan_import(self, target: "Target", releases: Sequence[Release], repository: "Repository") -> "ImportPlan":
        from fleetgen.engines.arc.importing import plan_import

        return plan_import(target, releases, repository)


ENGINE = Arc()
