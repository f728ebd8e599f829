"""What the scheduler reads in a pod. The figures follow from Kubernetes' documented rules."""

import pytest

from fleetgen.documents.document import Document
from fleetgen.kubernetes.pod_shape import pod_shape, total_of
from fleetgen.model.finding import Origin

MIB = 2**20
SIDECAR = {"restartPolicy": "Always"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def container(cpu, memory="100Mi", **more):
    size = {"cpu": cpu, "memory": memory}
    return {"name": "c", "resources": {"requests": size, "limits": size}, **more}


def pod(labels=None, **spec):
    data = {"metadata": {"labels": labels or {}}, "spec": {"containers": [container(1)]} | spec}
    return Document(data, Origin("pod.yaml")).root


def shape(namespace="ci", **spec):
    return pod_shape(pod(**spec), role="the pod", main="c", namespace=namespace, has_limit_range=True)


@pytest.mark.parametrize(
    ("init", "cpu"),
    [
        ([], 3),
        ([container(2)], 3),
        ([container(4), container(5)], 5),
        ([container(4, **SIDECAR)], 7),
        ([container(4, **SIDECAR), container(5)], 9),
        ([container(5), container(1, **SIDECAR)], 5),
    ],
)
def test_an_init_container_runs_beside_only_the_sidecars_before_it(init, cpu):
    spec = {"initContainers": init, "containers": [container(1), container(2)]}
    assert shape(**spec).requests["cpu"] == total_of(pod(**spec), "limits")["cpu"] == cpu * 1000


def test_a_runtimes_overhead_comes_on_top():
    found = shape(containers=[container("500m"), container("1500m")], overhead={"cpu": "250m", "memory": "120Mi"})
    assert found.requests == {"cpu": 2250, "memory": 320 * MIB}


@pytest.mark.parametrize(
    ("own", "whole", "cpu"),
    [
        (container(1), {"requests": {"cpu": 3}}, 3000),
        (container(1), {"limits": {"cpu": 3}}, 1000),
        ({"name": "c"}, {"limits": {"cpu": 3}}, 3000),
    ],
)
def test_the_whole_pods_request_wins_and_its_limit_only_fills_a_gap(own, whole, cpu):
    assert shape(containers=[own], resources=whole).requests["cpu"] == cpu


@pytest.mark.parametrize(
    ("port", "spec", "clashes"),
    [
        ({"hostPort": 53}, {}, True),
        ({"hostPort": 54}, {}, False),
        ({"hostPort": 53, "protocol": "TCP"}, {}, True),
        ({"hostPort": 53, "protocol": "UDP"}, {}, False),
        ({"hostPort": 53, "hostIP": "192.0.2.1"}, {}, True),
        ({"hostPort": 53, "hostIP": "192.0.2.2"}, {}, False),
        ({}, {}, False),
        ({}, {"hostNetwork": True}, True),
    ],
)
def test_host_ports_clash_by_number_protocol_and_address(port, spec, clashes):
    first = shape(containers=[container(1, ports=[{"containerPort": 53, "hostPort": 53, "hostIP": "192.0.2.1"}])])
    second = shape(containers=[container(1, ports=[{"containerPort": 53} | port])], **spec)
    assert first.shares_a_port_with(second) == second.shares_a_port_with(first) == clashes


@pytest.mark.parametrize(("kind", "holds"), [({}, False), (SIDECAR, True)])
def test_of_init_containers_only_a_sidecar_holds_a_port(kind, holds):
    found = shape(initContainers=[container(1, ports=[{"containerPort": 53, "hostPort": 53}], **kind)])
    assert found.shares_a_port_with(found) == holds


@pytest.mark.parametrize(
    ("term", "other", "repels"),
    [
        ({}, {}, True),
        ({}, {"namespace": "web"}, False),
        ({"namespaces": ["web"]}, {"namespace": "web"}, True),
        ({"namespaces": ["web"]}, {}, False),
        ({"namespaceSelector": {}}, {"namespace": "web"}, True),
        ({"labelSelector": None}, {}, False),
        ({"matchLabelKeys": ["team"]}, {"labels": {"team": "a"}}, True),
        ({"matchLabelKeys": ["team"]}, {"labels": {"team": "b"}}, False),
        ({"matchLabelKeys": ["absent"]}, {}, True),
        ({"mismatchLabelKeys": ["team"]}, {"labels": {"team": "a"}}, False),
        ({"mismatchLabelKeys": ["team"]}, {"labels": {"team": "b"}}, True),
    ],
)
def test_an_anti_affinity_selects_by_namespace_and_by_the_pods_own_labels(term, other, repels):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}} | term
    found = shape(labels={"team": "a"}, affinity={"podAntiAffinity": {REQUIRED: [term]}})
    assert bool(found.repels(shape(**other))) == repels
