"""Finds the chips that bad links have in common. One bad chip is more likely than several bad links."""

from collections.abc import Mapping

from .geometry import Chip, Link
from .search import BAD, Verdict


def suspects(verdicts: Mapping[Link, Verdict]) -> dict[Chip, int]:
    """Each such chip with the number of its bad links, the worst first."""
    bad_at: dict[Chip, list[Link]] = {}
    working: set[tuple[Chip, str | None]] = set()
    for link, verdict in verdicts.items():
        for chip in link:
            if verdict.status in BAD:
                bad_at.setdefault(chip, []).append(link)
            elif verdict.status == "ok":
                working.add((chip, verdict.link_class))
    total = sum(map(len, bad_at.values())) // 2
    found: dict[Chip, int] = {}
    for chip, links in sorted(bad_at.items(), key=lambda entry: -len(entry[1])):
        # A bad link speaks against this end only if the other end works elsewhere. So a fabric that is bad
        # as a whole has no suspect, and nor has a healthy chip between two bad ones.
        peers = [(b if a == chip else a, verdicts[a, b].link_class) for a, b in links]
        witnesses = sum(peer in working and peer[0] not in found for peer in peers)
        if witnesses > 1 or len(links) == total > 1:
            found[chip] = len(links)
    return found
