"""`${name}`, which Terraform, Flux or envsubst fills in before a file is deployed."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fleetgen.documents.document import Fragment
from fleetgen.documents.piece import embedded_yaml
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.regex import regex

# Neither `$${escaped}` nor GitHub's `${{ expression }}`.
_PLACEHOLDER = regex(r"\$(?<!\$\$)\{(?!\{)~? {0,9}+([^{}\n]{1,200}?) {0,9}+~?\}")
_DEFAULT = regex(r"(?<=\w):?[-=?].*")
_ALONE_IN_QUOTES = regex(r"""(?<=: )(["'])(\$\{(\w+)\})\1""")
_OF_THE_ENVIRONMENT = regex(r'\{\{ *(?:env|requiredEnv) "(\w+)" *\}\}')
SCRIPT_KEYS = ("rayStartParams", "command", "args", "userData")
_HIDDEN, _SHOWN = str.maketrans("{},", "\ue000\ue001\ue002"), str.maketrans("\ue000\ue001\ue002", "{},")


class Placeholder(NamedTuple):
    name: str
    origin: Origin


def _name(found: re.Match[str]) -> str:
    return _DEFAULT.sub("", found[1]) if re.match(r"\w+(:[-=?]|=)", found[1]) else found[1]


def in_one_form(text: str) -> str:
    """A Go template's way to read a variable of the environment becomes a placeholder, so that `--var` can give it."""
    return _OF_THE_ENVIRONMENT.sub(r"${\1}", text)


def filled(text: str, variables: Mapping[str, str]) -> str:
    """Fills in the variables. In a file that uses any of them, `$${` is the escape for `${`."""
    if not any(_name(found) in variables for found in _PLACEHOLDER.finditer(text)):
        return text
    if "toolkit.fluxcd.io/" in text:  # Flux fills in what kustomize prints, and that has no quotes there
        text = _ALONE_IN_QUOTES.sub(lambda found: f" {found[2]}" if found[3] in variables else found[0], text)
    return _PLACEHOLDER.sub(lambda found: variables.get(_name(found), found[0]), text).replace("$${", "${")


def growth(text: str, variables: Mapping[str, str]) -> int:
    """An upper bound on how many characters `filled` adds."""
    return sum(len(variables.get(_name(found), "")) for found in _PLACEHOLDER.finditer(text)) if variables else 0


def names_in(text: str) -> set[str]:
    return set(map(_name, _PLACEHOLDER.finditer(text)))


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def with_braces_hidden(text: str) -> str:
    """`{cpu: ${cpu}}` is not valid YAML. Swapping the braces for other characters makes it so, and moves no column."""
    return _PLACEHOLDER.sub(lambda found: hidden(found[0]), text)


def hidden(text: str) -> str:
    return text.translate(_HIDDEN)


def with_braces_shown(data: Any) -> Any:
    if isinstance(data, dict):
        return {with_braces_shown(key): with_braces_shown(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(with_braces_shown, data))
    return data.translate(_SHOWN) if isinstance(data, str) else data


def placeholders(part: Fragment, *, is_script: bool = False) -> Iterator[Placeholder]:
    """In a script, `${NAME}` is a shell variable. `${ NAME }` is still a placeholder, since no shell accepts that."""
    for key, inner in part.entries().items():
        yield from (Placeholder(_name(found), inner.key_at()) for found in _PLACEHOLDER.finditer(key))
        yield from placeholders(inner, is_script=is_script or key in SCRIPT_KEYS)
    for item in part:
        yield from placeholders(item, is_script=is_script)
    if not isinstance(part.data, str) or "${" not in part.data:
        return
    is_text = "\n" in part.data.strip()
    if is_text and not is_script and (inside := _yaml_inside(part)):
        yield from placeholders(inside)
        return
    for found in _PLACEHOLDER.finditer(part.data):
        if not (is_script or is_text) or " " in (found[0][2], found[0][-2]):
            yield Placeholder(_name(found), part.at())


def _yaml_inside(text: Fragment) -> Fragment | None:
    key = str(text.path[-1]) if text.path else ""
    try:
        is_yaml = key == "values" or key.endswith((".yaml", ".yml")) or re.search("(?m)^spec:", text.data)
        inside = embedded_yaml(text) if is_yaml else None
    except FindingError:  # whoever needs the text reports it
        return None
    return inside if inside and isinstance(inside.data, dict) else None
