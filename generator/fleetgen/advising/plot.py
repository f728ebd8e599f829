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
_SHORTEST = 0.1
"""Minutes. A shorter wait is drawn here."""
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
    save(lambda: _figure(curves, max_wait, f"Cost and wait at each cap, for {trace}"), path)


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
    if max_wait:
        figure.legend(*axes.get_legend_handles_labels(), loc="upper right", frameon=False)
    return figure


def _draw(axes: "Axes", curve: Curve, max_wait: float | None) -> None:
    """Waits grow by orders of magnitude as the cap nears the mean load, so their axis is logarithmic."""
    from matplotlib.ticker import LogLocator, NullFormatter

    points = {cap: (max((one.wait_p95_s or 0) / 60, _SHORTEST), one.cost or 0) for cap, one in sorted(curve.items())}
    axes.plot(*zip(*points.values(), strict=True), marker="o", markersize=4, color=_LINE)
    if max_wait:
        axes.axvline(max_wait / 60, color=_LIMIT, linestyle="--", linewidth=1, label="the longest wait")
    axes.set_xscale("log")
    axes.margins(0.2, 0.1)
    axes.autoscale_view()
    to_the_chart = axes.transScale + axes.transLimits
    labelled: list[tuple[float, ...]] = []
    for cap, point in points.items():
        place = tuple(to_the_chart.transform(point))
        if all(math.dist(place, other) > 0.07 for other in labelled):
            labelled.append(place)
            axes.annotate(str(cap), point, xytext=(5, 1), textcoords="offset points", color=_LINE)
    least, most = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 300 * least else (1,)))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter("${x:,g}")
    axes.set_xlabel("minutes within which 95% of the jobs start")
    axes.set_ylabel("cost of the trace")
