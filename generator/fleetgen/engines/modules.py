"""A check for engines that render one object for each module, whose defs then have to agree."""

from collections.abc import Iterator, Mapping

from fleetgen.engines import by_module
from fleetgen.model.finding import Finding, Related
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import finding


def disagreements(settings: Mapping[Runner, Mapping[str, object]], whole: str) -> Iterator[Finding]:
    """`settings` has the values that must agree, by their keys. `whole` names the object that a module becomes."""
    for first, *others in by_module(settings).values():
        engine = first.engine.name
        for runner, key in ((runner, key) for runner in others for key in settings[first]):
            if settings[runner][key] != settings[first][key]:
                odd, rest = (runner, first) if runner.sets(engine, key) else (first, runner)
                yield finding(
                    f"a module is one {whole}, and {rest.name} has another {engine}.{key}",
                    at=odd.at(engine, key),
                    related=[Related(rest.owner, "the other def")],
                    hint="set it alike for all of the module's defs, or move this def to a module of its own",
                    about=[odd],
                )
