"""How layers of values come together. What `--set` makes of each text is what Helm itself printed."""

import pytest

from fleetgen.delivery import find_releases
from fleetgen.delivery.values import Layers
from fleetgen.engines.arc.search import CHART
from tests.support.foreign import VALUES, faults
from tests.support.objects import kubernetes_object
from tests.support.stores import store_of
from tests.support.verdicts import fragment


def assigned(item, **options):
    layers = Layers(store_of())
    layers.add(fragment({"a": "before"}))
    layers.add_assignments([fragment({"name": "a"} | item)], **options)
    return layers.merged(fragment({})).data, [one.cause for one in layers.unknown]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(("true", True), ("True", True), ("FALSE", False), ("null", None), ("Null", None)),
        *(("0", 0), ("10", 10), ("-3", -3), ("+5", 5), ("-07", -7)),
        *((text, text) for text in ("007", "1.5", "1e3", "yes", "-", "", "9" * 20)),
    ],
)
def test_set_knows_only_three_words_and_whole_numbers(text, value):
    found = assigned({"value": text})[0].get("a")
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(("value", "text"), [("7", "7"), (7, "7"), (True, "true"), ("null", "null")])
def test_set_string_and_force_string_give_text(value, text):
    assert assigned({"value": value}, as_text=True) == ({"a": text}, [])
    assert assigned({"value": value, "forceString": True}) == ({"a": text}, [])


def test_a_dot_nests_unless_it_is_escaped():
    assert assigned({"name": r"a.acme\.dev/team", "value": "ci"}) == ({"a": {"acme.dev/team": "ci"}}, [])


def test_a_value_from_a_file_is_said_to_be_unread():
    values, unread = assigned({"file": "a.txt"})
    assert (values, len(unread)) == ({"a": "before"}, 1)


def test_a_later_layer_merges_mappings_replaces_lists_and_removes_by_null():
    layers = Layers(store_of())
    layers.add(fragment({"a": {"kept": 1, "list": [1, 2], "gone": 1}}))
    layers.add(fragment({"a": {"list": [3], "gone": None, "new": 2}}))
    assert layers.merged(fragment({})).data == {"a": {"kept": 1, "list": [3], "new": 2}}


@pytest.mark.parametrize(
    ("reference", "values", "unread"),
    [
        ({}, {"a": 1}, 0),
        ({"valuesKey": "more.yaml"}, {"a": 2}, 0),
        ({"valuesKey": "absent.yaml"}, {}, 1),
        ({"name": "absent"}, {}, 1),
        ({"targetPath": "b"}, {}, 1),
        ({"kind": "Secret"}, {}, 0),
    ],
)
def test_flux_takes_values_from_a_key_of_a_config_map(reference, values, unread):
    data = {"values.yaml": "a: 1", "more.yaml": "a: 2"}
    spec = {"valuesFrom": [{"kind": "ConfigMap", "name": "shared"} | reference]}
    flux = kubernetes_object("HelmRelease", "r", "ci", spec=spec) | {"apiVersion": "helm.toolkit.fluxcd.io/v2"}
    store = store_of(kubernetes_object("ConfigMap", "shared", "ci", data=data))
    store.add("r.yaml", fragment(flux).document, is_object=True, is_checked=False)
    (release,) = find_releases(store, CHART)
    assert (release.values.data, len(release.unread)) == (values, unread)


@pytest.mark.parametrize("namespace", ["[a]", "{a: 1}"])
def test_a_namespace_that_is_not_text_is_reported_at_its_line(repository, namespace):
    found = faults({"build.yaml": VALUES.replace("namespace: arc-systems", f"namespace: {namespace}")})
    assert [(name.partition("/")[0], line.partition(":")[0]) for name, _, line in found] == [
        ("invalid-value", "controllerServiceAccount")
    ]
