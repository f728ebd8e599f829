import pytest

from tests.support.sandbox import CLUSTERS, SETTINGS

pytestmark = pytest.mark.slow

H100 = "modules/arc-runners-h100/defs/l-x86iamx-22-225-h100.yaml"


def test_one_cap_is_one_cluster_runner_and_value(real_fleet, details):
    real_fleet.commit().replace(H100, "meta-prod-aws-uw1: 48", "meta-prod-aws-uw1: 8")
    assert details(real_fleet) == "Changed\n  meta-prod-aws-uw1: l-x86iamx-22-225-h100 max_runners 48 -> 8\n"


def test_a_new_prefix_says_first_that_the_old_scale_sets_go_away(real_fleet, diff):
    real_fleet.commit().write(CLUSTERS, real_fleet.read(CLUSTERS).replace('prefix: "c-mt-"', 'prefix: "d-"', 1))
    assert diff(real_fleet).startswith("It removes 44 scale sets in meta-staging-aws-uw1.\n\n")


@pytest.mark.parametrize("setting", ["runner_image: ghcr.io/acme/runner:2", "namespace: elsewhere"])
def test_a_setting_of_all_328_scale_sets_takes_under_35_lines(real_fleet, diff, setting):
    text = diff(real_fleet.commit().replace(SETTINGS, "    limit_range:", f"    {setting}\n    limit_range:"))
    assert f"arc-runners.{setting.partition(':')[0]}" in text
    assert "all 8 clusters:" in text
    assert len(text.splitlines()) < 35


def test_a_template_of_all_328_scale_sets_is_one_change(real_fleet, diff):
    template = '{% extends "fleetgen/arc/values.yaml.j2" %}\n{% block values %}\nannotations: {a: b}\n{% endblock %}\n'
    lines = diff(real_fleet.commit().write("templates/arc/values.yaml.j2", template)).splitlines()
    assert len(lines) == 2
    assert lines[1].startswith("  all 8 clusters: 328 files")
    assert lines[1].endswith("annotations.a (not set) -> b")


def test_a_kubelet_edit_says_in_under_15_lines_that_every_pool_is_replaced(real_fleet):
    real_fleet.commit().extend("karpenter/node-config.yaml.j2", kubelet="      containerLogMaxFiles: 9")
    lines = real_fleet.run("diff", "--fail-on", "replaces-nodes", status=1).stdout.splitlines()
    assert lines[0].startswith("The nodes of 624 pools in 8 clusters are replaced, ")
    assert "  meta-prod-aws-uw1: pools p5-large-48xlarge and p5-48xlarge: on reserved capacity" in lines
    assert lines[-1] == "    +      containerLogMaxFiles: 9"
    assert len(lines) < 15


def test_a_change_of_consolidate_after_replaces_no_nodes(real_fleet):
    real_fleet.commit().replace(CLUSTERS, 'cpu_consolidate_after: "5m"', 'cpu_consolidate_after: "6m"')
    title, line = real_fleet.run("diff", "--fail-on", "replaces-nodes").stdout.splitlines()
    assert (title, line.partition(": ")[2]) == ("Changed", "nodepools.cpu_consolidate_after 5m -> 6m")
