"""Whatever key is missing, `lint` and `import` answer with success or findings."""

from functools import reduce
from operator import getitem

import pytest

from tests.support import teams_files
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.slow


def without_each_key(make):
    for path in teams_files.places(make()):
        del reduce(getitem, path[:-1], document := make())[path[-1]]
        yield path, document


def answers(folder, documents):
    repository = Sandbox(folder, {f"live/{n}.yaml": teams_files.as_text(one) for n, one in enumerate(documents)})
    commands = (("lint", "live"), ("import", "live", "--cluster", "a", "-C", "fleet"))
    return [repository.call(*command, status=None).returncode for command in commands]


@pytest.mark.parametrize("mode", teams_files.MODES)
def test_values_without_any_one_key(tmp_path, mode):
    around = teams_files.AROUND[:1]
    assert answers(tmp_path / "whole", [teams_files.values_in(mode), *around]) == [0, 0]
    for number, (path, values) in enumerate(without_each_key(lambda: teams_files.values_in(mode))):
        assert set(answers(tmp_path / str(number), [values, *around])) <= {0, 1}, path


@pytest.mark.parametrize("tool", teams_files.TOOLS[1:])
def test_a_release_without_any_one_key(tmp_path, tool):
    values = teams_files.values_in("dind")
    small = {key: values[key] for key in ("githubConfigUrl", "githubConfigSecret", "containerMode")}
    for number, (path, release) in enumerate(
        without_each_key(lambda: teams_files.holding(tool, dict(small) | {"containerMode": {"type": "dind"}}))
    ):
        assert set(answers(tmp_path / str(number), [release])) <= {0, 1, 2}, path  # 2: it is no scale set any more
