"""A new engine is one folder and its templates. The toy is added to a copy of the package, which is not edited."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.needs import ROOT
from tests.support.sandbox import ARM, CLUSTERS, H100

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def with_toy(tmp_path_factory):
    package = shutil.copytree(ROOT / "generator/fleetgen", tmp_path_factory.mktemp("toy") / "fleetgen")
    shutil.copytree(ROOT / "templates", package / "templates")
    shutil.copytree(Path(__file__).with_name("toy") / "engine", package / "engines/toy")
    shutil.copytree(Path(__file__).with_name("toy") / "templates", package / "templates/toy")

    def run(project, *arguments, status=0):
        result = project.run(*arguments, "--format", "json", status=status, env={"PYTHONPATH": str(package.parent)})
        return json.loads(result.stdout)

    return run


def test_it_renders_with_its_keys_and_auto_counts_its_pods(project, with_toy):
    project.replace(H100, "west: 48", "west: auto").append(H100, "engine: toy\ntoy: {queue: gpu}")
    project.append(H100, "pod: {spec: {nodeSelector: {topology.kubernetes.io/zone: us-west-1c}}}")
    assert with_toy(project, "generate", "--cluster", "west")["findings"] == []
    spec = yaml.safe_load(project.read("out/west/manifests/gpu/toy-h100.yaml"))["spec"]
    assert (spec["queue"], spec["most"]) == ("gpu", 16)
    assert len(with_toy(project, "place", "h100", "--cluster", "west")["runners"]) == 16


def test_the_shared_rules_and_its_own_judge_it(project, with_toy):
    project.replace(ARM, "24Gi", "40Gi").append(ARM, "engine: toy\ncontainer_mode: dind")
    project.append(H100, "toy: {queue: gpu}")
    found = {(one["rule"], one["path"]) for one in with_toy(project, "validate", status=1)["findings"]}
    assert found == {
        ("shared-queue", "runner.name"),
        ("does-not-fit", "runner.memory"),
        ("unsupported-by-engine", "runner.container_mode"),
        ("unsupported-by-engine", "runner.toy"),
    }


def test_a_modules_block_sets_its_keys(project, with_toy):
    project.append(H100, "engine: toy")
    project.replace(CLUSTERS, "  location_labels:", "  gpu: {queue: big}\n  location_labels:")
    assert with_toy(project, "generate", "--cluster", "west")["findings"] == []
    assert yaml.safe_load(project.read("out/west/manifests/gpu/toy-h100.yaml"))["spec"]["queue"] == "big"
