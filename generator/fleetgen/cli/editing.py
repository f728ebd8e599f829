"""What the editing commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fleetgen.cli.completion import cluster_ids

if TYPE_CHECKING:
    from fleetgen.edit.proposal import Proposal
    from fleetgen.source.folder import Folder

ClusterId = Annotated[str, typer.Argument(metavar="ID", help="A cluster's id.", autocompletion=cluster_ids)]
DottedKey = Annotated[str, typer.Argument(metavar="KEY", help="Such as max_runners, location.zone or env.NAME.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check the edit and print it as a diff; write nothing.")]
InModule = Annotated[
    str | None, typer.Option("--module", metavar="NAME", help="Which def, if several modules have the name.")
]


def edit(directory: Path | None, propose: "Callable[[Folder], Proposal]", dry_run: bool) -> None:
    from fleetgen.edit.transaction import carry_out
    from fleetgen.report.edits import print_edit
    from fleetgen.source.folder import Folder

    done = carry_out(Folder.find(directory), propose, dry_run=dry_run)
    print_edit(done, dry_run=dry_run)
    raise typer.Exit(1 if done.refusal else 0)
