"""`scan plan`, `scan run` and `scan report`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fleetgen.commands.common.options import DataFormat, Directory, Format
from fleetgen.commands.common.terminal import print_error, print_json

command = typer.Typer(help="Find the bad links of a TPU slice or a GPU node.", no_args_is_help=True)


class Backend(StrEnum):
    TPU = "tpu"
    GPU = "gpu"
    CPU = "cpu"


def _limit(metavar: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar=metavar, help=text, rich_help_panel="Limits")
    return option


def _named_svg(path: Path | None) -> Path | None:
    """Requires the suffix, which also keeps a slip from drawing over a result file."""
    if path and path.suffix.lower() != ".svg":
        raise typer.BadParameter("the file's name must end in .svg")
    return path


InstanceType = Annotated[str, typer.Option(metavar="TYPE", help="A TPU type, or a machine with GPUs.")]
Topology = Annotated[str | None, typer.Option(metavar="AxBxC", help="The TPU slice. Default: one host.")]
Svg = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also draw a map with the bad links marked.", callback=_named_svg)
]


@command.command()
def plan(
    instance_type: InstanceType,
    topology: Topology = None,
    output_format: Format = DataFormat.TEXT,
    directory: Directory = None,
) -> None:
    """List the links, and the rounds in which they are tested."""
    from fleetgen.scanning.plan import find_target, plan_data, plan_text

    target = find_target(instance_type, topology, directory)
    if output_format is DataFormat.JSON:
        print_json(plan_data(target))
    else:
        print(plan_text(target))


@command.command()
def run(
    instance_type: InstanceType,
    topology: Topology = None,
    backend: Annotated[
        Backend | None, typer.Option(case_sensitive=False, help="Default: the machine's own. cpu is a rehearsal.")
    ] = None,
    hosts: Annotated[int, typer.Option(metavar="N", help="Rehearse with this many host processes.")] = 1,
    inject: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND:0,0-0,1", help="Rehearse a hang, corrupt, slow or crash fault. May be repeated."),
    ] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the result here, as JSON.")] = None,
    svg: Svg = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show what JAX prints.")] = False,
    startup_deadline: Annotated[float | None, _limit("SECONDS", "How long each start of JAX may take.")] = None,
    compile_deadline: Annotated[float | None, _limit("SECONDS", "How long a probe may take to compile.")] = None,
    run_deadline: Annotated[float | None, _limit("SECONDS", "A probe that runs longer has hung.")] = None,
    max_restarts: Annotated[int | None, _limit("N", "Give up after this many restarts.")] = None,
    payload_mib: Annotated[int | None, _limit("N", "Data sent each way over a link.")] = None,
    slow_fraction: Annotated[float | None, _limit("F", "A link is slow under this share of what is expected.")] = None,
    min_bandwidth: Annotated[float | None, _limit("GB/S", "A link is also slow under this bandwidth.")] = None,
    output_format: Format = DataFormat.TEXT,
    directory: Directory = None,
) -> None:
    """Scan this machine, or rehearse a scan on CPU devices. Exits 1 for bad links, 3 if incomplete."""
    from fleetgen.commands.scan.printing import progress, show_results
    from fleetgen.scanning.launch import local_settings, run_scan
    from fleetgen.scanning.plan import find_target

    settings = local_settings(
        find_target(instance_type, topology, directory),
        backend=backend and backend.value,
        hosts=hosts,
        inject=tuple(inject or ()),
        output=output and str(output),
        startup_deadline=startup_deadline,
        compile_deadline=compile_deadline,
        run_deadline=run_deadline,
        max_restarts=max_restarts,
        payload_mib=payload_mib,
        slow_fraction=slow_fraction,
        min_bandwidth=min_bandwidth,
    )
    with progress() as show:
        result = run_scan(settings, show, verbose)
    show_results([result], svg, output_format)
    raise typer.Exit(result.exit_status)


@command.command()
def report(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Results, or logs of one job or many; - for standard input.")
    ],
    svg: Svg = None,
    output_format: Format = DataFormat.TEXT,
    directory: Directory = None,
) -> None:
    """Show what scans found, by host. The exit status is that of the worst scan."""
    from fleetgen.commands.scan.printing import show_results
    from fleetgen.pipeline import resolve_only
    from fleetgen.project.folder import Folder
    from fleetgen.scanning.collection import Collection
    from fleetgen.scanning.hosts import without_a_result

    found = Collection.of_files(files)
    if results := found.results():
        is_of_many = len(results) > 1 or results[0].hosts > 1 or directory
        folder = Folder.around(directory) if is_of_many else None
        missing = without_a_result(results, resolve_only(folder).clusters.values()) if folder else []
        show_results(results, svg, output_format, [*missing, *found.silent_pods])
    for error in found.errors:
        print_error(error)
    raise typer.Exit(max([*(result.exit_status for result in results), *(error.status for error in found.errors)]))
