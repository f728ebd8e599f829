"""The benchmarks do not run in CI, so this keeps their inputs valid."""

import pytest

from benchmarks.growth import COMMANDS
from benchmarks.repository import write_wide_pools
from benchmarks.timing import Case, fleetgen


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_a_benchmarked_command_accepts_its_input(name, tmp_path):
    prepare, _, _ = COMMANDS[name]
    case = prepare(tmp_path / "input", 16)
    case.run()  # exits if the command fails
    assert case.peak_mb > 0


@pytest.mark.slow
def test_the_pools_of_any_type_have_no_finding(tmp_path):
    write_wide_pools(tmp_path, 4)
    (case := Case(fleetgen("lint --strict"), tmp_path)).run()
    assert case.peak_mb > 0
