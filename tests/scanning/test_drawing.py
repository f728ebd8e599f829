import json
from itertools import combinations
from xml.etree import ElementTree

import pytest

from fleetgen.runtime.linkscan.geometry import AllPairs, Torus, link_name, links_of
from fleetgen.scanning.layout import CHIP_HEIGHT, lay_out

SVG = "{http://www.w3.org/2000/svg}"
FABRICS = [*map(Torus.parse, ["1x1", "2x4", "16x16", "2x2x1", "4x4x4", "4x4x12"]), *map(AllPairs, (1, 8, 72))]


@pytest.fixture
def draw(scan, tmp_path):
    def call(result):
        (tmp_path / "result.json").write_text(json.dumps(result))
        scan("report", tmp_path / "result.json", "--svg", tmp_path / "map.svg")
        return ElementTree.parse(tmp_path / "map.svg").getroot()

    return call


@pytest.mark.parametrize(
    ("fields", "faults"),
    [
        ({"topology": "2x4"}, {"0,0-0,1": "hang", "1,2-1,3": "slow"}),
        ({"topology": "4x4x4"}, {"0,0,0-0,0,3": "corrupt"}),
        ({"gpus": 8}, {"2-7": "hang"}),
    ],
)
def test_every_link_is_drawn_and_the_bad_ones_stand_out(draw, scanned, fields, faults):
    result = scanned(faults, **fields)
    links = draw(result).findall(".//*[@data-link]")
    assert len(links) == len(result["links"])
    thick = [link for link in links if link.find(f"{SVG}line").get("stroke-width") == "4"]
    assert {link.get("data-link"): link.get("data-status") for link in thick} == faults


def test_text_from_a_result_stays_text(draw, scanned):
    markup = "</text><script>&x;"
    result = scanned(probes=1) | {"reasons": [markup + "\x00\ud800\uffff"], "backend": markup}
    result["links"][0]["detail"] = markup
    svg = draw(result)
    assert svg.find(f".//{SVG}script") is None
    assert sum(markup in (text.text or "") for text in svg.iter(f"{SVG}text")) == 2


@pytest.mark.parametrize("fabric", FABRICS, ids=str)
def test_everything_is_on_the_page_and_no_chip_covers_another(fabric):
    layout = lay_out(fabric)
    assert list(layout.links) == links_of(fabric)
    markers = [stroke.marker for strokes in layout.links.values() for stroke in strokes]
    for point in [*layout.chips.values(), *markers]:
        assert 8 <= point.real <= layout.size.real - 8
        assert 8 <= point.imag <= layout.size.imag - 8
    for a, b in combinations(layout.chips.values(), 2):
        assert abs((a - b).real) >= layout.chip_width or abs((a - b).imag) >= CHIP_HEIGHT


def test_one_scan_is_titled_by_what_it_scanned(draw, scanned):
    assert draw(scanned()).find(f"{SVG}title").text == "Link scan of 2x4 slice: ok"


def test_suspects_beyond_the_first_are_counted(draw, scanned):
    broken = {link_name(link): "corrupt" for link in links_of(AllPairs(40)) if min(link)[0] < 18}
    assert "and 2 more suspects" in [text.text for text in draw(scanned(broken, gpus=40)).iter(f"{SVG}text")]
