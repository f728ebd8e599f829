"""The last lines of `validate` and `generate`. They go to standard error, whatever the format."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from fleetgen.model.text import counted, printable
from fleetgen.pipeline import Project
from fleetgen.report.findings.data import removals_data
from fleetgen.report.findings.printing import tally

if TYPE_CHECKING:
    from fleetgen.generation import Generation


def _say(*lines: str) -> None:
    sys.stdout.flush()
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def _extent(project: Project) -> str:
    runners = sum(len(cluster.runners) for cluster in project.clusters.values())
    pools = sum(not pool.excluded for cluster in project.clusters.values() for pool in cluster.pools)
    return f"{counted(runners, 'runner')} and {counted(pools, 'pool')} in {counted(len(project.clusters), 'cluster')}"


def _with_tally(sentence: str, project: Project) -> str:
    return f"{sentence}; {counts}." if (counts := tally(project)) else f"{sentence}."


def print_validated(project: Project) -> None:
    _say(f"{tally(project)}." if project.has_errors else _with_tally(f"Checked {_extent(project)}", project))


def print_generated(generation: "Generation", *, check: bool) -> None:
    project, out = generation.project, generation.project.inputs.settings.out
    if check:
        _say(f"{tally(project)}." if project.has_errors else _with_tally(f"{out}/ is up to date", project))
    elif generation.written is None:
        _say(f"{tally(project)}. Nothing was written.")
    else:
        counts = ", ".join(f"{count:,} {what}" for what, count in file_counts(generation).items() if count)
        _say(
            *_notices(generation),
            _with_tally(f"Generated {_extent(project)}. Files in {out}/: {counts or 'none'}", project),
        )


def file_counts(generation: "Generation") -> dict[str, int]:
    clusters = generation.written.clusters if generation.written else []
    changes = Counter("removed" if change.new is None else "written" for c in clusters for change in c.changes)
    unchanged = sum(len(cluster.files) for cluster in clusters) - changes["written"]
    return {"written": changes["written"], "removed": changes["removed"], "unchanged": unchanged}


def generation_data(generation: "Generation") -> dict[str, Any]:
    removals = removals_data(generation.leaving)
    return {"files": file_counts(generation), "removals": removals} if generation.written else {}


def _notices(generation: "Generation") -> Iterator[str]:
    assert generation.written
    for cluster, gone in generation.leaving.items():
        yield f"No longer in {generation.written.name}/{cluster}. Applying removes nothing, so run in that cluster:"
        yield from (f"  {one.removal}" for one in gone)
    for planned in generation.written.clusters:
        for path in planned.disowned:
            yield f"Kept {generation.written.name}/{planned.id}/{path}: no longer wanted, but not as fleetgen wrote it."
