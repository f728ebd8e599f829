import pytest
import yaml

from fleetgen.kubernetes.merge import overlaid


@pytest.mark.parametrize(
    ("base", "over", "expected"),
    [
        ("{a: {b: 1, c: 2}}", "{a: {c: 3}}", "{a: {b: 1, c: 3}}"),
        ("{args: [a, b]}", "{args: [c]}", "{args: [c]}"),
        (
            "{env: [{name: A, value: a}]}",
            "{env: [{name: B}, {name: A, value: b}]}",
            "{env: [{name: A, value: b}, {name: B}]}",
        ),
        ("{env: [{name: A, value: a}]}", "{env: [{name: A, valueFrom: x}]}", "{env: [{name: A, valueFrom: x}]}"),
        (
            "{volumes: [{name: w, emptyDir: {}}]}",
            "{volumes: [{name: w, hostPath: x}]}",
            "{volumes: [{name: w, hostPath: x}]}",
        ),
        (
            "{volumeMounts: [{name: w, mountPath: /a}]}",
            "{volumeMounts: [{name: w, mountPath: /b}]}",
            "{volumeMounts: [{name: w, mountPath: /a}, {name: w, mountPath: /b}]}",
        ),
        ("{tolerations: [{key: a}]}", "{tolerations: [{key: b}, {key: a}]}", "{tolerations: [{key: a}, {key: b}]}"),
        (
            "{nodeSelectorTerms: [{matchExpressions: [z]}]}",
            "{nodeSelectorTerms: [{matchExpressions: [a]}, {matchFields: [b]}]}",
            "{nodeSelectorTerms: [{matchExpressions: [z, a]}, {matchExpressions: [z], matchFields: [b]}]}",
        ),
    ],
)
def test_a_block_goes_over_an_object(base, over, expected):
    assert overlaid(yaml.safe_load(base), yaml.safe_load(over)) == yaml.safe_load(expected)
