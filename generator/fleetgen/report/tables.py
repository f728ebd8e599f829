"""A table of text, for the terminal or for Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fleetgen.model.text import markdown, printable
from fleetgen.report import terminal


@dataclass(slots=True)
class Table:
    headings: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    numeric: Sequence[int] = ()
    """The columns that are aligned right."""

    def print(self) -> None:
        shown = terminal.table(*map(printable, self.headings))
        for index in self.numeric:
            shown.columns[index].justify = "right"
        for row in self.rows:
            shown.add_row(*map(printable, row))
        console = terminal.console()
        with console.capture() as captured:
            console.print(shown)
        print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")

    def as_markdown(self) -> str:
        rule = ["--:" if index in self.numeric else "---" for index in range(len(self.headings))]
        lines = [map(markdown, self.headings), rule, *(map(markdown, row) for row in self.rows)]
        return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
