import pytest

from fleetgen.errors import UsageError
from fleetgen.pipeline import build
from fleetgen.project.folder import Folder
from fleetgen.simulation.scenarios import scenarios
from tests.support.sandbox import H100


def made(sandbox, cluster, *settings, selectors=()):
    return scenarios(build(Folder(sandbox.root), cluster, inspect=True), cluster, settings, selectors)


def runner(scenario, name):
    return scenario.deployment.runners[name]


def test_different_keys_go_together_and_a_repeated_key_is_an_alternative(project):
    found = made(project, "west", "h100.max_runners=4", "h100.gpu=2", "h100.max_runners=auto")
    assert [
        (one.name, runner(one, "h100").caps.cap, runner(one, "h100").workload.pod.requests["nvidia.com/gpu"])
        for one in found
    ] == [
        ("baseline", 48, 1),
        ("h100.max_runners=4, h100.gpu=2", 4, 2),
        ("h100.max_runners=auto, h100.gpu=2", 24, 2),
    ]


def test_each_selector_repeats_every_scenario(example):
    found = made(example, "lab", "sweep.parsl.workers=4", selectors=["Random", "BlockIdManagerSelector"])
    executors = {one.name: runner(one, "sweep").workload.workers for one in found}
    assert {name: (parsl.selector, parsl.each) for name, parsl in executors.items()} == {
        "random": ("random", 8),
        "block_id": ("block_id", 8),
        "random, sweep.parsl.workers=4": ("random", 4),
        "block_id, sweep.parsl.workers=4": ("block_id", 4),
    }


def test_a_runners_name_may_hold_dots(project):
    project.write("defs/gpu/large.yaml", project.read(H100).replace("name: h100", "name: h100.large"))
    changed = made(project, "west", "h100.large.location.zone=[us-west-1c]")[1]
    assert (runner(changed, "h100.large").room, runner(changed, "h100").room) == (16, 48)


@pytest.mark.parametrize(
    ("setting", "zones"),
    [
        ("p5.48xlarge.nodes=+3", "aaaaccccc"),
        ("p5.48xlarge.nodes=-3", "aaa"),
        ("p5.48xlarge.nodes=5", "aaaac"),
        ("p5.48xlarge.nodes=0", ""),
        ("0.nodes=-3", "acc"),
        ("0.nodes=+1", "aaaaacc"),
    ],
)
def test_nodes_are_added_and_removed_at_the_end_and_auto_follows(project, setting, zones):
    changed = runner(made(project.replace(H100, "west: 48", "west: auto"), "west", f"inventory.{setting}")[1], "h100")
    assert "".join(sorted(place.zone[-1] for place in changed.places)) == zones
    assert changed.caps.cap == 8 * len(zones)


def test_named_hosts_keep_their_names_and_each_count_is_an_alternative(example):
    _, fewer, more = made(example, "lab", "inventory.epyc-64.nodes=2", "inventory.epyc-64.nodes=+1")
    assert [place.host for place in runner(fewer, "sweep").places] == ["cpu01", "cpu02"]
    assert [place.host for place in runner(more, "sweep").places][-2:] == ["cpu16", "epyc-64#1"]


def test_a_type_that_the_inventory_lacks_is_added(project):
    assert runner(made(project, "east", "inventory.p5.48xlarge.nodes=2")[1], "h100").room == 16


def test_null_removes_a_key(example):
    assert runner(made(example, "lab", "train.location.within=null")[1], "train").caps.cap == 3


def test_a_change_that_breaks_a_rule_is_kept_with_its_finding(project):
    changed = made(project, "west", "h100.max_runners=64")[1]
    assert runner(changed, "h100").caps.cap == 64
    assert [finding.rule for finding in changed.findings] == ["over-capacity"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("h100.max_runners", "RUNNER.KEY=VALUE"),
        ("h10.gpu=1", 'did you mean "h100"'),
        ("h100.max_runner=1", 'did you mean "max_runners"'),
        ("h100.memory=225", "has no unit"),
        ("h100.location.zone=[a", "bracket"),
        ("h100.instance_type=p9.huge", "no instance type"),
        ("h100.location.spread=dc", "no node label"),
        ("h100.vcpu=null", "would have no vcpu"),
        ("h100.location=null", "does not set location"),
        ("h100.name=other", "cannot rename"),
        ("inventory.p5.48xlarge.nodes=-7", "has 6 such nodes"),
        ("inventory.p5.48xlarge.nodes=1.5", "inventory.TYPE.nodes=N"),
        ("inventory.nodes=3", "inventory.TYPE.nodes=N"),
        ("inventory.p5.48xlarg.nodes=3", 'did you mean "p5.48xlarge"'),
        ("inventory.2.nodes=3", "no such entry"),
        ("inventory.0.nodes=100001", "more than 100,000 hosts"),
    ],
)
def test_a_wrong_setting_is_a_wrong_call(project, setting, words):
    with pytest.raises(UsageError) as raised:
        made(project, "west", setting)
    assert words in f"{raised.value.message} {raised.value.hint}"


def test_a_selector_needs_a_parsl_runner(project):
    with pytest.raises(UsageError, match="no Parsl runner"):
        made(project, "west", selectors=["random"])


def test_the_number_of_scenarios_is_bounded(project):
    with pytest.raises(UsageError, match="17 scenarios"):
        made(project, "west", *(f"h100.{key}={value}" for key in ("gpu", "vcpu") for value in range(1, 5)))
