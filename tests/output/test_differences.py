import pytest

from fleetgen.kubernetes.comparing import field_changes
from fleetgen.output.differences import ChangedField, shared_changes


def changed(name, old, new, cluster="west", kind="NodePool"):
    return [ChangedField(cluster, kind, name, one) for one in field_changes(old, new)]


def test_a_difference_that_many_objects_share_is_one_change():
    fields = [one for n in range(600) for one in changed(f"pool-{n}", {"a": 1, "n": n}, {"a": 2, "n": n})]
    [change] = shared_changes(fields)
    assert (change.field, change.old, change.new, len(change.where["west"])) == ("a", 1, 2, 600)


def test_values_that_only_name_their_own_object_and_cluster_are_one_change():
    fields = [
        one
        for cluster in ("west", "east")
        for name in ("big", "small")
        for one in changed(name, {}, {"tag": f"{cluster}-{name}"}, cluster)
    ]
    assert [one.new for one in shared_changes(fields)] == ["<cluster>-<name>"]
    assert [one.new for one in shared_changes(fields[:1])] == ["west-big"]


def test_texts_that_differ_in_the_same_lines_are_one_change():
    fields = [one for n in "ab" for one in changed(n, {"text": f"{n}\nx\n"}, {"text": f"{n}\ny\n"})]
    assert [one.lines for one in shared_changes(fields)] == [["-x", "+y"]]


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("Secret", {}, {"stringData": {"a": "hunter2hunter2"}}),
        ("Job", {}, {"env": [{"name": "API_TOKEN", "value": "hunter2hunter2"}]}),
        ("Job", {"env": [{"name": "API_TOKEN"}]}, {"env": [{"name": "API_TOKEN", "value": "hunter2hunter2"}]}),
        ("Job", {}, {"github_token": "hunter2hunter2"}),
        ("Job", {}, {"script": "a\npassword: hunter2hunter2\n"}),
    ],
)
def test_no_credential_is_in_what_gets_printed(kind, old, new):
    [change] = shared_changes(changed("x", old, new, kind=kind))
    assert "hunter2" not in repr((change.old, change.new, change.lines))
