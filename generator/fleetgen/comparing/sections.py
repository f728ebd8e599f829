"""A comparison as titled lists of lines, which the text and Markdown formats both lay out."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from fleetgen.comparing.clusters import PER_NODE, Action, Change
from fleetgen.comparing.comparison import Comparison
from fleetgen.comparing.explained import def_named_in
from fleetgen.comparing.field_section import field_items
from fleetgen.comparing.money import money_notes
from fleetgen.comparing.wording import Item, Lists, Section, alike, plural, transition
from fleetgen.documents.credentials import masked
from fleetgen.model.finding import Finding
from fleetgen.model.mappings import grouped
from fleetgen.model.output import Impact, ImpactKind
from fleetgen.model.text import counted, listed
from fleetgen.project.deployment import Claim
from fleetgen.project.runner import slug
from fleetgen.project.settings import SETTINGS_FILE
from fleetgen.reports.data import job_text
from fleetgen.reports.text import script

Placed = list[tuple[str, Impact]]
"""Pairs of a cluster's id and an impact."""


class Outline:
    """Builds the sections. Unless `full`, it cuts long lists short, but never the list of changed values."""

    def __init__(self, comparison: Comparison, *, full: bool) -> None:
        self._comparison = comparison
        self._lists = Lists(comparison.clusters, full)

    def sections(self) -> list[Section]:
        comparison, few = self._comparison, self._lists.few
        changes = {action: [change for change in comparison.changes if change.action is action] for action in Action}
        changed = [change for change in (*changes[Action.REPLACE], *changes[Action.CHANGE]) if change.key != PER_NODE]
        every = [(cluster, impact) for cluster, impacts in comparison.impacts.items() for impact in impacts]
        replaced, reinstalled, removed = ([pair for pair in every if pair[1].kind is kind] for kind in ImpactKind)
        others = self._impacts(_not_of_a_removed_def(comparison, removed))
        fields = "Other fields that change" if comparison.changes else "Fields that change"
        said = {name.origin for job in comparison.stranded for name in job.names}
        appearing = [finding for finding in comparison.appearing if finding.origin not in said]
        sections = [
            Section(f"No runner is left for {counted(len(comparison.stranded), 'job')}", few(self._stranded(), 6)),
            Section(
                f"The nodes of {_count(replaced)} are replaced", self._impacts(replaced) + self._reserved(replaced)
            ),
            Section(f"A reinstall is needed for {_count(reinstalled)}", self._impacts(reinstalled)),
            Section("Removed", [*self._lines(changes[Action.REMOVE]), *others, *self._reserved(removed)]),
            *self._commands(),
            Section("Renamed", [Item(f"{change.before} -> {change.after}") for change in changes[Action.RENAME]]),
            Section("Added", few(self._lines(changes[Action.ADD]), 20)),
            Section("Changed", self._lines(changed)),
            Section(fields, field_items(comparison.rendered, self._lists), "diff"),
            Section("Packing", few(self._lines(change for change in comparison.changes if change.key == PER_NODE), 5)),
            Section("Claimed capacity", list(self._claims())),
            Section("Prices", list(map(Item, money_notes(comparison.costs)))),
            Section("Findings that appear", few(map(self._finding, _errors_first(appearing)), 6)),
            Section("Findings that go", few(map(self._finding, _errors_first(comparison.going)), 4)),
        ]
        return [section for section in sections if section.items]

    def _stranded(self) -> Iterator[Item]:
        for target, jobs in grouped((job.target, job_text(job)) for job in self._comparison.stranded).items():
            yield Item(f"asking for {target}:", self._lists.cut(jobs, 4))

    def _impacts(self, impacts: Placed) -> list[Item]:
        groups = grouped(((impact.noun, impact.why), (cluster, impact.name)) for cluster, impact in impacts)
        items = (Item(f"{self._lists.things(noun, grouped(names))}: {why}") for (noun, why), names in groups.items())
        return self._lists.few(items, 6)

    def _reserved(self, impacts: Placed) -> list[Item]:
        reserved = [(cluster, impact) for cluster, impact in impacts if impact.is_reserved]
        groups = alike(grouped((cluster, impact.name) for cluster, impact in reserved)).items()
        lines = (self._lists.things(reserved[0][1].noun, dict.fromkeys(ids, names), usual=12) for names, ids in groups)
        return self._lists.few((Item(f"on reserved capacity in {line}") for line in lines), 6)

    def _commands(self) -> Iterator[Section]:
        """The commands to run before and after applying. If there are both, each list is cut at half the length."""
        lists = self._lists
        steps: dict[bool, dict[str, list[str]]] = {}
        for cluster, removals in self._comparison.removals.items():
            for is_first, some in groupby(removals, lambda removal: bool(removal.why_first)):
                steps.setdefault(is_first, {})[cluster] = list(script(some, marking_central=True))
        for is_first, scripts in sorted(steps.items(), reverse=True):
            groups = alike(scripts)
            most = max(12 // len(groups) // len(steps), 3)
            items = (Item(f"in {lists.clusters(ids)}:", lists.cut(lines, most, "# ")) for lines, ids in groups.items())
            title = "To run before applying" if is_first else "To remove by hand, as applying removes nothing"
            yield Section(title, lists.few(items, 3 // len(steps)), "sh")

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
                noun = "" if change.kind == "runner" and what else f"{change.kind}{'s' if len(names) > 1 else ''} "
                yield f"{self._lists.clusters(clusters)}: {noun}{listed(names, limit=self._lists.limit(8))}{what}{size}"

    def _claims(self) -> Iterator[Item]:
        groups = grouped(
            (f"{instance_type} {_claim(before)} -> {_claim(after)}", cluster)
            for cluster, instance_type, before, after in self._comparison.capacity
        )
        return (Item(f"{self._lists.clusters(clusters)}: {line}") for line, clusters in groups.items())

    def _finding(self, finding: Finding) -> Item:
        clusters = f", in {self._lists.clusters(finding.clusters)}" if finding.clusters else ""
        return Item(f"{finding.severity}[{finding.rule}]: {masked(finding.message)} ({finding.origin}{clusters})")


def _count(impacts: Placed) -> str:
    nouns = {impact.noun for _, impact in impacts}
    return f"{len(impacts):,} {plural(nouns.pop() if len(nouns) == 1 else 'object', len(impacts))}"


def _not_of_a_removed_def(comparison: Comparison, removed: Placed) -> Placed:
    """Leaves out the objects of a removed def or cluster. The commands list those anyway."""
    changes = [change for change in comparison.changes if change.action is Action.REMOVE]
    clusters = {cluster for change in changes if change.kind == "cluster" for cluster in change.where}
    defs = {
        cluster: {slug(name): name for change in changes for name in change.where.get(cluster, ())}
        for cluster in comparison.impacts
    }
    return [
        (cluster, impact)
        for cluster, impact in removed
        if cluster not in clusters
        and not def_named_in(impact.removal.target.name if impact.removal else impact.name, defs[cluster])
    ]


def _errors_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: not finding.is_error)


def _is_nameable(change: Change) -> bool:
    """Whether to list the names. What is added or removed is always named, and what changes only if that is short."""
    groups = alike(change.where)
    return not change.key or (len(groups) <= 2 and max(map(len, groups)) <= 4)


def _claim(claim: Claim) -> str:
    uncapped = f" and {counted(claim.uncapped, 'runner')} without a cap" if claim.uncapped else ""
    return f"{round(float(claim.claimed), 2):g} of {counted(claim.nodes, 'node')}{uncapped}"
