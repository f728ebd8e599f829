"""A closed stream or a reader that has gone changes neither the work nor the exit status."""

import os
import subprocess
import sys

import pytest

from tests.support.sandbox import H100


def lose_the_reader(*numbers):
    def prepare():
        reading, writing = os.pipe()
        os.close(reading)
        for number in numbers:
            os.dup2(writing, number)

    return prepare


LOSSES = {"closed": lambda: os.closerange(0, 3), "broken pipe": lose_the_reader(1, 2)}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("call", "status"), [("show", 0), ("--version", 0), ("schema runner", 0), ("show --x", 2)])
def test_the_status_is_the_commands_own(project, loss, call, status):
    project.run(*call.split(), status=status, preexec_fn=LOSSES[loss])


def test_findings_that_nobody_reads_still_fail_the_run(project):
    result = project.replace(H100, "west", "wset").run("validate", status=1, preexec_fn=lose_the_reader(1))
    assert result.stderr == "1 error.\n"


def test_messages_for_a_closed_standard_error_stay_out_of_the_json(project):
    assert project.run("validate", "--format", "json", preexec_fn=lambda: os.close(2)).stdout.endswith("}\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_result_that_is_cut_short_is_a_failure(project):
    with open("/dev/full", "w") as full:
        result = project.run("show", status=3, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert "No space left" in result.stderr
