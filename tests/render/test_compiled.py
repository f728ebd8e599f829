"""The built-in templates, kept compiled from run to run."""

import pytest

from fleetgen.render import compiled
from fleetgen.render.environment import Sandbox
from fleetgen.render.escape.languages import YAML

NAME = "config-map.yaml.j2"
VARIABLES = {"name": "no", "namespace": "ci", "labels": {}, "files": {"a": "b\nc\n"}}


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "PACKAGE", str(tmp_path))
    (tmp_path / "render/__pycache__").mkdir(parents=True)
    return tmp_path / "render/__pycache__"


def rendered(site=None):
    return Sandbox(YAML, site or {}, "fleetgen").template(NAME).render(VARIABLES)


def test_a_kept_template_renders_the_same_without_being_compiled(kept, monkeypatch):
    first = rendered()
    monkeypatch.delattr("jinja2.Environment.compile")
    assert rendered() == first


@pytest.mark.parametrize("length", [0, 8, 40, 200])
def test_a_file_that_is_cut_short_is_compiled_again(kept, length):
    first = rendered()
    for file in kept.iterdir():
        file.write_bytes(file.read_bytes()[:length])
    assert rendered() == first


def test_a_package_without_bytecode_gets_none(kept):
    kept.rmdir()
    assert "name: " in rendered()
    assert not kept.exists()


def test_a_sites_template_is_never_kept(kept):
    assert rendered({NAME: "a: {{ name }}\n"}) == 'a: "no"\n'
    assert list(kept.iterdir()) == []
