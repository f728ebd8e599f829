"""Every keyword of JSON Schema holds: in a built-in schema, in a site's own keys, and for plain data."""

import json
import subprocess
import sys

import pytest

from fleetgen.documents.node import FAULT
from fleetgen.documents.reader import Reader
from fleetgen.documents.scalars import core_data
from fleetgen.schemas.conform import Conformer
from fleetgen.schemas.library import Library
from fleetgen.schemas.scope import Log, Scope
from fleetgen.schemas.validator import Validator
from tests.support.sandbox import ARM, SETTINGS, environment

INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
PAIR = {"type": "object", "properties": {"a": INTEGER, "b": INTEGER}}
EITHER = PAIR | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}
IF_A_IS_1 = PAIR | {"if": {"properties": {"a": {"const": 1}}}, "then": {"required": ["b"]}}
TAGGED = {
    "oneOf": [
        {"type": "object", "properties": {"kind": {"const": "disk"}, "size": INTEGER | {"minimum": 1}}},
        {"type": "object", "properties": {"kind": {"const": "net"}}, "required": ["port"]},
    ]
}

# The schema, a value that keeps to it, one that does not, and words of the finding.
KEYWORDS = [
    (INTEGER | {"multipleOf": 4}, "8", "6", "6 is not a multiple of 4"),
    ({"type": "number", "multipleOf": 0.1, "maximum": 0.2}, "0.2", "0.3", "0.3 is above the maximum of 0.2"),
    (INTEGER | {"exclusiveMinimum": 0}, "1", "0", "0 is not above 0"),
    (TEXT | {"not": {"enum": ["root"]}}, "ci", "root", 'own cannot be "root"'),
    (TEXT | {"pattern": "^a+$"}, "aa", '"aa\\n"', "does not have the form that own needs"),
    (TEXT | {"maxLength": 2}, "ab", "abc", "has 3 characters, and may have at most 2"),
    ({"const": 3}, "3", "4", "own must be 3, not 4"),
    ({"enum": [1, 2]}, "2", "3", "own must be 1 or 2, not 3"),
    ({"allOf": [INTEGER, {"minimum": 2}]}, "2", "1", "below the minimum of 2"),
    ({"oneOf": [INTEGER, {"type": "array"}]}, "[1]", "{a: 1}", "a whole number or a list, not a mapping"),
    (INTEGER | {"oneOf": [{"multipleOf": 2}, {"multipleOf": 3}]}, "4", "6", "exactly one of the allowed forms"),
    (EITHER, "{a: 1}", "{a: 1, b: 2}", "own takes only one of a or b"),
    (EITHER, "{b: 1}", "{}", '"a" is missing; or "b" is missing'),
    (TAGGED, "{kind: disk, size: 1}", "{kind: disk, size: 0}", "0 is below the minimum of 1"),
    (PAIR | {"not": {"required": ["a", "b"]}}, "{a: 1}", "{a: 1, b: 2}", "cannot have a and b together"),
    (IF_A_IS_1, "{a: 2}", "{a: 1}", '"b" is missing'),
    (PAIR | {"dependentRequired": {"a": ["b"]}}, "{b: 1}", "{a: 1}", '"b" is missing, and a needs it'),
    (PAIR | {"dependentSchemas": {"a": {"properties": {"b": False}}}}, "{b: 1}", "{a: 1, b: 2}", "b cannot be set"),
    (PAIR | {"minProperties": 1}, "{a: 1}", "{}", "own is empty"),
    (PAIR | {"propertyNames": {"maxLength": 1}}, "{a: 1}", "{ab: 1}", '"ab" has 2 characters'),
    (PAIR | {"patternProperties": {"^n": INTEGER}, "additionalProperties": False}, "{n1: 1}", "{z: 1}", 'key "z"'),
    (PAIR | {"patternProperties": {r"^\p{Lu}": INTEGER}}, "{N: 1}", "{N: x}", "integer"),
    (PAIR | {"unevaluatedProperties": False}, "{a: 1}", "{c: 1}", "'c' was unexpected"),
    ({"type": "array", "contains": {"const": 1}}, "[2, 1]", "[2]", "does not contain"),
    ({"type": "array", "prefixItems": [INTEGER], "items": TEXT}, "[1, a]", "[a]", "must be a whole number"),
]


def read(text):
    return Reader().documents(text, "f")[0]


def conform(schema, text, **scope):
    log = Log()
    whole = {"type": "object", "properties": {"own": schema}}
    node = Conformer(Library()).conform(read(f"own: {text}"), whole, Scope(log, **scope))
    return node.child("own"), log.findings


@pytest.mark.parametrize(("schema", "good", "bad", "words"), KEYWORDS)
class TestEachKeyword:
    def test_in_a_built_in_schema(self, schema, good, bad, words):
        assert conform(schema, good)[1] == []
        node, [finding] = conform(schema, bad)
        assert words in finding.message
        assert node.has_fault() or finding.rule == "unknown-key"

    def test_in_a_sites_key(self, project, schema, good, bad, words):
        project.write(SETTINGS, f"extra_keys: {{runner: {{own: {json.dumps(schema)}, other: {json.dumps(schema)}}}}}")
        [finding] = project.append(ARM, f"other: {good}\nown: {bad}").findings()
        assert words in finding.message
        assert finding.origin[:2] == (ARM, 8)

    def test_in_plain_data(self, schema, good, bad, words):
        validator, node = Validator({"properties": {"own": schema}}), read(f"own: {bad}")
        assert validator.accepts(core_data(read(f"own: {good}")))
        [finding] = validator.findings(core_data(node), node)
        assert words in finding.message


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        (IF_A_IS_1 | {"else": {"required": ["c"]}}, "{a: one}"),
        (PAIR | {"anyOf": [{"properties": {"a": {"const": 1}}}, {"required": ["b"]}]}, "{a: one}"),
        (TEXT | {"maxLength": 2, "pattern": "^a"}, "bbb"),
        (PAIR | {"properties": {"name": TEXT}, "required": ["name"], "additionalProperties": False}, "{nmae: a}"),
    ],
)
def test_one_fault_is_reported_once(schema, text):
    assert len(conform(schema, text)[1]) == 1


@pytest.mark.parametrize("value", ["", "null", "{default: null, east: t4g.2xlarge}"])
def test_a_required_key_that_is_not_set_is_reported_at_its_line(project, value):
    project.write(ARM, f"nodepool:\n  name: spare\n  instance_type: {value}\n")
    assert project.finding("missing-key").origin[:2] == (ARM, 3)


def test_keys_that_depend_on_each_other_are_judged_for_each_cluster():
    _, [finding] = conform(IF_A_IS_1, "{a: {default: 2, east: 1, west: 3}}", per_cluster=True, cluster_ids=None)
    assert (finding.rule, finding.clusters) == ("missing-key", ("east",))


def test_only_the_wrong_clusters_value_becomes_a_fault():
    schema = {"type": "array", "items": INTEGER | {"multipleOf": 2}}
    text = "[{default: null, west: 2}, {default: 4, east: 5}]"
    node, [finding] = conform(schema, text, per_cluster=True, cluster_ids=None)
    assert finding.clusters == ("east",)
    assert [node.for_cluster(cluster).unwrapped() for cluster in ("east", "west")] == [[FAULT], [2, 4]]


def test_a_wrong_default_is_not_reported_again_for_each_cluster():
    schema = PAIR | {"properties": {"a": INTEGER | {"minimum": 1}, "b": INTEGER}, "additionalProperties": False}
    _, findings = conform(schema, "{a: 0, zzz: 1, b: {default: 1, east: 2}}", per_cluster=True, cluster_ids=None)
    assert [(finding.rule, finding.clusters) for finding in findings] == [("unknown-key", ()), ("invalid-value", ())]


@pytest.mark.parametrize(("text", "count"), [("{}", 0), ("{a: 1}", 0), ("{a: 1, b: 2}", 1)])
def test_a_pass_through_block_may_lack_keys_but_not_have_too_many(text, count):
    assert len(conform(EITHER | {"x-pass-through": True, "required": ["c"]}, text)[1]) == count


def test_plain_data_gets_a_misspelt_key_once_and_at_the_key():
    node = read("a: 1\nnmae: x")
    schema = {"properties": {"name": TEXT, "a": TEXT}, "required": ["name"], "additionalProperties": False}
    findings = Validator(schema).findings(core_data(node), node)
    assert [(f.rule, f.origin[1:3], f.hint) for f in findings] == [
        ("unknown-key", (2, 1), 'did you mean "name"?'),
        ("invalid-value", (1, 4), "put it in quotes"),
    ]


def test_a_valid_run_does_not_load_jsonschema(example):
    command = [sys.executable, "-X", "importtime", "-m", "fleetgen", "validate"]
    path = ":".join(sys.path)
    result = subprocess.run(command, cwd=example.root, env=environment(PYTHONPATH=path), capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert {"jsonschema", "jsonschema_rs"} & loaded == {"jsonschema_rs"}
