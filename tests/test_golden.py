from fleetgen.testing import assert_output_matches
from tests.support.needs import ROOT


def test_the_example_fleet_renders_its_committed_output_without_warnings():
    assert_output_matches(ROOT, strict=True)


def test_the_h100_shapes_render_their_caps_in_both_clusters(example):
    caps = {c: [example.values(c, f"h100-{n}")["maxRunners"] for n in (1, 2, 4, 8)] for c in ("prod-uw1", "prod-ue2")}
    assert caps == {"prod-uw1": [48, 24, 12, 6], "prod-ue2": [8, 4, 2, 1]}
