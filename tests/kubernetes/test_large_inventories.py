"""The short cuts that large inventories need give what the long way gives."""

from hypothesis import given
from hypothesis import strategies as st

from fleetgen.kubernetes.matching import admitted_places, match_at
from fleetgen.kubernetes.topology import Host, fill
from fleetgen.model.labels import HOST_LABEL, ZONE_LABEL, Requirement
from fleetgen.model.location import Place
from fleetgen.model.pod import NodeNeeds, PodShape, PodTerm, Spread
from fleetgen.model.resources import Resources
from fleetgen.model.supply import NodeSupply
from tests.support.sandbox import CLUSTERS

SUPPLY = NodeSupply(name="pool", node=None, labels={}, levels={ZONE_LABEL: "zone"}, source=None, name_source=None)


@given(
    nodes=st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 6)), max_size=7),
    key=st.sampled_from([HOST_LABEL, ZONE_LABEL]),
    skew=st.integers(0, 3),
    domains=st.integers(1, 4),
)
def test_filling_at_once_binds_as_many_as_filling_one_by_one(nodes, key, skew, domains):
    term = PodTerm(key, (), None)
    constraint = {"spread": (Spread(term, skew, domains),)} if skew else {"anti_affinity": (term,)}
    pod = PodShape("the pod", None, (), Resources(), **constraint)
    hosts = [Host(SUPPLY, Place(None, None, zone, None, f"h{n}"), seats) for n, (zone, seats) in enumerate(nodes)]
    assert fill(pod, hosts).total() == fill(pod, hosts, most=1000).total()


def test_hosts_that_a_pod_does_not_name_are_all_treated_alike(project):
    project.replace(CLUSTERS, "nodes: 4", "hosts: 'a[1-4]'").replace(CLUSTERS, "nodes: 2", "hosts: 'b[1-2]'")
    supply = project.build().placement("h100", "west").best_offer.supply
    every = [place for group in supply.inventory for place in group.places]
    for operator, count in (("In", 3), ("NotIn", 3)):
        needs = NodeNeeds((Requirement(HOST_LABEL, operator, ("a1", "b1", "b2")),))
        expected = [place for place in every if match_at(needs, supply, place).admits]
        assert list(admitted_places(needs, supply)) == expected
        assert len(expected) == count
