import random
from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fleetgen.runtime.linkscan.geometry import AllPairs, Torus, links_of
from fleetgen.runtime.linkscan.search import Search, opening_batches

TOPOLOGIES = "2x2x1 2x2x2 2x2x4 2x4x4 4x4x4 4x4x8 4x8x8 2x2 2x4 4x4 4x8 8x8 8x16 16x16"
FABRICS = [*map(Torus.parse, TOPOLOGIES.split()), *map(AllPairs, (2, 3, 4, 8))]
CUBE = Torus((4, 4, 4))
FLAT = Torus((2, 4))


class Rig:
    """Drives a search with a fake probe. A fault in `once` is gone after it has shown itself."""

    def __init__(self, fabric, faults, floor=None, once=(), speed=None):
        self.search = Search(fabric, slow_fraction=0.5, min_bandwidth=floor)
        self.faults, self.once, self.batches, self.restarts = dict(faults), once, [], 0
        noise = random.Random(0)
        self.speed = speed or (lambda batch: noise.uniform(80, 95))

    def step(self):
        if not (batch := self.search.next_batch()):
            return False
        assert len({chip for link in batch for chip in link}) == 2 * len(batch)
        self.batches.append(batch)
        met = {link: self.faults[link] for link in batch if link in self.faults}
        if fatal := sorted({"hang", "crash"} & set(met.values())):
            self.restarts += 1
            self.search.failed(fatal[0])
        else:
            bandwidth = 20 if "slow" in met.values() else self.speed(batch)
            self.search.passed(bandwidth, [link for link in met if met[link] == "corrupt"])
        for link in met.keys() & self.once:
            del self.faults[link]
        return True

    def run(self):
        while self.step():
            assert len(self.batches) < 10_000
        return self.found()

    def found(self):
        return {link: seen.status for link, seen in self.search.verdicts().items() if seen.status != "ok"}


@st.composite
def faulty(draw, kinds):
    fabric = draw(st.sampled_from(FABRICS))
    return fabric, draw(st.dictionaries(st.sampled_from(links_of(fabric)), st.sampled_from(kinds)))


@given(faulty(["hang", "corrupt", "slow"]))
def test_exactly_the_faults_are_reported(case):
    fabric, faults = case
    assert Rig(fabric, faults, floor=40).run() == faults


@given(faulty(["hang", "corrupt", "slow"]))
def test_a_slow_minority_is_found_without_a_floor(case):
    fabric, faults = case
    slow = Counter(faults.values())["slow"]
    assume(slow < len(links_of(fabric)) - len(faults))
    assume(any(faults.keys().isdisjoint(batch) for batch in opening_batches(fabric)))
    assert Rig(fabric, faults).run() == faults


@pytest.mark.parametrize("kind", ["hang", "corrupt", "slow"])
@pytest.mark.parametrize("fabric", FABRICS, ids=str)
def test_a_fabric_with_no_good_link_is_mapped_in_full(fabric, kind):
    faults = dict.fromkeys(links_of(fabric), kind)
    assert Rig(fabric, faults, floor=40).run() == faults


@pytest.mark.parametrize("fabric", FABRICS, ids=str)
def test_a_healthy_fabric_needs_at_most_twelve_rounds(fabric):
    rig = Rig(fabric, {})
    assert rig.run() == {}
    assert len(rig.batches) <= 12
    assert sorted(link for batch in rig.batches for link in batch) == links_of(fabric)


@given(st.sets(st.sampled_from(links_of(CUBE)), min_size=3, max_size=3))
def test_three_hangs_in_a_cube_cost_at_most_nine_restarts(links):
    rig = Rig(CUBE, dict.fromkeys(links, "hang"))
    assert rig.run().keys() == links
    assert rig.restarts <= 9


@given(faulty(["hang", "corrupt"]))
def test_a_link_that_passed_is_not_probed_again(case):
    rig = Rig(*case)
    rig.run()
    hangs = {link for link, kind in rig.faults.items() if kind == "hang"}
    finished = [link for batch in rig.batches if hangs.isdisjoint(batch) for link in batch]
    assert all(times == 1 for link, times in Counter(finished).items() if link not in rig.faults)


@given(faulty(["hang", "corrupt", "slow"]))
def test_a_link_is_blamed_only_after_failing_alone_twice(case):
    rig = Rig(*case, floor=40)
    assert all(rig.batches.count((link,)) == 2 for link in rig.run())


@given(faulty(["hang", "corrupt", "slow", "crash"]), st.integers(0, 40))
def test_a_search_cut_short_says_nothing_false(case, probes):
    fabric, faults = case
    rig = Rig(fabric, faults, floor=40)
    for _ in range(probes):
        rig.step()
    for link, verdict in rig.search.verdicts().items():
        assert verdict.status in ("untested", faults.get(link, "ok"))


@pytest.mark.parametrize("chip", CUBE.chips()[::7])
def test_a_slow_chip_is_found_although_it_slows_every_round(chip):
    faults = {link: "slow" for link in links_of(CUBE) if chip in link}
    assert Rig(CUBE, faults).run() == faults


def test_links_that_are_slow_only_in_company_pass():
    assert Rig(AllPairs(8), {}, speed=lambda batch: 90 / len(batch) ** 2).run() == {}


@pytest.mark.parametrize("kind", ["hang", "corrupt", "crash"])
@pytest.mark.parametrize("link", links_of(FLAT)[:3])
def test_a_fault_that_does_not_return_is_a_warning(kind, link):
    rig = Rig(FLAT, {link: kind}, once={link})
    assert rig.run() == {}
    (warning,) = rig.search.unexplained()
    assert warning.startswith(kind)


def test_one_slow_timing_is_forgiven():
    (link,) = opening_batches(FLAT)[0]
    assert Rig(FLAT, {link: "slow"}, once={link}).run() == {}


def test_a_crash_leaves_only_its_own_link_untested():
    link = links_of(CUBE)[50]
    rig = Rig(CUBE, {link: "crash"})
    assert rig.run() == {link: "untested"}
    assert rig.search.unexplained() == []
