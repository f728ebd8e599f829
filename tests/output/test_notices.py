"""What has to be uninstalled is repeated until a run has printed it."""

import itertools
import os
import shutil

import pytest

from fleetgen.generation import generate
from fleetgen.project.folder import Folder
from fleetgen.testing import assert_output_matches
from tests.support.processes import killed_at
from tests.support.sandbox import ARM, CLUSTERS, Sandbox

UNINSTALL = "helm uninstall arc-arm --namespace arc-runners"
ARMS = {"east": [UNINSTALL, "kubectl delete configmap arc-job-pod-arm --namespace arc-runners"]}


def unprinted(project, *cluster, **options):
    return generate(Folder(project.root), *cluster, **options)


def printed(project, *cluster):
    generation = unprinted(project, *cluster)
    generation.mark_printed()
    return {name: [one.command for one in gone] for name, gone in generation.leaving.items()}


def rename_a_runner(project):
    return project.replace(ARM, "name: arm", "name: new")


def rename_a_cluster_too(project):
    return rename_a_runner(project).replace(CLUSTERS, "  east:", "  north:\n    cluster_name: east")


def move_a_runner(project):
    (project.root / ARM).rename(project.root / "defs/arm.yaml")


@pytest.fixture
def generated(project):
    printed(project)
    return project


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "notice"), [(rename_a_runner, ARMS), (rename_a_cluster_too, ARMS), (move_a_runner, {})]
)
def test_after_a_kill_at_any_step_the_next_run_gives_the_same_notice(generated, change, notice):
    old = generated.snapshot("out")
    change(generated)
    assert printed(generated) == notice
    new = generated.snapshot("out")
    for step in itertools.count():
        shutil.rmtree(generated.root / "out")
        Sandbox(generated.root / "out", old)
        was_killed = killed_at(step, lambda: unprinted(generated))
        assert (printed(generated), generated.snapshot("out")) == (notice, new)
        if not was_killed:
            break
    assert step > 8


def test_a_notice_waits_for_a_run_that_covers_its_cluster_and_check_says_so(generated):
    unprinted(rename_a_runner(generated))
    assert [finding.rule for finding in unprinted(generated, check=True).project.findings] == ["stale-output"]
    assert [printed(generated, "west"), printed(generated, "east"), printed(generated)] == [{}, ARMS, {}]


def test_what_has_come_back_is_not_to_be_uninstalled(generated):
    unprinted(rename_a_runner(generated))
    commands = printed(generated.replace(ARM, "name: new", "name: arm"))["east"]
    assert [command.split()[-3] for command in commands] == ["arc-new", "arc-job-pod-new"]


def test_a_damaged_notice_stops_the_run(generated):
    [finding] = unprinted(generated.write("out/.fleetgen-notice-0", "[")).project.findings
    assert (finding.origin.file, finding.is_error) == ("out/.fleetgen-notice-0", True)


def test_a_notice_that_nobody_could_read_is_repeated_once(generated):
    rename_a_runner(generated).run("generate", preexec_fn=lambda: os.close(2))
    assert [UNINSTALL in generated.run("generate").stderr for _ in range(2)] == [True, False]


def test_a_snapshot_test_that_updates_warns_of_it(generated):
    with pytest.warns(UserWarning, match=UNINSTALL):
        assert_output_matches(rename_a_runner(generated).root, update=True)
    assert_output_matches(generated.root)
