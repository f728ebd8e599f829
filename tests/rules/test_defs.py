"""A def against its engine, its type, and what is rendered for it."""

import pytest

from tests.support.managed import on_boxes
from tests.support.sandbox import POOLS


def resources(**sides):
    return {"pod": {"spec": {"containers": [{"name": "runner", "resources": sides}]}}}


@pytest.mark.parametrize(
    ("keys", "rule", "says"),
    [
        ({"engine": "parsl", "max_runners": None}, "missing-key", "engine parsl needs max_runners"),
        ({"engine": "parsl", "max_runners": "unlimited"}, "unsupported-by-engine", "engine parsl needs a cap"),
        ({"selector": "random"}, "unsupported-by-engine", "remove it, or set engine to parsl"),
        ({"engine": "parsl", "env": {"a.b": "c"}}, "invalid-value", "cannot set a.b"),
        (resources(requests={"cpu": "3999m"}), "invalid-value", "asks for 3999m CPU, where the def says 4"),
        (resources(limits={"cpu": "4001m"}), "limit-raises-request", "raises the request to 4001m"),
        ({"vcpu": "1m", **resources(limits={"cpu": "2m"})}, "limit-raises-request", "raises the request to 2m"),
    ],
)
def test_what_the_engine_or_the_pod_would_not_honour_is_found(tmp_path, keys, rule, says):
    assert says in on_boxes(tmp_path, keys, nodes=None).advice(rule)


@pytest.mark.parametrize(
    "keys",
    [
        {"max_runners": None},
        {"engine": "none", "max_runners": None},
        {"env": {"a.b": "c"}},
        {"engine": "parsl", "env": {"a_b": "c"}},
        resources(limits={"cpu": 4}),
        {"vcpu": "none", **resources(limits={"cpu": 4})},
    ],
)
def test_what_they_honour_passes(tmp_path, keys):
    assert on_boxes(tmp_path, keys, nodes=None).findings() == []


@pytest.mark.parametrize(
    ("keys", "line", "says"),
    [
        ({"max_runners": 3}, "maxRunners: 2", "the cap is 2 in what is rendered, and 3 by the def"),
        ({"max_runners": 3}, "", "the cap is absent in what is rendered, and 3 by the def"),
        ({"max_runners": None}, "maxRunners: 2", "the cap is 2 in what is rendered, and absent by the def"),
    ],
)
def test_a_template_may_not_change_the_cap(tmp_path, keys, line, says):
    project = on_boxes(tmp_path, keys, nodes=None)
    rendered = project.files("main")["values/r.yaml"].replace("maxRunners: 3\n", "")
    project.write("templates/arc/values.yaml.j2", f"{rendered}\n{line}\n")
    assert project.finding("invalid-output").message.endswith(says)


@pytest.mark.parametrize(
    ("instance_type", "gpu", "messages"),
    [
        ("g6.2xlarge", True, []),
        ("g6.2xlarge", False, ["g6.2xlarge has 1 accelerator"]),
        ("m7i.large", False, []),
        ("m7i.large", True, ["m7i.large has no accelerators"]),
        ("g6f.large", False, []),
    ],
)
def test_a_fleets_gpu_has_to_agree_with_its_type_where_that_is_clear(project, instance_type, gpu, messages):
    project.write("defs/cpu/f.yaml", f"fleet: {{name: f, gpu: {gpu}, instances: [{{type: {instance_type}}}]}}")
    assert [one.message for one in project.findings()] == messages


@pytest.mark.parametrize(
    ("second", "message"), [("a-b", "two runners are called a-b"), ("a.b", "a-b and a.b give the same objects")]
)
def test_two_names_may_be_the_same_or_only_give_the_same_objects(tmp_path, second, message):
    assert on_boxes(tmp_path, {"name": "a-b"}, {"name": second}).finding("duplicate-name").message == message


@pytest.mark.parametrize(("regions", "rules"), [("[us-west-1]", ["duplicate-name"]), ("[us-east-2, us-west-1]", [])])
def test_a_pool_that_is_excluded_takes_no_name(project, regions, rules):
    twice = "[{type: m7i.large}, {type: m7i.large}]"
    assert project.append(POOLS, f"- {{name: f, exclude_regions: {regions}, instances: {twice}}}").rules() == rules


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        *((name, []) for name in ("default-scheduler", "volcano", "default-scheduler-plugins")),
        *((name, ["unknown-scheduler"]) for name in ("scheduler", "kube-scheduler", "defualt-scheduler")),
    ],
)
def test_only_a_slip_for_kubernetes_own_scheduler_is_unknown(tmp_path, name, rules):
    assert on_boxes(tmp_path, {"scheduler_name": name}).rules() == rules


def beside(labels):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}}
    return {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ({"schedulingGates": [{"name": "first"}, {"name": "second"}]}, "removes its gate first"),
        (beside({"app": "database"}), "only beside pods that fleetgen does not render"),
        (beside({"fleetgen/runner": "r"}), None),
        (beside({"fleetgen/runner": "s"}), None),
    ],
)
def test_a_pod_that_waits_for_what_is_not_rendered_is_not_checked(tmp_path, spec, says):
    found = on_boxes(tmp_path, {"pod": {"spec": spec}}, {"name": "s"}).findings()
    assert [(one.rule, says in one.message) for one in found] == ([("not-checked", True)] if says else [])
