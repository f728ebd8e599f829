"""A table of text, for the terminal or for Markdown."""

from collections.abc import Sequence

from msgspec import Struct

from fleetgen.commands.common import terminal
from fleetgen.model.text import markdown, printable

_GAP = 2


class Table(Struct):
    headings: Sequence[str]
    rows: list[Sequence[str]] = []
    numeric: Sequence[int] = ()
    """The columns that are aligned right."""
    keys: int = 1
    """How many of the first columns identify a row."""
    ends_in_prose: bool = False
    """Whether the last column may be wrapped."""

    def print(self) -> None:
        """If the table is too wide, the other columns follow below it, with the key columns repeated."""
        cells = [list(map(printable, row)) for row in (self.headings, *self.rows)]
        for number, columns in enumerate(self._bands(cells, terminal.console().width)):
            shown = terminal.table(*(cells[0][index] for index in columns))
            for column, index in zip(shown.columns, columns, strict=True):
                column.justify = "right" if index in self.numeric else "left"
                column.no_wrap = index != columns[-1]
            for row in cells[1:]:
                if not number or any(row[index] for index in columns[self.keys :]):
                    shown.add_row(*(row[index] for index in columns))
            if number:
                print()
            terminal.print_table(shown)

    def _bands(self, cells: list[list[str]], width: int) -> list[list[int]]:
        widths = [max(map(len, column)) + _GAP for column in zip(*cells, strict=True)]
        if self.ends_in_prose:
            widths[-1] = 0
        bands = [list(range(self.keys + 1))]
        for index in range(self.keys + 1, len(widths)):
            if sum(widths[one] for one in (*bands[-1], index)) - _GAP > width:
                bands.append(list(range(self.keys)))
            bands[-1].append(index)
        return bands

    def as_markdown(self) -> str:
        rule = ["--:" if index in self.numeric else "---" for index in range(len(self.headings))]
        lines = [map(markdown, self.headings), rule, *(map(markdown, row) for row in self.rows)]
        return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
