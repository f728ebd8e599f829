"""Follows a template's own text, to learn where each expression stands in the rendered file."""

import re

from msgspec import Struct


class InsideScalarError(Exception):
    """An expression is only part of a scalar, so no quoting could keep its value whole."""


class Spot(Struct, frozen=True):
    """The syntactic position of an expression, which decides how its value is written."""

    kind: str
    """`inline`, `flow`, `after-key`, `block`, `comment` or `keyword`."""
    indent: int = 0
    lead: str = ""
    """The space that was removed before the expression. A block leaves it out, to avoid a trailing space."""


class Cursor:
    """The cursor for files without a syntax, where an expression may stand anywhere."""

    line: str = ""

    def feed(self, text: str) -> None:
        """Moves over the template's own text."""
        self.line = (self.line + text).rpartition("\n")[2]

    def place(self, following: str) -> Spot:
        """Moves over an expression. `following` is the template's text right after it."""
        return Spot("inline")


class YamlCursor(Cursor):
    quote: str = ""
    comment: bool = False
    depth: int = 0
    """The number of open brackets."""
    in_scalar: bool = False
    after_expression: bool = False
    runs_on: tuple[int, bool] | None = None
    """Set inside a scalar of several lines: the column that its lines are indented past, and whether it is a block."""

    def feed(self, text: str) -> None:
        for token in re.findall(r"\\[^']|''|[-\w./]+| +|.", text, re.DOTALL):
            if token.endswith("\n"):
                self._end_line()
                continue
            if not token.isspace() and not self.line.strip() and not self._is_continuation():
                self.runs_on = None
            if not self.comment and not (self.runs_on and self.runs_on[1]):
                self._take(token)
            self.line += token

    def _is_continuation(self) -> bool:
        return self.runs_on is not None and len(self.line) - len(self.line.lstrip()) > self.runs_on[0]

    def _column(self) -> int:
        """Where the line's own node starts, after any dashes."""
        return len(re.match(r" *(?:- +)*", self.line)[0])  # type: ignore[index]

    def _end_line(self) -> None:
        if self.line.strip() and not self.runs_on and not self.quote and not self.depth:
            text = re.sub(r"(?:^|\s)#.*", "", self.line).rstrip()
            keyed = re.search(r":(?: |$)", text) is not None
            column = self._column() if keyed else self._column() - 2
            if re.search(r"(?:: |- )\s*[|>][-+0-9]*$", text):
                self.runs_on = (column, True)
            elif self.in_scalar and not re.search(r"(?::|[&!]\S*)$", text) and (keyed or text.lstrip()[:2] == "- "):
                self.runs_on = (column, False)
        self.line, self.comment, self.in_scalar, self.after_expression = "", False, False, False

    def _take(self, token: str) -> None:
        if self.quote:
            self.quote = "" if token == self.quote else self.quote
        elif token.isspace():
            if self.line.endswith(":") or re.search(r"^ *(?:- +)*-$|(?:^ *|[-:] +)&\S+$", self.line):
                self.in_scalar = self.after_expression = False
        elif token == "#" and self.line[-1:] in ("", " "):
            self.comment = True
        elif token in (",", "]", "}") and self.depth:
            self.depth -= token != ","
            self.in_scalar, self.after_expression = token != ",", False
        elif self.after_expression and (token != ":" or self.line.endswith(":")):
            raise InsideScalarError
        elif token in ("[", "{") and not self.in_scalar:
            self.depth += 1
        else:
            self.quote = token if token in ("'", '"') and not self.in_scalar else ""
            self.in_scalar = True

    def place(self, following: str) -> Spot:
        if not self.line.strip() and not self._is_continuation():
            self.runs_on = None
        if self.comment:
            return Spot("comment")
        if self.quote or self.in_scalar or self.runs_on:
            raise InsideScalarError
        column = self._column()
        if self.depth:
            spot = Spot("flow")
        elif not following.startswith("\n") or following.lstrip("\n").startswith(" " * (column + 1)):
            spot = Spot("inline")  # a key, or what comes next would become part of a block
        else:
            spot = Spot("block", column) if column == len(self.line) else Spot("after-key", column + 2)
        self.line += "x"
        self.in_scalar = self.after_expression = True
        return spot


class CodeCursor(Cursor):
    """The cursor for Python and JSON."""

    quote: str = ""
    comment: bool = False

    def feed(self, text: str) -> None:
        for token in re.findall(r"\\.|'''|\"\"\"|['\"#\n]|[^'\"#\n\\]+", text, re.DOTALL):
            self.line = "" if token.endswith("\n") else self.line + token
            if token == "\n":
                self.comment = False
            elif self.quote:
                self.quote = "" if token.startswith(self.quote) else self.quote
            elif not self.comment:
                self.comment = token == "#" and self._starts_comment()
                self.quote = token if token[0] in "'\"" else ""

    def _starts_comment(self) -> bool:
        return True

    def place(self, following: str) -> Spot:
        if self.comment:
            return Spot("comment")
        if self.quote or re.search(r"[\w'\"]$", self.line) or re.match(r"[\w'\"]", following):
            raise InsideScalarError
        self.line += "x"
        return Spot("keyword" if re.match(r" ?=(?!=)", following) else "inline")


class ShellCursor(CodeCursor):
    """In a shell, a quoted word may touch others, as in `--name={{ x }}`. It is unsafe only inside quotes."""

    here_document: str = ""

    def feed(self, text: str) -> None:
        for part in text.splitlines(keepends=True):
            whole = self.line + part
            if self.here_document:
                self.line = "" if part.endswith("\n") else whole
                self.here_document = "" if whole.strip() == self.here_document else self.here_document
                continue
            super().feed(part.replace("'''", "'").replace('"""', '"'))
            opened = re.search(r"(?<!<)<<-? *['\"\\]?([A-Za-z_]\w*)", whole)
            if opened and part.endswith("\n") and not self.quote and not whole.lstrip().startswith("#"):
                self.here_document = opened[1]

    def _starts_comment(self) -> bool:
        return self.line[-2:-1] in ("", " ", "\t")

    def place(self, following: str) -> Spot:
        if self.quote or self.here_document or self.line.endswith(("$", "\\")):
            raise InsideScalarError
        self.line += "x"
        return Spot("comment" if self.comment else "inline")
