"""What fleetgen was meant to read and did not never takes a runner out of `out/`."""

import shutil

import pytest

from fleetgen.generation import generate, validate
from fleetgen.project.folder import Folder
from tests.support.processes import obey_file_modes
from tests.support.sandbox import ARM, CLUSTERS, H100, SETTINGS

SPARE = "runner: {name: spare, instance_type: t4g.2xlarge, vcpu: 1, memory: 1Gi}\n"
TEMPLATE, EXTENDS = "templates/arc/values.yaml.j2", '{% extends "fleetgen/arc/values.yaml.j2" %}'


def run(project, *cluster, **options):
    return generate(Folder(project.root), *cluster, **options).project


def told(built):
    return [(finding.rule, finding.severity, finding.origin.file) for finding in built.findings]


@pytest.fixture
def generated(project):
    assert not run(project.write("defs/cpu/more/spare.yaml", SPARE).write(TEMPLATE, EXTENDS)).findings
    return project


def nest_the_defs(project):
    for module in ("cpu", "gpu", "pools"):
        shutil.move(project.root / "defs" / module, project.root / "modules" / module / "defs")
    return project.write(SETTINGS, "defs: modules/*/defs")


def assert_named_when_locked(project, name, mode):
    before = project.snapshot("out")
    (project.root / name).chmod(mode)
    result = project.run("generate", "--format", "github", status=1, preexec_fn=obey_file_modes)
    (project.root / name).chmod(0o755)
    [finding] = result.stdout.splitlines()
    assert f"{name} cannot be read: Permission denied" in finding
    assert project.snapshot("out") == before


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((name, 0) for name in ("defs", "defs/pools", "defs/cpu/more", ARM, "templates/arc", TEMPLATE, CLUSTERS)),
        ("defs/gpu", 0o444),
        ("templates", 0o111),
    ],
)
def test_what_may_not_be_read_is_one_error_that_names_it(generated, name, mode):
    assert_named_when_locked(generated, name, mode)


def test_so_is_a_folder_on_the_way_to_a_modules_defs(generated):
    assert_named_when_locked(nest_the_defs(generated), "modules/cpu", 0)


@pytest.mark.parametrize("target", ["moved", "itself"])
@pytest.mark.parametrize(
    "name", ["defs", "defs/cpu", "defs/cpu/more", ARM, "templates", "templates/arc", TEMPLATE, CLUSTERS]
)
def test_a_link_to_nowhere_is_an_error(generated, name, target):
    path = generated.root / name
    path.rename(generated.root / ".away")
    path.symlink_to(path.name if target == "itself" else target)
    assert told(generate(Folder.find(generated.root)).project) == [("unreadable-file", "error", name)]


@pytest.mark.parametrize("name", ["modules/cpu", "modules/cpu/defs"])
def test_so_is_one_on_the_way_to_a_modules_defs(project, name):
    shutil.rmtree(nest_the_defs(project).root / name)
    (project.root / name).symlink_to("moved")
    assert told(run(project)) == [("unreadable-file", "error", name)]


def test_so_is_one_among_the_crds(project):
    project.write(SETTINGS, "crds: [crds]").write("crds/README.md", "")
    (project.root / "crds/pools.yaml").symlink_to("moved")
    assert "crds/pools.yaml" in project.finding("invalid-value").message


def test_a_file_in_place_of_the_templates_is_an_error(project):
    assert told(run(project.write("templates", "../shared"))) == [("unreadable-file", "error", "templates")]


def test_what_was_never_to_be_read_may_lead_nowhere(project):
    for name in ("defs/README.md", "defs/cpu/README.md", "defs/cpu/.#arm.yaml"):
        (project.root / name).symlink_to("moved")
    assert project.rules() == []


@pytest.mark.parametrize(
    ("left", "text", "rules"),
    [("README.md", "", ["unknown-module"]), ("none.yaml", "# none yet", []), ("h100.yaml.disabled", "", [])],
)
def test_a_listed_module_may_be_empty_only_on_purpose(project, left, text, rules):
    (project.root / H100).unlink()
    assert project.write(f"defs/gpu/{left}", text).rules() == rules


def test_folders_that_are_all_empty_are_no_fleet(project):
    for file in project.root.glob("defs/*/*"):
        file.unlink()
    assert "no defs" in project.finding("missing-key").message


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *((f"defs/cpu/x{end}", "defs/cpu/x.yaml") for end in (".yaml.txt", ".ymal", ".yam", ".yaml ", ".txt", "")),
        ("defs/x.YML.rtf", "defs/x.yaml"),
        *((name, SETTINGS) for name in ("fleetgen.yml", ".fleetgen.yaml", "fleetgen.yaml.txt", "Fleet-gen.yaml")),
        ("clusters.yml", CLUSTERS),
        (f"{TEMPLATE}.txt", TEMPLATE),
    ],
)
def test_a_file_that_looks_meant_to_be_read_is_a_warning(project, name, meant):
    finding = project.write(name, SPARE).finding("ignored-file")
    assert (finding.origin.file, finding.is_error, f" to {meant};" in finding.hint) == (name, False, True)


def test_so_is_a_misnamed_folder_of_templates(project):
    assert told(run(project.write("template/arc/values.yaml.j2", EXTENDS))) == [("ignored-file", "warning", "template")]


def test_what_is_set_aside_on_purpose_is_passed_over_in_silence(project):
    for end in (".disabled", ".bak", "~", ".orig", ".example", ".2026-03-01", ".txt.disabled"):
        for name in (ARM, SETTINGS, "templates/karpenter/node-class.yaml.j2"):
            project.write(name + end, SPARE)
    for name in ("defs/README.md", "defs/cpu/.arm.yaml.swp", "defs/cpu/#arm.yaml#", "defs/cpu/arm~", "._fleetgen.yaml"):
        project.write(name, SPARE)
    assert project.write("defs/cpu/NOTES.txt", f"For example:\n{SPARE}").write("defs/OWNERS", "a").rules() == []


@pytest.mark.parametrize("level", ["warning", "off"])
def test_an_ignored_file_is_an_error_wherever_something_would_be_removed(generated, level):
    before = generated.write(SETTINGS, f"rules: {{ignored-file: {level}}}").snapshot("out")
    (generated.root / ARM).rename(generated.root / f"{ARM}.txt")
    for built in (run(generated), run(generated, "east"), run(generated, check=True), validate(Folder(generated.root))):
        assert told(built) == [("ignored-file", "error", f"{ARM}.txt")]
    assert generated.snapshot("out") == before
    assert not run(generated.append(CLUSTERS, "pause_runners: true", 4), "west").has_errors


@pytest.mark.parametrize("keys", ["engine: ray\nimage: ray", "engine: parsl\nparsl: {provider: local}"])
def test_a_runner_without_a_file_of_its_own_counts_as_removed(project, keys):
    other = "defs/cpu/other.yaml"
    assert not run(project.append(ARM, keys).write(other, project.read(ARM).replace("arm", "other"))).has_errors
    (project.root / other).rename(project.root / f"{other}.txt")
    [error] = [finding for finding in run(project).findings if finding.is_error]
    assert "would remove other from out/east/" in error.message


@pytest.mark.parametrize("text", ["", " \n", "\ufeff", "---\n"])
def test_an_empty_def_takes_no_runner_away_whatever_the_rules_say(generated, text):
    before = generated.snapshot("out")
    generated.write(ARM, text.encode()).write(SETTINGS, "rules: {empty-file: off}")
    assert told(run(generated)) == told(validate(Folder(generated.root))) == [("empty-file", "error", ARM)]
    assert generated.snapshot("out") == before
    assert told(run(generated.write(ARM, "# Retired."))) == []


@pytest.mark.parametrize("name", [SETTINGS, "templates/site.yaml.j2"])
def test_nor_do_empty_settings_or_an_empty_template_take_an_object_away(project, name):
    run(project.output("{apiVersion: v1, kind: Namespace, metadata: {name: ours}}"))
    assert ("empty-file", "error", name) in told(run(project.write(name, "")))


def test_an_empty_file_that_costs_nothing_is_a_warning(generated):
    assert told(run(generated.write("defs/cpu/next.yaml", ""))) == [("empty-file", "warning", "defs/cpu/next.yaml")]
