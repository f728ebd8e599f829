"""Completion in a real bash, through the script that `--show-completion` prints."""

import pytest

from tests.integration.programs import run
from tests.support import needs
from tests.support.sandbox import ARM, CLUSTERS

TAB = """
eval "$(fleetgen --show-completion)"
COMP_WORDS=(fleetgen "$@")
COMP_CWORD=$#
$(complete -p fleetgen | sed -E 's/.*-F ([^ ]+).*/\\1/') fleetgen
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offered(folder, *words):
    needs.programs("bash")
    result = run("bash", "--norc", "-c", TAB, "bash", *words, cwd=folder)
    assert result.stderr == ""
    return result.stdout.split()


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (["explain", ""], ["arm", "control", "h100", "p5", "t4g"]),
        (["explain", "h100", "--cluster", ""], ["east", "west"]),
        (["generate", "--cluster", "w"], ["west"]),
        (["machine", "p5.48"], ["p5.48xlarge"]),
    ],
)
def test_names_come_from_the_project_around_the_shell(project, words, names):
    assert offered(project.root / "defs/cpu", *words) == names


def test_the_project_can_be_named_earlier_on_the_line(project, tmp_path):
    assert offered(tmp_path, "explain", "-C", "project", "a") == ["arm"]
    assert offered(tmp_path, "validate", "-C", "project", "--cluster", "") == ["east", "west"]


def test_a_faulty_project_offers_the_names_that_are_sound(project):
    project.write(ARM, "runner: [").append(CLUSTERS, '"*": {}')

    assert offered(project.root, "explain", "") == ["control", "h100", "p5", "t4g"]
    assert offered(project.root, "validate", "--cluster", "") == ["east", "west"]


def test_outside_a_project_nothing_is_offered(tmp_path):
    assert offered(tmp_path, "explain", "") == []
