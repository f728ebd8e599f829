"""The benchmarks do not run in CI, so this keeps their inputs valid."""

import pytest

from benchmarks.growth import COMMANDS


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_a_benchmarked_command_accepts_its_input(name, tmp_path):
    prepare, _, _ = COMMANDS[name]
    case = prepare(tmp_path / "input", 16)
    case.run()  # exits if the command fails
    assert case.peak_mb > 0
