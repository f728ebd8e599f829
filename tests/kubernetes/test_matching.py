"""Which of an inventory's hosts a selector leaves."""

import pytest

from fleetgen.kubernetes.matching import admitted_places, match
from fleetgen.model.finding import Origin
from fleetgen.model.labels import ANY, HOST_LABEL, Requirement, only
from fleetgen.model.location import NodeGroup, Place
from fleetgen.model.pod import NodeNeeds
from fleetgen.model.supply import NodeSupply


def rack(name, hosts):
    return NodeGroup("box", tuple(Place(None, None, None, name, host) for host in hosts), True, Origin("clusters.yaml"))


@pytest.mark.parametrize(
    ("wanted", "hosts"),
    [
        (Requirement(HOST_LABEL, "In", ("2", "5")), "25"),
        (Requirement(HOST_LABEL, "NotIn", ("1", "4", "5")), "23"),
        (Requirement(HOST_LABEL, "Gt", ("2",)), "345"),
        (Requirement(HOST_LABEL, "Lt", ("2",)), "1"),
        (Requirement(HOST_LABEL, "Exists"), "12345"),
        (Requirement(HOST_LABEL, "DoesNotExist"), ""),
        (Requirement("rack", "In", ("b",)), "45"),
        (Requirement("rack", "NotIn", ("b",)), "123"),
    ],
)
def test_each_operator_picks_hosts(wanted, hosts):
    levels, inventory = {HOST_LABEL: "host", "rack": "rack"}, (rack("a", "123"), rack("b", "45"))
    supply = NodeSupply(
        name="", node=None, labels={}, levels=levels, inventory=inventory, source=None, name_source=None
    )
    assert "".join(place.host for place in admitted_places(NodeNeeds((wanted,)), supply)) == hosts


@pytest.mark.parametrize(("values", "admits"), [(("b", "c"), True), (("c",), False)])
def test_one_node_has_to_meet_all_requirements_on_a_label(values, admits):
    needs = NodeNeeds((Requirement("rack", "In", ("a", "b")),), ((Requirement("rack", "In", values),),))
    assert match(needs, {"rack": ANY}).admits == admits


def test_a_term_that_is_known_to_hold_beats_one_that_may():
    unknown, known = Requirement("team", "Exists"), Requirement("rack", "Exists")
    labels = {"rack": only("a")}
    assert match(NodeNeeds(alternatives=((unknown,),)), labels).unknown == (unknown,)
    assert match(NodeNeeds(alternatives=((unknown,), (known,))), labels).unknown == ()
