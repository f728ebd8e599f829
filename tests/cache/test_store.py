import os
import subprocess
import sys

import pytest

from fleetgen import cache
from fleetgen.cache import values
from fleetgen.model.finding import Finding, Origin, Related
from tests.support.sandbox import environment

KEY = cache.key_of("a")


@pytest.fixture
def switch_on(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folder", None)
    monkeypatch.setattr(cache, "_sizes", {})

    def at(folder=tmp_path / "cache"):
        monkeypatch.setenv("FLEETGEN_CACHE_DIR", str(folder))
        cache.switch_on()
        return folder

    return at


def test_a_finding_comes_back_equal_and_hashable(switch_on):
    origin = Origin("a.yaml", 3, 5, 2, ((((), "runner"), "env"), 0))
    finding = Finding("invalid-value/a", "é\n", origin, "b", related=(Related(origin, "c"),), owners=(origin,))
    switch_on()
    values.store(KEY, [finding])
    assert set(values.load(KEY, list[Finding])) == {finding}


def test_parts_do_not_run_together():
    assert cache.key_of("ab", "c") != cache.key_of("a", "bc")


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-1], lambda data: data[:40] + b"x" + data[41:]])
def test_a_damaged_entry_is_a_miss(switch_on, damage):
    folder = switch_on()
    cache.store(KEY, bytes(range(256)))
    (entry,) = folder.rglob(KEY)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.load(KEY) is None


def test_an_entry_under_another_key_is_a_miss(switch_on):
    folder, other = switch_on(), KEY[:-1] + "x"
    cache.store(KEY, b"a")
    (entry,) = folder.rglob(KEY)
    entry.rename(entry.with_name(other))
    assert cache.load(other) is None


@pytest.mark.parametrize(("limit", "most"), [("MOST_ENTRIES", 10), ("MOST_BYTES", 11_000)])
def test_the_entries_that_were_used_longest_ago_go(switch_on, monkeypatch, limit, most):
    monkeypatch.setattr(cache, limit, most)
    folder = switch_on()
    for number in range(100):
        cache.store(f"0{number}", os.urandom(1000))
        os.utime(folder / f"entries/0/0{number}", (number, number))
        assert cache.load("00")
    assert len(list(folder.glob("entries/0/*"))) <= 10
    assert cache.load("099")


@pytest.mark.parametrize("marker", [".git", "clusters.yaml"])
@pytest.mark.parametrize("way", ["inside", "by a link from outside", "by a link inside", "as the home"])
def test_a_folder_that_a_pull_request_could_fill_is_not_used(switch_on, tmp_path, monkeypatch, marker, way):
    (checkout := tmp_path / "checkout").mkdir()
    (checkout / marker).touch()
    monkeypatch.chdir(checkout)
    folder = checkout / ".cache"
    if way == "by a link from outside":
        (folder := tmp_path / "link").symlink_to(checkout)
    elif way == "by a link inside":
        folder.symlink_to(tmp_path)
    elif way == "as the home":
        monkeypatch.setenv("HOME", str(checkout))
    switch_on(folder)
    assert not cache.is_on()


def test_a_home_in_git_does_not_count_in_another_repository(switch_on, tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "fleet/.git").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path / "fleet")
    switch_on(tmp_path / ".cache")
    assert cache.is_on()


def test_a_folder_that_others_may_write_to_is_not_used(switch_on, tmp_path):
    (tmp_path / "cache/entries").mkdir(parents=True)
    (tmp_path / "cache/entries").chmod(0o777)
    switch_on()
    assert not cache.is_on()


@pytest.mark.slow
def test_a_replayed_run_loads_no_library(project):
    project.run("validate")
    command = [sys.executable, "-X", "importtime", "-m", "fleetgen", "validate"]
    again = subprocess.run(command, cwd=project.root, env=environment(), capture_output=True, text=True, check=True)
    assert "Checked" in again.stderr
    assert "typer" not in again.stderr
