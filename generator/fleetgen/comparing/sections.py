"""A comparison as titled lists of lines, which the text and Markdown formats both lay out."""

from collections.abc import Iterable, Iterator

from fleetgen.comparing.changes import Action, Change
from fleetgen.comparing.clusters import PER_NODE
from fleetgen.comparing.comparison import Comparison
from fleetgen.comparing.field_section import field_items
from fleetgen.comparing.impact_sections import impact_sections
from fleetgen.comparing.stranded import stranded_section
from fleetgen.comparing.wording import Item, Lists, Section, alike, transition
from fleetgen.documents.credentials import masked
from fleetgen.model.finding import Finding
from fleetgen.model.text import counted, listed
from fleetgen.project.settings import SETTINGS_FILE
from fleetgen.reports.capacity import Claim


class Outline:
    """Builds the sections. Unless `full`, it cuts long lists short, but never the list of changed values."""

    def __init__(self, comparison: Comparison, *, full: bool) -> None:
        self._comparison = comparison
        self._lists = Lists(comparison.clusters, full)

    def sections(self) -> list[Section]:
        comparison, few = self._comparison, self._lists.few
        changes = {action: [one for one in comparison.changes if one.action is action] for action in Action}
        changed = [one for one in (*changes[Action.REPLACE], *changes[Action.CHANGE]) if one.key != PER_NODE]
        fields = "Other fields that change" if comparison.changes else "Fields that change"
        said = {name.origin for job in comparison.stranded for name in job.names}
        appearing = [finding for finding in comparison.appearing if finding.origin not in said]
        sections = [
            stranded_section(comparison.stranded, self._lists),
            *impact_sections(comparison, self._lists, self._lines(changes[Action.REMOVE])),
            Section("Renamed", [Item(f"{one.before} -> {one.after}") for one in changes[Action.RENAME]]),
            Section("Added", few(self._lines(changes[Action.ADD]), 20)),
            Section("Changed", self._lines(changed)),
            Section(fields, field_items(comparison.rendered, self._lists), "diff"),
            Section("Packing", few(self._lines(one for one in comparison.changes if one.key == PER_NODE), 5)),
            Section("Claimed capacity", list(self._claims())),
            Section("Findings that appear", few(map(self._finding, _errors_first(appearing)), 6)),
            Section("Findings that go", few(map(self._finding, _errors_first(comparison.going)), 4)),
        ]
        return [section for section in sections if section.items]

    def _lines(self, changes: Iterable[Change]) -> list[Item]:
        return [Item(line) for change in changes for line in self._change(change)]

    def _change(self, change: Change) -> Iterator[str]:
        what = f" {change.key} {transition(change.before, change.after)}" if change.key else ""
        if change.kind == "settings":
            yield f"{SETTINGS_FILE}:{what}"
        elif change.kind == "cluster":
            yield f"{self._lists.clusters(change.where)}:{what or ' the whole cluster'}"
        elif not (self._lists.full or _is_nameable(change)):
            total = sum(map(len, change.where.values()))
            yield f"{self._lists.clusters(change.where)}: {counted(total, change.kind)},{what}"
        else:
            outline = change.after if change.action is Action.ADD else None
            size = f": {', '.join(f'{key} {value}' for key, value in outline.items())}" if outline else ""
            for names, clusters in alike(change.where).items():
                noun = "" if change.kind == "runner" and what else f"{change.kind}{'s' * (len(names) > 1)} "
                yield f"{self._lists.clusters(clusters)}: {noun}{listed(names, limit=self._lists.limit(8))}{what}{size}"

    def _claims(self) -> Iterator[Item]:
        groups: dict[str, list[str]] = {}
        for cluster, instance_type, before, after in self._comparison.capacity:
            groups.setdefault(f"{instance_type} {_claim(before)} -> {_claim(after)}", []).append(cluster)
        return (Item(f"{self._lists.clusters(clusters)}: {line}") for line, clusters in groups.items())

    def _finding(self, finding: Finding) -> Item:
        clusters = f", in {self._lists.clusters(finding.clusters)}" if finding.clusters else ""
        return Item(f"{finding.severity}[{finding.rule}]: {masked(finding.message)} ({finding.origin}{clusters})")


def _errors_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: not finding.is_error)


def _is_nameable(change: Change) -> bool:
    """Whether to list the names. What is added or removed is always named, and what changes only if that is short."""
    groups = alike(change.where)
    return not change.key or (len(groups) <= 2 and max(map(len, groups)) <= 4)


def _claim(claim: Claim) -> str:
    uncapped = f" and {counted(claim.uncapped, 'runner')} without a cap" if claim.uncapped else ""
    return f"{round(float(claim.claimed), 2):g} of {counted(claim.nodes, 'node')}{uncapped}"
