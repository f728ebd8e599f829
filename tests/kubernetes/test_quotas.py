"""What a ResourceQuota counts of a pod, by the rules of the API server's admission."""

import pytest
from msgspec.structs import replace

from fleetgen.kubernetes.namespace_limits import charges, quota_findings
from fleetgen.kubernetes.pod_shape import pod_shape
from tests.support.verdicts import fragment

MIB, GIB = 2**20, 2**30
REQUESTS = {"cpu": 1, "memory": "1Gi", "ephemeral-storage": "3Gi", "hugepages-2Mi": "8Mi", "nvidia.com/gpu": 5}
SIZED = {"requests": REQUESTS, "limits": REQUESTS | {"cpu": 2, "memory": "2Gi", "ephemeral-storage": "4Gi"}}
TERM = {"topologyKey": "rack", "labelSelector": {}}


def charged(own, hard, quota=(), **spec):
    pod = fragment({"spec": {"containers": [{"name": "c", "resources": own}], **spec}})
    shape = pod_shape(pod, role="the pod", main="c", namespace="ci", has_limit_range=False)
    found = charges(pod, shape, fragment({"metadata": {"name": "q"}, "spec": {"hard": hard, **dict(quota)}}))
    return pod, replace(shape, charges=tuple(found))


def amounts(*arguments, **spec):
    return [one.amount for one in charged(*arguments, **spec)[1].charges]


@pytest.mark.parametrize(
    ("key", "counted"),
    [
        *((key, [1000]) for key in ("cpu", "requests.cpu")),
        *((key, [GIB]) for key in ("memory", "requests.memory")),
        *((key, [3 * GIB]) for key in ("ephemeral-storage", "requests.ephemeral-storage")),
        *((key, [8 * MIB]) for key in ("hugepages-2Mi", "requests.hugepages-2Mi")),
        *((key, [1]) for key in ("pods", "count/pods")),
        ("limits.cpu", [2000]),
        ("limits.memory", [2 * GIB]),
        ("limits.ephemeral-storage", [4 * GIB]),
        ("requests.nvidia.com/gpu", [5]),
        *((key, []) for key in ("nvidia.com/gpu", "limits.nvidia.com/gpu", "services", "count/jobs.batch")),
    ],
)
def test_each_key_counts_one_side_of_one_resource(key, counted):
    assert amounts(SIZED, {key: "1"}) == counted


@pytest.mark.parametrize(
    ("own", "spec", "counted"),
    [
        ({}, {"resources": {"limits": {"cpu": 3}}}, [3000, 3000]),
        (SIZED, {"resources": {"limits": {"cpu": 3}}}, [1000, 3000]),
        (SIZED, {"overhead": {"cpu": "250m"}}, [1250, 2250]),
        ({"requests": {"cpu": 1}}, {"overhead": {"cpu": "250m"}}, [1250, 0]),
    ],
)
def test_the_whole_pods_figures_and_its_overhead_are_counted(own, spec, counted):
    assert amounts(own, {"requests.cpu": 9, "limits.cpu": 9}, **spec) == counted


@pytest.mark.parametrize(
    ("own", "spec", "hard", "complaint"),
    [
        (SIZED, {}, {"limits.cpu": 2}, None),
        (SIZED, {}, {"limits.cpu": "1999m"}, "it takes 2 of limits.cpu, and the whole namespace may have 1999m"),
        (SIZED, {}, {"requests.nvidia.com/gpu": 0}, "it takes 5"),
        ({}, {}, {"memory": "1Gi"}, "has no request for memory"),
        ({"requests": {"cpu": 1}}, {}, {"limits.cpu": 9}, "has no limit for CPU"),
        (SIZED, {"initContainers": [{"name": "first"}]}, {"cpu": 9}, "the container first has no request"),
        ({}, {}, {"ephemeral-storage": "1Gi", "requests.nvidia.com/gpu": 0}, None),
        ({}, {"resources": {"requests": {"cpu": 2}}}, {"limits.memory": "1Gi"}, None),
    ],
)
def test_a_pod_is_refused_above_the_quota_or_without_the_cpu_or_memory_that_it_counts(own, spec, hard, complaint):
    found = [one.message for one in quota_findings(*charged(own, hard, **spec))]
    assert [complaint in message for message in found] == ([True] if complaint else [])


def affinity(kind, when, term):
    return {"affinity": {kind: {f"{when}DuringSchedulingIgnoredDuringExecution": [term]}}}


@pytest.mark.parametrize(
    ("own", "spec", "scopes"),
    [
        ({}, {}, "BestEffort NotTerminating"),
        ({"requests": {"cpu": "0", "ephemeral-storage": "1Gi"}}, {}, "BestEffort NotTerminating"),
        ({"requests": {"cpu": "0"}, "limits": {"cpu": 2}}, {}, "NotBestEffort NotTerminating"),
        ({"requests": {"memory": "1Mi"}}, {}, "NotBestEffort NotTerminating"),
        ({}, {"resources": {"limits": {"cpu": 2}}}, "NotBestEffort NotTerminating"),
        ({}, {"activeDeadlineSeconds": 60}, "BestEffort Terminating"),
        ({}, affinity("podAffinity", "required", TERM), "BestEffort NotTerminating"),
        *(
            ({}, spec, "BestEffort NotTerminating CrossNamespacePodAffinity")
            for spec in (
                affinity("podAffinity", "required", TERM | {"namespaces": ["web"]}),
                affinity("podAntiAffinity", "preferred", {"podAffinityTerm": TERM | {"namespaceSelector": {}}}),
            )
        ),
    ],
)
def test_a_quota_applies_only_to_the_pods_in_its_scope(own, spec, scopes):
    every = ("BestEffort", "NotBestEffort", "Terminating", "NotTerminating", "CrossNamespacePodAffinity")
    assert [scope for scope in every if amounts(own, {"pods": 1}, {"scopes": [scope]}, **spec)] == scopes.split()


@pytest.mark.parametrize(
    ("operator", "values", "selected"),
    [("In", ["high"], ["high"]), ("NotIn", ["high"], ["low", None]), ("Exists", [], ["high", "low"])],
)
def test_a_scope_selector_picks_pods_by_their_priority_class(operator, values, selected):
    wanted = {"scopeName": "PriorityClass", "operator": operator, "values": values}
    quota = {"scopeSelector": {"matchExpressions": [wanted]}}
    assert [one for one in ("high", "low", None) if amounts({}, {"pods": 1}, quota, priorityClassName=one)] == selected
