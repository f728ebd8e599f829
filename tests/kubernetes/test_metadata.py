import pytest

from tests.support.verdicts import findings_of


def paths(kind, **metadata):
    version, _, kind = kind.rpartition("/")
    return [f.origin.path for f in findings_of({"apiVersion": version, "kind": kind, "metadata": metadata})]


@pytest.mark.parametrize(
    ("kind", "valid", "invalid"),
    [
        ("v1/ConfigMap", "linux.x", "linux.-x"),
        ("v1/Service", "a1", "1a"),
        ("v1/Namespace", "a-b", "a.b"),
        ("batch/v1/Job", "a" * 63, "a" * 64),
        ("batch/v1/CronJob", "a" * 52, "a" * 53),
        ("rbac.authorization.k8s.io/v1/Role", "system:Reader", "a/b"),
        ("acme.dev/v1/Unknown", "a" * 253, "Upper"),
    ],
)
def test_each_kind_has_its_rule_for_names(kind, valid, invalid):
    assert (paths(kind, name=valid), paths(kind, name=invalid)) == ([], ["metadata.name"])


@pytest.mark.parametrize(
    ("metadata", "path"),
    [
        ({"namespace": "CI"}, "metadata.namespace"),
        ({"labels": {"team": "ML Infra"}}, "metadata.labels.team"),
        ({"annotations": {"note": "a" * 256 * 1024}}, "metadata.annotations"),
        ({"lables": {}}, "metadata.lables"),
    ],
)
def test_the_metadata_of_a_kind_without_a_schema_is_checked(metadata, path):
    assert paths("acme.dev/v1/Unknown", name="a", **metadata) == [path]
