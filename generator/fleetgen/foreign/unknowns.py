"""Values that are filled in only at deployment. Each gets a harmless stand-in, so that the rest can still be judged."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Finding, Origin, Path

_UNKNOWN = re.compile(
    r"(?<!\$)\$\{(?!\{)[^{}\n]{1,200}\}"  # Terraform, Flux and envsubst
    r"|\$[A-Z_][A-Z0-9_]+\b"
    r"|(?<!\$)\{\{[^{}]{1,200}\}\}"  # Go templates and Jinja
    r"|<\w[^<>\n]{0,200}>"  # the Argo CD Vault Plugin, and <YOUR ORG>
    r"|^ref\+\w+://.*"  # helmfile's vals
    r"|#\{[\w.]+\}#?|\b__[A-Z][A-Z0-9_]*__\b"  # token replacement in a pipeline
)
_SCRIPTS = {"command", "args", "userData"}
_OF_OTHER_TYPES = (1001, False, None)
"""What is tried in turn where text is refused. None removes the key."""

Check = Callable[[Fragment], Iterable[Finding]]


def is_unknown(value: object) -> bool:
    return isinstance(value, str) and _UNKNOWN.search(value) is not None


def unknown_parts(part: Fragment) -> Iterator[Fragment]:
    """A script or a whole file is valid text, whatever is filled in."""
    for key, inner in part.entries().items():
        yield from [inner] if is_unknown(key) else () if key in _SCRIPTS else unknown_parts(inner)
    for item in part:
        yield from unknown_parts(item)
    if is_unknown(part.data) and "\n" not in part.data.strip():
        yield part


class Unknowns:
    def __init__(self, origins: Iterable[Origin]) -> None:
        """`origins` are of those that are known beforehand."""
        self._origins = set(origins)
        self._words: dict[str, str] = {}

    def word_for(self, text: str) -> str:
        """One that is valid as any name. Findings show `text` in its place."""
        return self._words.setdefault(text, f"zq{len(self._words)}qz")

    def stood_in(self, part: Fragment, check: Check) -> Fragment:
        """A copy without unknown values. `check` tells where text will not do."""
        if not (unknown := list(unknown_parts(part))):
            return part
        self._origins.update(origin for one in unknown for origin in (one.at(), one.key_at()))
        paths = {one.path[len(part.path) :]: one.at() for one in unknown}
        values: dict[Path, Any] = {path: amount for path in paths if (amount := _amount(part, path))}
        for candidate in _OF_OTHER_TYPES:
            refused = {finding.origin for finding in check(self._copy(part, paths, values))}
            if not (wrong := [path for path, origin in paths.items() if origin in refused]):
                break
            values |= dict.fromkeys(wrong, candidate)
        return self._copy(part, paths, values)

    def _copy(self, part: Fragment, paths: dict[Path, Origin], values: dict[Path, Any]) -> Fragment:
        def copied(one: Fragment, path: Path) -> YamlNode:
            value: Any = one.data
            if path in values:
                value = values[path]
            elif isinstance(value, dict):
                nodes = {self._text(key): copied(inner, (*path, key)) for key, inner in one.entries().items()}
                value = {key: node for key, node in nodes.items() if node.value is not None}
            elif isinstance(value, list):
                value = [node for n, item in enumerate(one) if (node := copied(item, (*path, n))).value is not None]
            elif path in paths and isinstance(value, str):
                value = self._text(value)
            return one.tree.holding(value)

        tree = copied(part, ())
        return Document(tree.unwrapped(), part.at(), lambda: [tree]).root

    def _text(self, text: str) -> str:
        return _UNKNOWN.sub(lambda found: self.word_for(found[0]), text)

    def certain(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Those that rest on no unknown value."""
        for one in findings:
            if self._origins.isdisjoint([one.origin, *(related.origin for related in one.related)]):
                yield replace(one, message=self.spelt_out(one.message), hint=self.spelt_out(one.hint))

    def spelt_out(self, text: str) -> str:
        for original, word in self._words.items():
            text = text.replace(word, original)
        return text


def _amount(root: Fragment, path: Path) -> Any:
    """For a quantity: one that agrees with the request or the limit beside it, and that any node has room for."""
    if path[-1:] in (("storage",), ("sizeLimit",)):
        return "1Gi"
    if path[-2:-1] not in (("requests",), ("limits",)):
        return None
    side, name = path[-2], str(path[-1])
    other = root.follow(path[:-2]).get("requests" if side == "limits" else "limits", name)
    if other is not None and not is_unknown(other) and (side == "limits" or "/" in name):
        return other
    return "1m" if name == "cpu" else "1"
