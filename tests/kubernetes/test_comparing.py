import pytest
import yaml

from fleetgen.kubernetes.comparing import field_changes


def changes(old, new):
    return list(field_changes(yaml.safe_load(old), yaml.safe_load(new)))


def fields(old, new):
    return [(one.field, one.old, one.new) for one in changes(old, new)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{a: 1, b: 2}", "{b: 2, a: 1}"),
        ("{limits: {memory: 1024Mi, cpu: 2}}", "{limits: {memory: 1Gi, cpu: 2000m}}"),
        ("{ebs: {volumeSize: 1Ti}}", "{ebs: {volumeSize: 1024Gi}}"),
        ("{metadata: {labels: {}}, env: [], a: null}", "{}"),
        ("{weight: 1}", "{weight: 1.0}"),
    ],
)
def test_other_spellings_of_an_object_are_no_change(old, new):
    assert changes(old, new) == changes(new, old) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("{a: true}", "{a: 1}", [("a", True, 1)]),
        ("{maxRunners: 8}", "{maxRunners: '8'}", [("maxRunners", 8, "8")]),
        ("{labels: {size: 1Gi}}", "{labels: {size: 1024Mi}}", [("labels.size", "1Gi", "1024Mi")]),
        ("{}", "{emptyDir: {}}", [("emptyDir", None, {})]),
        ("{}", "{a: {b: 1}}", [("a.b", None, 1)]),
        ("{a: {b: 1}}", "{a: text}", [("a", {"b": 1}, "text")]),
        ("{args: [a, b]}", "{args: [b, a]}", [("args", ["a", "b"], ["b", "a"])]),
        (
            "{c: [{name: a, v: 1}]}",
            "{c: [{name: b}, {name: a, v: 2}]}",
            [("c[a].v", 1, 2), ("c[b]", None, {"name": "b"})],
        ),
        ("{c: [{v: 1}]}", "{c: [{v: 2}]}", [("c[0].v", 1, 2)]),
        ("{tolerations: [{v: 1}]}", "{tolerations: [{v: 2}, {v: 1}]}", [("tolerations[]", None, {"v": 2})]),
        ("{pod.yaml: 'spec: {a: 1}'}", "{pod.yaml: 'spec: {a: 2}'}", [("pod.yaml.spec.a", 1, 2)]),
        ("{pod.yaml: '{'}", "{pod.yaml: '['}", [("pod.yaml", "{", "[")]),
    ],
)
def test_each_changed_field_has_its_path_and_both_values(old, new, expected):
    assert fields(old, new) == expected


@pytest.mark.parametrize(
    ("old", "new", "is_cosmetic"),
    [
        ("{taints: [{key: a}, {key: b}]}", "{taints: [{key: b}, {key: a}]}", True),
        ("{values: [a, b]}", "{values: [b, a]}", True),
        ("{env: [{name: A}, {name: B}]}", "{env: [{name: B}, {name: A}]}", True),
        ("{env: [{name: A}, {name: B, value: $(A)}]}", "{env: [{name: B, value: $(A)}, {name: A}]}", False),
        ("{initContainers: [{name: a}, {name: b}]}", "{initContainers: [{name: b}, {name: a}]}", False),
        ("{pod.yaml: 'a: 1'}", "{pod.yaml: 'a: 1 # why'}", True),
    ],
)
def test_a_change_of_order_or_comments_says_whether_it_means_anything(old, new, is_cosmetic):
    assert [one.is_cosmetic for one in changes(old, new)] == [is_cosmetic]


def test_a_text_of_several_lines_gives_the_lines_that_differ():
    [change] = field_changes({"userData": "a\nb\nc\n"}, {"userData": "a\nB\nc\n"})
    assert change.lines == ("-b", "+B")
