"""A value of a rendered document leads back to the line that set it."""

import pytest

from fleetgen.documents.dialects import go_data
from fleetgen.documents.document import Document
from fleetgen.documents.node import YamlNode
from fleetgen.documents.piece import embedded_yaml
from fleetgen.documents.reader import Reader
from fleetgen.documents.tracing import source
from fleetgen.model.finding import FindingError, Origin

DEF, LOWER, UPPER, FILE = Origin("def.yaml"), Origin("lower.yaml"), Origin("upper.yaml"), Origin("a.j2")
TEMPLATE = """\
{% block items %}
  - {key: zone-id, effect: NoExecute}
  - {key: zone, effect: NoSchedule}
  - extra.yaml
  size: {{ size }}
{% endblock %}
"""


def test_the_last_source_that_has_the_value_set_it():
    layers = [source({"a": 1, "b": 2}, LOWER), source({"a": 1, "b": 3}, UPPER)]
    root = Document({"a": 1, "b": 2, "c": 4}, DEF, lambda: layers).root
    assert [root.at(key) for key in "abc"] == [UPPER, LOWER, DEF]


def test_an_item_is_followed_by_its_name_when_a_merge_moves_it():
    block = source({"env": [{"name": "B", "value": "1"}]}, UPPER)
    root = Document({"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "1"}]}, DEF, lambda: [block]).root
    assert [item.at("value") for item in root["env"]] == [DEF, UPPER]


@pytest.mark.parametrize(
    ("path", "line"),
    [(("list", 0), 3), (("list", 0, "effect"), 3), (("list", 1), 4), (("size",), 5), (("inherited",), 1)],
)
def test_what_no_source_has_is_looked_for_in_the_template(path, line):
    data = {"list": [{"key": "zone", "effect": "NoSchedule"}, "extra.yaml"], "size": 7, "inherited": True}
    origin = Document(data, FILE, template=TEMPLATE).root.at(*path)
    assert (origin.file, origin.line, origin.steps) == (FILE.file, line, path)


@pytest.mark.parametrize("item", ["--flag=N", "N", "{containerPort: N}"])
def test_each_item_of_a_long_list_is_traced_without_a_search_of_the_list(item, monkeypatch):
    [tree] = Reader().documents("".join(f"- {item.replace('N', str(n))}\n" for n in range(1, 1001)), "f")
    calls, data = [], YamlNode.data
    monkeypatch.setattr(YamlNode, "data", lambda node: calls.append(node) or data(node))
    root = Document(go_data(tree), DEF, lambda: [tree]).root
    assert [one.at().line for one in root] == list(range(1, 1001))
    assert len(calls) < 10_000


def test_embedded_yaml_has_the_origin_of_its_text():
    root = Document({"good": "a: no", "bad": "a: ["}, DEF, lambda: [source({"good": "a: no"}, UPPER)]).root
    inner = embedded_yaml(root["good"])
    assert (inner.data, inner.at("a")) == ({"a": False}, UPPER)
    with pytest.raises(FindingError, match="cannot be read"):
        embedded_yaml(root["bad"])
