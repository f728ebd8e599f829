from itertools import combinations, product
from types import SimpleNamespace

import pytest

from fleetgen.runtime.linkscan.geometry import AllPairs, Torus, devices_by_chip, links_of

CUBIC = {"2x2x1": 4, "2x2x2": 12, "2x2x4": 28, "2x4x4": 64, "4x4x4": 192, "4x4x8": 384, "4x8x8": 768}
FLAT = {"2x2": 4, "2x4": 10, "4x4": 24, "4x8": 52, "8x8": 112, "8x16": 240, "16x16": 512}
LINK_COUNTS = CUBIC | FLAT


@pytest.mark.parametrize(("topology", "count"), LINK_COUNTS.items())
def test_a_slice_has_its_known_number_of_links(topology, count):
    links = links_of(Torus.parse(topology))
    assert len(links) == len(set(links)) == count


@pytest.mark.parametrize("topology", LINK_COUNTS)
def test_a_link_joins_neighbours_or_the_ends_of_one_axis(topology):
    torus = Torus.parse(topology)
    for a, b in links_of(torus):
        ((step, size),) = [(j - i, size) for i, j, size in zip(a, b, torus.shape, strict=True) if i != j]
        assert step in (1, size - 1)


def test_on_a_flat_slice_only_an_axis_of_sixteen_wraps():
    links = links_of(Torus((8, 16)))
    assert ((0, 0), (0, 15)) in links
    assert ((0, 0), (7, 0)) not in links


@pytest.mark.parametrize("fabric", [*map(Torus.parse, LINK_COUNTS), *map(AllPairs, range(1, 17))], ids=str)
def test_no_chip_is_used_twice_in_a_round(fabric):
    for batch in fabric.rounds():
        assert len({chip for link in batch for chip in link}) == 2 * len(batch)


@pytest.mark.parametrize("count", range(1, 17))
def test_every_gpu_meets_every_other_once(count):
    assert links_of(AllPairs(count)) == [((a,), (b,)) for a, b in combinations(range(count), 2)]


def devices(shape, cores):
    places = product(*map(range, shape), range(cores))
    return [SimpleNamespace(coords=coords, core_on_chip=core) for *coords, core in places][::-1]


def test_cores_that_share_coords_give_the_links_of_one_device_a_chip():
    def device_links(cores):
        by_chip = devices_by_chip(devices((2, 2, 4), cores), axes=3)
        assert list(by_chip) == Torus((2, 2, 4)).chips()
        return [(by_chip[a], by_chip[b]) for a, b in links_of(Torus((2, 2, 4)))]

    assert device_links(cores=2) == device_links(cores=1)


def test_a_flat_slice_drops_the_third_coordinate_only_when_it_is_zero():
    assert list(devices_by_chip(devices((2, 4, 1), 1), axes=2)) == Torus((2, 4)).chips()
    assert (0, 0, 1) in devices_by_chip(devices((2, 2, 2), 1), axes=2)
