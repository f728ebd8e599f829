"""One edit from start to end, under the project's lock: propose, check the result, write."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.errors import UnfinishedError
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.output import RECORD
from fleetgen.model.text import listed
from fleetgen.output.record import Record
from fleetgen.pipeline import Project, build
from fleetgen.pipeline.clusters import impact_finder
from fleetgen.pipeline.finding_changes import only_in
from fleetgen.project.file_texts import MAX_FILE_SIZE
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.writing import FileChange, locked, recover, save


class Proposal(Struct):
    summary: str
    """One sentence that is true once the edit is written, or that says why there is nothing to do."""
    files: dict[str, bytes] = {}
    """New contents, in an order in which the same command can finish after a kill."""
    move: tuple[str, str] | None = None
    """A folder to move once the files are written, and its new path."""
    notes: list[str] = []
    renamed: dict[str, str] = {}
    """Maps old cluster ids to new ones."""
    drains: str | None = None
    """The cluster that the edit pauses. Errors elsewhere in the project must not stop a pause."""
    inputs: Inputs | None = None
    """The project before the edit, if that has been read."""


class Edit(Struct):
    proposal: Proposal
    changes: list[FileChange]
    refusal: Project | None = None
    """The project as it would have been, with only the errors that the edit would have brought."""
    warned: Project | None = None
    """The project as it will be, with only the warnings that the edit brings."""
    old_errors: int = 0
    """How many errors the project had already. They stop `generate`, but not the edit."""

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.proposal.move)


def carry_out(folder: Folder, propose: Callable[[Folder], Proposal], *, dry_run: bool = False) -> Edit:
    with locked(folder.root, shared=dry_run):
        if not dry_run:
            recover(folder.root)
        read = RememberingFolder(folder)
        proposal = propose(read)
        changes = (
            FileChange(name, read.bytes(name) if read.has(name) else None, new) for name, new in proposal.files.items()
        )
        edit = Edit(proposal, [change for change in changes if change.old != change.new])
        if edit.changes:
            _check(edit, folder)
        if not (edit.is_empty or edit.refusal or dry_run):
            save(folder.root, edit.changes, proposal.move)
            if proposal.move:
                _record_move(folder, proposal.move[1])
    return edit


def _record_move(folder: Folder, moved: str) -> None:
    """Puts the folder's new name in its record. If this fails, `generate` does it.

    It has to come after the move, or the folder could be taken for a copy.
    """
    name = f"{moved}/{RECORD}"
    with suppress(FindingError, UnfinishedError):
        old = folder.bytes(name)
        record = replace(Record.decode(old, Origin(name)), folder=moved.rpartition("/")[2])
        save(folder.root, [FileChange(name, old, record.encoded())])


class RememberingFolder(Folder):
    """Reads each file once, so that what an edit started from is known even if the file then changes."""

    def __init__(self, folder: Folder) -> None:
        self._first_read: dict[str, bytes] = {}
        super().__init__(folder.root)

    def bytes(self, name: str, most: int = MAX_FILE_SIZE) -> bytes:
        if name not in self._first_read:
            self._first_read[name] = super().bytes(name, most)
        return self._first_read[name]


def _check(edit: Edit, folder: Folder) -> None:
    proposal = edit.proposal
    after = build(Folder(folder.root, proposal.files), proposal.drains)
    errors = [finding for finding in after.findings if finding.is_error]
    edit.old_errors = len(errors)
    if not (after.findings or proposal.renamed):
        return
    before = build(folder, proposal.drains, inputs=proposal.inputs)
    if not before.has_errors:
        warnings = [finding for finding in after.findings if not finding.is_error]
        edit.warned = replace(after, findings=only_in(warnings, before.findings, proposal.renamed))
    # One error hides others behind it, which a pause can bring to light but has not caused.
    if not (proposal.drains and before.has_errors) and (new := only_in(errors, before.findings, proposal.renamed)):
        edit.refusal = replace(after, findings=new, errors_elsewhere=0)
    if not errors:
        proposal.notes += _replaced_by_renaming(before, after, proposal.renamed)


def _replaced_by_renaming(before: Project, after: Project, renamed: dict[str, str]) -> Iterator[str]:
    """A central Argo CD tells clusters' Applications apart by the id, and a site's own outputs may too."""
    for old, new in renamed.items():
        removals = impact_finder().removals(before.files.get(old, {}), after.files.get(new, {}))
        if gone := [one.target for one in removals]:
            yield (
                "But these are named after the id, and will be replaced: "
                f"{listed((f'{one.kind} {one.name}' for one in gone), limit=4)}. "
                "`fleetgen diff` gives the commands that remove the old ones, and keep what they deploy."
            )
