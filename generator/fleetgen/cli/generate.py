from typing import Annotated

import typer

from fleetgen.cli.options import Directory, FindingsAs, OnlyCluster, Strict


def command(
    directory: Directory = None,
    cluster: OnlyCluster = None,
    check: Annotated[bool, typer.Option("--check", help="Only compare with the output folder.")] = False,
    form: FindingsAs = None,
    strict: Strict = False,
) -> None:
    """Write out/. On any error, nothing is written."""
    from fleetgen.generation import generate
    from fleetgen.report.findings.printing import default_format, print_findings
    from fleetgen.report.outcome import generation_data, print_generated
    from fleetgen.report.terminal import progress
    from fleetgen.source.folder import Folder

    with progress("Rendering") as update:
        generation = generate(Folder.find(directory), cluster, check=check, strict=strict, progress=update)
    print_findings(generation.project, form or default_format(), generation_data(generation))
    print_generated(generation, check=check)
    raise typer.Exit(generation.project.status(strict=strict))
