"""The few lines with which a report opens: money, and whatever could break or expose a live cluster."""

from collections import Counter
from collections.abc import Iterator

from fleetgen.comparing.clusters import Action
from fleetgen.comparing.comparison import Comparison, Placed
from fleetgen.comparing.money import money_lines
from fleetgen.comparing.wording import plural
from fleetgen.model.output import ImpactKind
from fleetgen.model.text import counted, listed


def opening(comparison: Comparison) -> Iterator[str]:
    """At most six."""
    if money := " ".join(money_lines(comparison.costs)):
        yield money
    if replaced := comparison.of_kind(ImpactKind.REPLACES_NODES):
        reserved = sum(impact.is_reserved for _, impact in replaced)
        on_reserved = f", {reserved:,} of them on reserved capacity" if reserved else ""
        yield f"The nodes of {_things(replaced)} are replaced{on_reserved}."
    if reinstalled := comparison.of_kind(ImpactKind.REINSTALL):
        yield f"A reinstall is needed for {_things(reinstalled)}: {reinstalled[0][1].why}."
    if lost := " ".join(_losses(comparison)):
        yield lost
    if gains := comparison.privileges:
        runners, what = (listed(dict.fromkeys(column), limit=2) for column in list(zip(*gains, strict=True))[1:])
        yield f"New privileges for {runners}: {what}."
    severities = Counter(finding.severity for finding in comparison.appearing)
    if severities:
        yield f"The change brings {listed(counted(count, severity) for severity, count in sorted(severities.items()))}."


def _things(impacts: Placed) -> str:
    counts = Counter(impact.noun for _, impact in impacts)
    clusters = {cluster for cluster, _ in impacts}
    where = next(iter(clusters)) if len(clusters) == 1 else counted(len(clusters), "cluster")
    return f"{listed((f'{count:,} {plural(noun, count)}' for noun, count in counts.most_common()), limit=3)} in {where}"


def _losses(comparison: Comparison) -> Iterator[str]:
    if comparison.stranded:
        targets = listed(dict.fromkeys(job.target for job in comparison.stranded), limit=2)
        yield f"No runner is left for {counted(len(comparison.stranded), 'job')}, asking for {targets}."
    removed = comparison.of_kind(ImpactKind.REMOVAL)
    if main := [pair for pair in removed if not pair[1].noun[0].isupper()] or removed:  # before their own objects
        yield f"It removes {_things(main)}."


def the_rest(comparison: Comparison) -> str:
    """A noun phrase for what the report has below its opening."""
    actions = Counter(change.action for change in comparison.changes)
    counts = {
        "addition": actions[Action.ADD],
        "changed value": actions[Action.CHANGE] + actions[Action.REPLACE] + actions[Action.RENAME],
        "changed field": len(comparison.rendered),
        "command": sum(map(len, comparison.removals.values())),
    }
    return listed(counted(count, noun) for noun, count in counts.items() if count)
