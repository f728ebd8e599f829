"""A runner of 4 CPUs under a LimitRange that its namespace has already."""

import pytest

from fleetgen.documents.document import Document
from fleetgen.kubernetes.namespace_limits import above_a_default, limit_findings, with_defaults
from fleetgen.kubernetes.pod_shape import pod_shape
from fleetgen.model.finding import Origin
from tests.support.managed import managed
from tests.support.objects import kubernetes_object


def fragment(data):
    return Document(data, Origin("objects.yaml")).root


def cpu(**fields):
    return {name: {"cpu": amount} for name, amount in fields.items()}


@pytest.mark.parametrize(
    ("item", "own", "completed"),
    [
        (cpu(max=8), {}, cpu(requests=8, limits=8)),
        (cpu(max=8, default=4), {}, cpu(requests=4, limits=4)),
        (cpu(max=8, default=4, defaultRequest=2, min=1), {}, cpu(requests=2, limits=4)),
        (cpu(max=8, min=1), {}, cpu(requests=8, limits=8)),
        (cpu(min=1), {}, cpu(requests=1)),
        (cpu(default=4, defaultRequest=2), cpu(limits=3), cpu(requests=3, limits=3)),
        (cpu(default=4, defaultRequest=2), cpu(requests=3), cpu(requests=3, limits=4)),
        (cpu(max=8) | {"type": "Pod"}, {}, {}),
    ],
)
def test_a_container_gets_the_defaults_that_the_api_server_gives(item, own, completed):
    pod = fragment({"spec": {"containers": [{"name": "c", "resources": own}]}})
    [container] = with_defaults(pod, [fragment({"type": "Container"} | item)]).get("spec", "containers")
    assert container["resources"] == completed


@pytest.mark.parametrize("kind", ["Container", "Pod"])
@pytest.mark.parametrize(
    ("field", "allowed", "refused"), [("min", "4", "4001m"), ("max", "6", "5999m"), ("maxLimitRequestRatio", 1.5, 1.49)]
)
def test_a_bound_may_be_met_but_not_passed(tmp_path, kind, field, allowed, refused):
    def rules(bound):
        item = {"type": kind, field: {"cpu": bound}}
        runner = {"instance_type": "m7i.4xlarge", "vcpu": 4, "memory": "8Gi", "limits": {"vcpu": 6}}
        limits = kubernetes_object("LimitRange", "l", "arc-runners", spec={"limits": [item]})
        return managed(tmp_path, runner, objects=[limits]).rules()

    assert (rules(allowed), rules(refused)) == ([], ["does-not-fit"])


@pytest.mark.parametrize(
    ("kind", "bound", "own", "spec", "complaint"),
    [
        ("Container", cpu(max=2), cpu(requests=1), {}, "has no limit on CPU"),
        ("Container", cpu(min=1), {}, {}, "asks for no CPU"),
        ("Container", {"max": {"nvidia.com/gpu": 0}}, {"limits": {"nvidia.com/gpu": 1}}, {}, "the most is 0"),
        ("Container", cpu(maxLimitRequestRatio=2), cpu(requests=1), {}, "at most 2 times"),
        ("Container", cpu(max=2), cpu(limits=1), {"initContainers": [{"name": "i"}]}, "the container i has no limit"),
        ("Pod", cpu(max=2), {}, {"resources": cpu(limits=2)}, None),
        ("Pod", cpu(max=2), cpu(requests=1, limits=1), {"resources": cpu(limits=3)}, "may use 3 CPU"),
        ("Pod", cpu(max=2), cpu(requests=2, limits=2), cpu(overhead="250m"), None),
        ("PersistentVolumeClaim", {"min": {"storage": "1Gi"}}, {}, {}, None),
    ],
)
def test_a_bound_needs_a_figure_to_hold_and_ignores_overhead(kind, bound, own, spec, complaint):
    pod = fragment({"spec": {"containers": [{"name": "c", "resources": own}], **spec}})
    shape = pod_shape(pod, role="the pod", main="c", namespace="ci", has_limit_range=True)
    found = limit_findings(pod, shape, [fragment({"type": kind} | bound)])
    assert [complaint in one.message for one in found] == ([True] if complaint else [])


@pytest.mark.parametrize(
    ("own", "is_refused"), [(cpu(requests=2), False), (cpu(requests="2001m"), True), (cpu(requests=3, limits=3), False)]
)
def test_a_request_may_not_be_above_the_limit_that_it_gets_by_default(own, is_refused):
    pod = fragment({"spec": {"containers": [{"name": "c", "resources": own}]}})
    assert len(list(above_a_default(pod, [fragment({"type": "Container"} | cpu(default=2))]))) == is_refused
