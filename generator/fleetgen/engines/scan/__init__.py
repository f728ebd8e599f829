"""Link scans. Any def may ask for one, and a def with `engine: none` has nothing else."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from fleetgen.engines import Engine
from fleetgen.engines.scan import batch, jobs
from fleetgen.engines.scan.settings import ScanSettings
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Subject
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import EngineValues, Runner
from fleetgen.render.output import ClusterOutput


class Scan(Engine):
    name = "none"

    def serves(self, runner: Runner) -> bool:
        return super().serves(runner) or isinstance(runner.source.get("link_scan"), dict)

    def resolve(self, runner: Runner) -> EngineValues:
        scan, values = ScanSettings.of(runner), runner.values
        if scan and not values.batch:
            values = replace(values, names=(*values.names, scan.derived_name))
        return replace(values, unsupported=tuple(_unsupported(scan))) if super().serves(runner) else values

    def render(self, output: ClusterOutput, runners: Sequence[Runner]) -> None:
        for runner in runners:
            if scan := ScanSettings.of(runner):
                with output.attempt(runner.owner):
                    if runner.values.batch:
                        batch.render(output, runner, scan, runner.values.batch)
                    else:
                        jobs.render(output, runner, scan)

    def extract(self, store: ObjectStore, cluster: Cluster) -> Iterable[Subject]:
        return jobs.extract(store, cluster)


ENGINE = Scan()


def _unsupported(scan: ScanSettings | None) -> Iterator[tuple[tuple[str, ...], str, str]]:
    for key in ("within", "spread"):
        yield ("location", key), f"engine none has no runners for {key} to relate", "remove it"
    if not scan:
        for key in ("env", "image", "pod"):
            yield (key,), f"without link_scan, engine none has no pod for {key}", "remove it, or set link_scan"
