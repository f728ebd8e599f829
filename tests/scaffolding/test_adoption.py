import pytest
import yaml

from fleetgen.commands.init import setup_report
from fleetgen.scaffolding.setup import set_up
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SETTINGS, SMALL, Sandbox

DAEMONSETS = "  nodepools:\n    daemonsets: {cpu: 500m, memory: 1536Mi}\n"
MODE = "    container_mode: kubernetes-novolume\n    runner_fleet: control\n"


def adopted(project):
    """The settings that init writes, and what it says."""
    said = setup_report(set_up(project.root))
    return yaml.safe_load(project.read(SETTINGS)), said


def errors(project):
    return [(finding.rule, project.marked(finding)) for finding in project.findings() if finding.is_error]


def test_the_real_fleet_validates_under_the_settings_that_init_writes(real_fleet):
    by_hand = yaml.safe_load(real_fleet.read(SETTINGS))
    (real_fleet.root / SETTINGS).unlink()
    before = real_fleet.snapshot()

    said = real_fleet.run("init", cwd=real_fleet.root / "modules").stdout

    assert "328 runners and 624 pools" in real_fleet.run("validate").stderr
    assert before.items() < real_fleet.snapshot().items()
    written = yaml.safe_load(real_fleet.read(SETTINGS))
    for key in ("defs", "external_modules", "label_domain"):
        assert written[key] == by_hand[key]
    assert set(written["extra_keys"]["runner"]) == set(by_hand["extra_keys"]["runner"])
    for words in ("proactive_capacity", "keda", "mode: kubernetes-novolume", "fleet: c7i-runner", "daemonsets: {"):
        assert words in said


def test_a_slip_that_is_planted_in_the_real_fleet_stays_an_error(real_fleet):
    (real_fleet.root / SETTINGS).unlink()
    real_fleet.replace("modules/arc-runners-h100/defs/l-x86iamx-22-225-h100.yaml", "max_runners:", "max_runner:")

    _, said = adopted(real_fleet)

    assert errors(real_fleet) == [("unknown-key", "max_runner")]
    assert "it looks like max_runners" in said
    assert "1 error" in said


@pytest.mark.parametrize(
    ("layout", "pattern"),
    [
        ("defs/{module}/{file}", "defs/*"),
        ("runners/{module}/{file}", "runners/*"),
        ("infra/{module}/config/defs/{file}", "infra/*/config/defs"),
        ("{module}/{file}", "*"),
    ],
)
def test_the_defs_are_found_wherever_they_are(tmp_path, layout, pattern):
    project = Sandbox(tmp_path, {CLUSTERS: SMALL[CLUSTERS]})
    for name in (ARM, H100, POOLS):
        project.write(layout.format(module=name.split("/")[1], file=name.split("/")[2]), SMALL[name])
    if pattern != "*":
        project.write("charts/values.yaml", "runner: {name: helm}\nreplicas: 2").write("docs/old.yaml", SMALL[ARM])

    settings, said = adopted(project)

    assert settings["defs"] == pattern
    assert ("docs/old.yaml" in said) == (pattern != "*")
    project.run("generate")
    assert project.findings() == []


def test_a_sites_keys_are_declared_with_the_type_that_they_have(project):
    project.append(ARM, "warm: 2\nshare: 1\nacme.dev/tier: a\nnotes: text")
    project.append(H100, "warm: {default: 0, west: 4}\nshare: 0.5\nnotes: [a]")
    project.append(POOLS, "compactor: true", indent=8).append(CLUSTERS, "gpu: {shard: 1}\nvpc: {cidr: a}", indent=4)

    settings, _ = adopted(project)

    assert settings["extra_keys"] == {
        "runner": {
            "warm": {"type": "integer"},
            "share": {"type": "number"},
            "acme?dev/tier": {"type": "string"},
            "notes": True,
        },
        "fleet": {"compactor": {"type": "boolean"}},
        "cluster": {"arc-runners.shard": {"type": "integer"}, "vpc": True},
    }
    assert project.findings() == []


@pytest.mark.parametrize(
    ("file", "indent", "line"),
    [
        (ARM, 2, "minRunners: 1"),
        (ARM, 2, "gpus: 1"),
        (ARM, 2, "disk: 100"),
        (ARM, 2, "zone: us-east-2a"),
        (POOLS, 8, "wieght: 10"),
        (POOLS, 8, "exclude_regions: [us-east-2]"),
        (CLUSTERS, 4, "pause_runner: true"),
        (CLUSTERS, 4, "runner_name_prefix: west-"),
        (CLUSTERS, 4, "pool: {cpu_consolidate_after: 1m}"),
    ],
)
def test_a_near_miss_or_a_misplaced_key_is_never_declared(project, file, indent, line):
    settings, said = adopted(project.append(file, line, indent))

    key = line.partition(":")[0]
    assert "extra_keys" not in settings
    assert f"key {key} ({file}:" in said
    assert errors(project) == [("unknown-key", key)]


def test_a_rare_spelling_of_a_sites_own_key_is_not_declared(project):
    project.append(ARM, "warm_capacity: 1").append(H100, "warm_capacity: 1")
    project.write("defs/cpu/b.yaml", project.read(ARM).replace("name: arm", "name: b").replace("capacity", "capacty"))

    adopted(project)

    assert errors(project) == [("unknown-key", "warm_capacty")]


def test_a_misspelt_module_is_not_declared_external(project):
    settings, _ = adopted(project.replace(CLUSTERS, "[pools, gpu]", "[pools, gpus, logging]"))

    assert settings["external_modules"] == ["logging"]
    assert errors(project) == [("unknown-module", "gpus")]


def test_what_clusters_yaml_says_is_not_assumed(project):
    defaults = adopted(project)[0]["defaults"]

    assert {block: list(keys) for block, keys in defaults.items()} == {
        "arc-runners": ["job_overhead"],
        "nodepools": ["vm_memory_overhead"],
    }


@pytest.mark.parametrize(
    ("name", "mode", "fleet"), [("control", "kubernetes-novolume", "control"), ("spare", "none", None)]
)
def test_an_unused_fleet_that_is_named_for_runner_pods_gives_the_container_mode(project, name, mode, fleet):
    settings, said = adopted(project.replace(CLUSTERS, MODE, "").replace(POOLS, "control", name))

    assumed = settings["defaults"]["arc-runners"]
    assert (assumed["container_mode"], assumed.get("runner_fleet")) == (mode, fleet)
    assert f"container_mode: {mode}" in said


@pytest.mark.parametrize(
    ("memory", "daemonsets", "overhead", "to_fit", "left"),
    [
        ("24Gi", "1536Mi", 0.075, False, []),
        ("28200Mi", "768Mi", 0.075, True, []),
        ("29500Mi", 0, 0.06, True, []),
        ("40Gi", "1536Mi", 0.075, False, [("does-not-fit", "40Gi")]),
    ],
)
def test_overheads_shrink_only_if_that_makes_a_runner_fit_and_then_loudly(
    project, memory, daemonsets, overhead, to_fit, left
):
    settings, said = adopted(project.replace(CLUSTERS, DAEMONSETS, "").replace(ARM, "24Gi", memory))

    nodepools = settings["defaults"]["nodepools"]
    assert (nodepools["daemonsets"]["memory"], nodepools["vm_memory_overhead"]) == (daemonsets, overhead)
    assert ("WARNING" in said and "1 runner would not fit: arm" in said) == to_fit
    assert ("ASSUMED IN ORDER TO FIT" in project.read(SETTINGS)) == to_fit
    assert errors(project) == left


def test_text_from_files_stays_text_in_the_settings_and_on_the_terminal(project):
    settings, said = adopted(project.append(ARM, '"a*\\e[2J\\nb": 1'))

    assert len(settings["extra_keys"]["runner"]) == 1
    assert "\x1b" not in said
    assert project.findings() == []


@pytest.mark.parametrize("files", [{CLUSTERS: "clusters: [", ARM: SMALL[ARM]}, {CLUSTERS: SMALL[CLUSTERS]}])
def test_nothing_is_written_for_a_fleet_that_cannot_be_made_out(tmp_path, files):
    project = Sandbox(tmp_path, files)

    assert "hint:" in project.run("init", status=1).stderr
    assert set(project.snapshot()) == set(files)


def test_caps_on_reserved_pools_are_said_to_be_unchecked_where_there_is_no_inventory(project):
    assert "unchecked" not in adopted(project)[1]
    project.append(POOLS, "capacity_type: reserved\ncapacity_reservation_ids: [cr-1]", indent=8)

    assert "caps on the reserved p5.48xlarge nodes of east\n" in adopted(project)[1]
