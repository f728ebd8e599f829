"""No container has a limit that nobody wrote."""

import pytest

from fleetgen.reports.capacity import capacity_data
from tests.engines.defs import CLAIM, LIMITED, SIZE, define, fleet
from tests.support.sandbox import CLUSTERS, H100, POOLS

DIND, NOVOLUME = "container_mode: dind", "container_mode: kubernetes-novolume"
SITES = """\
    apiVersion: v1
    kind: LimitRange
    metadata: {name: site, namespace: arc-runners}
    spec: {limits: [{type: Container, default: {cpu: 500m, memory: 1Gi}}]}
    """


def resources(project, cluster="main", runner="r"):
    spec = project.values(cluster, runner)["template"]["spec"]
    return {one["name"]: one.get("resources") for one in (*spec.get("initContainers", ()), *spec["containers"])}


def has_limit_range(project, cluster="main"):
    return any("limit-range" in path for path in project.files(cluster))


@pytest.mark.parametrize(
    ("keys", "limits", "taken"),
    [
        ([], {"cpu": "8", "memory": "32Gi"}, (8000, 32)),
        (["limits: {vcpu: none, memory: 40Gi}"], {"memory": "40Gi"}, (8000, 32)),
        (["limits: none"], {}, (8000, 32)),
        (["docker: {vcpu: 1, memory: 1Gi}"], {"cpu": "1", "memory": "1Gi"}, (9000, 33)),
        (["docker: {memory: 4Gi}"], {"cpu": "8", "memory": "4Gi"}, (8000, 36)),
    ],
)
def test_docker_may_use_the_defs_size_which_a_node_counts_once(tmp_path, keys, limits, taken):
    project = fleet(tmp_path, "instance_type: m7i.8xlarge\nvcpu: 8\nmemory: 32Gi", DIND, *keys)
    [fit] = capacity_data(project.build())["fits"]
    assert {name: str(value) for name, value in (resources(project)["dind"] or {}).get("limits", {}).items()} == limits
    assert (fit["per_runner"]["cpu"], fit["per_runner"]["memory"] / 2**30) == taken


@pytest.mark.parametrize("mode", [NOVOLUME, f"container_mode: kubernetes\n{CLAIM}"])
def test_a_job_pod_brings_no_limit_range_and_its_runner_has_no_limit(tmp_path, mode):
    project = fleet(tmp_path, SIZE, mode)
    assert (has_limit_range(project), list(resources(project)["runner"])) == (False, ["requests"])


@pytest.mark.parametrize(
    "where", [{"cluster": LIMITED}, {"cluster": "arc-runners: {limit_range: false}"}, {"existing": SITES}]
)
def test_the_runner_container_has_limits_where_a_limit_range_may_refuse_it(tmp_path, where):
    project = fleet(tmp_path, SIZE, NOVOLUME, **where)
    assert resources(project)["runner"]["limits"] == {"cpu": "750m", "memory": "1Gi"}


def test_a_limit_range_of_another_namespace_gives_no_limits(tmp_path):
    project = define(fleet(tmp_path, SIZE, existing=SITES), "r", SIZE, NOVOLUME, "namespace: own")
    assert "limits" not in resources(project)["runner"]


@pytest.mark.parametrize(
    ("file", "lines", "indent"),
    [
        (H100, "accelerator_cpus: [0-9, 10-19, 20-29, 30-39, 40-49, 50-59, 60-69, 70-79]", 2),
        (POOLS, "topology_manager_policy: restricted", 8),
    ],
)
def test_a_def_that_needs_exclusive_cpus_brings_one(project, file, lines, indent):
    project.replace(H100, "gpu: 1", "gpu: 8").replace(H100, "vcpu: 22", "vcpu: 180").replace(H100, "48\n", "6\n")
    assert not has_limit_range(project, "west")
    assert has_limit_range(project.append(file, lines, indent), "west")
    project.replace(CLUSTERS, "    runner_fleet:", "    limit_range: false\n    runner_fleet:")
    assert not has_limit_range(project, "west")
