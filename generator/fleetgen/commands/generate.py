"""`generate`: writes the output folder, and says what changed in it."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from fleetgen.commands.common.options import Directory, FindingsAs, OnlyCluster, Pedantic, Strict, Workflows
from fleetgen.commands.common.printing import default_format, extent, print_findings, say, tally, with_tally
from fleetgen.commands.common.terminal import progress, was_delivered
from fleetgen.generation import Generation, generate
from fleetgen.model.text import counted
from fleetgen.output.deployed import moved_applications
from fleetgen.project.folder import Folder
from fleetgen.reports.text import removal_lines, removals_data


def print_generated(generation: Generation, *, check: bool) -> None:
    project, out = generation.project, generation.project.inputs.settings.out
    if check:
        say(f"{tally(project)}." if project.has_errors else with_tally(f"{out}/ is up to date", project))
    elif generation.written is None:
        say(f"{tally(project)}. Nothing was written.")
    else:
        counts = ", ".join(f"{count:,} {what}" for what, count in file_counts(generation).items() if count)
        say(
            *_notices(generation),
            with_tally(f"Generated {extent(project)}. Files in {out}/: {counts or 'none'}", project),
        )


def file_counts(generation: Generation) -> dict[str, int]:
    clusters = generation.written.clusters if generation.written else []
    changes = Counter("removed" if change.new is None else "written" for c in clusters for change in c.changes)
    unchanged = sum(len(cluster.files) for cluster in clusters) - changes["written"]
    return {"written": changes["written"], "removed": changes["removed"], "unchanged": unchanged}


def generation_data(generation: Generation) -> dict[str, Any]:
    removals = removals_data(generation.leaving)
    return {"files": file_counts(generation), "removals": removals} if generation.written else {}


def _notices(generation: Generation) -> Iterator[str]:
    assert generation.written
    for cluster, gone in generation.leaving.items():
        yield from removal_lines(f"{generation.written.name}/{cluster}", gone)
    for planned in generation.written.clusters:
        if moved := moved_applications(planned.removed, planned.files):
            yield (
                f"Moved {counted(len(moved), 'Application')} of {generation.written.name}/{planned.id} from manifests/ "
                "to argocd/. Before you merge this, make whatever syncs them read both folders, "
                "or it prunes them and their runners. docs/upgrading.md says how."
            )
        for path in planned.disowned:
            yield f"Kept {generation.written.name}/{planned.id}/{path}: no longer wanted, but not as fleetgen wrote it."
    for name in generation.written.copies:
        yield f"Kept {generation.written.name}/{name}: no cluster has this id, but the folder may be a copy of yours."


def command(
    directory: Directory = None,
    cluster: OnlyCluster = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail if out/ is out of date.")] = False,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Override a key of every cluster, for this run only. May be repeated.",
        ),
    ] = None,
    workflows: Workflows = None,
    form: FindingsAs = None,
    strict: Strict = False,
    pedantic: Pedantic = False,
) -> None:
    """Check the project, and write what each cluster deploys to out/. On any error, nothing is written."""

    overrides = None
    if assignments:
        from fleetgen.editing.values import parse_overrides  # it loads a second YAML library

        overrides = parse_overrides(assignments)
    with progress("Rendering") as update:
        generation = generate(
            Folder.find(directory),
            cluster,
            check=check,
            strict=strict,
            pedantic=pedantic,
            overrides=overrides,
            workflows=workflows or (),
            progress=update,
        )
    print_findings(generation.project, form or default_format(), generation_data(generation))
    print_generated(generation, check=check)
    if was_delivered(sys.stderr) or (form == "json" and was_delivered(sys.stdout)):
        generation.mark_printed()
    raise typer.Exit(generation.project.status(strict=strict))
