"""`validate`: runs every check, and writes nothing."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from msgspec.structs import replace

from fleetgen.commands.common.options import Directory, FindingsAs, OnlyCluster, Pedantic, Strict, Workflows
from fleetgen.commands.common.printing import default_format, extent, print_findings, say, tally, with_tally
from fleetgen.commands.common.terminal import progress
from fleetgen.errors import UsageError
from fleetgen.generation import validate
from fleetgen.model.finding import distinct
from fleetgen.model.text import counted
from fleetgen.pipeline import Project, build
from fleetgen.project.folder import Folder
from fleetgen.rules.policy import Policy

Context = Annotated[
    str | None,
    typer.Option(
        "--context",
        metavar="NAME",
        help="Also ask the cluster, through this context of kubectl, with reads and dry runs. Needs --cluster.",
    ),
]


def command(
    directory: Directory = None,
    cluster: OnlyCluster = None,
    context: Context = None,
    workflows: Workflows = None,
    form: FindingsAs = None,
    strict: Strict = False,
    pedantic: Pedantic = False,
) -> None:
    """Check the project, as generate does, and write nothing."""

    if context is not None and cluster is None:
        raise UsageError("--context needs --cluster", "say which cluster of clusters.yaml that context leads to")
    if context == "":  # kubectl would take its current context, which may be any cluster
        raise UsageError("--context is empty", "`kubectl config get-contexts` lists the names")
    with progress("Rendering") as update:
        project = validate(
            Folder.find(directory), cluster, workflows=workflows or (), pedantic=pedantic, progress=update
        )
    asked = _ask_cluster(project, cluster, context) if cluster and context else None
    print_findings(project, form or default_format())
    if asked:
        say(asked)
    print_validated(project)
    raise typer.Exit(project.status(strict=strict))


def _ask_cluster(project: Project, cluster: str, context: str) -> str:
    """Adds to the project's findings, and returns a line for the summary."""
    from fleetgen.live.inquiry import Inquiry
    from fleetgen.live.kubectl import Kubectl

    if project.has_errors:
        return f"The context {context} was not asked: fix these errors first."
    contents = build(project.folder, cluster, inputs=project.inputs, inspect=True).deployments[cluster].contents
    with TemporaryDirectory(prefix="fleetgen-") as scratch:
        inquiry = Inquiry(Kubectl(context, Path(scratch)), contents)
        inquiry.run()
    found = Policy(project.inputs, project.folder).apply(
        (replace(one, clusters=(cluster,)) for one in inquiry.findings), ()
    )
    project.findings = distinct([*project.findings, *found])
    return f"The context {context} answered {counted(inquiry.answered, 'dry run')}."


def print_validated(project: Project) -> None:
    say(f"{tally(project)}." if project.has_errors else with_tally(f"Checked {extent(project)}", project))
