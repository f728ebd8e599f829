"""`import`: defs whose output is what a team's own files deploy."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from fleetgen.commands.common.comparison import print_comparison
from fleetgen.commands.common.options import (
    ChartVersion,
    Directory,
    Namespace,
    ReadContext,
    Region,
    Variables,
    parse_variables,
)
from fleetgen.commands.common.printing import Report, print_text, say, tally, wrapped
from fleetgen.commands.common.sources import sources
from fleetgen.delivery import writable
from fleetgen.documents.credentials import masked
from fleetgen.errors import UsageError
from fleetgen.importing.run import Import, Options, run_import
from fleetgen.model.text import counted
from fleetgen.pipeline import Project
from fleetgen.project.file_texts import FileTexts

Paths = Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help="Files, or folders to search.")]
NewCluster = Annotated[str, typer.Option("--cluster", metavar="ID", help="The id of their cluster in the project.")]


def command(
    cluster: NewCluster,
    paths: Paths = None,
    context: ReadContext = None,
    namespace: Namespace = None,
    chart_version: ChartVersion = None,
    region: Region = None,
    variables: Variables = None,
    directory: Directory = None,
) -> None:
    """Write defs for the scale sets that you already run. Starts a project, or adds to one."""
    if not (paths or context):
        raise UsageError("there is nothing to import", "name files or folders, or a cluster with --context NAME")
    named, supplied = sources(paths or (), context)
    options = Options(cluster, namespace, chart_version, region, supplied)
    done = run_import(named, parse_variables(variables), directory, options)
    print_import(done)
    raise typer.Exit(int(not done.is_clean))


def print_import(done: Import) -> None:
    """Findings and differences go to standard output, and all else to standard error."""
    report = Report(done.findings, done.originals)
    print_text(report, sys.stdout)
    if done.project is None:
        say(f"{tally(report)}. Nothing was written.")
        return
    is_explained = any(finding.is_error for finding in done.findings)
    if done.project.has_errors and not is_explained:
        errors = [finding for finding in done.project.findings if finding.is_error]
        print_text(Report(errors, FileTexts(done.project.folder.root)), sys.stdout)  # their lines have copied literals
    if done.comparison and done.differs:
        print_comparison(replace(done.comparison, gaps=[], assumptions=[]), "text", full=False)
        print()
    notes = _bulleted("Before you deploy:", done.plan.notes)
    say(*map(masked, (*_written(done, done.project), *notes, *_verdict(done, done.project))))


def _written(done: Import, project: Project) -> Iterator[str]:
    if count := len(done.plan.defs) + done.plan.joined:
        merged, sets = done.plan.joined, counted(count, "scale set")
        joined = f" {counted(merged, 'def')} of the project now serve{'s' * (merged == 1)} it too." if merged else ""
        yield f"Imported {sets} into {done.cluster}, for {writable(done.plan.tool).title}.{joined}"
    else:
        yield f"{done.cluster} has no scale set to gain from these files."
    for verb, names in (("created", list(done.files.new)), ("added to", [one.name for one in done.files.changed])):
        folders: dict[str, list[str]] = {}
        for name in sorted(os.path.relpath(project.folder.root / name) for name in names):
            folders.setdefault(os.path.dirname(name), []).append(name)
        for folder, files in folders.items():
            yield f"  {verb} {files[0] if len(files) == 1 else f'{len(files)} files in {folder}/'}"


def _bulleted(heading: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        yield heading
    for item in items:
        yield from wrapped(item, "  - ").splitlines()


def _verdict(done: Import, project: Project) -> Iterator[str]:
    if done.findings:
        yield f"The originals have {tally(Report(done.findings, done.originals))}, above. Nothing was fixed on the way."
    elsewhere = os.path.relpath(project.folder.root)
    there = "" if elsewhere == "." else f" -C {shlex.quote(elsewhere)}"
    if project.has_errors:
        yield f"Errors keep the output from being compared. Fix what `fleetgen validate{there}` shows,"
        yield "and then compare it with `fleetgen diff --against`."
        return
    if done.comparison:
        if done.differs:
            yield "The output differs, as above, from the originals."
        elif done.comparison.complete:
            yield "The output is the same as the originals."
        else:
            yield "The output may differ from the originals."
        yield from _bulleted("This was not compared:", done.comparison.gaps)
        yield from _bulleted("It was only assumed that:", done.comparison.assumptions)
    yield f"Next, run `fleetgen generate{there}`."
