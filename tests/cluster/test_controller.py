"""The controller's account against the real controller chart, on seeded random names and values."""

import json
import random
import subprocess

import pytest

from tests.support import needs
from tests.support.foreign import VALUES, flux_release, linted, under
from tests.support.pods import load_all

pytestmark = pytest.mark.slow

NAMES = ["arc", "gha-rs-controller", "my-gha-rs-controller-2", "controller", "a" * 44, "a" * 52, "b" * 62 + "-c"]


@pytest.mark.parametrize("seed", range(30))
def test_the_account_is_the_one_that_the_controllers_pod_runs_as(tmp_path, monkeypatch, seed):
    needs.programs("helm")
    chart, chance = f"{needs.checkout('ARC_CHART')}-controller", random.Random(seed)
    monkeypatch.chdir(tmp_path)
    choices = {
        "nameOverride": chance.choice(NAMES),
        "fullnameOverride": chance.choice([*NAMES, ""]),
        "namespaceOverride": "elsewhere",
        "serviceAccount": chance.choice([{"name": "own"}, {"name": ""}, {"create": False, "name": "own"}]),
    }
    values = json.dumps({key: value for key, value in choices.items() if chance.random() < 0.3})
    name = chance.choice(NAMES[:-1])
    command = ["helm", "template", name, chart, "--namespace", "arc-systems", "--values", "-"]
    rendered = subprocess.run(command, input=values, capture_output=True, text=True, check=True).stdout
    [deployment] = (document for document in load_all(rendered) if document["kind"] == "Deployment")

    spec = f"releaseName: {name}\ntargetNamespace: arc-systems\nvalues: {values}"
    files = {
        "controller.yaml": flux_release(spec, "arc", "gha-runner-scale-set-controller"),
        "runners.yaml": flux_release(under("values:", VALUES)),
    }
    [controller] = linted(files).installed[0].controllers
    assert controller.account.value == deployment["spec"]["template"]["spec"]["serviceAccountName"]
    assert controller.namespace == deployment["metadata"]["namespace"]
