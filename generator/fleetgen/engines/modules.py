"""For engines that render one object for each module, whose defs then have to agree."""

from collections.abc import Iterator, Sequence

from fleetgen.engines import by_module
from fleetgen.model.finding import Finding, Related
from fleetgen.project.cluster import Cluster
from fleetgen.rules.registry import finding


def disagreements(cluster: Cluster, engine: str, keys: Sequence[str], whole: str) -> Iterator[Finding]:
    """`keys` are in the block that is named after the engine, and `whole` is what a module becomes."""
    for first, *others in by_module(r for r in cluster.runners if r.engine.name == engine).values():
        for runner, key in ((runner, key) for runner in others for key in keys):
            if runner.source.get(engine, key) != first.source.get(engine, key):
                odd, rest = (runner, first) if runner.sets(engine, key) else (first, runner)
                yield finding(
                    f"a module is one {whole}, and {rest.name} has another {engine}.{key}",
                    at=odd.at(engine, key),
                    related=[Related(rest.owner, "the other def")],
                    hint="set it alike for all of the module's defs, or move this def to a module of its own",
                    about=[odd],
                )
