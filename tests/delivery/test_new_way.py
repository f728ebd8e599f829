"""A new way of delivery is one module. The toy is added to a copy of the package, which is not edited."""

import json
import shutil
from pathlib import Path
from textwrap import indent

import pytest

from tests.engines.defs import SIZE, fleet
from tests.support.foreign import VALUES
from tests.support.needs import ROOT
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.slow
HELM_CHART = f"""\
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: {{name: build, namespace: kube-system}}
spec:
  chart: oci://ghcr.io/actions/actions-runner-controller-charts/gha-runner-scale-set
  version: 0.14.2
  targetNamespace: ci
  valuesContent: |
{indent(VALUES, "    ")}"""
WRONG = HELM_CHART + "    minRunners: 9\n"


@pytest.fixture(scope="module")
def with_toy(tmp_path_factory):
    package = shutil.copytree(ROOT / "generator/fleetgen", tmp_path_factory.mktemp("toy") / "fleetgen")
    shutil.copytree(ROOT / "templates", package / "templates")
    shutil.copy(Path(__file__).with_name("toy.py"), package / "delivery")
    return {"PYTHONPATH": str(package.parent)}


def test_lint_finds_and_judges_its_releases(tmp_path, with_toy):
    repository = Sandbox(tmp_path, {"k3s.yaml": WRONG})
    assert [one["rule"] for one in repository.json("lint")["findings"]] == ["not-read"]
    answer = json.loads(repository.run("lint", "--format", "json", status=1, env=with_toy).stdout)
    assert [(one["rule"], one["line"]) for one in answer["findings"]] == [("min-above-max", 13)]
    assert answer["read"]["scale_sets"] == [
        {"release": "build", "tool": "k3s", "file": "k3s.yaml"}
        | {"name": "build", "namespace": "ci", "cluster": None, "unknown": []}
    ]


def test_validate_judges_those_that_a_site_renders(tmp_path, with_toy):
    project = fleet(tmp_path, SIZE).output(WRONG)
    assert "min-above-max" in project.run("validate", status=1, env=with_toy).stdout


def test_import_takes_them(tmp_path, with_toy):
    repository = Sandbox(tmp_path, {"k3s.yaml": HELM_CHART})
    repository.run("import", "k3s.yaml", "--cluster", "main", "-C", "fleet", status=None, env=with_toy)
    repository.run("generate", "-C", "fleet")
    assert "maxRunners: 8" in repository.read("fleet/out/main/values/build.yaml")
