from fleetgen.cli.loading import resolved
from fleetgen.cli.options import Directory, OnlyCluster, ReportAs, ReportFormat


def command(directory: Directory = None, cluster: OnlyCluster = None, form: ReportAs = ReportFormat.TEXT) -> None:
    """Show runners per node, what limits them, and caps against the inventory."""
    from fleetgen.report.capacity import capacity_data, print_capacity
    from fleetgen.report.terminal import print_json

    project = resolved(directory, cluster, form)
    if form is ReportFormat.JSON:
        print_json(capacity_data(project))
    else:
        print_capacity(project, as_markdown=form is ReportFormat.MARKDOWN)
