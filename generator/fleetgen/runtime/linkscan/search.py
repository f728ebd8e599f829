"""Decides what to probe next, and what the probes prove. It knows nothing of processes or JAX."""

import statistics
from collections import Counter, deque
from collections.abc import Callable, Collection
from typing import NamedTuple

from .classes import Classes, nvlinks
from .geometry import Batch, Chip, Fabric, Link, Torus, link_name, links_of

BAD = ("hang", "corrupt", "slow")
TPU_SLOW_FRACTION = 0.5
GPU_SLOW_FRACTION = 0.7  # a GPU loses its NVLinks a few at a time, and keeps the rest of its bandwidth
ATTEMPTS = 2  # a link is blamed only when it fails alone, and again on a retry
MAX_REFERENCE_LINKS = 5
# A probe that passes costs a compile, and one that hangs costs a restart: hundreds of times more.
# So a batch that hung is cut into many parts, not two: single links, on slices of up to 64 chips.
PARTS_AFTER_A_HANG = 32


class Verdict(NamedTuple):
    status: str  # ok, hang, corrupt, slow or untested
    bandwidth: float | None = None  # GB/s each way; a lower bound, unless the link was timed alone
    detail: str | None = None
    link_class: str | None = None
    expected: float | None = None  # GB/s: what a link of its class was held against


class Standard(NamedTuple):
    """The GB/s that the links of one class are held against."""

    alone: float
    together: float  # the fastest probe, not the median, which slow batches may be dragging down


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


def opening_batches(fabric: Fabric, classes: Classes | None = None) -> list[Batch]:
    """All the probes that a healthy fabric needs. A round is as slow as its slowest link, so none mixes classes."""
    rounds: dict[str | None, dict[int, list[Link]]] = {}
    for index, batch in enumerate(fabric.rounds()):
        for link in batch:
            rounds.setdefault(classes.get(link) if classes else None, {}).setdefault(index, []).append(link)
    return [batch for alike in rounds.values() for batch in _with_reference_links(list(map(tuple, alike.values())))]


def _with_reference_links(rounds: list[Batch]) -> list[Batch]:
    """One bad chip has a link in every round. So a few links, far apart, are taken out and timed alone."""
    references = []
    for index, batch in enumerate(rounds[:MAX_REFERENCE_LINKS]):
        chosen = batch[index * len(batch) // min(len(rounds), MAX_REFERENCE_LINKS)]
        references.append((chosen,))
        rounds[index] = tuple(link for link in batch if link != chosen)
    return [batch for batch in (*references, *rounds) if batch]


def _cut(batch: Batch, parts: int) -> list[Batch]:
    return [batch[start::parts] for start in range(min(parts, len(batch)))]


class Search:
    def __init__(
        self,
        fabric: Fabric,
        slow_fraction: float | None = None,
        min_bandwidth: float | None = None,
        classes: Classes | None = None,
        least_expected: Callable[[str], float] = lambda link_class: 0.0,
    ) -> None:
        """`least_expected` is for a class with no healthy link to compare with."""
        default = TPU_SLOW_FRACTION if isinstance(fabric, Torus) else GPU_SLOW_FRACTION
        self.probes = 0
        self._links = links_of(fabric)
        self._slow_fraction = default if slow_fraction is None else slow_fraction
        self._floor = min_bandwidth or 0.0
        self._classes = classes or {}
        self._least_expected = least_expected
        self._queue = deque(opening_batches(fabric, classes))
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
        return statistics.median_high(one.bandwidth for one in self._timings.values()) if self._timings else None

    def verdicts(self) -> dict[Link, Verdict]:
        """What is proved so far, for every link."""
        standards, doubtful = self._standards(), set(self._doubtful())
        verdicts = dict.fromkeys(self._links, Verdict("untested"))
        for kind, batch in self._failures:
            verdicts |= dict.fromkeys(batch, Verdict("untested", detail=f"in a probe that failed: {kind}"))
        for link, (bandwidth, _, _) in self._timings.items():
            if link in doubtful:
                verdicts[link] = Verdict("untested", detail="in a probe that was slow")
            else:
                expected = standards[self._classes.get(link)].alone
                status = "slow" if bandwidth < self._limit(expected) else "ok"
                verdicts[link] = Verdict(status, bandwidth, expected=expected if self._classes else None)
        verdicts |= self._blamed
        return verdicts | {link: verdicts[link]._replace(link_class=name) for link, name in self._classes.items()}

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
        if not alone:  # to the back, so that few links stay untested if the restarts run out
            self._queue += _cut(batch, PARTS_AFTER_A_HANG)
            return
        self._failed_alone[batch[0]] += 1
        if self._failed_alone[batch[0]] < ATTEMPTS:
            self._queue.appendleft(batch)
        else:
            self._blamed[batch[0]] = _BLAME[kind]

    def _doubtful(self) -> list[Link]:
        """Links that carried their data, and need a closer look at their speed."""
        standards, doubtful = self._standards(), []
        for link, (bandwidth, _, alone) in self._timings.items():
            standard = standards[self._classes.get(link)]
            if alone < ATTEMPTS and bandwidth < self._limit(standard.alone if alone else standard.together):
                doubtful.append(link)
        return doubtful

    def _standards(self) -> dict[str | None, Standard]:
        bandwidths: dict[str | None, list[float]] = {}
        for link, timing in self._timings.items():
            bandwidths.setdefault(self._classes.get(link), []).append(timing.bandwidth)
        standards = {}
        for name, found in bandwidths.items():
            least = self._least_expected(name) if name else 0.0
            # NVLinks of one width are alike, so one healthy pair sets the standard. Paths over PCIe vary more.
            usual = max(found) if nvlinks(name) else statistics.median_high(found)
            standards[name] = Standard(max(usual, least), max(*found, least))
        return standards

    def _limit(self, expected: float) -> float:
        return max(self._slow_fraction * expected, self._floor)
