"""Flux's `postBuild`, which fills in `${name}` everywhere in what kustomize has built, scripts included."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from fleetgen.documents.dialects import go_data
from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.documents.placeholders import SCRIPT_KEYS
from fleetgen.documents.redaction import redacted
from fleetgen.model.finding import Finding, Related, Severity

_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
_VARIABLE = re.compile(r"(?<!\$)\$\{(\w+)(:?[-=][^{}]*)?\}")
_MOST_IN_A_TEXT = 200


def is_exempt(root: Fragment) -> bool:
    return "disabled" in (root.get("metadata", "labels", _SWITCH), root.get("metadata", "annotations", _SWITCH))


def substituted(root: Fragment, post_build: Fragment) -> Fragment:
    """Only what `substitute` states is filled in. kustomize drops quotes, so a whole value gets its type anew."""
    stated = {name: str(part.data) for name, part in post_build["substitute"].entries().items() if part}
    known = {name: text for name, text in stated.items() if "${" not in text and len(text) <= 1000}

    def value_for(found: re.Match[str]) -> str:
        value, default = known.get(found[1], found[0]), found[2] or ""
        return value or default.removeprefix(":")[1:]

    def filled(text: str) -> str:
        return _VARIABLE.sub(value_for, text, _MOST_IN_A_TEXT)

    def data_of(data: Any) -> Any:
        if isinstance(data, dict):
            return {filled(key): data_of(inner) for key, inner in data.items()}
        if isinstance(data, list):
            return list(map(data_of, data))
        if not isinstance(data, str) or (text := filled(data)) == data:
            return data
        return text[1:-1] if re.fullmatch(r"\"[^\"\\]*\"|'[^']*'", text) else go_data(YamlNode(text, plain=True))

    def tree_of(node: YamlNode, data: Any) -> YamlNode:
        if isinstance(data, dict):
            return node.holding({filled(key): tree_of(node.child(key) or node, inner) for key, inner in data.items()})
        if isinstance(data, list):
            return node.holding([tree_of(node.child(index) or node, inner) for index, inner in enumerate(data)])
        return YamlNode(data_of(data), node.origin, node.key)

    if (data := data_of(root.data)) == root.data:
        return root
    return Document(
        redacted(without_nulls(data)), root.document.fallback, partial(list, [tree_of(root.tree, root.data)])
    ).root


def emptied(part: Fragment, post_build: Fragment, *, is_script: bool = False) -> Iterator[Finding]:
    """A shell's variables in an object that is already `substituted`, when Flux has no other source of variables."""
    for key, inner in part.entries().items():
        yield from emptied(inner, post_build, is_script=is_script or key in SCRIPT_KEYS)
    for item in part:
        yield from emptied(item, post_build, is_script=is_script)
    for name, default in _VARIABLE.findall(part.data) if is_script and isinstance(part.data, str) else ():
        if not default and not post_build["substitute"][name]:
            yield Finding(
                "chart-ignores/emptied-by-flux",
                f"Flux replaces ${{{name}}} with nothing, before the shell sees it",
                part.at(),
                f"write ${name} or $${{{name}}}",
                Severity.WARNING,
                related=(Related(post_build.at(), "this switches substitution on"),),
            )
