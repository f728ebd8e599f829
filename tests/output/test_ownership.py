"""A folder in `out/` is removed only if fleetgen wrote it under that name."""

import json
import re
import shutil

import pytest

from fleetgen.generation import generate
from fleetgen.project.folder import Folder
from tests.support.sandbox import CLUSTERS

EAST = "  east:\n    region: us-east-2\n    arc-runners: {runner_group: east}\n"


def run(project, **options):
    generation = generate(Folder(project.root), **options)
    generation.mark_printed()
    assert not generation.project.findings
    return generation


def folders(project):
    return sorted(path.name for path in (project.root / "out").iterdir())


@pytest.fixture(params=["now", "release 1"])
def release(request):
    return request.param


@pytest.fixture(params=["", "    cluster_name: acme-ue2\n"], ids=["named by its id", "with a cluster_name"])
def east(project, release, request):
    """A generated project, and the text of its cluster east."""
    run(project.replace(CLUSTERS, EAST, EAST + request.param))
    for path in project.root.glob("out/*/.fleetgen.json") if release == "release 1" else ():
        path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "folder"}))
    return EAST + request.param


@pytest.mark.parametrize("copy", ["east.bak", "yesterday", "acme-ue2"])
def test_a_copy_stays_as_it_is(project, east, copy):
    shutil.copytree(project.root / "out/east", project.root / "out" / copy)
    before = project.append(f"out/{copy}/values/arm.yaml", "# by hand").snapshot(f"out/{copy}")
    assert (run(project).leaving, project.snapshot(f"out/{copy}")) == ({}, before)
    run(project, check=True)


def test_a_copy_outlives_its_cluster(project, east):
    shutil.copytree(project.root / "out/east", project.root / "out/yesterday")
    run(project)
    assert list(run(project.replace(CLUSTERS, east, "")).leaving) == ["east"]
    assert "Kept out/yesterday" in project.run("generate").stderr
    assert folders(project) == ["west", "yesterday"]


def test_a_folder_that_was_moved_aside_stays(project, east):
    (project.root / "out/east").rename(project.root / "out/east.old")
    run(project.replace(CLUSTERS, east, ""))
    assert folders(project) == ["east.old", "west"]


def test_the_folder_of_a_removed_cluster_goes(project, east):
    assert list(run(project.replace(CLUSTERS, east, "")).leaving) == ["east"]
    assert folders(project) == ["west"]


def test_a_renamed_cluster_still_owns_its_folder(project, east):
    project.run("rename-cluster", "east", "north")
    project.write(CLUSTERS, re.sub(r"  north:\n(    .*\n)+", "", project.read(CLUSTERS)))
    assert list(run(project).leaving) == ["north"]
    assert folders(project) == ["west"]
