"""An inventory's labels and taints divide the nodes of one type."""

import pytest

from fleetgen.model.finding import Origin
from fleetgen.model.labels import ABSENT, OS_LABEL, Taint, only
from fleetgen.model.location import NodeGroup
from fleetgen.model.supply import NodeSupply
from fleetgen.nodes.described import as_inventoried


def entry(labels=(), *taints):
    return NodeGroup("box", (), True, Origin("clusters.yaml"), dict(labels), taints)


def parts(*entries, labels=(), **fields):
    supply = NodeSupply(
        name="box", node=None, labels=dict(labels), inventory=entries, source=None, name_source=None, **fields
    )
    return list(as_inventoried(supply))


def test_entries_without_a_label_lack_it_and_run_linux():
    found = parts(entry({"team": "a", OS_LABEL: "windows"}), entry(), entry())
    assert [(one.labels, len(one.inventory)) for one in found] == [
        ({"team": only("a"), OS_LABEL: only("windows")}, 1),
        ({"team": ABSENT, OS_LABEL: only("linux")}, 2),
    ]


def test_an_entrys_taints_come_on_top_of_its_pools():
    found = parts(entry({}, Taint("own")), entry(), taints=(Taint("pool"),))
    assert [[taint.key for taint in one.taints] for one in found] == [["pool", "own"], ["pool"]]


@pytest.mark.parametrize(
    ("has", "fields", "entries"),
    [
        (only("a"), {}, 1),
        (only("b"), {}, 0),
        (only("b"), {"is_assumed": True}, 1),
        (ABSENT, {"is_observed": True}, 0),
        (ABSENT, {"is_pool": True}, 1),
    ],
)
def test_an_entry_is_not_of_nodes_that_are_known_to_have_other_labels(has, fields, entries):
    [found] = parts(entry({"team": "a"}), labels={"team": has}, **fields)
    assert len(found.inventory) == entries
