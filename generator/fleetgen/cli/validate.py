import typer

from fleetgen.cli.options import Directory, FindingsAs, OnlyCluster, Strict


def command(
    directory: Directory = None, cluster: OnlyCluster = None, form: FindingsAs = None, strict: Strict = False
) -> None:
    """Do everything that generate does, except writing."""
    from fleetgen.pipeline import build
    from fleetgen.report.findings.printing import default_format, print_findings
    from fleetgen.report.outcome import print_validated
    from fleetgen.report.terminal import progress
    from fleetgen.source.folder import Folder

    with progress("Rendering") as update:
        project = build(Folder.find(directory), cluster, progress=update)
    print_findings(project, form or default_format())
    print_validated(project)
    raise typer.Exit(project.status(strict=strict))
