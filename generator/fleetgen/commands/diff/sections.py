"""A comparison as titled lists of lines, which the text and Markdown formats both lay out."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fleetgen.commands.diff.capacity import Claim
from fleetgen.commands.diff.changes import Action, Change
from fleetgen.commands.diff.clusters import PER_NODE
from fleetgen.commands.diff.projects import Comparison
from fleetgen.model.finding import Finding
from fleetgen.model.text import counted, listed
from fleetgen.project.settings import SETTINGS_FILE
from fleetgen.schemas.credentials import masked

_ALL = 1 << 30
_REPLACED = "Old scale sets go away, and new ones register"


class Item(NamedTuple):
    text: str
    code: Sequence[str] = ()
    """Commands, or lines of a diff."""


class Section(NamedTuple):
    title: str
    items: list[Item]
    language: str = ""
    """That of its items' code."""


class Outline:
    """Unless `full`, long lists are cut short, always with a count of what is left out. Set values never are."""

    def __init__(self, comparison: Comparison, *, full: bool) -> None:
        self._comparison = comparison
        self._full = full

    def sections(self) -> list[Section]:
        comparison = self._comparison
        changes = {action: [one for one in comparison.changes if one.action is action] for action in Action}
        sections = [
            Section(_REPLACED, self._lines(changes[Action.REPLACE])),
            Section("Removed", self._lines(changes[Action.REMOVE])),
            Section("To remove by hand, as applying removes nothing", self._few(self._commands(), 3), "sh"),
            Section("Renamed", [Item(f"{one.before} -> {one.after}") for one in changes[Action.RENAME]]),
            Section("Added", self._lines(changes[Action.ADD])),
            Section("Changed", self._lines(one for one in changes[Action.CHANGE] if one.key != PER_NODE)),
            Section("Packing", self._few(self._lines(one for one in comparison.changes if one.key == PER_NODE), 5)),
            Section("Claimed capacity", list(self._claims())),
            Section("Rendered differently, with the same values", self._few(self._rendered(), 3), "diff"),
            Section("Findings that appear", self._few(map(self._finding, _errors_first(comparison.appearing)), 6)),
            Section("Findings that go", self._few(map(self._finding, _errors_first(comparison.going)), 4)),
        ]
        return [section for section in sections if section.items]

    def _limit(self, usual: int) -> int:
        return _ALL if self._full else usual

    def _few(self, items: Iterable[Item], usual: int) -> list[Item]:
        every = list(items)
        shown = self._cut([item.text for item in every], usual)
        return [item if item.text == text else Item(text) for item, text in zip(every, shown, strict=False)]

    def _cut(self, lines: Sequence[str], usual: int, lead: str = "") -> Sequence[str]:
        if len(lines) <= self._limit(usual) + 1:
            return lines
        return [*lines[:usual], f"{lead}... and {len(lines) - usual:,} more; --all lists them"]

    def _clusters(self, ids: Iterable[str]) -> str:
        names = list(ids)
        others = [cluster for cluster in self._comparison.clusters if cluster not in names]
        if len(names) > 2 and not others:
            return f"all {len(names):,} clusters"
        if len(names) > 4 and len(others) <= 2 and not self._full:
            return f"all clusters but {listed(others)}"
        return listed(names, limit=self._limit(4))

    def _lines(self, changes: Iterable[Change]) -> list[Item]:
        return [Item(line) for change in changes for line in self._change(change)]

    def _change(self, change: Change) -> Iterator[str]:
        what = f" {change.key} {_transition(change.before, change.after)}" if change.key else ""
        if change.kind == "settings":
            yield f"{SETTINGS_FILE}:{what}"
        elif change.kind == "cluster":
            yield f"{self._clusters(change.where)}:{what or ' the whole cluster'}"
        elif not (self._full or _is_nameable(change)):
            noun = "scale set" if change.action is Action.REPLACE else change.kind
            yield f"{self._clusters(change.where)}: {counted(sum(map(len, change.where.values())), noun)},{what}"
        else:
            for names, clusters in _alike(change.where).items():
                noun = "" if change.kind == "runner" and what else f"{change.kind}{'s' * (len(names) > 1)} "
                yield f"{self._clusters(clusters)}: {noun}{listed(names, limit=self._limit(8))}{what}"

    def _commands(self) -> Iterator[Item]:
        removals = {
            cluster: [one.removal + "  # in Argo CD's cluster" * one.is_central for one in gone]
            for cluster, gone in self._comparison.removals.items()
        }
        groups = _alike(removals)
        for commands, clusters in groups.items():
            yield Item(f"in {self._clusters(clusters)}:", self._cut(commands, 12 // min(len(groups), 4), "# "))

    def _claims(self) -> Iterator[Item]:
        groups: dict[str, list[str]] = {}
        for cluster, instance_type, before, after in self._comparison.capacity:
            groups.setdefault(f"{instance_type} {_claim(before)} -> {_claim(after)}", []).append(cluster)
        return (Item(f"{self._clusters(clusters)}: {line}") for line, clusters in groups.items())

    def _rendered(self) -> Iterator[Item]:
        for change in self._comparison.rendered:
            paths = Counter(path for paths in change.where.values() for path in paths)
            files = f"{counted(paths.total(), 'file')}, such as {next(iter(paths))}"
            named = listed(paths, limit=_ALL) if self._full or len(paths) == 1 else files
            yield Item(f"{self._clusters(change.where)}: {named}", self._cut(change.lines, 4))

    def _finding(self, finding: Finding) -> Item:
        clusters = f", in {self._clusters(finding.clusters)}" if finding.clusters else ""
        return Item(f"{finding.severity}[{finding.rule}]: {masked(finding.message)} ({finding.origin}{clusters})")


def _errors_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: not finding.is_error)


def _is_nameable(change: Change) -> bool:
    """What comes or goes is always named; what changes, if that takes few names and lines."""
    groups = _alike(change.where)
    return not change.key or (len(groups) <= 2 and max(map(len, groups)) <= 4)


def _alike(where: Mapping[str, Sequence[str]]) -> dict[tuple[str, ...], list[str]]:
    """The clusters that have just the same list, by that list."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for cluster, names in where.items():
        groups.setdefault(tuple(names), []).append(cluster)
    return groups


def _transition(before: Any, after: Any) -> str:
    if isinstance(before, list) and isinstance(after, list) and max(len(before), len(after)) > 3:
        gone = [f"-{_value(item)}" for item in before if item not in after]
        if steps := gone + [f"+{_value(item)}" for item in after if item not in before]:
            return " ".join(steps)
    return f"{_value(before)} -> {_value(after)}"


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and value and " " not in value:
        return value
    return "(not set)" if value is None else json.dumps(value, ensure_ascii=False)


def _claim(claim: Claim) -> str:
    uncapped = f" and {counted(claim.uncapped, 'runner')} without a cap" if claim.uncapped else ""
    return f"{round(float(claim.claimed), 2):g} of {counted(claim.nodes, 'node')}{uncapped}"
