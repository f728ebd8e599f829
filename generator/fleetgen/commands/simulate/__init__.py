"""`simulate`: a trace of jobs, replayed against a cluster."""

from pathlib import Path
from typing import Annotated

import typer

from fleetgen.commands.common.options import DataFormat, Directory, Format, InCluster
from fleetgen.commands.common.traces import BLOCK_STARTUP, NODE_STARTUP, NodeStartup, read_trace, seconds

TraceFile = Annotated[Path, typer.Argument(metavar="TRACE", help="Jobs: CSV, GitHub's JSON, or sacct's output.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="RUNNER.KEY=VALUE",
        help="Compare a change with the baseline. inventory.TYPE.nodes=N, +N or -N changes the nodes. "
        "Different keys go together; the same key again is an alternative.",
    ),
]
Selectors = Annotated[
    list[str] | None,
    typer.Option("--selector", metavar="NAME", help="Give all Parsl runners random or block_id. Repeat to compare."),
]
BlockStartup = Annotated[
    float, typer.Option(metavar="TIME", parser=seconds, help="How long a Parsl block takes to start on its node.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The random seed, for latencies and the random selector.")]
Plot = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw the queue, nodes and accelerators: .png, .svg or .pdf.")
]


def command(
    file: TraceFile,
    cluster: InCluster,
    settings: Settings = None,
    selectors: Selectors = None,
    node_startup: NodeStartup = NODE_STARTUP,
    block_startup: BlockStartup = BLOCK_STARTUP,
    seed: Seed = 0,
    plot: Plot = None,
    directory: Directory = None,
    form: Format = DataFormat.TEXT,
) -> None:
    """Replay a trace of jobs against a cluster, and compare changes."""
    from fleetgen.commands.common.loading import resolved
    from fleetgen.commands.common.terminal import progress
    from fleetgen.commands.simulate.printing import print_outcomes
    from fleetgen.simulation.plot import check_plottable, save_plot
    from fleetgen.simulation.scenarios import scenarios
    from fleetgen.simulation.scheduler import Conditions
    from fleetgen.simulation.statistics import compare

    if plot:
        check_plottable(plot)
    project = resolved(directory, cluster, form)
    compared = scenarios(project, cluster, settings or [], selectors or [])
    trace = read_trace(file, project, form)
    conditions = Conditions(seed, node_startup, block_startup)
    with progress("Simulating") as update:
        outcomes = compare(trace.jobs, compared, conditions, update, sampled=plot is not None)
    print_outcomes(outcomes, trace, conditions, form)
    if plot:
        save_plot(outcomes, f"{file.name} on {cluster}", plot)
