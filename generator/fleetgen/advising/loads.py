"""How many nodes some runners keep up, given how many of each a node holds: at their caps, or under a trace."""

import heapq
import math
from bisect import insort
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple, Protocol

from fleetgen.advising.options import Movable
from fleetgen.model.mappings import grouped
from fleetgen.simulation.replay import Replay

Sharing = tuple[tuple[Movable, int], ...]
"""Runners on the same nodes, each with how many of it one of those holds."""

_ASSUMED_RUNNERS = 10
_ROUNDING = 1e-9


class Load(Protocol):
    most_together: int
    """The runners of a larger fleet are searched in groups of this size."""

    def nodes(self, cluster: str, sharing: Sharing) -> float:
        """In any unit of time that is the same for all."""

    def allows(self, movable: Movable, hour: float, present_hour: float) -> bool:
        """Whether a runner may move to nodes on which its share of a full one costs `hour`."""


class AtTheCaps:
    """The nodes for the caps and those for the floors. Nothing tells how often either is reached."""

    most_together = 6

    def nodes(self, cluster: str, sharing: Sharing) -> float:
        """For a runner without a cap, a modest load is assumed, under which the last node is on average half empty."""
        capped = floors = uncapped = unfilled = 0.0
        for movable, per_node in sharing:
            workload = movable.placements[cluster].workload
            if workload.cap.value is None:
                uncapped += _ASSUMED_RUNNERS / per_node
                unfilled = max(unfilled, (1 - 1 / per_node) / 2)
            else:
                capped += workload.cap.value / per_node
            if not workload.companion:
                floors += workload.floor.value / per_node
        return math.ceil(capped - _ROUNDING) + math.ceil(floors - _ROUNDING) + uncapped + unfilled

    def allows(self, movable: Movable, hour: float, present_hour: float) -> bool:
        """That load is a guess, so it may not be the only reason for a change."""
        is_capped = all(placement.workload.cap.value is not None for placement in movable.placements.values())
        return is_capped or hour < present_hour


class _Stay(NamedTuple):
    """One runner's time on a node."""

    start: float
    seconds: float
    runner: str


class UnderATrace:
    """Packs the jobs of a replay again, first fit. That is many times as fast as a replay, as it has no queues."""

    most_together = 4

    def __init__(self, replays: Mapping[str, Replay], node_startup: float) -> None:
        self._startup = node_startup
        self._stays = grouped(
            ((cluster, run.runner), _Stay(self._claim(run.job.submit, run.start), run.job.duration, run.runner))
            for cluster, replay in replays.items()
            for run in replay.runs
            for _ in range(run.job.runners)
        )
        self._end = max((run.finish for replay in replays.values() for run in replay.runs), default=0)
        self.nodes = cache(self._node_seconds)

    def allows(self, movable: Movable, hour: float, present_hour: float) -> bool:
        return any((cluster, movable.name) in self._stays for cluster in movable.placements)

    def _claim(self, submit: float, start: float) -> float:
        return submit if start - submit <= self._startup else start

    def _node_seconds(self, cluster: str, sharing: Sharing) -> float:
        stays = [stay for movable, _ in sharing for stay in self._stays.get((cluster, movable.name), ())]
        for movable, _ in sharing:
            if not (workload := movable.placements[cluster].workload).companion:
                stays += [_Stay(0, self._end, movable.name)] * workload.floor.value
        shares = {movable.name: 1 / per_node for movable, per_node in sharing}
        return _packed(sorted(stays), shares, self._startup, min(sharing[0][0].offer.supply.keep_empty, self._end))


def _packed(stays: Sequence[_Stay], shares: Mapping[str, float], startup: float, keep_empty: float) -> float:
    """Returns the seconds for which nodes are up. A node is known by its number, and the oldest is filled first."""
    launched: list[float] = []
    last_used: list[float] = []
    room: list[float] = []
    with_room: list[int] = []
    ends: list[tuple[float, int, float]] = []
    least = min(shares.values())
    for start, seconds, runner in stays:
        while ends and ends[0][0] <= start:
            _, node, share = heapq.heappop(ends)
            if room[node] < least:
                insort(with_room, node)
            room[node] += share
        share, node = shares[runner], len(launched)
        for candidate in list(with_room):
            if last_used[candidate] + keep_empty < start:
                with_room.remove(candidate)
            elif room[candidate] >= share:
                node = candidate
                break
        if node == len(launched):
            launched.append(start)
            last_used.append(start)
            room.append(1 + _ROUNDING)
            with_room.append(node)
        room[node] -= share
        if room[node] < least:
            with_room.remove(node)
        end = max(start, launched[node] + startup) + seconds
        last_used[node] = max(last_used[node], end)
        heapq.heappush(ends, (end, node, share))
    return sum(last_used) - sum(launched) + keep_empty * len(launched)
