"""The commands that edit a project's files: `set`, `unset`, `rename-cluster`, `pause` and `resume`."""

import sys
from collections.abc import Callable, Iterator
from difflib import unified_diff
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from fleetgen.commands.common.completion import cluster_ids, runner_and_fleet_names
from fleetgen.commands.common.options import Directory, OnlyCluster, OnlyFleets
from fleetgen.commands.common.printing import print_text, say, tally
from fleetgen.commands.common.terminal import console
from fleetgen.documents.credentials import masked
from fleetgen.editing.transaction import Edit, Proposal, carry_out
from fleetgen.errors import UsageError
from fleetgen.model.text import counted, listed, printable
from fleetgen.project.file_texts import decode
from fleetgen.project.folder import Folder
from fleetgen.project.writing import FileChange

if TYPE_CHECKING:
    from fleetgen.editing.selection import Selection

ClusterId = Annotated[str, typer.Argument(metavar="ID", help="A cluster's id.", autocompletion=cluster_ids)]
OfType = Annotated[
    str | None, typer.Option("--type", metavar="TYPE", help="Only a fleet's pools of this instance type.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check the edit and print it as a diff; write nothing.")]
InModule = Annotated[
    str | None, typer.Option("--module", metavar="NAME", help="The def's module, if several have a def of that name.")
]
_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


def _run(directory: Path | None, propose: Callable[[Folder], Proposal], dry_run: bool) -> NoReturn:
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
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME] KEY=VALUE...",
            help="A runner's or a fleet's name, or a glob such as 'h100-*'. Without one, the keys are those of "
            "--cluster itself. A key may be dotted. A value is text, or YAML in brackets. NAME KEY VALUE sets one key.",
            autocompletion=runner_and_fleet_names,
        ),
    ],
    cluster: OnlyCluster = None,
    module: InModule = None,
    fleet: OnlyFleets = False,
    instance_type: OfType = None,
    dry_run: DryRun = False,
    directory: Directory = None,
) -> None:
    """Set values of runners, fleets or a cluster, keeping the files' comments and layout."""
    from fleetgen.editing.selection import Selection
    from fleetgen.editing.values import set_in_cluster, set_values

    name, *rest = words
    if "=" in name:
        own = _own_cluster(Selection("", cluster, module, fleet, instance_type))
        _run(directory, partial(set_in_cluster, cluster=own, typed=_assignments(words)), dry_run)
    typed = {rest[0]: rest[1]} if len(rest) == 2 and "=" not in rest[0] else _assignments(rest)
    selection = Selection(name, cluster, module, fleet, instance_type)
    _run(directory, partial(set_values, selection=selection, typed=typed), dry_run)


def _assignments(words: list[str]) -> dict[str, str]:
    pairs = [word.partition("=") for word in words]
    if not pairs or not all(sign for _, sign, _ in pairs):
        raise UsageError("each key needs a value", "write NAME KEY=VALUE, such as h100-1 vcpu=22 memory=225Gi")
    if len(typed := {key: value for key, _, value in pairs}) < len(pairs):
        raise UsageError("a key is given twice", "keep one of them")
    return typed


def _own_cluster(selection: "Selection") -> str:
    if selection.cluster is None or selection.module or selection.only_fleets or selection.instance_type:
        raise UsageError("no runner or fleet is named", "name one first; for a cluster's own keys, give only --cluster")
    return selection.cluster


def unset_command(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME] KEY",
            help="A runner's or a fleet's name, or a glob. Without one, the key is that of --cluster itself.",
            autocompletion=runner_and_fleet_names,
        ),
    ],
    cluster: OnlyCluster = None,
    module: InModule = None,
    fleet: OnlyFleets = False,
    instance_type: OfType = None,
    dry_run: DryRun = False,
    directory: Directory = None,
) -> None:
    """Remove a key of runners, fleets or a cluster, or one cluster's value for it."""
    from fleetgen.editing.selection import Selection
    from fleetgen.editing.values import unset_in_cluster, unset_value

    if len(words) > 2:
        raise UsageError("unset takes one key", "run it once for each")
    selection = Selection(words[0], cluster, module, fleet, instance_type)
    if len(words) == 1:
        _run(directory, partial(unset_in_cluster, cluster=_own_cluster(selection), dotted=words[0]), dry_run)
    _run(directory, partial(unset_value, selection=selection, dotted=words[1]), dry_run)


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
