"""What the scheduler reads in a pod. The figures follow from Kubernetes' documented rules."""

import pytest

from fleetgen.documents.document import Document
from fleetgen.kubernetes.matching import match
from fleetgen.kubernetes.pod_shape import pod_shape, total_of
from fleetgen.model.finding import Origin
from fleetgen.model.labels import ABSENT, Taint, only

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
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "ci"}}}, {}, True),
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "web"}}}, {}, False),
        ({"labelSelector": None}, {}, False),
        ({"labelSelector": {"matchLabels": {"team": "b"}}}, {"labels": {"team": "b"}}, True),
        ({"labelSelector": {"matchExpressions": [{"key": "team", "operator": "Exists"}]}}, {}, False),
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


@pytest.mark.parametrize(
    ("other", "with_limit_range", "without"),
    [
        (container(2), True, True),
        ({"resources": {"requests": {"cpu": 1}, "limits": {"cpu": 1}}}, False, False),
        ({"resources": container(1)["resources"] | {"limits": {"cpu": 2, "memory": "100Mi"}}}, False, False),
        ({"resources": container(1)["resources"] | {"limits": {"cpu": 1, "memory": "1Gi"}}}, False, False),
        ({"name": "unsized"}, False, None),
    ],
)
@pytest.mark.parametrize("key", ["containers", "initContainers"])
def test_a_pod_is_guaranteed_if_each_container_asks_for_its_limits(key, other, with_limit_range, without):
    written = pod(**{key: [container(1), other]})
    found = [pod_shape(written, role="", main="c", namespace="ci", has_limit_range=has) for has in (True, False)]
    assert [one.is_guaranteed for one in found] == [with_limit_range, without]


@pytest.mark.parametrize(
    ("path", "volume", "spec", "shared"),
    [
        ("/tmp", {"emptyDir": {}}, {}, (64 * MIB, False)),
        ("/tmp", {"emptyDir": {}}, {"hostIPC": True}, (None, False)),
        ("/tmp", {"emptyDir": {}}, {"os": {"name": "windows"}}, (None, False)),
        ("/tmp", {"emptyDir": {}}, {"nodeSelector": {"kubernetes.io/os": "windows"}}, (None, False)),
        ("/dev", {"hostPath": {"path": "/dev"}}, {}, (None, False)),
        ("/dev/shm", {"hostPath": {"path": "/dev/shm"}}, {}, (None, False)),
        ("/dev/shm/", {"emptyDir": {}}, {}, (None, True)),
        ("/dev/shm", {"emptyDir": {"medium": "Memory", "sizeLimit": "32Mi"}}, {}, (32 * MIB, False)),
        ("/dev/shm", {"emptyDir": {"medium": "Memory", "sizeLimit": "0"}}, {}, (None, False)),
    ],
)
def test_shared_memory_is_64_mib_unless_something_takes_its_place(path, volume, spec, shared):
    main = container(1, volumeMounts=[{"name": "v", "mountPath": path}])
    volumes = [{"name": "other", "emptyDir": {"sizeLimit": "1Mi"}}, {"name": "v"} | volume]
    found = shape(containers=[main], volumes=volumes, **spec).main.shared_memory
    assert (found.size, found.is_on_disk) == shared


def terms(*alternatives):
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(alternatives)}}}}


def named(host):
    return {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [host]}]}


def by_rack(when):
    return {"topologySpreadConstraints": [{"topologyKey": "rack", "maxSkew": 1, "whenUnsatisfiable": when}]}


@pytest.mark.parametrize(
    ("spec", "admits"),
    [
        ({"nodeName": "n1"}, True),
        ({"nodeName": "n2"}, False),
        ({"nodeSelector": {"beta.kubernetes.io/arch": "amd64"}}, True),
        ({"nodeSelector": {"beta.kubernetes.io/arch": "arm64"}}, False),
        (terms(named("n2")), False),
        (terms(named("n2"), named("n1")), True),
        (terms(named("n1") | {"matchExpressions": [{"key": "rack", "operator": "Exists"}]}), False),
        (terms({}), False),
        (by_rack("DoNotSchedule"), False),
        (by_rack("ScheduleAnyway"), True),
        ({"affinity": {"podAffinity": {REQUIRED: [{"topologyKey": "rack"}]}}}, False),
        ({"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": "rack"}]}}}, True),
    ],
)
def test_a_node_without_a_rack_is_chosen_by_its_name_and_labels(spec, admits):
    labels = {"kubernetes.io/hostname": only("n1"), "kubernetes.io/arch": only("amd64"), "rack": ABSENT}
    assert match(shape(**spec).needs, labels).admits == admits


@pytest.mark.parametrize(
    ("toleration", "tolerates"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "ci", "operator": "Exists"}, True),
        ({"key": "web", "operator": "Exists"}, False),
        ({"key": "ci"}, False),
        ({"key": "ci", "value": "yes"}, True),
        ({"key": "ci", "value": "yes", "effect": "NoSchedule"}, True),
        ({"key": "ci", "value": "yes", "effect": "NoExecute"}, False),
    ],
)
def test_a_toleration_matches_by_key_value_and_effect(toleration, tolerates):
    assert shape(tolerations=[toleration]).needs.tolerates(Taint("ci", "yes", "NoSchedule")) == tolerates


@pytest.mark.parametrize(
    ("fields", "read"),
    [
        ({}, (2, 1, False, True)),
        ({"minDomains": 3, "nodeTaintsPolicy": "Honor", "nodeAffinityPolicy": "Honor"}, (2, 3, True, True)),
        ({"nodeTaintsPolicy": "Ignore", "nodeAffinityPolicy": "Ignore"}, (2, 1, False, False)),
    ],
)
def test_by_default_a_spread_heeds_selectors_but_not_taints(fields, read):
    constraint = {"topologyKey": "rack", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"} | fields
    [found] = shape(topologySpreadConstraints=[constraint]).spread
    assert (found.max_skew, found.min_domains, found.heeds_taints, found.heeds_selectors) == read
