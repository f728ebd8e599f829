"""Carries out a plan, so that a kill at any moment leaves every file whole, or reports it for `generate --check`."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice

from fleetgen.documents.credentials import masked
from fleetgen.model.finding import Finding, Origin
from fleetgen.model.output import RECORD
from fleetgen.output.plan import Plan
from fleetgen.project.writing import STAGING, FileChange, NewFolder, save

_HINT = "run `fleetgen generate`, and commit the result"
_MOST_DIFF_LINES = 40
_MOST_DIFFS = 20


def write(plan: Plan) -> None:
    """The order is safe to stop anywhere, so the next run needs to undo nothing.

    First come the notices and a record that owns both the old and the new files. Then come the files in subfolders,
    the files at the top that may refer to those, the removals, and the final record.
    """
    stages: list[list[FileChange | NewFolder]] = [[], [], [], [], []]
    claims, writes, indexes, removals, records = stages
    claims += (FileChange(notice.file, None, notice.encoded()) for notice in plan.notices)
    for cluster in plan.clusters:
        if not (plan.folder / cluster.id).exists():
            writes.append(
                NewFolder(cluster.id, {path: new or b"" for path, _, new in (*cluster.changes, cluster.record)})
            )
            continue
        record, current = f"{cluster.id}/{RECORD}", cluster.record.old
        if cluster.changes and cluster.interim != current:
            claims.append(FileChange(record, current, current := cluster.interim))
        for path, old, new in cluster.changes:
            stage = removals if new is None else writes if "/" in path else indexes
            stage.append(FileChange(f"{cluster.id}/{path}", old, new))
        if cluster.record.new != current:
            records.append(FileChange(record, current, cluster.record.new))
    if plan.has_staging or any(stages):
        save(plan.folder, [change for stage in stages for change in stage], is_generated=True)


def forget_notices(plan: Plan) -> None:
    for file in (*plan.unprinted, *(notice.file for notice in plan.notices)):
        (plan.folder / file).unlink(missing_ok=True)


def stale_findings(plan: Plan) -> Iterator[Finding]:
    shown = 0
    for cluster in plan.clusters:
        record = [cluster.record] if cluster.record.old != cluster.record.new and not cluster.changes else []
        for change in (*cluster.changes, *record):
            state = "missing" if change.old is None else "left over" if change.new is None else "out of date"
            line, diff = _diff(change) if shown < _MOST_DIFFS and state == "out of date" else (1, "")
            shown += bool(diff)
            origin = Origin(f"{plan.name}/{cluster.id}/{change.name}", line)
            yield Finding("stale-output", f"the file is {state}", origin, _HINT, clusters=(cluster.id,), detail=diff)
    for file in plan.unprinted:
        message = "an earlier run stopped before it could print what has to be uninstalled"
        yield Finding("stale-output", message, Origin(f"{plan.name}/{file}"), _HINT)
    if plan.has_staging:
        yield Finding("stale-output", "an earlier run stopped while writing", Origin(f"{plan.name}/{STAGING}"), _HINT)


def _diff(change: FileChange) -> tuple[int, str]:
    """The first line that differs, and the diff from what is there to what is wanted."""
    texts = (masked((content or b"").decode(errors="replace")) for content in (change.old, change.new))
    old, new = (text.split("\n") for text in texts)
    first = next((number for number, pair in enumerate(zip(old, new, strict=False), 1) if pair[0] != pair[1]), 1)
    lines = list(islice(unified_diff(old, new, n=2, lineterm=""), 2, 3 + _MOST_DIFF_LINES))
    lines[_MOST_DIFF_LINES:] = ["..."] * (len(lines) > _MOST_DIFF_LINES)
    return first, "\n".join(lines)
