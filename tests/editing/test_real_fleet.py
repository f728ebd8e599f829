import pytest

from fleetgen.editing.file import EditedFile
from fleetgen.editing.per_cluster import Setting, parse_key, split_key
from fleetgen.editing.section import Section
from fleetgen.editing.spelling import typed_value
from fleetgen.project.folder import Folder
from fleetgen.project.load.project import read_project

pytestmark = pytest.mark.slow

UW1, UE1 = "meta-prod-aws-uw1", "meta-prod-aws-ue1"


def test_on_every_def_the_opposite_edit_restores_the_bytes(real_fleet):
    folder = Folder(real_fleet.root)
    inputs = read_project(folder)
    origins = [found.node.at() for found in inputs.definitions if found.kind == "runner"]
    assert len(origins) > 50
    for origin in origins:
        original = folder.bytes(origin.file)
        file = EditedFile(origin.file, original)
        section = Section(file, file.path_of(origin))
        for dotted in dict.fromkeys([*section.node().value, "max_runners", "env.NEW"]):
            setting = Setting(section, parse_key(split_key(dotted), inputs.library, "runner"), inputs.clusters)
            for cluster in [None, UE1] if setting.key.may_vary else [None]:
                old = setting.per_cluster.get("default") or setting.node
                file.apply(setting.set(typed_value("12345"), cluster))
                assert b"12345" in file.content
                file.apply(
                    setting.unset(cluster) if cluster or old is None else setting.set(typed_value(old.value), None)
                )
                assert file.content == original, (origin.file, dotted, cluster)


def test_a_glob_changes_one_line_in_each_def_or_no_file_at_all(real_fleet):
    before = real_fleet.snapshot()
    assert "error[does-not-fit]" in real_fleet.run("set", "*-h100*", "memory", "3Ti", status=1).stdout
    real_fleet.run("set", "*-h100*", "max_runners", "many", status=1)
    assert real_fleet.snapshot() == before

    real_fleet.run("set", "*", "disk_size", "41")
    after = real_fleet.snapshot()
    runners = [name for name, content in before.items() if b"\nrunner:" in b"\n" + content and "/defs/" in name]
    assert len(runners) > 50
    assert sorted(name for name in before if after[name] != before[name]) == sorted(runners)
    for name in runners:
        lines = zip(before[name].splitlines(), after[name].splitlines(), strict=True)
        assert [new.split()[:2] for old, new in lines if old != new] == [[b"disk_size:", b"41"]]


def test_every_pool_takes_a_key_and_gives_it_back(real_fleet):
    before = real_fleet.snapshot()
    real_fleet.run("set", "*", "extra_labels.acme.dev/owner", "ci")
    pools = [text for path, text in real_fleet.files(UE1).items() if "/pool-" in path]
    assert pools
    assert all("acme.dev/owner: ci" in text for text in pools)
    real_fleet.run("unset", "*", "extra_labels.acme.dev/owner")
    assert real_fleet.snapshot() == before


def test_the_commands_restore_the_bytes_too(real_fleet):
    before = real_fleet.snapshot()
    real_fleet.run("unset", "l-x86iamx-22-225-h100", "max_runners", "--cluster", UW1)
    real_fleet.run("pause", UW1)
    assert sum(content != before[name] for name, content in real_fleet.snapshot().items()) == 2
    real_fleet.run("resume", UW1)
    real_fleet.run("set", "l-x86iamx-22-225-h100", "max_runners", "48", "--cluster", UW1)
    assert real_fleet.snapshot() == before


def test_rename_changes_nine_keys_and_nothing_that_is_deployed(real_fleet):
    before, rendered = real_fleet.snapshot(), real_fleet.files(UW1)
    result = real_fleet.run("rename-cluster", UW1, "prod-west")
    changed = {name: content for name, content in real_fleet.snapshot().items() if content != before[name]}
    assert len(changed) == 9
    assert sum("h100" in name for name in changed) == 8
    for name, content in changed.items():
        assert content == before[name].replace(f"  {UW1}:".encode(), b"  prod-west:")
    assert f"The cloud names stay: cluster_name is {UW1}" in result.stderr
    files = real_fleet.files("prod-west")
    assert files == rendered
    caps = {text.partition("maxRunners: ")[2].split()[0] for path, text in files.items() if path.startswith("values/")}
    assert caps == {"48", "24", "12", "6"}
