"""Places that a runner asks for, against an inventory with one box in each of two zones and racks."""

import pytest

from tests.support.managed import on_boxes
from tests.support.objects import requiring
from tests.support.sandbox import ARM, CLUSTERS, H100

ZONE, REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
CLUSTER = {
    "region": "home",
    "location_labels": {"rack": "acme.dev/rack", "dc": "acme.dev/dc"},
    "inventory": [
        {"instance_type": "box", "hosts": "alpha[1-2]", "location": {"zone": "left", "rack": "r1"}},
        {"instance_type": "box", "hosts": "beta1", "location": {"zone": "right", "rack": "r2"}},
    ],
}


@pytest.mark.parametrize(
    "keys",
    [
        {"location": {"region": "home", "zone": "left", "rack": "r1", "host": "alpha2"}},
        {"location": {"zone": ["left", "right"], "host": ["alpha2", "beta1"]}},
        requiring((ZONE, "NotIn", ["nowhere"])),
    ],
)
def test_a_place_of_the_inventory_is_known(tmp_path, keys):
    assert on_boxes(tmp_path, keys, **CLUSTER).findings() == []


@pytest.mark.parametrize(
    ("location", "marked", "says"),
    [
        ({"region": "away"}, "away", "the region away is outside the cluster's region, home;"),
        ({"zone": "lefft"}, "lefft", 'no box in the zone lefft; did you mean "left"?'),
        ({"zone": ["lefft", "somewhere"]}, "zone", 'lefft or somewhere; did you mean "left"?'),
        ({"host": "zzz"}, "zzz", "no box in the host zzz; choose from alpha1, alpha2 or beta1"),
        ({"dc": "one"}, "one", "give the inventory's entries their dc"),
        ({"zone": "left", "rack": "r2"}, "r2", "in all of these places at once"),
        ({"zone": ["left", "up"]}, "up", 'no cluster has the zone "up"'),
        ({"host": ["alpha3", "alpha2"]}, "alpha3", 'no cluster has the host "alpha3"'),
    ],
)
def test_an_unknown_place_is_marked_and_the_known_ones_are_offered(tmp_path, location, marked, says):
    project = on_boxes(tmp_path, {"location": location}, **CLUSTER)
    found = project.finding("unknown-location")
    assert project.marked(found) == marked
    assert says in f"{found.message}; {found.hint}"


def test_places_that_are_ruled_out_are_not_called_unknown(tmp_path):
    project = on_boxes(tmp_path, requiring((ZONE, "NotIn", ["left", "right"])), **CLUSTER)
    assert "in all of these places at once" in project.finding("unknown-location").message


@pytest.mark.parametrize(("label", "name"), [(ZONE, "eu-west-1a"), (REGION, "eu-west-1")])
@pytest.mark.parametrize("instance_type", ["m7i.4xlarge", None])
def test_without_an_inventory_a_place_is_held_to_the_region(tmp_path, instance_type, label, name):
    keys = {"instance_type": instance_type, "node_selector": {label: name}}
    found = on_boxes(tmp_path, keys, nodes=None, region="us-east-2").finding("unknown-location")
    assert found.message == f"the {label.rpartition('/')[2]} {name} is outside the cluster's region, us-east-2"


@pytest.mark.parametrize(("third", "clusters"), [("us-west-1c", []), ("us-west-1b", [("east", "west")])])
def test_a_listed_name_needs_to_match_in_only_one_cluster(project, third, clusters):
    found = project.append(H100, f"location: {{zone: [us-east-2a, us-west-1a, {third}]}}")
    assert [one.clusters for one in found.replace(H100, "west: 48", "west: 8").findings()] == clusters


@pytest.mark.parametrize(("location", "can_be_declared"), [("rack: r1", True), ("host: n1", False)])
def test_a_pool_can_declare_a_rack_but_no_host(project, location, can_be_declared):
    hint = project.append(ARM, f"location: {{{location}}}").finding("location-needs-nodes").hint
    assert ("extra_labels" in hint) == can_be_declared


def test_a_cluster_without_a_region_is_said_to_have_none(project):
    project.replace(CLUSTERS, "    region: us-west-1\n", "").append(H100, "location: {region: us-east-2}")
    assert project.finding("unknown-location").message.endswith("region, which is not set")
