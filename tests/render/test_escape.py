"""A value stays a value, wherever a template puts it."""

import ast
import json
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
import yaml_rs
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jinja2 import TemplateSyntaxError
from ruamel.yaml import YAML

from fleetgen.render.environment import Sandbox
from fleetgen.render.escape.languages import language_of

PIECES = [
    *"yYnN019.:-+_eExo #'\"\\\t\n,[]{}&*!|>%@`?~=<",
    "\x00",
    "\r",
    "\x7f",
    "\x85",
    "\u2028",
    "\ufeff",
    "\U0001f680",
]
PIECES += ["null", "true", "---", "...", ": ", "- ", "\n  ", "2024-01-01", ".inf", "\xa0"]
TEXT = st.text() | st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
DATA = st.recursive(
    TEXT | st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
READERS = [
    yaml.safe_load,
    lambda text: yaml.load(text, yaml.CSafeLoader),
    YAML(typ="safe", pure=True).load,
    lambda text: yaml_rs.loads(text, parse_datetime=False),
]


def template(text, name="t.yaml"):
    return Sandbox(language_of(name), {name: text}, "templates").get_template(name)


EVERY_PLACE = template(
    "value: {{ x }}\nitems:\n  - {{ x }}\n  - inner: {{ x }}\n    {{ key }}: 1\n"
    "alone:\n  {{ x }}\nflow: [{{ x }}, {a: {{ x }}}]\nremark: {{ x }}  # {{ x }}\nlast: {{ x }}"
)


@settings(max_examples=400)
@given(DATA, TEXT.filter(lambda key: key != "inner"))
@example("y", "1e3")
@example(1e22, "<<")
@example("_1", "__0.5")
@example("a\n\n  b\n", "=")
def test_any_value_reads_back_unchanged_from_any_place_in_yaml(x, key):
    text = EVERY_PLACE.render(x=x, key=key)
    expected = {
        "value": x,
        "items": [x, {"inner": x, key: 1}],
        "alone": x,
        "flow": [x, {"a": x}],
        "remark": x,
        "last": x,
    }
    assert [read(text) for read in READERS] == [expected] * len(READERS)


@given(DATA)
def test_any_value_is_a_literal_in_python_and_json(x):
    assert ast.literal_eval(template("{{ x }}  # {{ x }}", "t.py").render(x=x)) == x
    assert json.loads(template('{"a": {{ x }}}', "t.json").render(x=x)) == {"a": x}


def test_text_is_one_word_in_a_shell():
    texts = ["a b", "$(echo hi)", "`x`", "'", '"', "a\nb", "*", "", "; exit 1", "\\"]
    script = template("{% for x in texts %}\nprintf '%s\\0' --x={{ x }} # {{ x }}\n{% endfor %}\n", "t.sh").render(
        texts=texts
    )
    printed = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.split("\0")[:-1] == [f"--x={text}" for text in texts]


def test_text_stays_text_in_svg_and_markdown():
    text = '<b a="1">*x*|&'
    assert ElementTree.fromstring(template('<t a="{{ x }}">{{ x }}</t>', "t.svg").render(x=text)).attrib["a"] == text
    assert template("{{ x }}", "t.md").render(x=text) == '\\<b a="1"\\>\\*x\\*\\|\\&'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(
            ("t.yaml", text)
            for text in ("a: ci-{{ x }}", 'a: "{{ x }}"', "a: '{{ x }}'", "a: {{ x }}-ci", "a: {{ x }}{{ x }}")
        ),
        *(("t.yaml", text) for text in ("a: {{ x }} b", "a:{{ x }}", "a: {{ x }}:80", "a: [b{{ x }}]", "- b {{ x }}")),
        *(
            ("t.yaml", text)
            for text in ("a: |\n  {{ x }}\n", "a: |\n  b: {{ x }}\n", "a: b\n  {{ x }}\n", 'a: "b\n  {{ x }}"')
        ),
        ("t.yaml", "a: {% if x %}b{% endif %}{{ x }}"),
        ("t.json", '{"a": "{{ x }}"}'),
        ("t.py", "a = f'{{ x }}'"),
        ("t.py", '"""\n{{ x }}\n"""'),
        ("t.py", "a = name_{{ x }}"),
        ("t.sh", 'echo "{{ x }}"'),
        ("t.sh", "cat <<EOF\n{{ x }}\nEOF\n"),
    ],
)
def test_an_expression_inside_a_scalar_is_refused(name, text):
    with pytest.raises(TemplateSyntaxError, match="whole scalar"):
        template(text, name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: {% if x %}{{ x }}{% else %}{{ 1 }}{% endif %}", {"a": "no"}),
        ("a: it's # \"\nb: {{ x }}", {"a": "it's", "b": "no"}),
        ("a: ''\nb: 'c''d'\ne: 'f\\'\ng: {{ x }}", {"a": "", "b": "c'd", "e": "f\\", "g": "no"}),
        ("a: |\n  'text\nb: {{ x }}", {"a": "'text\n", "b": "no"}),
        ("a: [\n  {% for i in (1, 2) %}\n  {{ i }},\n  {% endfor %}\n]", {"a": [1, 2]}),
        ("a: &n {{ x }}\nb: *n", {"a": "no", "b": "no"}),
        (
            "{% macro m(v) %}\nk: {{ v }}\nl: 1\n{% endmacro %}\na:\n  {{ m(x) | indent(2) }}",
            {"a": {"k": "no", "l": 1}},
        ),
        ("{% set inner %}\nk: {{ x }}\n{% endset %}\na: {{ inner }}\n", {"a": 'k: "no"\n'}),
        ("a: {{ [x] | tojson }}", {"a": '["no"]'}),
    ],
)
def test_whole_scalars_pass_in_any_layout(text, expected):
    assert yaml.safe_load(template(text).render(x="no")) == expected
