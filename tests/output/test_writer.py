import json
import os

import pytest

from fleetgen.generation import generate
from fleetgen.project.folder import Folder
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SETTINGS

RECORD = "out/east/.fleetgen.json"
SPARE = "runner: {name: spare, instance_type: t4g.2xlarge, vcpu: 1, memory: 1Gi}\n"


def run(project, *cluster, **options):
    generation = generate(Folder(project.root), *cluster, **options)
    generation.mark_printed()
    return generation


def problems(project, **options):
    return [(finding.origin.file, finding.message) for finding in run(project, **options).project.findings]


@pytest.fixture
def generated(project):
    assert run(project).written
    return project


def test_unchanged_files_are_left_untouched(generated):
    def stamps():
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in generated.root.glob("out/*/**/*.*")}

    before = stamps()
    run(generated.replace(H100, "west: 48", "west: 40"))
    assert [path.name for path, stamp in stamps().items() if stamp != before[path]] == ["h100.yaml"]


def test_on_any_error_nothing_is_written(generated):
    before = generated.snapshot("out")
    assert run(generated.replace(H100, "west: 48", "west: 40").replace(ARM, "24Gi", "24")).written is None
    assert generated.snapshot("out") == before


def test_check_reports_changed_missing_and_left_over_files_and_writes_nothing(generated):
    generated.write(ARM, SPARE).replace(H100, "west: 48", "west: 40")
    before = generated.snapshot()
    findings = {f.origin.file: f for f in run(generated, check=True).project.findings}
    assert findings["out/east/values/arm.yaml"].message == "the file is left over"
    assert findings["out/east/values/spare.yaml"].message == "the file is missing"
    assert "\n-maxRunners: 48\n+maxRunners: 40\n" in findings["out/west/values/h100.yaml"].detail
    assert generated.snapshot() == before


def test_what_leaves_comes_with_the_command_that_removes_it(generated):
    generated.write(ARM, SPARE).replace(POOLS, "m7i.2xlarge", "m7i.4xlarge")
    assert [one.command for one in run(generated).leaving["east"]] == [
        "helm uninstall arc-arm --namespace arc-runners",
        "kubectl delete configmap arc-job-pod-arm --namespace arc-runners",
        "kubectl delete nodepool.karpenter.sh control-2xlarge",
        "kubectl delete ec2nodeclass.karpenter.k8s.aws control-2xlarge",
    ]


def test_an_object_that_only_moves_to_another_file_does_not_leave(generated):
    os.rename(generated.root / ARM, generated.root / "defs/arm.yaml")
    assert run(generated).leaving == {}


def test_a_cluster_that_is_gone_takes_its_own_files_along_and_no_others(generated):
    generated.write("out/east/values/mine.yaml", "a: 1").write("out/notes/a.md", "a")
    run(generated.replace(CLUSTERS, "  east:", "  north:"))
    assert [name for name in generated.snapshot("out") if not name.startswith(("north", "west"))] in (
        ["east/values/mine.yaml", "notes/a.md"],
        ["notes/a.md", "east/values/mine.yaml"],
    )


def test_one_cluster_is_written_despite_errors_that_touch_only_others(generated):
    east = generated.snapshot("out/east")
    generated.replace(ARM, "vcpu: 6", "vcpu: [").replace(H100, "default: 8", "default: 8\n    east: many")
    generation = run(generated.append(CLUSTERS, "pause_runners: true", 4), "west")
    assert (generation.project.findings, generation.project.errors_elsewhere) == ([], 2)
    assert "maxRunners: 0" in generated.read("out/west/values/h100.yaml")
    assert run(generated, "east").written is None
    assert generated.snapshot("out/east") == east


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (H100, "vcpu: 22", "vcpu: ["),
        (H100, "west: 48", "wset: 48"),
        (CLUSTERS, "group: east", "group: west"),
        (POOLS, "fleets", "flets"),
    ],
)
def test_one_cluster_is_stopped_by_errors_that_touch_it(generated, file, old, new):
    generation = run(generated.replace(file, old, new), "west")
    assert (generation.written, generation.project.has_errors) == (None, True)


def test_a_broken_machine_stops_a_cluster_that_does_not_deploy_its_module(generated):
    generation = run(generated.write("defs/cpu/m.yaml", "machine: {name: p5.48xlarge, vcpu: many}"), "west")
    assert (generation.written, generation.project.has_errors) == (None, True)


def test_a_file_that_fleetgen_did_not_write_is_never_overwritten(generated):
    before = generated.write("out/east/values/spare.yaml", "mine: 1").snapshot("out")
    assert problems(generated.write(ARM, SPARE)) == [
        ("out/east/values/spare.yaml", "a file that fleetgen did not write is in the way")
    ]
    assert generated.snapshot("out") == before


def test_an_edited_file_and_a_lost_record_are_repaired(generated):
    before = generated.snapshot("out")
    generated.write("out/west/values/h100.yaml", "junk")
    (generated.root / RECORD).unlink()
    assert len(problems(generated, check=True)) == 2
    run(generated)
    assert generated.snapshot("out") == before


def test_a_sites_file_goes_when_it_is_no_longer_wanted_unless_someone_rewrote_it(project):
    project.write(SETTINGS, "outputs: [{template: t.j2, each: runner, path: 'n/{{ runner.name }}.txt'}]")
    run(project.write("templates/t.j2", "{{ runner.vcpu }}"))
    generation = run(project.write("out/east/n/arm.txt", "mine").write(SETTINGS, "outputs: []"))
    assert [name for name in project.snapshot("out") if "/n/" in name] == ["east/n/arm.txt"]
    assert generation.written.clusters[0].disowned == ["n/arm.txt"]


@pytest.mark.parametrize(
    "entry", ["../../clusters.yaml", "../west/helmfile.yaml", "ABSOLUTE", "mine.yaml", "link/h100.yaml", 7, "a\0"]
)
def test_a_doctored_record_removes_nothing(generated, entry):
    generated.write("out/east/mine.yaml", "a: 1")
    (generated.root / "out/east/link").symlink_to(generated.root / "out/west/values")
    record = json.loads(generated.read(RECORD))
    record["files"].append(str(generated.root / CLUSTERS) if entry == "ABSOLUTE" else entry)
    before = generated.write(RECORD, json.dumps(record)).snapshot()
    run(generated)
    assert generated.snapshot() | {RECORD: b""} == before | {RECORD: b""}


@pytest.mark.parametrize(
    ("text", "says"),
    [("<<<<<<< HEAD", "damaged"), ('{"version": 2}', "later"), ("[" * 100_000, "damaged")],
    ids=range(3),
)
def test_a_record_that_cannot_be_understood_stops_the_run(generated, text, says):
    [(file, message)] = problems(generated.write(RECORD, text))
    assert (file, says in message) == (RECORD, True)


def test_the_first_format_of_the_record_is_read(project):
    digest = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
    project.write(RECORD, json.dumps({"version": 1, "files": ["a.txt", "b.yaml"], "sha256": {"a.txt": [digest]}}))
    run(
        project.write("out/east/a.txt", "a").write(
            "out/east/b.yaml", "# Generated by fleetgen. Edit the defs, not this file.\n"
        )
    )
    assert not {"a.txt", "b.yaml"} & project.snapshot("out/east").keys()


@pytest.mark.parametrize(
    "link", ["out/east", "out/east/values", "out/east/helmfile.yaml", RECORD, "out/.fleetgen-staging"]
)
def test_nothing_is_written_through_a_symbolic_link(project, tmp_path, link):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "file").write_text("mine")
    (project.root / link).parent.mkdir(parents=True)
    (project.root / link).symlink_to(tmp_path / "elsewhere" / ("file" if link.endswith(("yaml", "json")) else ""))
    assert bool(problems(project)) == ("staging" not in link)
    assert {path.name: path.read_text() for path in (tmp_path / "elsewhere").iterdir()} == {"file": "mine"}


def test_a_cluster_that_only_changes_its_id_has_nothing_to_uninstall(generated):
    assert run(generated.replace(CLUSTERS, "  east:", "  north:\n    cluster_name: east")).leaving == {}
    renamed_in_the_cloud = run(generated.replace(CLUSTERS, "  north:\n    cluster_name: east", "  south:"))
    assert "helm uninstall arc-arm --namespace arc-runners" in [
        one.command for one in renamed_in_the_cloud.leaving["north"]
    ]
