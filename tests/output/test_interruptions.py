"""`generate`, stopped at each step of writing."""

import errno
import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fleetgen.errors import UnfinishedError
from fleetgen.output.plan import plan_output
from fleetgen.output.writer import forget_notices, stale_findings, write
from fleetgen.pipeline.clusters import impact_finder
from fleetgen.project.folder import Folder
from fleetgen.project.writing import locked
from tests.support.sandbox import ARM, CLUSTERS, H100, SETTINGS, Sandbox, environment

_CHANGES_THE_DISK = ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "open")


def write_until(plan, step, stop):
    """Writes in a child, which calls `stop` before its step-th call that changes the disk. Returns its status."""
    if (child := os.fork()) == 0:
        calls, status = itertools.count(), 0
        sys.addaudithook(lambda event, _: stop() if event in _CHANGES_THE_DISK and next(calls) == step else None)
        try:
            write(plan)
            status = 0 if next(calls) <= step else 4
        except UnfinishedError as error:
            status = error.status
        except BaseException:
            status = 99
        os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def finish(plan):
    write(plan)
    forget_notices(plan)


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_the_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class Change:
    """An `out/` that is generated, and inputs under which files change, appear and go."""

    def __init__(self, project):
        self.project = project.write("templates/t.j2", "{{ runner.vcpu }}")
        project.write(SETTINGS, "outputs: [{template: t.j2, each: runner, path: 'notes/{{ runner.name }}.txt'}]")
        self.folder = Folder(project.root)
        self.old_files = project.build().files
        write(self.plan(self.old_files))
        self.old = project.snapshot("out")
        project.replace(ARM, "name: arm", "name: new").replace(H100, "vcpu: 22", "vcpu: 20")
        self.new_files = project.replace(CLUSTERS, "  west:", "  north:").replace(H100, "west:", "north:").build().files
        finish(self.plan(self.new_files))
        self.new = project.snapshot("out")

    def plan(self, files):
        return plan_output(self.folder.root, "out", files, {}, impact_finder(), whole=True)

    def reset(self):
        shutil.rmtree(self.project.root / "out")
        Sandbox(self.project.root / "out", self.old)

    def assert_whole(self):
        now = self.project.snapshot("out")
        assert self.old.keys() & self.new.keys() <= now.keys()
        for name, content in now.items():
            assert ".fleetgen" in name or content in (self.old.get(name), self.new.get(name)), name
            if name.endswith("helmfile.yaml") and name in self.new:
                listed = [line.split()[-1] for line in content.decode().splitlines() if "- values/" in line]
                assert all(name.replace("helmfile.yaml", path) in now for path in listed)
        return now


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "statuses"), [(kill, {-signal.SIGKILL}), (fill_the_disk, {3, 4})])
@pytest.mark.parametrize("reverted", [False, True])
def test_every_file_stays_whole_and_the_next_run_repairs_all(project, stop, statuses, reverted):
    change = Change(project)
    for step in itertools.count():
        change.reset()
        if (status := write_until(change.plan(change.new_files), step, stop)) == 0:
            break
        assert status in statuses
        now = change.assert_whole()
        wanted, files = (change.old, change.old_files) if reverted else (change.new, change.new_files)
        plan = change.plan(files)
        assert not plan.obstacles
        assert now == wanted or list(stale_findings(plan))
        finish(plan)
        assert project.snapshot("out") == wanted
    assert step > 40


def test_a_write_that_the_system_refuses_changes_nothing(project):
    change = Change(project)
    change.reset()
    result = project.run(
        "generate",
        status=3,
        env={"PYTHONDONTWRITEBYTECODE": "1"},  # the limit would cut a .pyc short, and break every later run
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500)),
    )
    assert "nothing was changed" in result.stderr
    assert project.snapshot("out") == change.old


def test_a_read_only_file_is_replaced_and_a_read_only_folder_changes_nothing(project):
    change = Change(project)
    change.reset()
    for path in (project.root, *project.root.rglob("*")):
        path.chmod(0o777 if path.is_dir() else 0o444)

    def write_as_a_user():
        if (child := os.fork()) == 0:
            try:
                os.chdir(project.root)
                if os.geteuid() == 0:  # root may write anywhere
                    os.setuid(65534)
                finish(plan_output(Path(), "out", change.new_files, {}, impact_finder(), whole=True))
                os._exit(0)
            except BaseException as error:
                os._exit(getattr(error, "status", 99))
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    (project.root / "out/east/values").chmod(0o555)
    assert (write_as_a_user(), project.snapshot("out")) == (3, change.old)
    (project.root / "out/east/values").chmod(0o777)
    assert (write_as_a_user(), project.snapshot("out")) == (0, change.new)


@pytest.mark.slow
def test_runs_at_once_take_turns_and_each_reads_the_latest_input(project):
    command = [sys.executable, "-m", "fleetgen", "generate"]
    with locked(project.root):
        runs = [
            subprocess.Popen(command, cwd=project.root, env=environment(), stderr=subprocess.PIPE, text=True)
            for _ in "ab"
        ]
        assert all("Waiting" in run.stderr.readline() for run in runs)
        project.replace(H100, "west: 48", "west: 40")
    assert sorted("written" in run.communicate()[1] for run in runs) == [False, True]
    assert "maxRunners: 40" in project.read("out/west/values/h100.yaml")
    project.run("generate", "--check")
