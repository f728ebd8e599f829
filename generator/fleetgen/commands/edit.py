"""The commands that edit a project's files: `set`, `unset`, `rename-cluster`, `pause` and `resume`."""

import sys
from collections.abc import Callable, Iterator
from difflib import unified_diff
from pathlib import Path
from typing import Annotated

import typer

from fleetgen.commands.common.completion import cluster_ids, runner_and_fleet_names
from fleetgen.commands.common.options import Directory, OnlyCluster, OnlyFleets
from fleetgen.commands.common.printing import print_text, say, tally
from fleetgen.commands.common.terminal import console
from fleetgen.documents.credentials import masked
from fleetgen.editing.transaction import Edit, Proposal, carry_out
from fleetgen.model.text import counted, listed, printable
from fleetgen.project.file_texts import decode
from fleetgen.project.folder import Folder
from fleetgen.project.writing import FileChange

ClusterId = Annotated[str, typer.Argument(metavar="ID", help="A cluster's id.", autocompletion=cluster_ids)]
NameOrGlob = Annotated[
    str,
    typer.Argument(
        metavar="NAME",
        help="A runner's or a fleet's name, or a glob such as 'h100-*'.",
        autocompletion=runner_and_fleet_names,
    ),
]
OfType = Annotated[
    str | None, typer.Option("--type", metavar="TYPE", help="Only a fleet's pools of this instance type.")
]
DottedKey = Annotated[str, typer.Argument(metavar="KEY", help="Such as max_runners, location.zone or env.NAME.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check the edit and print it as a diff; write nothing.")]
InModule = Annotated[
    str | None, typer.Option("--module", metavar="NAME", help="The def's module, if several have a def of that name.")
]
_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


def _run(directory: Path | None, propose: Callable[[Folder], Proposal], dry_run: bool) -> None:
    """Errors and the diff go to standard output, and all else to standard error."""
    edit = carry_out(Folder.find(directory), propose, dry_run=dry_run)
    if edit.refusal:
        print_text(edit.refusal, sys.stdout)
    elif dry_run:
        terminal = console()
        for line in (line for change in edit.changes for line in _diff(change)):
            terminal.print(printable(line), style=_COLOURS.get(line[:1]), soft_wrap=True)
    sys.stdout.flush()
    if edit.warned and not edit.refusal:
        print_text(edit.warned, sys.stderr)
    say(*map(masked, _closing(edit, dry_run)))
    raise typer.Exit(1 if edit.refusal else 0)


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


def set_command(
    name: NameOrGlob,
    key: DottedKey,
    value: Annotated[str, typer.Argument(metavar="VALUE", help="Text, or a YAML list or mapping in brackets.")],
    cluster: OnlyCluster = None,
    module: InModule = None,
    fleet: OnlyFleets = False,
    instance_type: OfType = None,
    dry_run: DryRun = False,
    directory: Directory = None,
) -> None:
    """Set a value of runners or fleets, keeping the files' comments and layout."""
    from fleetgen.editing.selection import Selection
    from fleetgen.editing.values import set_value

    selection = Selection(name, cluster, module, fleet, instance_type)
    _run(directory, lambda folder: set_value(folder, selection, key, value), dry_run)


def unset_command(
    name: NameOrGlob,
    key: DottedKey,
    cluster: OnlyCluster = None,
    module: InModule = None,
    fleet: OnlyFleets = False,
    instance_type: OfType = None,
    dry_run: DryRun = False,
    directory: Directory = None,
) -> None:
    """Remove a key of runners or fleets, or one cluster's value for it."""
    from fleetgen.editing.selection import Selection
    from fleetgen.editing.values import unset_value

    selection = Selection(name, cluster, module, fleet, instance_type)
    _run(directory, lambda folder: unset_value(folder, selection, key), dry_run)


def rename_cluster_command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The cluster's id.", autocompletion=cluster_ids)],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new id.")],
    dry_run: DryRun = False,
    directory: Directory = None,
) -> None:
    """Change a cluster's id in every file. Its names in the cloud stay."""
    from fleetgen.editing.renaming import rename_cluster

    _run(directory, lambda folder: rename_cluster(folder, old, new), dry_run)


def pause_command(cluster: ClusterId, dry_run: DryRun = False, directory: Directory = None) -> None:
    """Drain a cluster: cap all its runners at 0, and keep them installed."""
    from fleetgen.editing.pausing import pause

    _run(directory, lambda folder: pause(folder, cluster), dry_run)


def resume_command(cluster: ClusterId, dry_run: DryRun = False, directory: Directory = None) -> None:
    """Give a paused cluster's runners their caps back."""
    from fleetgen.editing.pausing import resume

    _run(directory, lambda folder: resume(folder, cluster), dry_run)
