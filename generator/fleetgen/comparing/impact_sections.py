"""The first sections of a comparison: what the change does to running things, and what has to be done by hand."""

from collections.abc import Iterable
from itertools import groupby

from fleetgen.comparing.changes import Action
from fleetgen.comparing.comparison import Comparison
from fleetgen.comparing.explained import def_named_in
from fleetgen.comparing.wording import Item, Lists, Section, alike, plural
from fleetgen.model.output import Impact, ImpactKind
from fleetgen.project.runner import slug
from fleetgen.reports.removals import script

Placed = list[tuple[str, Impact]]
"""Pairs of a cluster's id and an impact."""


def impact_sections(comparison: Comparison, lists: Lists, removed_defs: list[Item]) -> list[Section]:
    every = [(cluster, one) for cluster, impacts in comparison.impacts.items() for one in impacts]
    replaced, reinstalled, removed = ([pair for pair in every if pair[1].kind is kind] for kind in ImpactKind)
    others = _not_of_a_removed_def(comparison, removed)
    return [
        Section(f"The nodes of {_count(replaced)} are replaced", _items(replaced, lists) + _reserved(replaced, lists)),
        Section(f"A reinstall is needed for {_count(reinstalled)}", _items(reinstalled, lists)),
        Section("Removed", [*removed_defs, *_items(others, lists), *_reserved(removed, lists)]),
        *_commands(comparison, lists),
    ]


def _count(impacts: Placed) -> str:
    nouns = {impact.noun for _, impact in impacts}
    return f"{len(impacts):,} {plural(nouns.pop() if len(nouns) == 1 else 'object', len(impacts))}"


def _items(impacts: Placed, lists: Lists) -> list[Item]:
    groups: dict[tuple[str, str], Placed] = {}
    for cluster, impact in impacts:
        groups.setdefault((impact.noun, impact.why), []).append((cluster, impact))
    items = (Item(f"{lists.things(noun, _names(some))}: {why}") for (noun, why), some in groups.items())
    return lists.few(items, 6)


def _reserved(impacts: Placed, lists: Lists) -> list[Item]:
    reserved = [pair for pair in impacts if pair[1].is_reserved]
    groups = alike(_names(reserved)).items()
    lines = (lists.things(reserved[0][1].noun, dict.fromkeys(ids, names), usual=12) for names, ids in groups)
    return lists.few((Item(f"on reserved capacity in {line}") for line in lines), 6)


def _names(impacts: Iterable[tuple[str, Impact]]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for cluster, impact in impacts:
        names.setdefault(cluster, []).append(impact.name)
    return names


def _not_of_a_removed_def(comparison: Comparison, removed: Placed) -> Placed:
    """Leaves out the objects of a removed def or cluster. The commands list those anyway."""
    changes = [change for change in comparison.changes if change.action is Action.REMOVE]
    clusters = {cluster for change in changes if change.kind == "cluster" for cluster in change.where}
    defs = {
        cluster: {slug(name): name for change in changes for name in change.where.get(cluster, ())}
        for cluster in comparison.impacts
    }
    return [
        (cluster, one)
        for cluster, one in removed
        if cluster not in clusters
        and not def_named_in(one.removal.target.name if one.removal else one.name, defs[cluster])
    ]


def _commands(comparison: Comparison, lists: Lists) -> list[Section]:
    """The commands to run before and after applying. If there are both, each list is cut at half the length."""
    steps: dict[bool, dict[str, list[str]]] = {}
    for cluster, removals in comparison.removals.items():
        for is_first, some in groupby(removals, lambda one: bool(one.why_first)):
            steps.setdefault(is_first, {})[cluster] = list(script(some, marking_central=True))
    sections = []
    for is_first, scripts in sorted(steps.items(), reverse=True):
        groups = alike(scripts)
        most = max(12 // len(groups) // len(steps), 3)
        items = (Item(f"in {lists.clusters(ids)}:", lists.cut(lines, most, "# ")) for lines, ids in groups.items())
        title = "To run before applying" if is_first else "To remove by hand, as applying removes nothing"
        sections.append(Section(title, lists.few(items, 3 // len(steps)), "sh"))
    return sections
