"""`advise`: cheaper instance types, sizes and caps, each with its saving."""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from fleetgen.commands.common.options import DataFormat, Directory, Format, OnlyCluster
from fleetgen.commands.common.traces import BLOCK_STARTUP, NODE_STARTUP, NodeStartup, TraceOption, read_trace, seconds
from fleetgen.errors import UsageError

_FOR_TYPES, _FOR_CAPS, _FOR_A_PLOT = 3, 16, 9
"""About how many replays each takes."""


def _share(text: str) -> float:
    try:
        share = float(str(text).removesuffix("%")) / (100 if str(text).endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share < 1:
        raise typer.BadParameter("write a share, such as 0.1 or 10%")
    return share


MaxWait = Annotated[
    float | None,
    typer.Option(metavar="TIME", parser=seconds, help="Choose caps too: 95% of each runner's jobs start within this."),
]
Shrink = Annotated[
    float, typer.Option(metavar="SHARE", parser=_share, help="Let vcpu and memory fall by up to this, such as 10%.")
]
SameCpu = Annotated[bool, typer.Option("--same-cpu", help="Keep the CPUs' vendor, and take no older generation.")]
Write = Annotated[bool, typer.Option("--write", help="Take the advice: edit the defs, and add the new fleets.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw cost against wait: .png, .svg or .pdf.")]


def command(
    directory: Directory = None,
    cluster: OnlyCluster = None,
    trace: TraceOption = None,
    max_wait: MaxWait = None,
    shrink: Shrink = 0,
    same_cpu: SameCpu = False,
    node_startup: NodeStartup = NODE_STARTUP,
    write: Write = False,
    plot: Plot = None,
    form: Format = DataFormat.TEXT,
) -> None:
    """Find the instance types, sizes and caps that cost least."""
    from fleetgen.advising.adviser import Adviser
    from fleetgen.advising.caps import Bench, curves
    from fleetgen.advising.edits import take
    from fleetgen.advising.options import Limits
    from fleetgen.advising.plot import save_curves
    from fleetgen.advising.savings import consult
    from fleetgen.commands.advise.printing import print_consultation
    from fleetgen.commands.common.loading import give_up
    from fleetgen.commands.common.terminal import progress
    from fleetgen.editing.transaction import RememberingFolder
    from fleetgen.pipeline import build, require_cluster
    from fleetgen.project.folder import Folder
    from fleetgen.simulation.assignment import by_cluster
    from fleetgen.simulation.plot import check_plottable
    from fleetgen.simulation.scheduler import Conditions

    if trace is None and (max_wait is not None or plot):
        raise UsageError("--max-wait and --plot need past jobs", "name them with --trace FILE")
    if plot:
        check_plottable(plot)
    project = build(RememberingFolder(Folder.find(directory)), inspect=True)
    if project.has_errors:
        give_up(project, form)
    require_cluster(cluster, project.inputs)
    scope = [cluster] if cluster else list(project.clusters)
    deployments = {name: project.deployments[name] for name in scope}
    jobs = by_cluster(read_trace(trace, project, form).jobs, deployments) if trace else {}
    conditions, replays = Conditions(0, node_startup, BLOCK_STARTUP), count(1)
    expected = len(jobs) * (_FOR_TYPES + (0 if max_wait is None else _FOR_CAPS) + (_FOR_A_PLOT if plot else 0))
    with progress("Searching") as update:

        def report() -> None:
            update(done := next(replays), max(expected, done + 1))

        benches = {name: Bench(some, conditions, report) for name, some in jobs.items()}
        adviser = Adviser(project, list(jobs) or scope, Limits(shrink, same_cpu), benches)
        consultation, draft = consult(adviser, max_wait)
        drawn = {name: curves(bench, draft.project.deployments[name]) for name, bench in benches.items() if plot}
    if write:
        take(project.folder, consultation.files)
    print_consultation(consultation, list(benches), form, is_written=write)
    if plot and trace:
        save_curves(drawn, max_wait, trace.name, plot)
