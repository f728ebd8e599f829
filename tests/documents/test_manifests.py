import json

import pytest
import yaml

from fleetgen.documents import manifests
from fleetgen.documents.manifests import read_manifests
from fleetgen.model.finding import FindingError
from tests.support.objects import node

NODES = [node("a", 4), node("b", 8, labels={"spot": "no"}), node("c", 16)]
LIST = {"apiVersion": "v1", "items": NODES, "kind": "List", "metadata": {"resourceVersion": ""}}
BARE = [{key: value for key, value in one.items() if key not in ("apiVersion", "kind")} for one in NODES]
FORMS = {
    "kubectl yaml": yaml.safe_dump(LIST),
    "indented items": yaml.safe_dump(LIST).replace("\n- ", "\n\0").replace("\n  ", "\n    ").replace("\0", "  - "),
    "documents": "# nodes\n---\n" + yaml.safe_dump_all(NODES) + "---\n",
    "two lists": yaml.safe_dump_all([LIST | {"items": NODES[:1]}, LIST | {"items": []}, LIST | {"items": NODES[1:]}]),
    "kubectl json": json.dumps(LIST, indent=4),
    "tabs": json.dumps(LIST, indent="\t"),
    "the API's json": json.dumps({"kind": "NodeList", "apiVersion": "v1", "metadata": {}, "items": BARE}),
    "the API's yaml": yaml.safe_dump({"kind": "NodeList", "apiVersion": "v1", "items": BARE}),
    "jq": "\n".join(json.dumps(one, indent=2) for one in NODES),
    "flow": yaml.safe_dump(LIST, default_flow_style=True),
}


@pytest.fixture(params=["small", "large"], autouse=True)
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(manifests, "_SMALL", 0)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_objects_and_their_own_lines(form):
    documents = read_manifests(FORMS[form], "f")
    assert [one.data for one in documents] == NODES
    _, line, column, width, _ = origin = documents[2].root.at("status", "allocatable", "cpu")
    assert FORMS[form].split("\n")[line - 1][column - 1 :][:width].strip("'\"") == "16"
    assert origin.path.endswith("status.allocatable.cpu")


def test_scalars_are_read_as_kubectl_reads_them():
    documents = read_manifests("a: no\n---\nb: 0644\n---\nc: '8'\nd:\n---\ne: &e {f: 1}\ng: {<<: *e}\n", "f")
    assert [one.data for one in documents] == [{"a": False}, {"b": 420}, {"c": "8"}, {"e": {"f": 1}, "g": {"f": 1}}]


@pytest.mark.parametrize(
    ("text", "value"), [("[yes]", [True]), ("[a, no]", ["a", False]), ("{b: 010}", {"b": 8}), ("_1", "_1"), ("1_0", 10)]
)
def test_so_are_those_in_brackets_and_with_underscores(text, value):
    assert read_manifests(f"a: {text}\n", "f")[0].data == {"a": value}


def test_a_repeated_key_is_reported_and_the_last_one_counts():
    faults = []
    documents = read_manifests("items:\n- a: 1\n- b: 1\n  b: 2\nkind: List\n", "f", faults=faults)
    assert [one.data for one in documents] == [{"a": 1}, {"b": 2}]
    assert [(one.rule, one.origin.line, one.related[0].origin.line) for one in faults] == [("duplicate-key", 4, 3)]


@pytest.mark.parametrize(
    ("name", "text", "rule", "line"),
    [
        ("f", "a: 1\n---\nb: 'open\n", "yaml-syntax", 3),
        ("f.json", '{"kind": "List", "items": [\n{"a": 1},\n{"b": ', "yaml-syntax", 3),
        ("f", "a: " + "[" * 100_000, "input-limit", 1),
        ("f", "- " * 100_000 + "a", "input-limit", 1),
        ("f.json", '{"a":' * 100_000, "input-limit", 1),
    ],
    ids=["open quote", "cut off", "brackets", "dashes", "deep json"],
)
def test_a_fault_is_reported_at_its_line(name, text, rule, line):
    with pytest.raises(FindingError) as raised:
        read_manifests(text, name)
    assert (raised.value.finding.rule, raised.value.finding.origin.line) == (rule, line)


@pytest.mark.parametrize("limit", ["MAX_OBJECTS", "MAX_VALUES"])
@pytest.mark.parametrize("form", ["kubectl yaml", "kubectl json"])
def test_too_much_is_refused(monkeypatch, limit, form):
    monkeypatch.setattr(f"fleetgen.documents.tally.{limit}", 2)
    with pytest.raises(FindingError, match="more than 2 "):
        read_manifests(FORMS[form], "f")


def test_half_a_surrogate_pair_is_read_as_go_reads_it():
    (document,) = read_manifests(r'{"a\ud800": "\udc00 \ud83d\ude00", "b": "\\ud800"}', "f.json")
    assert document.data == {"a\ufffd": "\ufffd \U0001f600", "b": r"\ud800"}


@pytest.mark.parametrize("text", ['{"a": "\xe9\U0001f600"}\n{"b": 1}', "a: \xe9\U0001f600\n---\nb: 1\n"])
def test_narrow_text_gives_the_same_data_and_lines(text):
    first, second = read_manifests(text.encode().decode("latin-1"), "f", is_undecoded=True)
    assert (first.data, second.root.at("b").line) == ({"a": "\xe9\U0001f600"}, len(text.splitlines()))
    with pytest.raises(FindingError, match="UTF-8"):
        read_manifests(text.replace("\U0001f600", ""), "f", is_undecoded=True)
