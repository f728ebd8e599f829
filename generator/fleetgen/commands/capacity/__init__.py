"""`capacity`: runners per node, what limits them, what is stranded, and caps against the inventory."""

from fleetgen.commands.capacity.printing import print_capacity
from fleetgen.commands.common.loading import resolved
from fleetgen.commands.common.options import Directory, OnlyCluster, ReportAs, ReportFormat
from fleetgen.commands.common.terminal import print_json
from fleetgen.reports.capacity import capacity_data


def command(directory: Directory = None, cluster: OnlyCluster = None, form: ReportAs = ReportFormat.TEXT) -> None:
    """Show runners per node, what limits them, and caps against the inventory."""

    project = resolved(directory, cluster, form)
    if form is ReportFormat.JSON:
        print_json(capacity_data(project))
    else:
        print_capacity(project, as_markdown=form is ReportFormat.MARKDOWN)
