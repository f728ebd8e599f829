"""An edit that is stopped at any step leaves every file whole, and can be finished."""

import errno
import itertools
import os
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleetgen.editing import transaction
from fleetgen.errors import UnfinishedError, UsageError
from fleetgen.generation import generate
from fleetgen.project.folder import Folder
from fleetgen.project.writing import STAGING
from tests.support.processes import killed_at
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS

COMMANDS = {
    "set": ("h100", "max_runners", "40", "west"),
    "pause": ("west",),
    "rename": ("west", "pacific"),
}


@pytest.fixture
def project(project):
    """A rename touches three files of it, and a folder."""
    project.append(POOLS, "weight: {default: 1, west: 2}", indent=8)
    generate(Folder(project.root))
    return project


def restore(project, files):
    shutil.rmtree(project.root)
    for name, content in files.items():
        project.write(name, content)


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_after_a_kill_at_any_step_the_same_command_finishes(project, edit, name):
    def run():
        getattr(edit, name)(*COMMANDS[name])

    old = project.snapshot()
    run()
    new = project.snapshot()
    states = set()
    for step in itertools.count():
        restore(project, old)
        if not killed_at(step, run):
            break
        left = {file: content for file, content in project.snapshot().items() if not file.startswith(STAGING)}
        is_moved = name == "rename" and left.keys() == new.keys()
        if is_moved:  # all that may be left to do is to put the new name in the record
            generate(Folder(project.root))
            left = {file: content for file, content in project.snapshot().items() if file in left}
        assert all(content in (old.get(file), new.get(file)) for file, content in left.items())
        assert left.keys() in (old.keys(), new.keys())
        states.add(tuple(sorted(file for file in old if left.get(file) != old[file])))
        if is_moved:
            with pytest.raises(UsageError, match='no cluster is called "west"'):
                run()
        else:
            if left != old and left[CLUSTERS] == old[CLUSTERS] and name == "rename":
                assert project.build().has_errors  # so half a rename cannot be deployed
            run()
        assert project.snapshot() == new
    assert len(states) == (5 if name == "rename" else 2)


@pytest.mark.parametrize(
    ("call", "error", "steps"),
    [
        ("fsync", OSError(errno.ENOSPC, "No space left on device"), 6),
        ("replace", OSError(errno.ENOSPC, "No space left on device"), 3),
        ("rename", OSError(errno.EACCES, "Permission denied"), 1),
        ("replace", KeyboardInterrupt(), 3),
    ],
)
def test_a_failure_at_any_step_changes_nothing(project, edit, monkeypatch, call, error, steps):
    before, real = project.snapshot(), getattr(os, call)

    def failing_at(step):
        calls = itertools.count()

        def failing(*arguments):
            if next(calls) == step:
                raise error
            return real(*arguments)

        return failing

    for step in range(steps):
        monkeypatch.setattr(os, call, failing_at(step))
        with pytest.raises(UnfinishedError if isinstance(error, OSError) else KeyboardInterrupt):
            edit.rename("west", "pacific")
        assert project.snapshot() == before


def test_a_write_that_the_kernel_cuts_short_changes_nothing(project):
    before = project.snapshot()
    room = len(before[CLUSTERS]) - 1  # enough for each def, which come first
    result = project.run(
        *("rename-cluster", "west", "pacific"),
        status=3,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "nothing was changed" in result.stderr
    assert project.snapshot() == before


@pytest.mark.parametrize("file", [H100, POOLS, CLUSTERS])
def test_one_read_only_file_stops_the_whole_edit(project, edit, file):
    before = project.snapshot()
    (project.root / file).chmod(0o444)
    with pytest.raises(UnfinishedError, match=f"{file} is read-only"):
        edit.rename("west", "pacific")
    assert project.snapshot() == before


def test_what_an_editor_saves_meanwhile_is_not_overwritten(project, edit, monkeypatch):
    build = transaction.build
    monkeypatch.setattr(transaction, "build", lambda *arguments: project.append(ARM, "# mine") and build(*arguments))
    with pytest.raises(UnfinishedError, match="was changed while"):
        edit.set("arm", "vcpu", "4")
    assert project.read(ARM).endswith("# mine\n")


def test_mode_and_links_stay(project, edit):
    real = project.root / "arm.source"
    (project.root / ARM).rename(real)
    (project.root / ARM).symlink_to("../../arm.source")
    real.chmod(0o750)
    edit.set("arm", "vcpu", "4")
    assert (project.root / ARM).is_symlink()
    assert ("vcpu: 4" in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o750)


def test_a_link_in_place_of_the_staging_folder_is_not_followed(project, edit, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/0.new").write_text("kept")
    (project.root / STAGING).symlink_to(tmp_path / "elsewhere")
    edit.pause("west")
    assert [path.read_text() for path in (tmp_path / "elsewhere").iterdir()] == ["kept"]


@pytest.mark.slow
def test_runs_at_once_lose_none_of_their_edits(project):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: project.run("set", "arm", f"env.{name}", "x"), "ABCD"))
    assert sorted(project.build().runner("arm", "east").env) == list("ABCD")
