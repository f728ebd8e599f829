"""`generate`: a project built, and `out/` brought in line with it or compared with it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fleetgen.model.finding import distinct
from fleetgen.model.output import Deployed
from fleetgen.output.deployed import leaving
from fleetgen.output.plan import Plan, plan_output
from fleetgen.output.stale import stale_findings
from fleetgen.output.writer import write
from fleetgen.pipeline import Progress, Project, build
from fleetgen.project.folder import Folder
from fleetgen.project.lock import locked


@dataclass(slots=True)
class Generation:
    project: Project
    written: Plan | None = None
    """None if nothing was to be written, or findings forbade it."""
    leaving: dict[str, list[Deployed]] = field(default_factory=dict)
    """By cluster: what has left `out/`, and is still deployed."""


def generate(
    folder: Folder,
    only: str | None = None,
    *,
    check: bool = False,
    strict: bool = False,
    progress: Progress | None = None,
) -> Generation:
    with locked(folder.root, shared=check):  # from before reading, so that of two runs the later input wins
        project = build(folder, only, progress=progress)
        if project.has_errors or (strict and project.findings and not check):
            return Generation(project)
        identities = {name: cluster.identity for name, cluster in project.clusters.items()}
        plan = plan_output(folder.root, project.inputs.settings.out, project.files, identities, whole=only is None)
        if check or plan.obstacles:
            project.findings += distinct(plan.obstacles or stale_findings(plan))
            return Generation(project)
        write(plan)
    return Generation(project, plan, dict(_leaving(plan)))


def _leaving(plan: Plan) -> Iterator[tuple[str, list[Deployed]]]:
    """A folder that goes may be that of a cluster that lives on under another id, with most of what it had."""
    living = {cluster.identity: cluster for cluster in plan.clusters if cluster.record.new is not None}
    for cluster in plan.clusters:
        before = {path: old.decode(errors="replace") for path, old, _ in cluster.changes if old is not None}
        if cluster.record.new is None:
            after = living[cluster.identity].files if cluster.identity in living else {}
        else:
            after = {path: cluster.files[path] for path, _, new in cluster.changes if new is not None}
        if before and (gone := leaving(before, after)):
            yield cluster.id, gone
