"""How a comparison words its values and lists."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from fleetgen.documents.credentials import masked
from fleetgen.model.finding import Finding
from fleetgen.model.mappings import grouped
from fleetgen.model.text import listed

_ALL = 1 << 30
_LONGEST_VALUE = 160


class Item(NamedTuple):
    text: str
    code: Sequence[str] = ()
    """Commands, or lines of a diff."""
    where: str = ""
    """Its clusters, in words."""


class Section(NamedTuple):
    title: str
    items: list[Item]
    language: str = ""
    """The language of its items' code, for Markdown."""


class Lists(NamedTuple):
    """Words lists. Unless `full`, it cuts long ones short, and says how much is left out."""

    every_cluster: Sequence[str]
    full: bool

    def limit(self, usual: int) -> int:
        return _ALL if self.full else usual

    def few(self, items: Iterable[Item], usual: int) -> list[Item]:
        every = list(items)
        shown = self.cut([item.text for item in every], usual)
        return [item if item.text == text else Item(text) for item, text in zip(every, shown, strict=False)]

    def cut(self, lines: Sequence[str], usual: int, lead: str = "") -> Sequence[str]:
        if len(lines) <= self.limit(usual) + 1:
            return lines
        return [*lines[:usual], f"{lead}... and {len(lines) - usual:,} more; --all lists them"]

    def short(self, value: Any) -> str:
        text = spelt(value)
        return text if len(text) <= self.limit(_LONGEST_VALUE) else f"{text[:_LONGEST_VALUE]}..."

    def clusters(self, ids: Iterable[str]) -> str:
        names = list(ids)
        others = [cluster for cluster in self.every_cluster if cluster not in names]
        if len(names) > 2 and not others:
            return f"all {len(names):,} clusters"
        if len(names) > 4 and len(others) <= 2 and not self.full:
            return f"all clusters but {listed(others)}"
        return listed(names, limit=self.limit(4))

    def things(self, noun: str, where: Mapping[str, Sequence[str]], usual: int = 3) -> str:
        """Such as `pools a and b`. It counts names that are many, or differ between clusters."""
        names = dict.fromkeys(name for some in where.values() for name in some)
        total = sum(map(len, where.values()))
        if len(names) <= self.limit(usual) and len(alike(where)) == 1:
            return f"{plural(noun, len(names))} {listed(names, limit=_ALL)}"
        examples = f" ({listed(names, limit=_ALL)})" if len(names) <= self.limit(usual) else ""
        return f"{total:,} {plural(noun, total)}{examples}"


def finding_in_a_line(finding: Finding) -> str:
    """Its rule, place, cause and fix, to end a note with."""
    hint = f"; {finding.hint}" if finding.hint else ""
    return masked(f"{finding.rule}, at {finding.origin}: {finding.message}{hint}")


def plural(noun: str, number: int) -> str:
    return noun if number == 1 else noun + ("es" if noun.endswith("s") else "s")


def alike(where: Mapping[str, Sequence[str]]) -> dict[tuple[str, ...], list[str]]:
    """Groups the clusters that have the same list of names, keyed by that list."""
    return grouped((tuple(names), cluster) for cluster, names in where.items())


def transition(before: Any, after: Any) -> str:
    if isinstance(before, list) and isinstance(after, list) and max(len(before), len(after)) > 3:
        gone = [f"-{spelt(item)}" for item in before if item not in after]
        if steps := gone + [f"+{spelt(item)}" for item in after if item not in before]:
            return " ".join(steps)
    if (old := spelt(before)) == (new := spelt(after)) and before != after:  # the text 8, and the number
        return f"{json.dumps(before)} -> {json.dumps(after)}"
    return f"{old} -> {new}"


def spelt(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(spelt, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {spelt(inner)}' for key, inner in value.items())}}}"
    if isinstance(value, str) and value and " " not in value:
        return value
    return "(not set)" if value is None else json.dumps(value, ensure_ascii=False)
