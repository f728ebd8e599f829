"""The map of a result, as SVG. It is built as a tree, so text from a result can only ever be text."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fleetgen.errors import UsageError
from fleetgen.model.text import printable
from fleetgen.runtime.linkscan.classes import nvlinks
from fleetgen.runtime.linkscan.geometry import chip_name, link_name
from fleetgen.runtime.linkscan.result import STATUSES
from fleetgen.runtime.linkscan.search import BAD
from fleetgen.scanning.layout import CHIP_HEIGHT, Layout, Point, lay_out
from fleetgen.scanning.result import Result
from fleetgen.scanning.wording import census, effort, explanation, label, origin, remarks, subject, tally

MARGIN = 24
LINE = 20
MIN_WIDTH = 560
MAX_ZOOM = 2
MAX_LISTED = 24
MAX_MAPS = 12

_INK, _FAINT = "#1f2933", "#616e7c"
# Told apart with any colour vision, and by the letter of the marker without it.
_COLOURS = {"ok": "#8fc7b0", "hang": "#c81e1e", "corrupt": "#6d28d9", "slow": "#c77700", "untested": "#9aa5b1"}
_VERDICT_COLOURS = {"ok": "#0b7a53", "failed": _COLOURS["hang"], "incomplete": _COLOURS["slow"]}


def write_map(results: Sequence[Result], path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(draw_map(results), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def draw_map(results: Sequence[Result]) -> str:
    """Several scans are drawn in two columns, with the worst first."""
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    svg.attrib |= {"font-family": "Helvetica, Arial, sans-serif", "font-size": "12", "fill": _INK}
    several, first = len(results) > 1, results[0]
    _add(svg, "title", census(results) if several else f"Link scan of {subject(first)}: {first.status}")
    _add(svg, "rect", width="100%", height="100%", fill="white")
    width = height = left = top = 0.0
    if several:
        more = f"; the worst {MAX_MAPS} are drawn" if len(results) > MAX_MAPS else ""
        _add(svg, "text", census(results) + more, x=MARGIN, y=38, font_size=24, font_weight="bold")
        height = 50
    for index, result in enumerate(sorted(results, key=lambda result: -result.exit_status)[:MAX_MAPS]):
        if index % 2 == 0:
            left, top = 0, height
        where = origin(result) if result.host or not several else label(result)
        size = _scan(_add(svg, "g", transform=f"translate({left:g} {top:g})"), result, where)
        left += size.real
        width, height = max(width, left), max(height, top + size.imag)
    svg.attrib |= {"width": f"{width:g}", "height": f"{height:g}", "viewBox": f"0 0 {width:g} {height:g}"}
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"


def _scan(svg: Element, result: Result, where: str) -> Point:
    """Draws one scan, and returns its size."""
    layout = lay_out(result.fabric)
    width = max(layout.size.real, MIN_WIDTH)
    top = _heading(svg, result, _clipped(where, int(width / 6.4)))
    zoom = min(width / layout.size.real, MAX_ZOOM)
    left = MARGIN + (width - zoom * layout.size.real) / 2
    _fabric(_add(svg, "g", transform=f"translate({left:g} {top:g}) scale({zoom:.3f})"), result, layout)
    bottom = _caption(svg, result, layout, round(top + zoom * layout.size.imag), width)
    return complex(width + 2 * MARGIN, bottom + MARGIN)


def _heading(svg: Element, result: Result, where: str) -> float:
    host = f" on {_clipped(printable(result.host), 20)}" if result.host else ""
    title = f"{subject(result)}{host}: {result.status}"
    _add(svg, "text", title, x=MARGIN, y=38, font_size=20, font_weight="bold", fill=_VERDICT_COLOURS[result.status])
    _add(svg, "text", tally(result), x=MARGIN, y=60, font_size=14)
    y = 60
    for text in filter(None, [where, effort(result)]):
        y += 18
        _add(svg, "text", text, x=MARGIN, y=y, fill=_FAINT)
    for index, status in enumerate(STATUSES):
        start = complex(MARGIN + 104 * index, y + 24)
        _line(svg, start, start + 34, status)
        _marker(svg, start + 17, status)
        _add(svg, "text", status, x=start.real + 42, y=start.imag + 4)
    return y + 44


def _fabric(page: Element, result: Result, layout: Layout) -> None:
    for heading, corner, size in layout.panels:
        _box(page, corner, size, rx=8, fill="#f7f9fb")
        if heading:
            _add(page, "text", heading, x=corner.real + 12, y=corner.imag + 20, font_weight="bold")
    widths = _widths(result)
    for link, verdict in sorted(result.links.items(), key=lambda entry: entry[1].status in BAD):
        group = _add(page, "g", data_link=link_name(link), data_status=verdict.status)
        _add(group, "title", f"{link_name(link)} {verdict.status} {explanation(result, verdict)}".strip())
        for stroke in layout.links[link]:
            _line(group, stroke.start, stroke.end, verdict.status, widths[verdict.link_class])
    size = complex(layout.chip_width, CHIP_HEIGHT)
    touched = {chip for link, verdict in result.links.items() if verdict.status in BAD for chip in link}
    chips = _add(page, "g", font_size=10, text_anchor="middle")
    for chip, centre in layout.chips.items():
        edge, ink = (_INK, _INK) if chip in touched else ("#cbd2d9", _FAINT)
        fill, ink = (_INK, "white") if chip in result.suspects else ("white", ink)
        _box(chips, centre - size / 2, size, rx=4, fill=fill, stroke=edge)
        _add(chips, "text", chip_name(chip), x=centre.real, y=centre.imag + 3.5, fill=ink)
    for link, verdict in result.troubles():
        for stroke in layout.links[link]:
            _marker(page, stroke.marker, verdict.status)


def _widths(result: Result) -> dict[str | None, float]:
    """The line width for each class of link. They differ only if some pairs have more NVLinks than others."""
    counts = {name: nvlinks(name) for name in {verdict.link_class for verdict in result.links.values()}}
    if len(set(counts.values())) < 2:
        return dict.fromkeys(counts, 1.5)
    return {name: 0.7 + 2.6 * count / max(counts.values()) for name, count in counts.items()}


def _caption(svg: Element, result: Result, layout: Layout, y: float, width: float) -> float:
    columns = int(width / 6.4)
    key = [layout.key]
    key += ["A wider green line has more NVLinks."] * (len(set(_widths(result).values())) > 1)
    key += ["A dark box is a suspect."] * bool(result.suspects)
    for text in textwrap.wrap(" ".join(key), columns):
        y += LINE
        _add(svg, "text", text, x=MARGIN, y=y, fill=_FAINT)
    y += 6
    listed = [entry for entry in result.troubles() if entry[1].status in BAD or entry[1].detail]
    name_width = 7.5 * max((len(link_name(link)) for link, _ in listed), default=0)
    for link, verdict in listed[:MAX_LISTED]:
        y += LINE
        _marker(svg, complex(MARGIN + 8, y - 4), verdict.status)
        _add(svg, "text", link_name(link), x=MARGIN + 24, y=y, font_weight="bold")
        text = f"{verdict.status}: {explanation(result, verdict)}"
        _add(svg, "text", _clipped(text, columns - 22), x=MARGIN + 34 + name_width, y=y)
    more = [f"and {len(listed) - MAX_LISTED:,} more"] if len(listed) > MAX_LISTED else []
    for remark in more + remarks(result)[:MAX_LISTED]:
        for text in textwrap.wrap(remark, columns, max_lines=4, break_on_hyphens=False):
            y += LINE
            _add(svg, "text", text, x=MARGIN, y=y)
    return y


def _line(parent: Element, start: Point, end: Point, status: str, width: float = 1.5) -> None:
    line = _add(parent, "line", x1=start.real, y1=start.imag, x2=end.real, y2=end.imag)
    line.attrib |= {"stroke": _COLOURS[status], "stroke-width": "4" if status in BAD else f"{width:.2g}"}
    if status == "untested":
        line.set("stroke-dasharray", "3 3")


def _marker(parent: Element, at: Point, status: str) -> None:
    if status in BAD:
        group = _add(parent, "g", pointer_events="none", font_size=10, font_weight="bold", text_anchor="middle")
        _add(group, "circle", cx=at.real, cy=at.imag, r=8, fill=_COLOURS[status], stroke="white")
        _add(group, "text", status[0].upper(), x=at.real, y=at.imag + 3.6, fill="white")


def _box(parent: Element, corner: Point, size: Point, **style: str | float) -> None:
    _add(parent, "rect", None, x=corner.real, y=corner.imag, width=size.real, height=size.imag, **style)


def _clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def _add(parent: Element, tag: str, text: str | None = None, /, **attributes: str | float) -> Element:
    element = SubElement(parent, tag)
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{round(value, 1):g}")
    if text:  # XML has no way to write these two
        element.text = re.sub("[\ufffe\uffff]", "\ufffd", text)
    return element
