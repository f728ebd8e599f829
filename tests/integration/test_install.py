"""fleetgen as users get it: in an environment of its own, away from the checkout."""

import sys
import venv

import pytest

from tests.integration.programs import run
from tests.support.needs import ROOT
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["wheel", "git"])
def fleetgen(request, source, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", home, source.root, cwd=home)
        [package] = home.glob("*.whl")
    else:
        package = f"git+{source.root.as_uri()}"
    venv.create(home / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "venv/bin/python"]
    run(*pip, "install", "--no-compile", "--constraint", source.root / "constraints.txt", package, cwd=home)
    return home / "venv/bin/fleetgen"


def test_an_installed_fleetgen_starts_a_project_and_renders_the_example_as_committed(fleetgen, example, tmp_path):
    new = Sandbox(tmp_path / "new")

    run(fleetgen, "init", cwd=new.root)
    run(fleetgen, "generate", "--strict", cwd=new.root)
    run(fleetgen, "generate", cwd=example.root)

    assert "prod/values/linux-8.yaml" in new.snapshot("out")
    assert example.snapshot("out") == Sandbox(ROOT).snapshot("out")
