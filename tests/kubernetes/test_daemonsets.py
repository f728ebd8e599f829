"""The tolerations that the DaemonSet controller adds, as Kubernetes documents them."""

import pytest

from fleetgen.kubernetes.daemonsets import read_daemonsets
from fleetgen.model.labels import Taint
from tests.support.objects import daemonset
from tests.support.stores import store_of


@pytest.mark.parametrize(
    ("condition", "spec", "effects"),
    [
        ("not-ready", {}, ["NoExecute"]),
        ("unreachable", {}, ["NoExecute"]),
        ("disk-pressure", {}, ["NoSchedule"]),
        ("memory-pressure", {}, ["NoSchedule"]),
        ("pid-pressure", {}, ["NoSchedule"]),
        ("unschedulable", {}, ["NoSchedule"]),
        ("network-unavailable", {}, []),
        ("network-unavailable", {"hostNetwork": True}, ["NoSchedule"]),
        ("out-of-service", {"hostNetwork": True}, []),
    ],
)
def test_a_daemonset_tolerates_a_nodes_conditions(condition, spec, effects):
    [found] = read_daemonsets(store_of(daemonset("logs", **spec)))
    taints = (Taint(f"node.kubernetes.io/{condition}", "", effect) for effect in ("NoSchedule", "NoExecute"))
    assert [taint.effect for taint in taints if found.pod.needs.tolerates(taint)] == effects
