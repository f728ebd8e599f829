"""What `diff` opens with, and what `--fail-on` stops."""

import json

import pytest

from fleetgen.commands.diff import Gate
from fleetgen.comparing.projects import compare
from fleetgen.model.output import ImpactKind
from fleetgen.project.folder import Folder
from tests.support.sandbox import ARM, CLUSTERS, POOLS


def test_replaced_nodes_come_first_with_the_reserved_ones_named(project, diff):
    project.append(POOLS, "capacity_type: reserved\ncapacity_reservation_ids: [cr-0a]", indent=8).commit()
    project.replace(POOLS, "has_nvme: true", "has_nvme: true\n        node_disk_size: 300")
    assert diff(project, cluster="west").splitlines()[:11] == [
        "A month costs $157 more when idle and $157 more at the caps.",
        "The nodes of 1 pool in west are replaced, 1 of them on reserved capacity.",
        "",
        "In west:",
        "",
        "Nodes that are replaced",
        "  pool p5-48xlarge: Karpenter replaces nodes on a change of blockDeviceMappings",
        "  pool p5-48xlarge: on reserved capacity",
        "",
        "Changed",
        "  pool p5-48xlarge node_disk_size 20Gi -> 300Gi",
    ]
    [impact] = json.loads(diff(project, cluster="west", form="json"))["impacts"]
    assert impact == {
        "kind": "replaces-nodes",
        "cluster": "west",
        "of": "pool",
        "names": ["p5-48xlarge"],
        "why": "Karpenter replaces nodes on a change of blockDeviceMappings",
        "reserved": ["p5-48xlarge"],
    }


def test_a_reinstall_has_its_commands_before_those_that_come_after_applying(project, details):
    lines = details(project.append(ARM, "namespace: other")).splitlines()
    titles = [line for line in lines if line[:1].isupper()]
    assert titles[:4] == [
        "What needs a reinstall",
        "Removed",
        "To run before applying",
        "To remove by hand, as applying removes nothing",
    ]
    assert "    helm uninstall arc-arm --namespace arc-runners --wait" in lines


@pytest.mark.parametrize(
    ("file", "old", "new", "failing"),
    [
        (ARM, "vcpu: 6", "vcpu: '6'", []),
        (ARM, "max_runners: 20", "max_runners: 10", ["any"]),
        (POOLS, "size: 100", "size: 200", ["replaces-nodes", "any"]),
        (CLUSTERS, "github.com/acme", "github.com/other", ["reinstall", "any"]),
        (ARM, "name: arm", "name: new", ["removal", "any"]),
        (ARM, "vcpu: 6", "vcpu: 6\n  pod: {spec: {hostPID: true}}", ["new-privileges", "any"]),
        (ARM, "vcpu: 6", "vcpu: 600", list(Gate)),  # an error may hide any impact
    ],
)
def test_each_gate_stops_only_its_own_kind(project, file, old, new, failing):
    comparison = compare(Folder(project.replace(file, old, new).root), "HEAD")
    assert [gate for gate in Gate if comparison.objection([gate])] == failing


@pytest.mark.parametrize(
    "engine", ["engine: ray\nimage: rayproject/ray:2.61.0", "engine: parsl\nparsl: {provider: local}"]
)
def test_a_runner_that_shares_a_file_with_others_is_a_removal_too(project, diff, engine):
    project.write("defs/cpu/other.yaml", project.append(ARM, engine).read(ARM).replace("name: arm", "name: other"))
    (project.commit().root / ARM).unlink()
    [impact] = json.loads(diff(project, form="json"))["impacts"]
    assert (impact["kind"], impact["names"]) == ("removal", ["arm"])


def test_every_kind_of_impact_has_a_gate():
    assert set(Gate) == {*ImpactKind, "strands-jobs", "new-privileges", "any"} - {ImpactKind.CAUTION}


def test_the_status_is_1_only_if_one_of_the_gates_stops_the_change(project):
    project.replace(POOLS, "size: 100", "size: 200").run("diff", "--fail-on", "removal")
    stopped = project.run("diff", "--fail-on", "removal", "--fail-on", "replaces-nodes", status=1)
    assert stopped.stderr == "The change does not pass --fail-on replaces-nodes.\n"
