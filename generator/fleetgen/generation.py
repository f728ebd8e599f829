"""`generate`: a project built, and `out/` brought in line with it or compared with it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.node import YamlNode
from fleetgen.errors import UsageError
from fleetgen.model.finding import Finding, Severity, distinct
from fleetgen.model.output import Removal
from fleetgen.output.plan import Plan, plan_output
from fleetgen.output.writer import forget_notices, stale_findings, write
from fleetgen.pipeline import Progress, Project, build
from fleetgen.pipeline.clusters import impact_finder
from fleetgen.project.folder import Folder
from fleetgen.project.layout import EMPTY_FILE, IGNORED_FILE
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.settings import COMMAND_LINE
from fleetgen.project.writing import locked


class Generation(Struct):
    project: Project
    written: Plan | None = None
    """None if nothing was to be written, or findings forbade it."""

    @property
    def leaving(self) -> dict[str, list[Removal]]:
        """By cluster: what has left `out/`, and is still deployed. Later runs have it too, until `mark_printed`."""
        return self.written.leaving if self.written else {}

    def mark_printed(self) -> None:
        if self.written:
            forget_notices(self.written)


def validate(
    folder: Folder,
    only: str | None = None,
    *,
    workflows: Sequence[Path] = (),
    pedantic: bool = False,
    progress: Progress | None = None,
) -> Project:
    """It looks at `out/` only where that decides whether `generate` would refuse an ignored or empty file."""
    project = build(folder, only, workflows=workflows, pedantic=pedantic, progress=progress)
    if not project.has_errors and _unread(project):
        with locked(folder.root, shared=True):
            _refuse_losses(project, _plan(project))
    return project


def generate(
    folder: Folder,
    only: str | None = None,
    *,
    check: bool = False,
    strict: bool = False,
    pedantic: bool = False,
    overrides: YamlNode | None = None,
    workflows: Sequence[Path] = (),
    progress: Progress | None = None,
) -> Generation:
    with locked(folder.root, shared=check):  # from before reading, so that of two runs the later input wins
        inputs = _read(folder, overrides)
        project = build(folder, only, inputs=inputs, workflows=workflows, pedantic=pedantic, progress=progress)
        if project.has_errors:
            return Generation(project)
        plan = _plan(project)
        _refuse_losses(project, plan)
        if project.status(strict=strict and not check):
            return Generation(project)
        if check or plan.obstacles:
            project.findings += distinct(plan.obstacles or stale_findings(plan))
            return Generation(project)
        write(plan)
    return Generation(project, plan)


def _read(folder: Folder, overrides: YamlNode | None) -> Inputs:
    inputs = read_project(folder, overrides)
    for finding in (one for one in inputs.findings if one.origin.file == COMMAND_LINE and one.is_error):
        raise UsageError(f"--set: {finding.message}", finding.hint)
    return inputs


def _plan(project: Project) -> Plan:
    identities = {name: cluster.identity for name, cluster in project.clusters.items()}
    out = project.inputs.settings.out
    return plan_output(project.folder.root, out, project.files, identities, impact_finder(), whole=project.only is None)


def _unread(project: Project) -> list[Finding]:
    """They are taken from the inputs, before `rules` has had its say: `off` may hide a warning, but not a loss."""
    return [finding for finding in project.inputs.findings if finding.rule in (IGNORED_FILE, EMPTY_FILE)]


def _refuse_losses(project: Project, plan: Plan) -> None:
    """A file that gave nothing may be the reason why something would be removed."""
    if (unread := _unread(project)) and (lost := next(plan.losses(), None)):
        errors = [
            replace(finding, severity=Severity.ERROR, message=f"{finding.message}, and generating would remove {lost}")
            for finding in unread
        ]
        said = {(finding.rule, finding.origin) for finding in unread}
        others = (finding for finding in project.findings if (finding.rule, finding.origin) not in said)
        project.findings = distinct([*errors, *others])
