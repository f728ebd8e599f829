"""The queue, the nodes and the accelerators over time: one row of charts for each scenario, all on the same scales."""

import textwrap
import warnings
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fleetgen.errors import UnfinishedError, UsageError
from fleetgen.model.mappings import grouped
from fleetgen.model.text import listed, printable
from fleetgen.simulation.replay import Sample
from fleetgen.simulation.statistics import Outcome, use_accelerators

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".svg", ".pdf")
_QUEUED, _BUSY, _IDLE, _IN_USE = "#b0413e", "#2b6a99", "#f2b85c", "#3d8b6a"
_MOST_POINTS = 4000
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is a dollar
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e4e4e4",
}


def check_plottable(path: Path) -> None:
    """Fails before the simulation, which may be long, if the plot could not be saved."""
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(
            f"cannot tell the kind of picture from the name {path}", f"end it in {listed(_SUFFIXES, 'or')}"
        )
    if not path.parent.is_dir():
        raise UsageError(f"there is no folder {path.parent} for the plot", "create it, or name another file")
    if find_spec("matplotlib") is None:
        raise UnfinishedError("--plot needs matplotlib", "in a clone of fleetgen, run: pip install '.[plot]'")


def save(draw: Callable[[], "Figure"], path: Path) -> None:
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().savefig(path, dpi=130)


def save_plot(outcomes: Sequence[Outcome], title: str, path: Path) -> None:
    save(lambda: _figure(outcomes, title), path)


def _figure(outcomes: Sequence[Outcome], title: str) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    end = max(outcome.timeline[-1].time for outcome in outcomes) or 1.0
    unit, seconds = ("days", 86400) if end > 4 * 86400 else ("hours", 3600) if end > 3 * 3600 else ("minutes", 60)
    columns = 2 + use_accelerators(outcomes)
    figure = Figure(figsize=(4 + 3.5 * columns, 0.9 + 2.3 * len(outcomes)), layout="constrained")
    figure.suptitle(printable(title), x=0.005, horizontalalignment="left", fontsize=12)
    rows = figure.subplots(len(outcomes), columns, sharex=True, sharey="col", squeeze=False)
    for (queue, nodes, *further), outcome in zip(rows, outcomes, strict=True):
        samples = [*_thinned(outcome.timeline, end), outcome.timeline[-1]._replace(time=end)]
        samples = [sample._replace(time=sample.time / seconds) for sample in samples]
        _draw(queue, nodes, outcome, samples)
        for axes in further:
            _draw_accelerators(axes, outcome, samples)
    for axes in rows[-1]:
        axes.set_xlabel(f"{unit} since the first job")
        axes.set_xlim(0, end / seconds)
    for axes in rows[-1][:2]:
        axes.set_ylim(0, max(1, axes.get_ylim()[1]))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 4, 5, 10]))
    handles, labels = rows[0][1].get_legend_handles_labels()
    figure.legend(handles, labels, loc="upper center" if columns == 3 else "upper right", ncols=2, frameon=False)
    return figure


def _draw(queue: "Axes", nodes: "Axes", outcome: Outcome, samples: list[Sample]) -> None:
    times = [sample.time for sample in samples]
    queued, busy = [sample.queued for sample in samples], [sample.busy for sample in samples]
    held = [sample.busy + sample.idle for sample in samples]
    queue.fill_between(times, queued, step="post", color=_QUEUED, linewidth=0.4)
    nodes.fill_between(times, busy, step="post", color=_BUSY, linewidth=0, label="busy nodes")
    nodes.fill_between(times, busy, held, step="post", color=_IDLE, linewidth=0, label="held, but idle or starting")
    queue.set_ylabel("jobs queued")
    nodes.set_ylabel("nodes held")
    figures = outcome.overall
    queue.set_title(textwrap.fill(printable(outcome.scenario.name), 60), loc="left", fontweight="bold", fontsize=10)
    used = "" if figures.utilisation is None else f", {figures.utilisation:.0%} of them used"
    nodes.set_title(f"{figures.node_hours:,.1f} node-hours{used}", loc="left", fontsize=10)


def _draw_accelerators(axes: "Axes", outcome: Outcome, samples: list[Sample]) -> None:
    shares = [sample.accelerators / (outcome.accelerators or 1) for sample in samples]
    axes.fill_between([sample.time for sample in samples], shares, step="post", color=_IN_USE, linewidth=0)
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.set_ylabel("accelerators in use")
    mean = outcome.overall.accelerator_utilisation or 0
    axes.set_title(f"{mean:.0%} of the inventory's {outcome.accelerators:,} accelerators", loc="left", fontsize=10)


def _thinned(timeline: list[Sample], end: float) -> list[Sample]:
    """For each pixel of the time axis, keeps the sample with the longest queue and the last sample."""
    slots = grouped((int(sample.time / end * _MOST_POINTS), sample) for sample in timeline)
    return [kept for slot in slots.values() for kept in (max(slot, key=lambda sample: sample.queued), slot[-1])]
