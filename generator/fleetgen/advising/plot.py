"""Cost against wait, with a point for each cap: one chart for each of the dearest runners."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from fleetgen.errors import UsageError
from fleetgen.model.text import printable
from fleetgen.simulation.plot import save
from fleetgen.simulation.statistics import Figures

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Curve = Mapping[int, Figures]
_MOST_CHARTS, _COLUMNS = 6, 3
_LINE, _LIMIT = "#2b6a99", "#b0413e"


def save_curves(clusters: Mapping[str, Mapping[str, Curve]], max_wait: float | None, trace: str, path: Path) -> None:
    curves = {
        f"{name} in {cluster}" if len(clusters) > 1 else name: curve
        for cluster, some in clusters.items()
        for name, curve in some.items()
        if all(figures.cost is not None for figures in curve.values())
    }
    if not curves:
        raise UsageError("there is no cap to plot", "it needs jobs on nodes that are bought by the hour, with a price")
    save(lambda: _figure(curves, max_wait, f"What a cap saves, and how long jobs wait for it: {trace}"), path)


def _figure(curves: Mapping[str, Curve], max_wait: float | None, title: str) -> "Figure":
    from matplotlib.figure import Figure

    dearest = sorted(curves, key=lambda name: -max(one.cost or 0 for one in curves[name].values()))[:_MOST_CHARTS]
    columns = min(len(dearest), _COLUMNS)
    rows = math.ceil(len(dearest) / columns)
    figure = Figure(figsize=(max(4.2 * columns, 7), 0.6 + 3.2 * rows), layout="constrained")
    figure.suptitle(printable(title), x=0.005, horizontalalignment="left", fontsize=12)
    for number, name in enumerate(dearest, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title(printable(name), loc="left", fontweight="bold", fontsize=10)
        _draw(axes, curves[name], max_wait)
    return figure


def _draw(axes: "Axes", curve: Curve, max_wait: float | None) -> None:
    """Waits grow by orders of magnitude as the cap nears the mean load, so their axis is logarithmic."""
    points = {cap: ((one.wait_p95_s or 0) / 60, one.cost or 0) for cap, one in sorted(curve.items())}
    axes.plot(*zip(*points.values(), strict=True), marker="o", markersize=4, color=_LINE)
    axes.set_xscale("symlog", linthresh=1)
    axes.margins(0.15)
    axes.set_xlim(left=0)
    to_the_chart = axes.transScale + axes.transLimits
    labelled: list[tuple[float, ...]] = []
    for cap, point in points.items():
        place = tuple(to_the_chart.transform(point))
        if all(math.dist(place, other) > 0.09 for other in labelled):
            labelled.append(place)
            axes.annotate(f"cap {cap}", point, xytext=(5, 5), textcoords="offset points")
    if max_wait is not None:
        axes.axvline(max_wait / 60, color=_LIMIT, linestyle="--", linewidth=1, label="the longest wait")
        axes.legend(frameon=False, loc="upper right")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_major_formatter("${x:,g}")
    axes.set_xlabel("minutes within which 95% of the jobs start")
    axes.set_ylabel("cost of the trace")
