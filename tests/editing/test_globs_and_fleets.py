import pytest

from fleetgen.editing.file import EditedFile, RefusedError
from fleetgen.errors import UsageError
from tests.support.sandbox import ARM, H100, POOLS, SETTINGS

MANY = "defs/cpu/many.yaml"
FLEET = "defs/pools/m7g.yaml"
M7G = """\
fleet:
  name: m7g
  instances:
    - weight: 5  # first
      type: m7g.large
    - {type: m7g.xlarge}
  release:
    - type: m7g.large
"""


def runners(count):
    keys = "instance_type: t4g.2xlarge\n  vcpu: 1\n  memory: 1Gi\n  max_runners: {default: 1, west: 2}"
    return "---\n".join(f"runner:\n  name: r{number}\n  {keys}\n" for number in range(count))


def fleets(count):
    return "fleets:\n" + "".join(f"- name: f{n}\n  instances:\n  - type: m7g.large\n" for n in range(count))


def weights(project, cluster="east"):
    pools = project.build().clusters[cluster].fleets["m7g"]
    return [pool.source.get("weight") for pool in pools]


def test_a_glob_sets_the_key_in_every_def_that_matches_and_unset_takes_it_back(project, edit):
    before = project.write(MANY, runners(3)).snapshot()
    assert "2 runners (r0 and r2) vcpu: 2" in edit.set("r[02]", "vcpu", "2", "east").proposal.summary
    built = project.build()
    assert [str(built.runner(f"r{number}", "east").size.vcpu) for number in range(3)] == ["2", "1", "2"]
    edit.unset("*", "vcpu", "east")
    assert project.snapshot() == before


def test_one_def_that_cannot_take_the_value_stops_them_all(project, edit):
    before = project.snapshot()
    assert edit.set("*", "vcpu", "20").refusal
    assert project.snapshot() == before
    before = project.replace(H100, "vcpu: 22", "vcpu: &n 22\n  min_runners: {default: 0, west: *n}").snapshot()
    with pytest.raises(RefusedError, match="anchor"):
        edit.set("*", "vcpu", "4")
    assert project.snapshot() == before


def test_a_glob_keeps_to_the_cluster_or_the_module(edit):
    assert [change.name for change in edit.set("*", "min_runners", "1", "west").changes] == [H100]
    assert [change.name for change in edit.set("*", "vcpu", "5", module="cpu").changes] == [ARM]


def test_a_glob_is_refused_while_a_def_that_it_may_mean_cannot_be_read(project, edit):
    project.write(MANY, "runner: [")
    with pytest.raises(RefusedError, match="might miss it"):
        edit.set("*", "vcpu", "5")
    assert edit.set("*", "vcpu", "21", module="gpu").changes


def test_unset_by_glob_passes_over_the_defs_without_the_key(edit):
    assert [change.name for change in edit.unset("*", "gpu").changes] == [H100]
    with pytest.raises(UsageError, match=r"no def that matches \* sets gpu"):
        edit.unset("*", "gpu")


@pytest.mark.parametrize(
    ("key", "options", "expected"),
    [
        ("weight", {}, [9, 9, 9]),
        ("weight", {"instance_type": "m7g.large"}, [9, None, 9]),
        ("release.weight", {}, [5, None, 9]),
        ("instances.1.weight", {}, [5, 9, None]),
    ],
)
def test_a_pools_key_goes_to_the_entries_that_are_meant(project, edit, key, options, expected):
    project.write(FLEET, M7G)
    edit.set("m7g", key, "9", **options)
    assert weights(project) == expected


def test_a_pools_value_for_one_cluster_comes_and_goes(project, edit):
    project.write(FLEET, M7G)
    edit.set("m7g", "weight", "9", "west")
    assert (weights(project), weights(project, "west")) == ([5, None, None], [9, 9, 9])
    edit.unset("m7g", "weight", "west")
    assert project.read(FLEET) == M7G


@pytest.mark.parametrize(
    ("between", "left"),
    [("", "    - type: m7g.large\n"), ("      # why\n", "    -\n      # why\n      type: m7g.large\n")],
)
def test_the_key_that_follows_a_dash_can_be_unset(project, edit, between, left):
    project.write(FLEET, M7G.replace("# first\n", f"# first\n{between}"))
    edit.unset("m7g", "weight")
    assert f"instances:\n{left}    - {{type" in project.read(FLEET)


def test_each_clusters_own_list_of_entries_is_reached(project, edit):
    project.write(FLEET, "fleet: {name: m7g, instances: {default: [{type: m7g.large}], west: [{type: m7g.xlarge}]}}")
    edit.set("m7g", "weight", "3")
    edit.set("m7g", "weight", "9", "west")
    assert (weights(project), weights(project, "west")) == ([3], [9])


def test_a_fleets_own_keys_and_a_sites_go_on_the_fleet(project, edit):
    project.write(SETTINGS, "extra_keys: {fleet: {team: true}}")
    edit.set("t4g", "exclude_regions", "[us-west-1]")
    edit.set("t4g", "team", "arm")
    assert "100}]\n    exclude_regions: [us-west-1]\n    team: arm\n  - name: p5" in project.read(POOLS)


def test_a_nodepool_is_a_fleet_of_one_pool(project, edit):
    project.write(FLEET, "nodepool: {name: spare, instance_type: m7g.large}")
    edit.set("*", "weight", "7", instance_type="m7g.large")
    assert weights(project) == [7]


def test_the_key_or_a_flag_says_whether_a_runner_or_a_fleet_is_meant(project):
    project.replace(ARM, "name: arm", "name: t4g")
    assert f"Changed {ARM}" in project.run("set", "t4g", "gpu", "0").stderr
    assert f"Changed {POOLS}" in project.run("set", "t4g", "weight", "2").stderr
    assert f"Changed {POOLS}" in project.run("set", "t4g", "gpu", "false", "--fleet").stderr


def test_a_misspelt_key_of_a_pool_gets_the_right_one_as_its_hint(edit):
    [finding] = edit.set("p5", "wieght", "2").refusal.findings
    assert '"weight"' in finding.hint


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [("x*", {}, "no runner or fleet matches"), ("p5", {"instance_type": "p5.large"}, "p5 has no pool of the type")],
)
def test_what_matches_nothing_is_a_wrong_call(edit, name, options, words):
    with pytest.raises(UsageError, match=words):
        edit.set(name, "weight", "1", **options)


@pytest.mark.parametrize(("name", "words"), [("m7g", "name spare"), ("p5-48xlarge", "fleet p5, name the fleet")])
def test_a_name_that_only_the_cluster_has_leads_to_the_def(project, edit, name, words):
    project.write(FLEET, "nodepool: {name: spare, instance_type: m7g.large}")
    with pytest.raises(UsageError) as raised:
        edit.set(name, "weight", "1")
    assert words in raised.value.hint


@pytest.mark.parametrize(
    ("text", "command"),
    [
        (runners, lambda edit: edit.rename("west", "pacific")),
        (runners, lambda edit: edit.set("r*", "vcpu", "2", "east")),
        (fleets, lambda edit: edit.set("f*", "weight", "2")),
    ],
)
def test_a_file_of_many_defs_is_read_as_often_as_one_of_two(project, edit, monkeypatch, text, command):
    readings, read = [], EditedFile._read
    monkeypatch.setattr(EditedFile, "_read", lambda file, content: readings.append(file.name) or read(file, content))
    counts, clusters = [], project.read("clusters.yaml")
    for count in (2, 120):
        project.write(MANY, text(count)).write("clusters.yaml", clusters)
        readings.clear()
        assert MANY in [change.name for change in command(edit).changes]
        counts.append(readings.count(MANY))
    assert counts[0] == counts[1]


def test_a_fleets_default_is_set_there_and_in_the_entries_that_override_it(project, edit):
    written = M7G.replace("  instances:", "  node_disk_size: 50\n  instances:").replace(
        "xlarge}", "xlarge, node_disk_size: 60}"
    )
    project.write(FLEET, written)
    edit.set("m7g", "node_disk_size", "70")
    assert project.read(FLEET) == written.replace("50", "70").replace("60", "70")
