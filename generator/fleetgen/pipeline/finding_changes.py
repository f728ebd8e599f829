"""Findings that one state of a project has and another lacks, wherever their lines have moved."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from fleetgen.model.finding import Finding, distinct


class _InCluster(NamedTuple):
    finding: Finding
    """A copy that names only one of its clusters, if it has any."""
    words: list[str]


def only_in(findings: Iterable[Finding], others: Iterable[Finding], renamed: Mapping[str, str]) -> list[Finding]:
    """The findings that `others` lacks, each naming only the clusters in which it is lacking.

    `renamed` maps old cluster ids to new ones, so that a rename changes no finding.
    """
    ours, theirs = list(_by_cluster(findings)), list(_by_cluster(others))
    for by_file in (True, False):  # the second turn pairs those whose def has moved to another file
        ours, theirs = _unpaired(ours, theirs, renamed, by_file), _unpaired(theirs, ours, renamed, by_file)
    return distinct(one.finding for one in ours)


def appearing_and_going(
    before: Sequence[Finding], after: Sequence[Finding], renamed: Mapping[str, str]
) -> tuple[list[Finding], list[Finding]]:
    """A finding that moves to other clusters appears in those, and is not also listed as going."""
    appearing, going = only_in(after, before, renamed), only_in(before, after, renamed)
    ids = {cluster for one in (*before, *after) for cluster in one.clusters}
    moved = {(one.rule, *_words(one.message, ids)) for one in appearing}
    return appearing, [one for one in going if (one.rule, *_words(one.message, ids)) not in moved]


def _words(message: str, clusters: Collection[str]) -> list[str]:
    """The words of a message, without any cluster id or list of them."""
    if ids := "|".join(map(re.escape, sorted(clusters, key=len, reverse=True))):
        message = re.sub(rf"(?<![\w.-])(?:{ids})(?:(?:,| and) (?:{ids}|\d+ more))*(?![\w-])", "", message)
    return re.findall(r"\w+(?:[-.]\w+)*|\S", message)


def _by_cluster(findings: Iterable[Finding]) -> Iterator[_InCluster]:
    for finding in findings:
        words = _words(finding.message, finding.clusters)
        each = [replace(finding, clusters=(cluster,)) for cluster in finding.clusters] or [finding]
        yield from (_InCluster(one, [*one.clusters, *words]) for one in each)


def _unpaired(
    ours: list[_InCluster], theirs: list[_InCluster], renamed: Mapping[str, str], by_file: bool
) -> list[_InCluster]:
    def identity(one: _InCluster) -> tuple[str, ...]:
        finding, words = one
        return finding.rule, finding.severity, finding.origin.file * by_file, *(renamed.get(w, w) for w in words)

    partners = Counter(map(identity, theirs))
    left = []
    for one in ours:
        partners[key := identity(one)] -= 1
        if partners[key] < 0:
            left.append(one)
    return left
