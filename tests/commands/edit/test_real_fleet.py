import pytest

from fleetgen.commands.edit.document import Document
from fleetgen.commands.edit.keys import parse_key
from fleetgen.commands.edit.spelling import typed_value
from fleetgen.commands.edit.values import RunnerFile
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
        file = RunnerFile(Document(origin.file, original, origin), inputs.clusters)
        for dotted in dict.fromkeys([*file.document.node(("runner",)).value, "max_runners", "env.NEW"]):
            key = parse_key(dotted, inputs.library)
            for cluster in [None, UE1] if key.may_vary else [None]:
                old = file.per_cluster(key).get("default") or file.document.node(("runner", *key.path))
                file.set(key, typed_value("12345"), cluster)
                assert b"12345" in file.document.content
                if cluster or old is None:
                    file.unset(key, cluster)
                else:
                    file.set(key, typed_value(old.value), None)
                assert file.document.content == original, (origin.file, dotted, cluster)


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
