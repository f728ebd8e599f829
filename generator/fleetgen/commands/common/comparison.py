"""Prints a comparison in the format that was asked for, on standard output."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import chain

from fleetgen.commands.common.printing import fitted
from fleetgen.commands.common.terminal import console, located, print_json
from fleetgen.comparing.comparison import Comparison, comparison_data
from fleetgen.comparing.opening import opening, the_rest
from fleetgen.comparing.sections import Outline
from fleetgen.comparing.wording import Item, Section
from fleetgen.model.mappings import grouped
from fleetgen.model.text import markdown, printable

_MOST_IN_A_COMMENT = 60_000  # GitHub refuses one of over 65,536 characters
_COLOURS = {"-": "red", "+": "green"}


def print_comparison(comparison: Comparison, form: str, *, full: bool) -> None:
    if form == "json":
        print_json(comparison_data(comparison))
        return
    sections = Outline(comparison, full=full).sections()
    if form == "markdown":
        print(*_markdown(comparison, sections, full=full), sep="\n")
        return
    terminal = console()
    for index, block in enumerate(filter(None, _text(comparison, sections))):
        for line, style in [("", None), *block] if index else block:
            terminal.print(line, style=style, soft_wrap=True)


def _nothing(comparison: Comparison) -> str:
    if comparison.complete:
        return f"No changes against {comparison.ref}."
    return f"Only a part could be compared with {comparison.ref}. Nothing differs in that part."


def _everywhere(sections: Sequence[Section]) -> str:
    """The clusters of all lines, if there are many lines and they all have the same."""
    places = [item.where for section in sections for item in section.items if item.where]
    return places[0] if len(places) > 2 and len(set(places)) == 1 else ""


def _nested(items: Sequence[Item], said: str) -> Iterator[tuple[int, Item]]:
    """Each with its depth. Clusters that several lines share stand once, above those."""
    for where, some in grouped((item.where, item) for item in items).items():
        if where in ("", said):
            yield from ((0, item) for item in some)
        elif len(some) == 1:
            yield 0, some[0]._replace(text=f"{where}: {some[0].text}")
        else:
            yield 0, Item(f"{where}:")
            yield from ((1, item) for item in some)


def _text(comparison: Comparison, sections: list[Section]) -> Iterator[list[tuple[str, str | None]]]:
    """Paragraphs of lines, each with its style."""
    yield [(fitted(line, sys.stdout), "bold") for line in opening(comparison)]
    if said := _everywhere(sections):
        yield [(fitted(f"In {said}:", sys.stdout), None)]
    for title, items, language in sections:
        lines: list[tuple[str, str | None]] = [(title, "bold")]
        colours = _COLOURS if language == "diff" else {}
        for depth, item in _nested(items, said):
            margin = "  " * (depth + 1)
            lines.append((fitted(item.text, sys.stdout, margin), None))
            lines += ((printable(f"{margin}  {code}"), colours.get(code[:1])) for code in item.code)
        yield lines
    if not sections:
        yield [(fitted(_nothing(comparison), sys.stdout), None)]
    yield [(fitted(f"note: {note}", sys.stdout), "yellow") for note in comparison.all_notes]


def _markdown(comparison: Comparison, sections: list[Section], *, full: bool) -> Iterator[str]:
    """At most ten lines are not folded."""
    commit = f" ({comparison.commit[:7]})" if comparison.commit else ""
    yield f"### Changes to the runners against {markdown(comparison.ref)}{commit}"
    points = list(opening(comparison))
    if sections and not points and comparison.complete and not comparison.has_errors:
        points = ["Nothing is replaced, reinstalled or stranded, and no runner gains a privilege."]
    if comparison.gaps or comparison.has_errors:
        points.append("Something could not be compared, so this may not be all. The notes say what.")
    yield from (f"- {markdown(point)}" for point in points)
    if not sections:
        yield f"\n{markdown(_nothing(comparison))}"
    if not (sections or comparison.all_notes):
        return
    yield f"\n<details><summary>{f'Details: {rest}' if (rest := the_rest(comparison)) else 'Details'}</summary>"
    size, notes = 0, (f"\n> {markdown(located(note))}" for note in comparison.all_notes)
    for block in chain(notes, _details(sections)):
        if (size := size + len(block) + 1) > _MOST_IN_A_COMMENT and not full:
            yield located("\nThe rest does not fit in a comment. Run `fleetgen diff` to see it.")
            break
        yield block
    yield "\n</details>"


def _details(sections: list[Section]) -> Iterator[str]:
    if said := _everywhere(sections):
        yield f"\nIn {markdown(said)}:"
    for title, items, language in sections:
        yield f"\n#### {title}\n"
        for depth, item in _nested(items, said):
            text = markdown(item.text).replace(" -\\> ", " → ")
            yield f"{'  ' * depth}- {text}{_fenced(item.code, language, '  ' * (depth + 1))}"


def _fenced(lines: Sequence[str], language: str, margin: str) -> str:
    """The fence is longer than any run of backticks inside it."""
    longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return "".join(f"\n{margin}{printable(line)}" for line in (fence + language, *lines, fence)) if lines else ""
