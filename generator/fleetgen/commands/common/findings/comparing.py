"""Findings that one state of a project has and another lacks, wherever their lines have moved."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from fleetgen.model.finding import Finding, distinct


def only_in(findings: Iterable[Finding], others: Iterable[Finding], renamed: Mapping[str, str]) -> list[Finding]:
    """Each with just the clusters in which `others` lack it. A renamed cluster counts as one under both its ids."""
    ours, theirs = _by_cluster(findings), _by_cluster(others)
    for by_file in (True, False):  # the second turn pairs those whose def has moved to another file
        ours, theirs = _unpaired(ours, theirs, renamed, by_file), _unpaired(theirs, ours, renamed, by_file)
    return distinct(ours)


def _by_cluster(findings: Iterable[Finding]) -> list[Finding]:
    return [one for f in findings for one in [replace(f, clusters=(cluster,)) for cluster in f.clusters] or [f]]


def _unpaired(ours: list[Finding], theirs: list[Finding], renamed: Mapping[str, str], by_file: bool) -> list[Finding]:
    def identity(finding: Finding) -> tuple[str, ...]:
        words = re.findall(r"\w+(?:[-.]\w+)*|\S", " ".join((*finding.clusters, finding.message)))
        return finding.rule, finding.severity, finding.origin.file * by_file, *(renamed.get(w, w) for w in words)

    partners = Counter(map(identity, theirs))
    left = []
    for finding in ours:
        partners[key := identity(finding)] -= 1
        if partners[key] < 0:
            left.append(finding)
    return left
