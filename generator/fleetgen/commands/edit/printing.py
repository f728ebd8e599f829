"""What an editing command did, would do, or refused to do."""

import sys
from collections.abc import Iterator
from difflib import unified_diff

from fleetgen.commands.common.printing import print_text, tally
from fleetgen.commands.common.terminal import console
from fleetgen.documents.credentials import masked
from fleetgen.editing.transaction import Edit
from fleetgen.model.text import counted, listed, printable
from fleetgen.project.file_texts import decode
from fleetgen.project.writing import FileChange

_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


def print_edit(edit: Edit, *, dry_run: bool) -> None:
    """Errors and the diff go to standard output, and all else to standard error."""
    if edit.refusal:
        print_text(edit.refusal, sys.stdout)
    elif dry_run:
        terminal = console()
        for line in (line for change in edit.changes for line in _diff(change)):
            terminal.print(printable(line), style=_COLOURS.get(line[:1]), soft_wrap=True)
    sys.stdout.flush()
    if edit.warned and not edit.refusal:
        print_text(edit.warned, sys.stderr)
    for line in _closing(edit, dry_run):
        print(printable(masked(line)), file=sys.stderr)


def _diff(change: FileChange) -> Iterator[str]:
    texts = (masked(decode(content or b"", change.name)) for content in (change.old, change.new))
    old, new = (text.removesuffix("\n").split("\n") for text in texts)
    return unified_diff(old, new, f"a/{change.name}", f"b/{change.name}", lineterm="")


def _closing(edit: Edit, dry_run: bool) -> Iterator[str]:
    proposal = edit.proposal
    if edit.refusal:
        yield f"The edit would bring {tally(edit.refusal)}. Nothing was written."
        return
    if edit.is_empty:
        yield f"Nothing to change. {proposal.summary}."
        return
    yield f"{'Would be: ' if dry_run else ''}{proposal.summary}."
    yield from proposal.notes
    if edit.old_errors:
        yield f"`fleetgen generate` will stop at {counted(edit.old_errors, 'error')} that this edit did not cause."
    if dry_run:
        yield "Nothing was written."
        return
    names = [change.name for change in edit.changes]
    files = listed(names) if len(names) < 4 else counted(len(names), "file")
    narrowed = f" --cluster {proposal.drains}" if proposal.drains else ""
    yield f"{f'Changed {files}. ' if names else ''}Next, run `fleetgen generate{narrowed}`."
