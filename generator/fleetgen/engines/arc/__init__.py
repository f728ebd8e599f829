"""GitHub Actions scale sets, through the chart of the Actions Runner Controller."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from fleetgen.engines import Counterparts, Engine
from fleetgen.engines.arc import assumptions, extraction, impacts, rendering, settings
from fleetgen.engines.arc.rules import first_job, ignored_values, installing, namespaces, scale_sets, versions
from fleetgen.engines.assumptions import Assumption
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Subject
from fleetgen.model.impact import Impact
from fleetgen.output.deployed import ClusterState, Files, Release
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import EngineValues, Runner
from fleetgen.render.output import ClusterOutput

if TYPE_CHECKING:
    from fleetgen.foreign.originals import Originals

__all__ = ["ENGINE", "first_job", "ignored_values", "installing", "namespaces", "scale_sets", "versions"]


class Arc(Engine):
    name = "arc"
    watched_keys = impacts.WATCHED_KEYS

    def resolve(self, runner: Runner) -> EngineValues:
        return settings.resolve(runner)

    def assume(self, clusters: Sequence[Cluster], runners: Sequence[Runner]) -> Iterable[Assumption]:
        return assumptions.assume(clusters, runners)

    def render(self, output: ClusterOutput, runners: Sequence[Runner]) -> None:
        rendering.render(output, runners)

    def extract(self, store: ObjectStore, cluster: Cluster) -> Iterable[Subject]:
        return extraction.extract(store, cluster, [runner for runner in cluster.runners if self.serves(runner)])

    def releases(self, files: Files) -> Iterable[Release]:
        return map(impacts.as_deployed, impacts.rendered_releases(files))

    def impacts(self, before: ClusterState, after: ClusterState) -> Iterable[Impact]:
        return impacts.impacts(before, after)

    def counterparts(self, cluster: str, rendered: Files, originals: "Originals") -> Counterparts:
        from fleetgen.engines.arc.found.against import counterparts  # few commands need it

        return counterparts(cluster, rendered, originals)


ENGINE = Arc()
