"""`lint`: the rules, on files that fleetgen did not write."""

import fnmatch
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from fleetgen.commands.common.options import (
    ChartVersion,
    FindingsAs,
    Namespace,
    Pedantic,
    ReadContext,
    Region,
    Strict,
    Variables,
    parse_variables,
)
from fleetgen.commands.common.printing import Report, default_format, print_findings, say, tally, wrapped
from fleetgen.commands.common.sources import sources
from fleetgen.delivery.release import Installation
from fleetgen.documents.credentials import masked
from fleetgen.documents.unknowns import is_unknown
from fleetgen.errors import UsageError
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.repository import Repository, listed_kinds
from fleetgen.model.access import Trust
from fleetgen.model.text import counted, listed, quoted, suggestion
from fleetgen.pipeline.clusters import known_rules
from fleetgen.pipeline.linting import Linted, lint, read_files
from fleetgen.rules.policy import is_ignored
from fleetgen.rules.registry import with_checks

SomePaths = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[PATH]...", help="Files, folders to search, or - for standard input. Default: this folder."
    ),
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
Trusted = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="Scale sets that never run a stranger's code. May be repeated.")
]
Untrusted = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="Scale sets that run code from anyone. It beats --trusted.")
]
_MOST_LINES = 12


def command(
    paths: SomePaths = None,
    context: ReadContext = None,
    namespace: Namespace = None,
    chart_version: ChartVersion = None,
    region: Region = None,
    memory_overhead: MemoryOverhead = None,
    variables: Variables = None,
    whole_fleet: WholeFleet = False,
    external_runners: ExternalRunners = None,
    trusted: Trusted = None,
    untrusted: Untrusted = None,
    allow: Allow = None,
    form: FindingsAs = None,
    strict: Strict = False,
    pedantic: Pedantic = False,
) -> None:
    """Check the ARC releases, Ray clusters and NodePools that you already have. Needs no project."""
    allowed, names = set(allow or ()), with_checks(known_rules())
    if (unknown := min(allowed - names.keys(), default=None)) is not None:
        raise UsageError(f"no rule is called {quoted(unknown)}", suggestion(unknown, names, "see `fleetgen rules`"))
    if memory_overhead is not None and not 0 <= memory_overhead <= 0.5:
        raise UsageError("--vm-memory-overhead must be from 0 to 0.5", "write 6% as 0.06")
    named, supplied = sources(paths or ([] if context else [Path()]), context)
    files = read_files(named, parse_variables(variables), supplied=supplied)
    linted = lint(
        Repository(files, namespace, chart_version),
        region=region,
        memory_overhead=memory_overhead,
        external_runners=external_runners or (),
        is_whole_fleet=whole_fleet,
        pedantic=pedantic,
        trust=dict.fromkeys(trusted or (), Trust.TRUSTED) | dict.fromkeys(untrusted or (), Trust.UNTRUSTED),
    )
    for glob in untrusted or ():
        if not any(fnmatch.filter(map(str.lower, one.labels), glob.lower()) for one in linted.registered):
            hint = suggestion(glob, [scale_set.name for scale_set in linted.registered])
            raise UsageError(f"--untrusted {quoted(glob)} matches no scale set", hint)
    unallowed = [finding for finding in linted.findings if allowed.isdisjoint(finding.names)]
    report = Report([finding for finding in unallowed if not is_ignored(finding, files)], files)
    print_findings(report, form or default_format(), summary_data(files, linted))
    say(*summary_lines(files, linted, report, ignored=len(unallowed) - len(report.findings)))
    raise typer.Exit(int(any(strict or one.is_error for one in report.findings)))


def summary_data(files: ForeignFiles, linted: Linted) -> dict[str, Any]:
    scale_sets = list(map(_scale_set_data, linted.installed))
    objects = {kind: linted.kinds[kind] for kind in listed_kinds(files)}
    read = {"scale_sets": scale_sets, "objects": objects, "passed_over": files.passed_over}
    read["workflows"] = len(files.workflows)
    return {"read": read, "not_checked": list(_unchecked(files, linted))}


def _scale_set_data(found: Installation) -> dict[str, Any]:
    release = found.release
    places = {"namespace": found.namespace, "cluster": release.cluster or release.deployed_from}
    return {
        "release": release.name,
        "tool": release.tool,
        "file": release.file,
        "name": found.name if found.stated_name else None,
        **{key: None if is_unknown(value) else value or None for key, value in places.items()},
        "unknown": list(map(masked, found.unknown_paths)),
    }


def summary_lines(files: ForeignFiles, linted: Linted, report: Report, *, ignored: int) -> Iterator[str]:
    if linted.installed or linted.kinds or not linted.findings:
        yield from wrapped(_read(files, linted), hanging=0).splitlines()
    if unchecked := list(_unchecked(files, linted)):
        yield "Not checked:"
    for line in unchecked[:_MOST_LINES]:
        yield from wrapped(line, "  - ").splitlines()
    if len(unchecked) > _MOST_LINES:
        yield f"  - {len(unchecked) - _MOST_LINES} more, which --format json lists."
    accepted = {"allowed": len(linted.findings) - len(report.findings) - ignored, "ignored": ignored}
    accepted["more with --pedantic"] = linted.held_back
    if linted.findings or linted.installed or linted.kinds or files.workflows:
        counts = (f"{count:,} {how}" for how, count in accepted.items() if count)
        yield "; ".join([tally(report) or "No errors or warnings", *counts]) + "."


def _read(files: ForeignFiles, linted: Linted) -> str:
    tools = Counter(one.release.noun for one in linted.installed)
    sets = f"{counted(len(linted.installed), 'scale set')} from {listed(counted(n, tool) for tool, n in tools.items())}"
    objects = [
        counted(linted.kinds[kind], kind).replace("sss", "sses") for kind in listed_kinds(files) if linted.kinds[kind]
    ]
    objects += [counted(len(files.workflows), "workflow")] if files.workflows else []
    others = f" Passed over {counted(files.passed_over, 'other file')}." if files.passed_over else ""
    if linted.installed:
        return f"Read {', with '.join(filter(None, [sets, listed(objects)]))}.{others}"
    if objects:
        lacking = "" if files.workload_kinds & linted.kinds.keys() else ", and found no scale set"
        return f"Read {listed(objects)}{lacking}.{others}"
    return f"Found no scale set (chart {files.chart.name}) and no NodePool to check.{others}"


def _which(names: Iterable[str], linted: Linted) -> str:
    some = list(names)
    return "the runners" if len(some) == len(linted.installed) else listed(dict.fromkeys(some), limit=3)


def _unchecked(files: ForeignFiles, linted: Linted) -> Iterator[str]:
    if linted.unplaced:
        yield (
            f"Whether any node has room for {_which(linted.unplaced, linted)}. Name their NodePools too, "
            "or ask their cluster with --context NAME."
        )
    yield from _unknown_values(files, linted)
    homeless = [one.name for one in linted.installed if not one.namespace]
    if homeless and linted.kinds["ResourceQuota"] + linted.kinds["LimitRange"]:
        yield f"Which ResourceQuotas and LimitRanges apply to {_which(homeless, linted)}. Give --namespace."
    for what in dict.fromkeys(files.skipped.values()):
        yield f"{what}: {listed((name for name, one in files.skipped.items() if one == what), limit=3)}."
    places: dict[tuple[str, str], list[str]] = {}
    named = {placeholder.origin for placeholder in files.placeholders}
    for finding in (finding for finding in linted.unchecked if finding.origin not in named):
        what = masked(finding.message).removesuffix(" are not checked")
        places.setdefault((what, finding.hint_without_defs), []).append(str(finding.origin))
    for (what, hint), origins in places.items():
        yield f"{_sentence(what)} ({listed(dict.fromkeys(origins), limit=2)}).{hint and f' {_sentence(hint)}.'}"


def _sentence(text: str) -> str:
    starts_with_a_name = not text.partition(" ")[0].isalpha()
    return text if starts_with_a_name else text[:1].upper() + text[1:]


def _unknown_values(files: ForeignFiles, linted: Linted) -> Iterator[str]:
    if targets := linted.workflows.unmatched:
        yield (
            f"Whether other runners take the jobs for {listed(targets)}. No scale set in these files does. "
            "If there are no others, give --whole-fleet."
        )
    if later := [str(origin) for origin in linted.workflows.at_run_time]:
        yield f"The runs-on that only a run can tell, at {listed(later, limit=3)}."
    if names := sorted({one.name for one in files.placeholders}):
        shown = listed((f"${{{name}}}" for name in names), limit=4)
        yield f"The values that use {shown}. Fill them in with --var NAME=VALUE."
