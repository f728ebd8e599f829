"""A comparison as titled lists of lines, which the text and Markdown formats both lay out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from fleetgen.comparing.clusters import PER_NODE, Action, Change
from fleetgen.comparing.comparison import Comparison, Placed
from fleetgen.comparing.explained import def_named_in
from fleetgen.comparing.field_section import field_items
from fleetgen.comparing.money import money_notes
from fleetgen.comparing.wording import Item, Lists, Section, alike, transition
from fleetgen.documents.credentials import masked
from fleetgen.model.finding import Finding
from fleetgen.model.mappings import grouped
from fleetgen.model.output import ImpactKind
from fleetgen.model.text import counted, listed
from fleetgen.project.deployment import Claim
from fleetgen.project.runner import slug
from fleetgen.project.settings import SETTINGS_FILE
from fleetgen.reports.data import job_text
from fleetgen.reports.text import script


class Outline:
    """Builds the sections. Unless `full`, it cuts long lists short, but never the list of changed values."""

    def __init__(self, comparison: Comparison, *, full: bool) -> None:
        self._comparison = comparison
        self._lists = Lists(comparison.clusters, full)

    def sections(self) -> list[Section]:
        comparison, few = self._comparison, self._lists.few
        changes = {action: [change for change in comparison.changes if change.action is action] for action in Action}
        changed = [change for change in (*changes[Action.REPLACE], *changes[Action.CHANGE]) if change.key != PER_NODE]
        replaced, reinstalled, removed, cautions = (comparison.of_kind(kind) for kind in ImpactKind)
        others = self._impacts(_not_of_a_removed_def(comparison, removed))
        fields = "Other fields that change" if comparison.changes else "Fields that change"
        said = {name.origin for job in comparison.stranded for name in job.names}
        appearing = [finding for finding in comparison.appearing if finding.origin not in said]
        sections = [
            Section("Jobs that lose their last runner", few(self._stranded(), 6)),
            Section("Nodes that are replaced", self._impacts(replaced) + self._reserved(replaced)),
            Section("What needs a reinstall", self._impacts(reinstalled)),
            Section("New privileges", few(self._privileges(), 6)),
            Section("Removed", [*self._lines(changes[Action.REMOVE]), *others, *self._reserved(removed)]),
            *self._commands(),
            Section("What does not take full effect", self._impacts(cautions)),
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

    def _privileges(self) -> Iterator[Item]:
        groups = grouped((gain.what, (gain.cluster, gain.runner)) for gain in self._comparison.privileges)
        for what, gains in groups.items():
            yield self._about("runner", grouped(gains), f": {what}")

    def _about(self, noun: str, where: Mapping[str, Sequence[str]], rest: str, usual: int = 3) -> Item:
        return Item(self._lists.things(noun, where, usual) + rest, where=self._lists.clusters(where))

    def _impacts(self, impacts: Placed) -> list[Item]:
        groups = grouped(((impact.noun, impact.why), (cluster, impact.name)) for cluster, impact in impacts)
        return self._lists.few((self._about(noun, grouped(at), f": {why}") for (noun, why), at in groups.items()), 6)

    def _reserved(self, impacts: Placed) -> list[Item]:
        reserved = [(cluster, impact) for cluster, impact in impacts if impact.is_reserved]
        groups = alike(grouped((cluster, impact.name) for cluster, impact in reserved)).items()
        places = (dict.fromkeys(ids, names) for names, ids in groups)
        return self._lists.few((self._about(reserved[0][1].noun, at, ": on reserved capacity", 12) for at in places), 6)

    def _commands(self) -> Iterator[Section]:
        """The commands to run before applying, and those to run after."""
        lists = self._lists
        steps: dict[bool, dict[str, list[str]]] = {}
        for cluster, removals in self._comparison.removals.items():
            for is_first, some in groupby(removals, lambda removal: bool(removal.why_first)):
                lines = script(some, marking_central=True, cut=lambda commands: lists.cut(commands, 3, "# "))
                steps.setdefault(is_first, {})[cluster] = list(lines)
        for is_first, scripts in sorted(steps.items(), reverse=True):
            items = (Item(f"in {lists.clusters(ids)}:", lines) for lines, ids in alike(scripts).items())
            title = "To run before applying" if is_first else "To remove by hand, as applying removes nothing"
            yield Section(title, lists.few(items, 1), "sh")

    def _lines(self, changes: Iterable[Change]) -> list[Item]:
        return [item for change in changes for item in self._change(change)]

    def _change(self, change: Change) -> Iterator[Item]:
        what = f" {change.key} {transition(change.before, change.after)}" if change.key else ""
        if change.kind == "settings":
            yield Item(f"{SETTINGS_FILE}:{what}")
        elif change.kind == "cluster":
            yield Item(what.strip() or "the whole cluster", where=self._lists.clusters(change.where))
        elif not (self._lists.full or _is_nameable(change)):
            total = sum(map(len, change.where.values()))
            yield Item(f"{counted(total, change.kind)},{what}", where=self._lists.clusters(change.where))
        else:
            outline = change.after if change.action is Action.ADD else None
            size = f": {', '.join(f'{key} {value}' for key, value in outline.items())}" if outline else ""
            for names, clusters in alike(change.where).items():
                noun = "" if change.kind == "runner" and what else f"{change.kind}{'s' if len(names) > 1 else ''} "
                text = f"{noun}{listed(names, limit=self._lists.limit(8))}{what}{size}"
                yield Item(text, where=self._lists.clusters(clusters))

    def _claims(self) -> Iterator[Item]:
        groups = grouped(
            (f"{instance_type} {_claim(before)} -> {_claim(after)}", cluster)
            for cluster, instance_type, before, after in self._comparison.capacity
        )
        return (Item(line, where=self._lists.clusters(clusters)) for line, clusters in groups.items())

    def _finding(self, finding: Finding) -> Item:
        text = f"{finding.severity}[{finding.rule}]: {masked(finding.message)} ({finding.origin})"
        return Item(text, where=self._lists.clusters(finding.clusters) if finding.clusters else "")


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
