"""A site may have declared a key of its own before fleetgen had one of that name."""

from pathlib import Path

import pytest
import yaml

from fleetgen.schemas.library import Library
from tests.support.sandbox import ARM, CLUSTERS, SETTINGS

RELEASE_1 = set(Path(__file__).with_name("keys_of_release_1.txt").read_text().split())
LIBRARY = Library()


def keys(schema, path):
    """Each key's dotted path and schema, down to the pass-through blocks."""
    schema = LIBRARY.expand(schema)
    if "x-pass-through" in schema:
        return
    for form in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from keys(form, path)
    for key, inner in schema.get("properties", {}).items():
        yield f"{path}.{key}", inner
        yield from keys(inner, f"{path}.{key}")


KEYS = dict(
    pair for root in ("runner", "fleet", "nodepool", "machine", "cluster") for pair in keys(LIBRARY[root], root)
)
MAPPINGS_OF_RELEASE_1 = {path.rpartition(".")[0] for path in RELEASE_1}
NEWER = [path for path in KEYS if path not in RELEASE_1 and path.rpartition(".")[0] in MAPPINGS_OF_RELEASE_1]
OWN = {"ours": [1]}


def test_just_the_keys_that_release_1_lacked_are_marked():
    assert [path for path, schema in KEYS.items() if "x-since" in schema] == NEWER


def declare(project, kind, names):
    project.write(SETTINGS, yaml.safe_dump({"extra_keys": {kind: dict.fromkeys(names, True)}}))


def newer(parent):
    return [path.rpartition(".")[2] for path in NEWER if path.rpartition(".")[0] == parent]


def test_a_sites_own_keys_of_a_runner_change_nothing(project):
    before, own = project.files("east"), dict.fromkeys(newer("runner"), OWN)
    declare(project, "runner", own)
    project.append(ARM, "\n".join(f"{key}: {OWN}" for key in own))

    assert project.files("east") == before
    assert project.json("show", "--cluster", "east")["clusters"][0]["runners"][0]["extra"] == own


@pytest.mark.parametrize(
    ("parent", "declared_in", "written_in"),
    [
        ("cluster", "", lambda west: west),
        ("cluster.inventory", "inventory.", lambda west: west["inventory"][0]),
        ("cluster.arc-runners", "arc-runners.", lambda west: west["arc-runners"]),
        ("cluster.nodepools", "nodepools.", lambda west: west.setdefault("nodepools", {})),
        ("cluster.arc-runners", "arc-runners.", lambda west: west.setdefault("gpu", {})),
        ("cluster.arc-runners", "nodepools.", lambda west: west.setdefault("gpu", {})),
        ("cluster.nodepools", "arc-runners.", lambda west: west.setdefault("gpu", {})),
    ],
)
def test_a_sites_own_keys_of_a_cluster_change_nothing(project, parent, declared_in, written_in):
    before, clusters = project.files("west"), yaml.safe_load(project.read(CLUSTERS))
    declare(project, "cluster", [declared_in + key for key in newer(parent)])
    written_in(clusters["clusters"]["west"]).update(dict.fromkeys(newer(parent), OWN))

    assert project.write(CLUSTERS, yaml.safe_dump(clusters)).files("west") == before


@pytest.mark.parametrize(
    ("pattern", "block", "key"),
    [("nodepools.*", "nodepools", "nodepools.node_role"), ("arc-runners.node_*", "pools", "arc-runners.node_role")],
)
def test_a_newer_key_under_a_pattern_is_refused_until_the_site_says_whose_it_is(project, pattern, block, key):
    def role(**declared):
        project.write(SETTINGS, yaml.safe_dump({"extra_keys": {"cluster": {pattern: True, **declared}}}))
        return (
            project.findings() or project.documents("west", "manifests/pools/pool-p5-48xlarge.yaml")[1]["spec"]["role"]
        )

    project.append(CLUSTERS, f"{block}: {{node_role: worker}}", indent=4)
    [finding] = role()
    assert (finding.rule, finding.is_error, f"add {key}: true" in finding.hint) == ("ambiguous-key", True, True)
    assert (role(**{key: True}), role(**{key: False})) == ("west-node-role", "worker")
