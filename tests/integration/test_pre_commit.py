"""The real pre-commit, installing the hooks from a repository as it does for users."""

import re
import sys

import pytest
import yaml

from tests.integration.programs import plant_modules, run
from tests.support.foreign import VALUES
from tests.support.sandbox import ARM

pytestmark = pytest.mark.slow


def test_the_hooks_pass_a_good_commit_and_stop_a_bad_def_stale_output_a_deleted_def_and_bad_values(
    source, repository, fleet, tmp_path, monkeypatch
):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_COMPILE", "false")  # byte-compiling only slows the installation
    hooks = [{"id": name, "args": ["-C", "infra/my fleet"]} for name in ("fleetgen-validate", "fleetgen-check")]
    hooks.append({"id": "fleetgen-lint"})
    entry = {"repo": str(source.root), "rev": source.git("rev-parse", "HEAD").stdout.strip(), "hooks": hooks}
    repository.write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [entry]})).commit()
    marks = plant_modules(repository)
    (repository.root / "yaml.py").unlink()  # pre-commit's own hook script would import it
    repository.commit()
    run(sys.executable, "-I", "-m", "pre_commit", "install", "--install-hooks", cwd=repository.root)

    def commit():
        """Whether it was made, what each hook said, and the rules that were broken."""
        repository.git("add", "-A")
        result = repository.git("commit", "-m", "Change the fleet", check=False)
        repository.git("reset", "--hard")
        said = result.stdout + result.stderr
        return result.returncode == 0, re.findall(r"\.(Passed|Failed)", said), set(re.findall(r"error\[(.+?)]", said))

    fleet.replace(ARM, "max_runners: 20", "max_runners: 21").run("generate")
    assert commit() == (True, ["Passed", "Passed", "Passed"], set())

    fleet.replace(ARM, "max_runners", "max_runner")
    assert commit() == (False, ["Failed", "Failed", "Passed"], {"unknown-key"})

    fleet.replace(ARM, "max_runners: 21", "max_runners: 22")
    assert commit() == (False, ["Passed", "Failed", "Passed"], {"stale-output"})

    (fleet.root / ARM).unlink()
    assert commit() == (False, ["Passed", "Failed", "Passed"], {"stale-output"})

    repository.write("ci/build.yaml", VALUES + "minRunners: 9\n")
    assert commit() == (False, ["Passed", "Passed", "Failed"], {"min-above-max"})
    assert list(marks.iterdir()) == []
