"""Any values that lint accepts come out of import and generate as they went in, also beside other clusters'."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
import yaml

from fleetgen.importing.run import Options, run_import
from fleetgen.pipeline import build
from fleetgen.project.folder import Folder
from tests.support import chart_values

CHARTS_RUNNER = {"name": "runner", "image": "ghcr.io/actions/actions-runner:latest", "command": chart_values.RUN}


def with_plain_amounts(data, key=None):
    """To the API server, 2 and "2" are one quantity."""
    if isinstance(data, list):
        return list(map(with_plain_amounts, data))
    if not isinstance(data, dict):
        return data
    if key in ("requests", "limits"):
        return {name: str(Decimal(str(one))) if isinstance(one, int | float) else one for name, one in data.items()}
    return {name: with_plain_amounts(value, name) for name, value in data.items()}


def with_sorted_variables(data, key=None):
    """A def has one order of them for all its clusters."""
    if isinstance(data, list):
        return sorted(data, key=lambda one: one["name"]) if key == "env" else list(map(with_sorted_variables, data))
    return {name: with_sorted_variables(one, name) for name, one in data.items()} if isinstance(data, dict) else data


def as_helm_has_them(values):
    return with_plain_amounts({"template": {"spec": {"containers": [CHARTS_RUNNER]}}} | values)


def amounts(container):
    sides = container["resources"].items()
    return {
        (side, name): Decimal(str(amount).removesuffix("Gi")) for side, given in sides for name, amount in given.items()
    }


def rendered(cluster):
    files = build(Folder(Path("fleet")), cluster, inspect=True).files[cluster]
    releases = yaml.safe_load(files["helmfile.yaml"])["releases"]
    return {one["name"]: yaml.safe_load(files[one["values"][0]]) for one in releases}


def imported(repository, cluster, releases):
    for name, values in releases.items():
        repository.write(f"{cluster}/{name}.yaml", json.dumps(values, indent=2).encode())
    return run_import([Path(cluster)], {}, Path("fleet"), Options(cluster, cluster, "0.14.2", None))


@pytest.mark.parametrize("seed", range(24))
def test_values_survive(repository, seed):
    clusters = chart_values.fleet(seed)
    for cluster, releases in clusters.items():
        done = imported(repository, cluster, releases)
        assert [one for one in done.findings if one.is_error] == []
        assert [one for one in done.project.findings if one.is_error] == []
        assert not done.differs
    for cluster, releases in clusters.items():
        ours, theirs = rendered(cluster), {name: as_helm_has_them(values) for name, values in releases.items()}
        assert ours == theirs if cluster == "east" else with_sorted_variables(ours) == with_sorted_variables(theirs)


@pytest.mark.parametrize("limits", [{"cpu": "4.0", "memory": "8Gi"}, {"cpu": "4.0"}, {"memory": "8.0Gi"}, {"cpu": "4"}])
@pytest.mark.parametrize("requests", [{"cpu": "3.0", "memory": "4Gi"}, {"cpu": "3", "memory": "4.0Gi"}, {}])
def test_a_size_that_two_sets_share_survives_in_any_spelling(repository, requests, limits):
    runner = CHARTS_RUNNER | {"resources": {"limits": limits} | ({"requests": requests} if requests else {})}
    values = {"githubConfigUrl": "https://github.com/acme", "githubConfigSecret": "app"}
    values["template"] = {"spec": {"containers": [runner]}}
    assert imported(repository, "east", {"build": values, "test": values}).is_clean
    for ours in rendered("east").values():
        assert amounts(ours["template"]["spec"]["containers"][0]) == amounts(runner)
