import json
import re

import jsonschema
import pytest
import yaml

from fleetgen.errors import UsageError
from fleetgen.scaffolding.setup import set_up
from tests.support.sandbox import SETTINGS, Sandbox

DEF_SCHEMA = ".fleetgen/def.schema.json"


@pytest.fixture
def empty(tmp_path):
    return Sandbox(tmp_path / "new")


def test_a_new_project_generates_without_a_warning(empty):
    assert "fleetgen generate" in empty.run("init", "-C", "a/b").stdout

    empty.run("generate", "--strict", "-C", "a/b")
    assert "maxRunners: 40" in empty.read("a/b/out/prod/values/linux-8.yaml")


def test_each_file_points_editors_to_a_schema_that_accepts_it(empty):
    files = [empty.root / name for name in set_up(empty.root).written if name.endswith(".yaml")]

    assert len(files) > 2
    for file in files:
        target = re.match(r"# yaml-language-server: \$schema=(\S+)\n", file.read_text())[1]
        validator = jsonschema.Draft7Validator(json.loads((file.parent / target).read_text()))
        validator.validate(yaml.safe_load(file.read_text()))
        assert not validator.is_valid(yaml.safe_load(file.read_text()) | {"stranger": 1})


def test_an_empty_folder_inside_a_project_gets_a_project_of_its_own(project):
    Sandbox(project.root / "trial").run("init")

    assert (project.root / "trial/clusters.yaml").exists()
    assert not (project.root / SETTINGS).exists()


@pytest.mark.parametrize("name", [SETTINGS, "defs/cpu/m7i.yaml", "defs/mine.yaml", "clusters.yml"])
def test_half_a_project_is_left_alone(empty, name):
    before = empty.write(name, "mine").snapshot()

    with pytest.raises(UsageError):
        set_up(empty.root)
    assert empty.snapshot() == before


def test_a_second_run_only_refreshes_the_schemas_that_are_fleetgens(empty):
    set_up(empty.root)
    assert set_up(empty.root).written == []
    empty.write(SETTINGS, "extra_keys: {runner: {on_call: true}, cluster: {on_call: true}}")
    before = empty.write(".fleetgen/clusters.schema.json", "{}").snapshot()

    assert "Kept fleetgen.yaml" in empty.run("init").stdout

    changed = {name for name, content in empty.snapshot().items() if content != before[name]}
    assert changed == {DEF_SCHEMA, ".fleetgen/settings.schema.json"}
    assert "on_call" in empty.read(DEF_SCHEMA)
