"""`--cluster` finds all that a whole run finds in that cluster, and judges no other without need."""

import pytest

from fleetgen.pipeline import build
from fleetgen.project.folder import Folder
from fleetgen.render.environment import built_in_templates
from tests.support.sandbox import CLUSTERS, H100, POOLS

ZONES = "[us-east-2a, us-west-1a]"
IN_ZONES = f"{{key: topology.kubernetes.io/zone, operator: In, values: {ZONES}}}"
TERMS = (
    f"{{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{{matchExpressions: [{IN_ZONES}]}}]}}}}"
)
RESERVED = "capacity_type: reserved\n"


def as_it_is(project):
    return project


def in_one_group(project):
    return project.replace(CLUSTERS, "runner_group: west", "runner_group: EAST")


def in_one_group_by_a_block(project):
    return project.append(H100, "release_fields: {set: [{name: runnerGroup, value: all}]}")


def in_one_group_by_a_template(project):
    name = "arc/values/common.yaml.j2"
    return project.write(f"templates/{name}", built_in_templates()[name].replace("{{ scale_set.group }}", "all"))


def with_one_reservation(project):
    return project.append(POOLS, RESERVED + "capacity_reservation_ids: [cr-1]", 8)


def with_one_reservation_by_a_block(project):
    return project.append(POOLS, RESERVED + "node_class: {spec: {capacityReservationSelectorTerms: [{id: cr-1}]}}", 8)


def in_a_zone_of_each(project):
    return project.append(H100, f"location: {{zone: {ZONES}}}")


def in_a_zone_of_each_by_a_block(project):
    return project.append(H100, f"pod: {{spec: {{affinity: {{nodeAffinity: {TERMS}}}}}}}")


@pytest.mark.parametrize(
    ("change", "rules", "judged"),
    [
        (as_it_is, set(), 1),
        (in_one_group, {"scale-set-collision"}, 2),
        (in_one_group_by_a_block, {"scale-set-collision"}, 2),
        (in_one_group_by_a_template, {"scale-set-collision"}, 2),
        (with_one_reservation, {"reservation-elsewhere"}, 2),
        (with_one_reservation_by_a_block, {"reservation-elsewhere"}, 2),
        (in_a_zone_of_each, set(), 2),
        (in_a_zone_of_each_by_a_block, set(), 2),
    ],
)
@pytest.mark.parametrize("cluster", ["east", "west"])
def test_another_cluster_is_judged_if_a_check_needs_both(project, cluster, change, rules, judged):
    folder, totals = Folder(change(project).root), set()
    alone = build(folder, cluster, progress=lambda _, total: totals.add(total)).findings
    in_all = [finding for finding in build(folder).findings if cluster in finding.clusters]
    assert [(one.origin, one.message) for one in alone] == [(one.origin, one.message) for one in in_all]
    assert rules <= {finding.rule for finding in alone}
    assert totals == {judged}
