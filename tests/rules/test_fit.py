import re

import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS


def test_the_finding_shows_the_subtraction_once_for_all_clusters(project):
    project.replace(CLUSTERS, "[pools, gpu]", "[pools, gpu, cpu]").replace(ARM, "24Gi", "29Gi")
    finding = project.finding("does-not-fit")
    subtraction = "29Gi asked; t4g.2xlarge has 29258Mi allocatable, 27722Mi after DaemonSets; at most 27722Mi fits"
    assert (finding.message, finding.clusters, project.marked(finding)) == (subtraction, ("east", "west"), "29Gi")


@pytest.mark.parametrize(
    ("key", "old", "unit"), [("vcpu", "6", "m"), ("memory", "24Gi", "Mi"), ("disk_size", "1", "Gi")]
)
@pytest.mark.parametrize("more", ["container_mode: dind", "pod: {spec: {containers: [{name: s, image: s}]}}"])
def test_what_is_said_to_fit_does_and_one_unit_more_does_not(project, key, old, unit, more):
    project.replace(
        CLUSTERS, "    runner_fleet:", "    job_overhead: {cpu: 5m, memory: 7Mi, disk: 3}\n    runner_fleet:"
    )
    project.append(ARM, f"disk_size: 1\n{more}").replace(ARM, f"{key}: {old}", f"{key}: 999000{unit}")
    largest = int(re.search(rf"at most (\d+){unit} fits", project.finding("does-not-fit").message)[1])
    assert "does-not-fit" not in project.replace(ARM, "999000", str(largest)).rules()
    assert project.replace(ARM, f": {largest}{unit}", f": {largest + 1}{unit}").rules() == ["does-not-fit"]


def test_the_hint_for_stranded_accelerators_frees_them(project):
    project.replace(H100, "vcpu: 22", "vcpu: 30").replace(H100, "west: 48", "west: auto")
    largest = re.search(r"vcpu at (\w+) or less", project.finding("stranded-accelerators").hint)[1]
    assert project.replace(H100, "vcpu: 30", f"vcpu: {largest}").values("west", "h100")["maxRunners"] == 48


@pytest.mark.parametrize(("resource", "rule"), [("acme.dev/fpga", "not-checked"), ("amd.com/gpu", "does-not-fit")])
def test_a_resource_that_the_machine_may_or_cannot_have(project, resource, rule):
    project.append(H100, f"pod: {{spec: {{containers: [{{name: $job, resources: {{limits: {{{resource}: 1}}}}}}]}}}}")
    assert resource in project.finding(rule).message


def test_the_runner_pod_has_to_fit_its_own_fleet(project):
    finding = project.replace(POOLS, "m7i.2xlarge", "t3.small").finding("does-not-fit")
    assert project.marked(finding) == "control"


def shape(project, policy, gpu, vcpu):
    project.append(POOLS, f"topology_manager_policy: {policy}", 8)
    return project.write(
        H100, f"runner: {{name: h, instance_type: p5.48xlarge, vcpu: {vcpu}, memory: 9Gi, gpu: {gpu}, max_runners: 1}}"
    )


@pytest.mark.parametrize(
    ("policy", "gpu", "vcpu", "admitted"),
    [
        ("single-numa-node", 4, 96, True),
        ("single-numa-node", 5, 8, False),
        ("single-numa-node", 1, 97, False),
        ("single-numa-node", 1, 97.5, True),
        ("restricted", 8, 96, False),
        ("restricted", 8, 97, True),
        ("restricted", 8, 8.5, True),
        ("restricted", 4, 97, False),
        ("restricted", 0, 150, True),
        ("best-effort", 8, 8, True),
    ],
)
def test_admission_follows_the_kubelet(project, policy, gpu, vcpu, admitted):
    errors = [finding.rule for finding in shape(project, policy, gpu, vcpu).findings() if finding.is_error]
    assert errors == ([] if admitted else ["numa-never-admitted"])


def test_admission_that_depends_on_a_sites_own_limit_range_is_not_checked(project):
    project.replace(CLUSTERS, "    runner_fleet:", "    limit_range: false\n    runner_fleet:")
    assert "LimitRange" in shape(project, "restricted", 8, 96).finding("not-checked").message


def test_a_strict_policy_also_bounds_the_runners_on_a_node(project):
    fit = shape(project, "single-numa-node", 0, 48).build().placement("h", "west").best_offer.fit
    assert (fit.counts["cpu"], fit.count) == (3, 3)
    fit = project.replace(H100, "vcpu: 48", "vcpu: 60").build().placement("h", "west").best_offer.fit
    assert (fit.counts["cpu"], fit.count, fit.limits) == (3, 2, ["numa"])


@pytest.mark.parametrize(("cap", "rules"), [(2, []), (3, ["numa-fragmentation"])])
def test_the_scheduler_overfills_a_node_only_if_the_cap_lets_it(project, cap, rules):
    # 191 free CPUs hold three pods of 60, and each NUMA node of 96 holds one.
    assert shape(project, "single-numa-node", 0, 60).replace(H100, "runners: 1", f"runners: {cap}").rules() == rules
