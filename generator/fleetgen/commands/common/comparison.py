"""Prints a comparison in the format that was asked for, on standard output."""

import re
from collections.abc import Iterator

from fleetgen.commands.common.terminal import console, print_json
from fleetgen.comparing.comparison import Comparison, comparison_data
from fleetgen.comparing.money import money_lines
from fleetgen.comparing.sections import Outline
from fleetgen.comparing.wording import Section
from fleetgen.model.text import markdown, printable

_MOST_IN_A_COMMENT = 60_000  # GitHub refuses one of over 65,536 characters


def print_comparison(comparison: Comparison, form: str, *, full: bool) -> None:
    if form == "json":
        print_json(comparison_data(comparison))
        return
    sections = Outline(comparison, full=full).sections()
    if form == "markdown":
        print(*_markdown(comparison, sections, full=full), sep="\n")
        return
    terminal = console()
    for line, style in _text(comparison, sections):
        terminal.print(printable(line), style=style, soft_wrap=True)


def _nothing(comparison: Comparison) -> str:
    if comparison.complete:
        return f"No changes against {comparison.ref}."
    return f"Only a part could be compared with {comparison.ref}. Nothing differs in that part."


def _text(comparison: Comparison, sections: list[Section]) -> Iterator[tuple[str, str | None]]:
    opening = list(money_lines(comparison.costs))
    yield from ((line, "bold") for line in opening)
    for index, (title, items, language) in enumerate(sections):
        if index or opening:
            yield "", None
        yield title, "bold"
        for text, code in items:
            yield f"  {text}", None
            for line in code:
                yield f"    {line}", {"-": "red", "+": "green"}.get(line[:1]) if language == "diff" else None
    if not sections:
        yield _nothing(comparison), None
    yield from [("", None)] * bool(comparison.all_notes)
    yield from ((f"note: {note}", "yellow") for note in comparison.all_notes)


def _markdown(comparison: Comparison, sections: list[Section], *, full: bool) -> Iterator[str]:
    commit = f" ({comparison.commit[:7]})" if comparison.commit else ""
    blocks = [f"### Fleet changes against {markdown(comparison.ref)}{commit}"]
    blocks += (f"\n**{markdown(line)}**" for line in money_lines(comparison.costs))
    blocks += (f"\n> {markdown(note)}" for note in comparison.all_notes)
    for title, items, language in sections:
        blocks.append(f"\n#### {title}\n")
        blocks += (f"- {_item(text)}{_fenced(list(code), language)}" for text, code in items)
    size = 0
    for block in blocks if sections else [*blocks, f"\n{markdown(_nothing(comparison))}"]:
        if (size := size + len(block) + 1) > _MOST_IN_A_COMMENT and not full:
            yield "\nThe rest does not fit in a comment. Run `fleetgen diff` to see it."
            return
        yield block


def _item(text: str) -> str:
    return markdown(text).replace(" -\\> ", " → ")


def _fenced(lines: list[str], language: str) -> str:
    """The fence is longer than any run of backticks inside it."""
    longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return "".join(f"\n  {printable(line)}" for line in (fence + language, *lines, fence)) if lines else ""
