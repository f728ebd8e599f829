"""Carries out a plan, so that a kill at any moment leaves every file whole and no wanted file missing."""

from fleetgen.model.output import RECORD
from fleetgen.output.plan import Plan
from fleetgen.project.writing import FileChange, save


def write(plan: Plan) -> None:
    """The order is safe to stop anywhere, so the next run needs to undo nothing.

    First come the notices and a record that owns both the old and the new files. Then come the files in subfolders,
    the files at the top that may refer to those, the removals, and the final record.
    """
    stages: list[list[FileChange]] = [[], [], [], [], []]
    claims, writes, indexes, removals, records = stages
    claims += (FileChange(notice.file, None, notice.encoded()) for notice in plan.notices)
    for cluster in plan.clusters:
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
