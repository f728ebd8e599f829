"""`lint`: the rules, on files that fleetgen did not write."""

from pathlib import Path
from typing import Annotated

import typer

from fleetgen.commands.common.options import (
    ChartVersion,
    FindingsAs,
    Namespace,
    Pedantic,
    Region,
    Strict,
    Variables,
    parse_variables,
)
from fleetgen.commands.common.printing import Report, default_format, print_findings, say
from fleetgen.commands.lint.summary import summary_data, summary_lines
from fleetgen.errors import UsageError
from fleetgen.foreign.repository import Repository
from fleetgen.model.text import quoted, suggestion
from fleetgen.pipeline.clusters import known_rules
from fleetgen.pipeline.linting import lint, read_files
from fleetgen.rules.policy import is_ignored
from fleetgen.rules.registry import with_checks

SomePaths = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH]...", help="Files, or folders to search. Default: this folder.")
]
Allow = Annotated[
    list[str] | None, typer.Option("--allow", metavar="RULE", help="Accept this rule's findings. May be repeated.")
]
MemoryOverhead = Annotated[
    float | None,
    typer.Option(
        "--vm-memory-overhead", metavar="SHARE", help="Karpenter's vmMemoryOverheadPercent, if it is not 0.075."
    ),
]
WholeFleet = Annotated[
    bool, typer.Option("--whole-fleet", help="These are all the scale sets, so report every job that none takes.")
]
ExternalRunners = Annotated[
    list[str] | None,
    typer.Option("--external-runners", metavar="GLOB", help="Labels that others provide. May be repeated."),
]


def command(
    paths: SomePaths = None,
    namespace: Namespace = None,
    chart_version: ChartVersion = None,
    region: Region = None,
    memory_overhead: MemoryOverhead = None,
    variables: Variables = None,
    whole_fleet: WholeFleet = False,
    external_runners: ExternalRunners = None,
    allow: Allow = None,
    form: FindingsAs = None,
    strict: Strict = False,
    pedantic: Pedantic = False,
) -> None:
    """Check the ARC values, Applications, HelmReleases and NodePools that you already have. Needs no project."""
    allowed, names = set(allow or ()), with_checks(known_rules())
    if (unknown := min(allowed - names.keys(), default=None)) is not None:
        raise UsageError(f"no rule is called {quoted(unknown)}", suggestion(unknown, names, "see `fleetgen rules`"))
    if memory_overhead is not None and not 0 <= memory_overhead <= 0.5:
        raise UsageError("--vm-memory-overhead must be from 0 to 0.5", "write 6% as 0.06")
    files = read_files(paths or [Path()], parse_variables(variables))
    linted = lint(
        Repository(files, namespace, chart_version),
        region=region,
        memory_overhead=memory_overhead,
        external_runners=external_runners or (),
        is_whole_fleet=whole_fleet,
        pedantic=pedantic,
    )
    unallowed = [finding for finding in linted.findings if allowed.isdisjoint(finding.names)]
    report = Report([finding for finding in unallowed if not is_ignored(finding, files)], files)
    print_findings(report, form or default_format(), summary_data(files, linted))
    say(*summary_lines(files, linted, report, ignored=len(unallowed) - len(report.findings)))
    raise typer.Exit(int(any(strict or one.is_error for one in report.findings)))
