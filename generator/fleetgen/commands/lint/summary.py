"""What `lint` read, and what it could not check."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from fleetgen.commands.common.printing import Report, tally
from fleetgen.documents.redaction import is_redacted
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.unknowns import unknown_parts
from fleetgen.model.text import counted, listed
from fleetgen.model.version import parse_version
from fleetgen.pipeline.linting import COUNTED_KINDS, Linted

_HOLDERS = {
    "values": "values file",
    "helmfile": "helmfile release",
    "argocd": "Argo CD Application",
    "flux": "Flux HelmRelease",
    "manifests": "AutoscalingRunnerSet",
}
_MOST_LINES = 12
_WIDTH = 100


def summary_data(files: ForeignFiles, linted: Linted) -> dict[str, Any]:
    scale_sets = [
        {"release": one.name, "tool": one.tool, "file": one.holder.document.fallback.file} for one in linted.releases
    ]
    objects = {kind: linted.kinds[kind] for kind in COUNTED_KINDS}
    read = {"scale_sets": scale_sets, "objects": objects, "passed_over": files.passed_over}
    read["workflows"] = len(files.workflows)
    return {"read": read, "not_checked": list(_unchecked(files, linted))}


def summary_lines(files: ForeignFiles, linted: Linted, report: Report, *, ignored: int) -> Iterator[str]:
    if linted.releases or linted.kinds or not linted.findings:
        yield from _wrapped(_read(files, linted))
    if unchecked := list(_unchecked(files, linted)):
        yield "Not checked:"
    for line in unchecked[:_MOST_LINES]:
        yield from _wrapped(line, "  - ")
    if len(unchecked) > _MOST_LINES:
        yield f"  - {len(unchecked) - _MOST_LINES} more, which --format json lists."
    accepted = {"allowed": len(linted.findings) - len(report.findings) - ignored, "ignored": ignored}
    if linted.findings or linted.releases or linted.kinds or files.workflows:
        counts = (f"{count:,} {how}" for how, count in accepted.items() if count)
        yield "; ".join([tally(report) or "No errors or warnings", *counts]) + "."


def _wrapped(text: str, bullet: str = "") -> list[str]:
    indents: dict[str, Any] = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    return textwrap.wrap(text, _WIDTH, break_on_hyphens=False, break_long_words=False, **indents)


def _read(files: ForeignFiles, linted: Linted) -> str:
    tools = Counter(_HOLDERS[one.tool] for one in linted.releases)
    parts = [
        f"{counted(len(linted.releases), 'scale set')} from {listed(counted(n, tool) for tool, n in tools.items())}"
    ]
    objects = [counted(linted.kinds[kind], kind).replace("sss", "sses") for kind in COUNTED_KINDS if linted.kinds[kind]]
    objects += [counted(len(files.workflows), "workflow")] if files.workflows else []
    others = f" Passed over {counted(files.passed_over, 'other file')}." if files.passed_over else ""
    if linted.releases:
        return f"Read {', with '.join(filter(None, [*parts, listed(objects)]))}.{others}"
    if objects:
        return f"Read {listed(objects)}, and found no scale set.{others}"
    return f"Found no scale set (chart gha-runner-scale-set) and no NodePool to check.{others}"


def _which(names: Iterable[str], linted: Linted) -> str:
    some = list(names)
    return "the runners" if len(some) == len(linted.releases) else listed(dict.fromkeys(some), limit=3)


def _unchecked(files: ForeignFiles, linted: Linted) -> Iterator[str]:
    if linted.unplaced:
        yield (
            f"Whether any node has room for {_which(linted.unplaced, linted)}. Name their NodePools too, "
            "or a file from `kubectl get nodes,daemonsets -A -o yaml`."
        )
    yield from _unknown_values(files, linted)
    newer = (one for one in linted.scale_sets if one.features or one.mode.value == "kubernetes-novolume")
    if unsure := [one.name.value for one in newer if not parse_version(one.chart_version.value)]:
        yield f"Whether the chart is new enough for {_which(unsure, linted)}. Give --chart-version."
    homeless = [one.name for one in linted.releases if not (one.namespace or one.values["namespaceOverride"])]
    if homeless and linted.kinds["ResourceQuota"] + linted.kinds["LimitRange"]:
        yield f"Which ResourceQuotas and LimitRanges apply to {_which(homeless, linted)}. Give --namespace."
    for what in dict.fromkeys(files.skipped.values()):
        yield f"{what}: {listed((name for name, one in files.skipped.items() if one == what), limit=3)}."
    if linted.unrecognised_files:
        where = listed(linted.unrecognised_files, limit=3)
        yield f"The githubConfigUrl in {where} is in no form that lint reads. Render the values, and name the result."
    places: dict[str, list[str]] = {}
    for finding in linted.unchecked:
        places.setdefault(finding.message, []).append(str(finding.origin))
    for message, origins in places.items():
        starts_with_a_name = not message.partition(" ")[0].isalpha()
        yield f"{message if starts_with_a_name else message[:1].upper() + message[1:]} ({listed(origins, limit=2)})."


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
    named = {one.origin for one in files.placeholders}
    origins = (part.at() for one in linted.releases for part in unknown_parts(one.values) if not is_redacted(part.data))
    if others := dict.fromkeys(str(origin) for origin in origins if origin not in named):
        yield f"The values that another tool fills in ({listed(others, limit=3)})."
