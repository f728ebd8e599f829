import json

import pytest


def test_the_rounds_hold_every_link_once(scan):
    plan = json.loads(scan("plan --instance-type ct5p-hightpu-4t --topology 4x4x4 --format json").out)
    assert (plan["version"], plan["hosts"], len(plan["links"]), plan["wraps"]) == (1, 16, 192, [True] * 3)
    tested = [link for batch in plan["rounds"] for link in batch]
    assert sorted(tested, key=lambda link: (link["a"], link["b"])) == plan["links"]


@pytest.mark.parametrize(
    ("arguments", "heading"),
    [
        ("ct6e-standard-4t --topology 8x16", "8x16: 128 chips on 32 hosts, wrapping around in y\n240 links"),
        ("ct6e-standard-8t", "2x4: 8 chips on 1 host, no wrap-around\n10 links"),
        ("ct6e-standard-1t", "0 links in 0 rounds"),
        ("p5.48xlarge", "8 GPUs\n28 links"),
    ],
)
def test_the_heading_says_what_is_scanned(scan, arguments, heading):
    assert heading in scan(f"plan --instance-type {arguments}").out


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("ct6e-standrd-4t", 'did you mean "ct6e-standard-4t"'),
        ("ct6e-standard-4t --topology 2x2x2", "nearest offered are 2x4"),
        ("p5.48xlarge --topology 2x4", "leave out --topology"),
        ("m5.large", "has no accelerators"),
    ],
)
def test_a_target_that_cannot_be_scanned_is_a_wrong_call(scan, arguments, complaint):
    called = scan(f"plan --instance-type {arguments}")
    assert called.status == 2
    assert complaint in called.err
