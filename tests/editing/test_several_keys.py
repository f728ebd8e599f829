"""`set` with several keys, and on a cluster's own."""

import pytest

from tests.support.sandbox import ARM, CLUSTERS, POOLS


def test_a_runner_moves_to_another_type_and_fleet_in_one_step(project):
    project.append(POOLS, "- {name: big, instances: [{type: m7g.4xlarge}]}")
    project.call("set", "arm", "instance_type", "m7g.4xlarge", status=1)
    project.call("set", "arm", "node_fleet", "big", status=1)
    said = project.call("set", "arm", "instance_type=m7g.4xlarge", "node_fleet=big", "env.FLAGS=-a=b").stderr
    assert said.startswith("arm instance_type: m7g.4xlarge, node_fleet: big, env.FLAGS: -a=b.")
    assert project.read(ARM).endswith("  node_fleet: big\n  env:\n    FLAGS: -a=b\n")


def test_one_wrong_key_keeps_all_from_being_written(project):
    before = project.snapshot()
    project.call("set", "arm", "max_runners=3", "vcpu=600", status=1)
    assert project.snapshot() == before


def test_a_later_def_of_a_file_is_found_after_lines_have_moved(project):
    project.write(ARM, project.read(ARM) + "---\n" + project.read(ARM).replace("name: arm", "name: arm-2"))
    project.call("set", "arm*", "env.A=1", "env.B=2", "env.C=3", "env.D=4", "env.E=5", "env.F=6", "min_runners=1")
    assert project.read(ARM).count("    F: 6\n  min_runners: 1\n") == 2


def test_the_form_with_three_arguments_takes_any_value(project):
    project.call("set", "arm", "env.FLAGS", "a=b")
    assert "FLAGS: a=b" in project.read(ARM)


@pytest.mark.parametrize(
    ("key", "value", "written"),
    [
        ("oversubscribe", "2", "oversubscribe: 2"),
        ("arc-runners.runner_image", "acme.dev/ci:7", '{runner_group: west, runner_image: "acme.dev/ci:7"}'),
        ("prices.types.p5.48xlarge", "40", "p5.48xlarge: 40"),
        ("inventory.1.labels.acme.dev/pod", "b", "{acme.dev/pod: b}"),
    ],
)
def test_a_clusters_key_is_set_and_unset(project, key, value, written):
    before = project.read(CLUSTERS)
    project.call("set", "--cluster", "west", f"{key}={value}")
    assert written in project.read(CLUSTERS).partition("west:")[2]
    project.call("unset", "--cluster", "west", key)
    assert project.read(CLUSTERS) == before


def test_a_clusters_keys_are_checked_together(project):
    project.call("set", "--cluster", "west", "inventory.0.nodes=1", status=1)
    project.call("set", "--cluster", "west", "inventory.0.nodes=1", "inventory.1.nodes=5")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("set oversubscribe=2", "give only --cluster"),
        ("set --cluster north oversubscribe=2", "no cluster is called"),
        ("set --cluster west inventory.2.nodes=1", "has 2 items"),
        ("set arm", "each key needs a value"),
        ("set arm vcpu=2 memory", "each key needs a value"),
        ("set arm vcpu=2 vcpu=3", "twice"),
        ("unset --cluster west regoin", "region"),
        ("unset arm", "give only --cluster"),
    ],
)
def test_a_wrong_call_says_how_to_write_it(project, arguments, says):
    assert says in project.call(*arguments.split(), status=2).stderr
