"""A module's defs become one RayCluster or one Parsl Config, and have to agree on its settings."""

import pytest

from tests.engines.defs import SIZE, define, fleet

ENGINES = {
    "ray": "engine: ray\nimage: ray",
    "parsl": "engine: parsl\nimage: acme/work:1\ninstance_type: m7i.8xlarge",
}
SETTINGS = [
    ("ray", "namespace: other", "namespace"),
    ("ray", "version: 2.50.0", "version"),
    ("ray", "head: {vcpu: 2}", "head"),
    ("parsl", "strategy: simple", "strategy"),
    ("parsl", "max_idletime: 7", "max_idletime"),
]


def two_defs(root, engine, setting, module):
    project = fleet(root, SIZE, ENGINES[engine], cluster="parsl: {provider: kubernetes}")
    return define(project, "odd", SIZE, ENGINES[engine], f"{engine}: {{{setting}}}", module=module)


@pytest.mark.parametrize(("engine", "setting", "key"), SETTINGS)
def test_the_def_that_differs_from_its_module_is_marked(tmp_path, engine, setting, key):
    found = two_defs(tmp_path, engine, setting, "ci").finding("invalid-value")
    assert (found.origin.file, found.origin.path) == ("defs/ci/odd.yaml", f"runner.{engine}.{key}")


@pytest.mark.parametrize(("engine", "setting"), [one[:2] for one in SETTINGS])
def test_a_module_of_its_own_lets_it_differ(tmp_path, engine, setting):
    assert two_defs(tmp_path, engine, setting, "other").rules() == []
