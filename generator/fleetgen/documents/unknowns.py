"""Values that are filled in only at deployment. Each gets a harmless stand-in, so that the rest can still be judged."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.placeholders import SCRIPT_KEYS
from fleetgen.model.finding import Finding, Origin, Path
from fleetgen.model.regex import regex

_UNKNOWN = regex(
    r"(?<!\$)\$\{(?!\{)[^{}\n]{1,200}\}"  # Terraform, Flux and envsubst
    r"|\$[A-Z_][A-Z0-9_]+\b"
    r"|(?<!\$)\{\{[^{}]{1,200}\}\}"  # Go templates and Jinja
    r"|<\w[^<>\n]{0,200}>"  # the Argo CD Vault Plugin, and <YOUR ORG>
    r"|^ref\+\w+://.*"  # helmfile's vals
    r"|#\{[\w.]+\}#?|\b__[A-Z][A-Z0-9_]*__\b"  # token replacement in a pipeline
    r"|^[\w./-]{1,200}:\$\([\w.]+\)$"  # an image's tag from make or Azure Pipelines
)
_SIGNS = frozenset("${<+_")
"""Each of those has one of these."""
_STAND_IN = regex("zq[0-9]+qz")
_OF_OTHER_TYPES = (1001, False, None)
"""The stand-ins to try in turn where the schema refuses text. None removes the key."""
_OF_WHAT_IS_UNKNOWN = ("not-checked", "plain-credential")

Check = Callable[[Fragment], Iterable[Finding]]


def is_unknown(value: object) -> bool:
    return isinstance(value, str) and not _SIGNS.isdisjoint(value) and _UNKNOWN.search(value) is not None


def is_vague(value: object) -> bool:
    """Whether it is not known, or has the stand-in for what is not."""
    return is_unknown(value) or (isinstance(value, str) and _STAND_IN.search(value) is not None)


def unknown_parts(part: Fragment) -> Iterator[Fragment]:
    """Scripts and text of several lines are left out, because they are valid whatever is filled in."""
    for key, inner in part.entries().items():
        if is_unknown(key):
            yield inner
        elif key not in SCRIPT_KEYS or _UNKNOWN.fullmatch(str(inner.data)):
            yield from unknown_parts(inner)
    for item in part:
        yield from unknown_parts(item)
    if is_unknown(part.data) and "\n" not in part.data.strip():
        yield part


class Unknowns:
    def __init__(self) -> None:
        self.origins: set[Origin] = set()
        """Where the unknown values are."""
        self._words: dict[str, str] = {}

    def stand_in_for(self, text: str) -> str:
        """A word that is valid as any kind of name. Findings show `text` in its place."""
        return self._words.setdefault(text, f"zq{len(self._words)}qz")

    def note(self, part: Fragment) -> list[Fragment]:
        """Finds the unknown values in `part`. No finding at one of them is `certain` from now on."""
        unknown = list(unknown_parts(part))
        self.origins.update(one.at() for one in unknown)
        self.origins.update(one.key_at() for one in unknown if one.path and is_unknown(one.path[-1]))
        return unknown

    def with_stand_ins(self, part: Fragment, check: Check) -> Fragment:
        """A copy with a stand-in for each unknown value. Where `check` refuses text, other types are tried."""
        if not (unknown := self.note(part)):
            return part
        paths = {one.path[len(part.path) :]: one.at() for one in unknown}
        values: dict[Path, Any] = {path: amount for path in paths if (amount := _amount(part, path))}
        for candidate in _OF_OTHER_TYPES:
            refused = {finding.origin for finding in check(self._copy(part, paths, values))}
            if not (wrong := [path for path, origin in paths.items() if origin in refused]):
                break
            values |= dict.fromkeys(wrong, candidate)
        self.origins.update(
            part.at(*path[:-1]) for path, value in values.items() if value is None
        )  # it lacks a key now
        return self._copy(part, paths, values)

    def _copy(self, part: Fragment, paths: dict[Path, Origin], values: dict[Path, Any]) -> Fragment:
        def copied(one: Fragment, path: Path) -> YamlNode:
            value: Any = one.data
            if path in values:
                value = values[path]
            elif isinstance(value, dict):
                nodes = {self.text(key): copied(inner, (*path, key)) for key, inner in one.entries().items()}
                value = {key: node for key, node in nodes.items() if node.value is not None}
            elif isinstance(value, list):
                value = [node for n, item in enumerate(one) if (node := copied(item, (*path, n))).value is not None]
            elif path in paths and isinstance(value, str):
                value = self.text(value)
            return one.tree.holding(value)

        tree = copied(part, ())
        return Document(tree.unwrapped(), part.at(), partial(list, [tree])).root  # a lambda cannot be pickled

    def text(self, text: str) -> str:
        return _UNKNOWN.sub(lambda found: self.stand_in_for(found[0]), text)

    def certain(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Leaves out the findings that depend on an unknown value."""
        for finding in findings:
            places = [finding.origin, *(related.origin for related in finding.related)]
            if finding.rule in _OF_WHAT_IS_UNKNOWN or self.origins.isdisjoint(places):
                yield replace(finding, message=self.restored(finding.message), hint=self.restored(finding.hint))

    def restored(self, text: str) -> str:
        for original, word in self._words.items():
            text = text.replace(word, original)
        return text


def _amount(root: Fragment, path: Path) -> Any:
    """The stand-in for a quantity. It agrees with the request or limit beside it, and any node has room for it."""
    if path[-1:] in (("storage",), ("sizeLimit",)):
        return "1Gi"
    if path[-1:] == ("volumeSize",):
        return "16Ti"
    if path[-2:-1] not in (("requests",), ("limits",)):
        return None
    side, name = path[-2], str(path[-1])
    other = root.follow(path[:-2]).get("requests" if side == "limits" else "limits", name)
    if other is not None and not is_unknown(other) and (side == "limits" or "/" in name):
        return other
    return "1m" if name == "cpu" else "1"
