"""The recipe in the docs, against the real actionlint."""

import re
import subprocess

import pytest

from tests.support import needs
from tests.support.sandbox import ARM, SETTINGS
from tests.support.workflows import CI, workflow


@pytest.mark.slow
def test_actionlint_takes_the_fleets_labels_and_no_others(project):
    needs.programs("actionlint")
    recipe = (needs.ROOT / "docs/ci.md").read_text(encoding="utf-8").partition("## Labels for actionlint")[2]
    settings, template = re.findall(r"```\w+\n(.*?)```", recipe, re.DOTALL)
    project.write(SETTINGS, settings).write("templates/actionlint.yaml.j2", template).append(ARM, "labels: [graviton]")
    project.run("generate")
    matrix = "strategy: {matrix: {os: [ci-arm, graviton, ci-h100, ci-amr]}}"
    project.write(CI, workflow(f"{matrix}\nruns-on: ${{{{ matrix.os }}}}\nsteps: [{{run: make}}]"))
    command = ["actionlint", "-oneline", "-config-file", "out/west/actionlint.yaml", CI]
    said = subprocess.run(command, cwd=project.root, capture_output=True, text=True).stdout
    assert re.findall(r'label "(.*?)" is unknown', said) == ["ci-amr"]
    assert len(said.splitlines()) == 1
