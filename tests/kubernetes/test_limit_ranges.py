"""A runner of 4 CPUs under a LimitRange that its namespace has already."""

import pytest

from fleetgen.documents.document import Document
from fleetgen.kubernetes.limit_ranges import with_defaults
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
