"""Explains an error in YAML's syntax by its likely cause."""

import re

import yaml

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Finding, FindingError, Origin
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted

_CONFLICT = regex(r"^(<{7}|>{7})(?: |$)", re.MULTILINE)
_FORBIDDEN = regex("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_COMMON_MISTAKES = (
    (r" *\t(?=\s*[^#\s])", "a tab cannot indent YAML", "indent with spaces"),
    (r"(?: *|[^#]*?[:-])\xa0", "a no-break space is not a space to YAML", "type an ordinary one in its place"),
    (r"```", "a Markdown fence is not YAML", "delete the lines that start with ```"),
)
_HINTS = {
    "mapping values are not allowed": 'check the indentation, and quote text that contains ": "',
    "could not find expected ':'": 'write a key as "key: value", with a space after the colon',
    "found unexpected ':'": "put a space after the colon, or quote the text that it is part of",
    "cannot start any token": "quote text that starts with @, ` or %",
    "unknown escape character": "use single quotes around text with backslashes",
    "hexdecimal number": "use single quotes around text with backslashes",  # as libyaml spells it
    "Unicode character escape": "write the character itself, or use single quotes around text with backslashes",
    "end of stream": "close the quote or bracket that opens here",
    "expected ',' or": "close the bracket, and separate its items with commas",
}


def syntax_error(error: yaml.YAMLError, text: str, file: str) -> FindingError:
    message, origin, hint = _cause(error, text, file)
    if "nesting depth" in message:  # libyaml looks ahead, and so meets a limit of its own before the reader's
        return FindingError("input-limit", "nested too deeply", origin, "flatten it")
    return FindingError("yaml-syntax", message, origin, hint)


def key_without_value(key: YamlNode, last: str | None, before: YamlNode | None) -> tuple[str, Finding]:
    """Explains a key in braces that has no colon. Returns the key whose value is lost, and the finding.

    `last` and `before` are the key and the value of the entry before it. No value is quoted, as it may be a secret.
    """
    at = key.at()
    name, colon, _ = key.value.partition(":") if key.plain else (key.value, "", "")
    if last is not None and before is not None and before.plain and before.value != "":
        value = before.at()
        touches = (value.line, value.column + value.width + 1) == (at.line, at.column)
        if not colon or (touches and before.origin != before.key):
            hint = 'put the whole value in quotes, such as "0,1"; if a key follows the comma, write it as key: value'
            return last, Finding("invalid-value", f"a comma cuts the value of {quoted(last)} short", at, hint)
    if colon:
        message = f"the colon after {quoted(name.strip())} has no space, so YAML reads a key without a value"
        return name.strip(), Finding("invalid-value", message, at, "put a space after the colon")
    hint = "write it as key: value, or remove it; if it is text, put the braces in quotes"
    return name, Finding("invalid-value", "this key has no colon and no value", at, hint)


def _cause(error: yaml.YAMLError, text: str, file: str) -> tuple[str, Origin, str]:
    def at(found: re.Match[str]) -> Origin:
        start = found.start()
        return Origin(file, text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start), len(found[0]))

    if found := _CONFLICT.search(text):
        return "the file has an unresolved merge conflict", at(found), "keep one side and delete the markers"
    if found := _FORBIDDEN.search(text):
        hint = "save the file as UTF-8" if found[0] == "\0" else "delete it"
        return f"YAML does not allow the character U+{ord(found[0]):04X}", at(found), hint
    problem = str(getattr(error, "problem", None) or error)
    mark = getattr(error, "problem_mark", None)
    if "end of stream" in problem or "expected ':'" in problem or "expected ',' or" in problem:
        mark = getattr(error, "context_mark", None) or mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    first = max(0, line - 1)  # the parser often notices only on the next line
    for number, near in enumerate(text.split("\n", line + 2)[first : line + 2], first + 1):
        for pattern, message, hint in _COMMON_MISTAKES:
            if found := re.match(pattern, near):
                return message, Origin(file, number, found.end(), 1), hint
    hint = next((hint for words, hint in _HINTS.items() if words in problem), "check the indentation here")
    return problem, Origin(file, line + 1, column + 1, 1), hint
