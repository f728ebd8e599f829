"""What KubeRay adds to the pods of a RayCluster. The figures are its operator's defaults."""

import pytest

MIB, GIB = 2**20, 2**30


def pods(lab):
    return {one.workload.pod.role: one.workload.pod for one in lab.build().deployments["lab"].placements}


def test_the_autoscaler_runs_beside_the_head(lab):
    head = pods(lab.define("ray", ray={"head": {"vcpu": 2, "memory": "3Gi"}}))["the Ray head"]
    assert (head.requests["cpu"], head.requests["memory"]) == (2500, 3 * GIB + 512 * MIB)


@pytest.mark.parametrize(("vcpu", "memory", "requests"), [("100m", "128Mi", (200, 256 * MIB)), (1, "1Gi", (1000, GIB))])
def test_a_worker_is_at_least_as_large_as_the_container_that_waits_for_the_head(lab, vcpu, memory, requests):
    worker = pods(lab.define("ray", vcpu=vcpu, memory=memory))["the worker"]
    assert (worker.requests["cpu"], worker.requests["memory"]) == requests


def test_on_the_hosts_network_a_worker_holds_the_metrics_port(lab):
    worker = pods(lab.define("ray", pod={"spec": {"hostNetwork": True}}))["the worker"]
    assert [port.number for port in worker.host_ports] == [8080]
