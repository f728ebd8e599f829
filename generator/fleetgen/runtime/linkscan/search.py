"""Decides what to probe next, and what the probes prove. It knows nothing of processes or JAX."""

import statistics
from collections import Counter, deque
from collections.abc import Collection, Iterable
from typing import NamedTuple

from .geometry import Batch, Chip, Fabric, Link, link_name, links_of

ATTEMPTS = 2  # a link is blamed only when it fails alone, and again on a retry
MAX_YARDSTICKS = 5
# A probe that passes costs a compile, and one that hangs costs a restart: hundreds of times more.
# So a batch that hung is cut into many parts, not two: single links, on slices of up to 64 chips.
PARTS_AFTER_A_HANG = 32


class Verdict(NamedTuple):
    status: str  # ok, hang, corrupt, slow or untested
    bandwidth: float | None = None  # GB/s each way; a lower bound, unless the link was timed alone
    detail: str | None = None


class Timing(NamedTuple):
    bandwidth: float
    probe: int
    alone: int  # how many times; 0 if it shared the probe


_BLAME = {
    "hang": Verdict("hang"),
    "corrupt": Verdict("corrupt"),
    # A crash may be the software's fault, so it is no verdict on the hardware.
    "crash": Verdict("untested", detail="the worker crashes on this link"),
}


def opening_batches(fabric: Fabric) -> list[Batch]:
    """All the probes that a healthy fabric needs.

    A round is as slow as its slowest link, and one bad chip has a link in every round. So a few links,
    far apart, are taken out and timed alone, as yardsticks.
    """
    rounds, yardsticks = fabric.rounds(), []
    for index, batch in enumerate(rounds[:MAX_YARDSTICKS]):
        chosen = batch[index * len(batch) // min(len(rounds), MAX_YARDSTICKS)]
        yardsticks.append((chosen,))
        rounds[index] = tuple(link for link in batch if link != chosen)
    return [batch for batch in (*yardsticks, *rounds) if batch]


def _cut(batch: Batch, parts: int) -> list[Batch]:
    return [batch[start::parts] for start in range(min(parts, len(batch)))]


class Search:
    def __init__(self, fabric: Fabric, slow_fraction: float, min_bandwidth: float | None = None) -> None:
        self.probes = 0
        self._links = links_of(fabric)
        self._slow_fraction = slow_fraction
        self._floor = min_bandwidth or 0.0
        self._queue = deque(opening_batches(fabric))
        self._timings: dict[Link, Timing] = {}
        self._failed_alone: Counter[Link] = Counter()
        self._blamed: dict[Link, Verdict] = {}
        self._failures: list[tuple[str, Batch]] = []

    def next_batch(self) -> Batch | None:
        """The same batch, until `passed` or `failed` has been told its outcome."""
        if not self._queue:
            together: dict[int, list[Link]] = {}
            for link in self._doubtful():
                together.setdefault(self._timings[link].probe, []).append(link)
            for links in together.values():
                self._queue += _cut(tuple(links), 2)
        return self._queue[0] if self._queue else None

    def passed(self, bandwidth: float, corrupt: Collection[Link] = ()) -> None:
        """The batch ran to its end, with wrong data on the `corrupt` links."""
        batch = self._take()
        for link in batch:
            if link in corrupt:
                self._suspect("corrupt", (link,), alone=len(batch) == 1)
            elif (before := self._timings.get(link)) and before.alone:
                self._timings[link] = Timing(max(bandwidth, before.bandwidth), self.probes, before.alone + 1)
            else:
                self._timings[link] = Timing(bandwidth, self.probes, alone=int(len(batch) == 1))

    def failed(self, kind: str) -> None:
        """The batch ended in a "hang" or a "crash", which says nothing of which link did it."""
        batch = self._take()
        self._suspect(kind, batch, alone=len(batch) == 1)

    def leave_out(self, chips: Collection[Chip]) -> None:
        """Gives up on the links of chips that are not there."""
        lost = {link for link in self._links if link[0] in chips or link[1] in chips}
        for link in lost:
            self._timings.pop(link, None)
            self._blamed.setdefault(link, Verdict("untested", detail="a chip is missing"))
        kept = (tuple(link for link in batch if link not in lost) for batch in self._queue)
        self._queue = deque(batch for batch in kept if batch)

    def median_bandwidth(self) -> float | None:
        return statistics.median(self._bandwidths()) if self._timings else None

    def verdicts(self) -> dict[Link, Verdict]:
        """What is proved so far, for every link."""
        limit, doubtful = self._limit(self.median_bandwidth()), set(self._doubtful())
        verdicts = dict.fromkeys(self._links, Verdict("untested"))
        for kind, batch in self._failures:
            verdicts |= dict.fromkeys(batch, Verdict("untested", detail=f"in a probe that failed: {kind}"))
        for link, (bandwidth, _, _) in self._timings.items():
            if link in doubtful:
                verdicts[link] = Verdict("untested", detail="in a probe that was slow")
            else:
                verdicts[link] = Verdict("slow" if bandwidth < limit else "ok", bandwidth)
        return verdicts | self._blamed

    def unexplained(self) -> list[str]:
        """Failures whose links all passed afterwards: the mark of a fault that comes and goes."""
        return [
            f"{kind} on {link_name(batch[0]) if len(batch) == 1 else f'a batch of {len(batch)} links'}"
            " did not happen again"
            for kind, batch in dict.fromkeys(self._failures)
            if all(link in self._timings for link in batch)
        ]

    def _take(self) -> Batch:
        self.probes += 1
        return self._queue.popleft()

    def _suspect(self, kind: str, batch: Batch, alone: bool) -> None:
        self._failures.append((kind, batch))
        for link in batch:
            self._timings.pop(link, None)
        if not alone:  # to the back, so that a spent budget leaves as few links untested as it can
            self._queue += _cut(batch, PARTS_AFTER_A_HANG)
            return
        self._failed_alone[batch[0]] += 1
        if self._failed_alone[batch[0]] < ATTEMPTS:
            self._queue.appendleft(batch)
        else:
            self._blamed[batch[0]] = _BLAME[kind]

    def _doubtful(self) -> list[Link]:
        """Links that carried their data, and need a closer look at their speed.

        Batches are held against the fastest probe, not the median, which they may be dragging down.
        """
        batch_limit = self._limit(max(self._bandwidths(), default=None))
        link_limit = self._limit(self.median_bandwidth())
        return [
            link
            for link, (bandwidth, _, alone) in self._timings.items()
            if alone < ATTEMPTS and bandwidth < (link_limit if alone else batch_limit)
        ]

    def _bandwidths(self) -> Iterable[float]:
        return (timing.bandwidth for timing in self._timings.values())

    def _limit(self, reference: float | None) -> float:
        return max(self._slow_fraction * (reference or 0.0), self._floor)
