"""Values that YAML alone would cut short or misread."""

import json

import jsonschema
import pytest
import yaml

from fleetgen.scaffolding.editors import schema_text
from fleetgen.schemas.openapi import compact
from tests.support.sandbox import ARM, CLUSTERS, POOLS, SETTINGS


@pytest.mark.parametrize(
    ("file", "line", "words"),
    [
        (ARM, "env: {A: 0,1}", 'comma cuts the value of "A"'),
        (ARM, "env: {A: 0,1,1,2, B: x}", 'comma cuts the value of "A"'),
        (ARM, "env: {B: é😀, A: hello, world}", 'comma cuts the value of "A"'),
        (ARM, "env: {NO_PROXY: localhost,cache:80}", 'comma cuts the value of "NO_PROXY"'),
        (ARM, "env: {A: {default: 0,1, east: x}}", 'comma cuts the value of "default"'),
        (ARM, "min_runners: {default: 1, east: 1,000}", 'comma cuts the value of "east"'),
        (ARM, "location: {zone: a,b}", 'comma cuts the value of "zone"'),
        (ARM, "pod: {metadata: {annotations: {a: x,y}}}", 'comma cuts the value of "a"'),
        (ARM, "tolerations: [{key: a, value: x,y}]", 'comma cuts the value of "value"'),
        (ARM, "own: {a: {b: x,y}}", 'comma cuts the value of "b"'),
        (ARM, "node_selector: {disk:ssd}", 'colon after "disk"'),
        (ARM, "env: {A: x, B:0,1}", 'colon after "B"'),
        (ARM, "min_runners: {default:1, east: 2}", 'colon after "default"'),
        (ARM, "min_runners: {default: 1, east:2}", 'colon after "east"'),
        (ARM, "values: {labels: {team:ml}}", 'colon after "team"'),
        (ARM, "env: {A}", "no value"),
        (ARM, "env: {A: 'x', B}", "no value"),
        (CLUSTERS, "north: {region:us-east-1}", 'colon after "region"'),
        (POOLS, "- {name:spare}", 'colon after "name"'),
    ],
)
def test_a_value_lost_in_braces_is_one_error(project, file, line, words):
    project.write(SETTINGS, "extra_keys: {runner: {own: true}}")
    finding = project.append(file, line).finding("invalid-value")
    assert words in finding.message
    assert finding.origin[:2] == (file, len(project.read(file).splitlines()))


def test_each_colon_without_a_space_is_reported(project):
    assert project.append(ARM, "env: {A:1,B:2}").rules() == ["invalid-value"] * 2


@pytest.mark.parametrize("rest", ["B: null", "B: ~", "B: ", "B : ", '"B": ', "B: # none\n", "B: ,", "B: !!null ", ""])
def test_a_key_left_empty_on_purpose_is_not_set(project, rest):
    pod = project.append(ARM, f'env: {{A: "0,é😀",{rest}}}').job_pod("east", "arm")
    assert pod["spec"]["containers"][0]["env"] == [{"name": "A", "value": "0,é😀"}]


def test_set_refuses_a_value_that_a_comma_would_cut(project):
    before = project.read(ARM)
    assert "comma" in project.run("set", "arm", "env", "{A: 0,1}", status=2).stderr
    assert project.read(ARM) == before


def with_volume(project, source):
    return project.append(ARM, f"pod: {{spec: {{volumes: [{{name: v, {source}}}]}}}}")


@pytest.mark.parametrize(("text", "mode"), [("0400", 256), ("0o755", 493), ('"0644"', 420), ("511", 511), ("0", 0)])
def test_a_file_mode_with_a_leading_zero_is_octal(project, text, mode):
    pod = with_volume(project, f"secret: {{secretName: s, defaultMode: {text}}}").job_pod("east", "arm")
    assert [volume["secret"]["defaultMode"] for volume in pod["spec"]["volumes"] if "secret" in volume] == [mode]
    validator = jsonschema.Draft7Validator(json.loads(schema_text("def", None)))
    assert validator.is_valid(yaml.safe_load(project.read(ARM)))


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("configMap: {name: c, defaultMode: 755}", "0755, or 493"),
        ("configMap: {name: c, items: [{key: k, path: p, mode: 644}]}", "0644, or 420"),
        ("secret: {secretName: s, defaultMode: 01777}", "0777, or 511"),
        ("projected: {defaultMode: 0800}", "such as 0644"),
        ("downwardAPI: {defaultMode: -1}", "such as 0644"),
        ("downwardAPI: {items: [{path: p, mode: 999}]}", "such as 0644"),
    ],
)
def test_a_wrong_file_mode_is_refused_with_the_right_one(project, source, hint):
    assert hint in with_volume(project, source).finding("invalid-value").hint


def test_a_crds_mode_is_a_file_mode_only_beside_a_path():
    mode = {"mode": {"type": "integer"}}
    assert "format" not in compact({"properties": mode})["properties"]["mode"]
    assert compact({"properties": mode | {"path": {}}})["properties"]["mode"]["format"] == "file-mode"


class TestAnchors:
    @pytest.fixture(autouse=True)
    def anchor(self, project):
        project.write(ARM, "x-cap: &cap {default: 3, east: 5}\n" + project.read(ARM).replace(": 20\n", ": *cap\n"))
        project.write(CLUSTERS, "x-ohio: &ohio us-east-2\n" + project.read(CLUSTERS).replace("us-east-2", "*ohio"))
        project.write(SETTINGS, "x-off: &off {uncapped: off}\nrules: *off\n")

    def test_a_top_level_x_key_holds_them_in_every_file(self, project):
        assert project.findings() == []
        assert project.values("east", "arm")["maxRunners"] == 5

    def test_an_x_key_is_free_only_at_the_top(self, project):
        assert project.append(ARM, "x-note: a").rules() == ["unknown-key"]

    @pytest.mark.parametrize(("kind", "file"), [("def", ARM), ("clusters", CLUSTERS), ("settings", SETTINGS)])
    def test_editors_accept_them(self, project, kind, file):
        jsonschema.validate(yaml.safe_load(project.read(file)), json.loads(schema_text(kind, None)))

    def test_edits_keep_them(self, project):
        project.run("set", "arm", "vcpu", "5")
        project.run("rename-cluster", "east", "ohio")
        project.run("pause", "ohio")
        assert project.read(ARM).startswith("x-cap: &cap {default: 3, ohio: 5}\n")
        assert project.values("ohio", "arm")["maxRunners"] == 0

    def test_init_finds_defs_beside_them_and_declares_no_key(self, project):
        (project.root / SETTINGS).unlink()
        project.write("more/pools/spare.yaml", "x-name: &name spare\nfleet: {name: *name}\n")
        assert "more/pools/spare.yaml" in project.run("init").stdout
        assert "x-" not in project.read(SETTINGS)
