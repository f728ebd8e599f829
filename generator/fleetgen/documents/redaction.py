"""Keeps credentials out of everything that fleetgen prints or copies.

A value that is known to be a credential is replaced as soon as another tool's file is read, so nothing later can leak
it. A *literal* is a value that may be one without showing it: a variable, a command's argument, a script. Checks need
those, so they stay in the data, and reports do not quote them.
"""

from collections.abc import Iterator
from typing import Any

from fleetgen.documents.credentials import is_credential, is_example
from fleetgen.model.finding import Path
from fleetgen.model.regex import regex

CREDENTIAL, EXAMPLE = "<credential>", "<example credential>"
"""What replaces a credential. To `lint` these are values that it does not know."""
HIDDEN = "<hidden>"
"""What a report shows in place of a literal."""

_OF_LITERALS = {
    *("env", "command", "args", "httpHeaders", "userData", "parameters", "set", "setString", "postRendererArgs"),
    *("run", "with", "secrets", "substitute", "patch", "options"),
}
_OF_LABELS = ("labels", "matchLabels", "nodeSelector", "tags")
_OF_FILES = ("data", "stringData", "binaryData")
_URL_WITH_A_USER = regex(r"(https?://|oci://)[^/\s]+@([\w.:/-]+)")
_HAS_PARTS = regex(r"""(?=.{12})(?:.*\w=.|.*":|.*:.*@(?!sha256:))""")
"""Text with an assignment, JSON or a user in it. It may hold a credential under any key."""
_HARMLESS = regex(r"(?i)true|false|yes|no|none|null|[0-9.]{0,5}")


def is_redacted(value: object) -> bool:
    return type(value) is str and (CREDENTIAL in value or EXAMPLE in value)


def is_a_file(path: Path) -> bool:
    """Whether the text at this path of an object is parsed in its turn."""
    return path[-2:] in (("helm", "values"), ("spec", "userData")) or (len(path) == 2 and path[0] == "data")


def is_safe_key(path: Path) -> bool:
    """A line of a script that has a colon, and lacks its quotes, is read as a key."""
    key = path[-1]
    return not (is_credential(key) or (" " in str(key) and is_literal(path[:-1], key)))


def is_literal(path: Path, value: object) -> bool:
    """Whether a scalar is one that reports do not quote. A step such as `[runner]` stands for a list's item."""
    if _HARMLESS.fullmatch(str(value)):
        return False
    keys = [step for step in path if isinstance(step, str) and not step.startswith("[")]
    is_in_a_secret = any(key.endswith("Secret") for key in keys[:-1]) or (len(keys) == 2 and keys[0] in _OF_FILES)
    if is_in_a_secret or "\n" in str(value) or _HAS_PARTS.match(str(value)[:4096]):
        return True
    if keys[-1:] == ["value"] and not any(key.lower().endswith(("tolerations", "taints")) for key in keys):
        return True
    if "valueFrom" in keys[:-1] or keys[-1:] == ["name"] or any(key in _OF_LABELS for key in keys[-2:-1]):
        return False
    return not _OF_LITERALS.isdisjoint(keys)


def named_parts(data: Any, name: str = "") -> Iterator[tuple[str | int, str, Any]]:
    """Each key or index of a mapping or a list, with the name by which its value is known, and that value."""
    if type(data) is dict:
        for key, value in data.items():
            yield key, str(data.get("name", name) if key == "value" else key), value
    else:
        for index, item in enumerate(data):
            option = data[index - 1] if index else None
            yield index, option if type(option) is str and option.startswith("--") else name, item


def redacted(data: Any, name: str = "", path: Path = ()) -> Any:
    """A copy with each credential replaced, whole. A file inside the data stays, and is redacted when it is parsed."""
    if type(data) not in (dict, list):
        if not is_credential(data, name) or (is_a_file(path) and is_credential(data)):
            return data
        marker = EXAMPLE if is_example(data, name) else CREDENTIAL
        url = _URL_WITH_A_USER.fullmatch(str(data))  # the rest of it may say which chart this is
        return f"{url[1]}{marker}@{url[2]}" if url and not is_credential(url[2]) else marker
    parts = ((step, redacted(part, known_as, (*path, step))) for step, known_as, part in named_parts(data, name))
    return {redacted(key): part for key, part in parts} if type(data) is dict else [part for _, part in parts]


def shown(data: Any, name: str, path: Path, *, with_literals: bool) -> Any:
    """A copy that is safe to print."""
    if type(data) not in (dict, list):
        if is_credential(data, name):
            return CREDENTIAL
        return data if with_literals or is_redacted(data) or not is_literal(path, data) else HIDDEN
    parts = (
        (step, shown(part, known_as, (*path, step), with_literals=with_literals))
        for step, known_as, part in named_parts(data, name)
    )
    if type(data) is list:
        return [part for _, part in parts]
    return {key if is_safe_key((*path, key)) else HIDDEN: part for key, part in parts}
