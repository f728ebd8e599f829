import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SETTINGS


def test_each_layer_beats_those_below_and_remembers_them(project):
    project.write(SETTINGS, "defaults: {arc-runners: {runner_group: site}}")
    project.replace(CLUSTERS, "    runner_fleet:", "    runner_group: all\n    runner_fleet:")
    project.append(CLUSTERS, "gpu: {runner_group: module}", 4).append(H100, "runner_group: {default: def, west: own}")
    node, chain = project.build().runner("h100", "west").source.child("runner_group"), []
    while node:
        chain.append((node.value, node.origin and node.origin.file))
        node = node.overrode
    below = [("module", CLUSTERS), ("west", CLUSTERS), ("all", CLUSTERS), ("site", SETTINGS), ("default", None)]
    assert chain == [("own", H100), ("def", H100), *below]


def test_a_modules_block_reaches_only_its_own_defs(project):
    project.replace(CLUSTERS, "  east:\n", "  east:\n    cpu: {runner_name_prefix: ''}\n")
    assert [project.values("east", name)["runnerScaleSetName"] for name in ("arm", "h100")] == ["arm", "ci-h100"]


def test_only_null_is_not_set(project):
    project.append(H100, "runner_group: {default: null, east: own}\nmin_runners: {default: 1, west: ~}")
    west = project.values("west", "h100")
    assert (west["runnerGroup"], west["minRunners"], project.values("east", "h100")["runnerGroup"]) == (
        "west",
        1,
        "own",
    )


def test_lists_sizes_and_variables_may_differ_by_cluster(project):
    project.replace(H100, "vcpu: 22", "vcpu: {default: 22, west: 20}")
    project.append(
        H100, "env: {A: {default: a, west: b}}\ntolerations: {default: [], west: [{key: k, operator: Exists}]}"
    )
    east, west = (project.job_pod(cluster, "h100")["spec"] for cluster in ("east", "west"))
    assert [spec["containers"][0]["env"][0]["value"] for spec in (east, west)] == ["a", "b"]
    assert [spec["containers"][0]["resources"]["limits"]["cpu"] for spec in (east, west)] == ["22", "20"]
    assert west["tolerations"] == [*east["tolerations"], {"key": "k", "operator": "Exists"}]


def test_a_defs_pod_goes_over_the_clusters_by_name(project):
    sidecar = "pod: {spec: {containers: [{name: logs, image: old, args: [x]}]}}"
    project.replace(CLUSTERS, "    runner_fleet:", f"    {sidecar}\n    runner_fleet:")
    project.append(ARM, "pod: {spec: {containers: [{name: logs, image: new, resources: {requests: {memory: 1Gi}}}]}}")
    resources = {"requests": {"memory": "1Gi"}, "limits": {"memory": "1Gi"}}
    sidecar = {"name": "logs", "image": "new", "args": ["x"], "resources": resources}
    assert project.job_pod("east", "arm")["spec"]["containers"][1] == sidecar


def test_an_excluded_fleet_has_no_pools_and_its_runners_stay_at_0(project):
    project.append(POOLS, "exclude_regions: [us-west-1]", 4).append(
        H100, "min_runners: 2\nlocation: {zone: us-east-2a}"
    )
    values = project.values("west", "h100")
    assert (values["minRunners"], values["maxRunners"]) == (0, 0)
    assert not [path for path in project.files("west") if "pool-p5" in path]


def test_pools_are_named_by_size_and_by_family_where_sizes_repeat(project):
    entries = "[{type: m7i.large}, {type: m6i.large}, {type: m7i.metal-24xl}]"
    project.write("defs/x.yaml", f"fleet: {{name: x, instances: {entries}, release: [{{type: m7i.large}}]}}")
    names = [pool.name for pool in project.build().clusters["east"].pools if pool.fleet == "x"]
    assert names == ["x-m7i-large", "x-m6i-large", "x-metal-24xl", "x-large-release"]


@pytest.mark.parametrize(("url", "group"), [("acme/repo", "default"), ("enterprises/acme", "east"), ("acme/", "east")])
def test_only_a_repository_has_no_runner_groups(project, url, group):
    project.replace(
        CLUSTERS, "{runner_group: east}", f"{{runner_group: east, github_config_url: 'https://github.com/{url}'}}"
    )
    assert project.values("east", "arm")["runnerGroup"] == group


def test_in_kubernetes_mode_the_runner_pod_is_placed_and_both_pods_count(project):
    claim = "work_volume: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
    project.replace(CLUSTERS, "    runner_fleet:", f"    {claim}\n    runner_fleet:")
    project.append(ARM, "container_mode: kubernetes\nlocation: {zone: us-east-2a}")
    runner_pod = project.values("east", "arm")["template"]["spec"]
    assert (runner_pod["nodeSelector"], "affinity" in runner_pod) == ({"node-fleet": "t4g"}, True)
    assert "affinity" not in project.job_pod("east", "arm")["spec"]
    assert project.build().placement("arm", "east").best_offer.demand.total == {
        "pods": 2,
        "cpu": 6750,
        "memory": 25 * 2**30,
    }


def test_without_karpenter_runners_select_their_instance_type(project):
    project.append(CLUSTERS, "nodepools: {provisioner: none}", 4)
    assert project.job_pod("west", "h100")["spec"]["nodeSelector"] == {
        "node.kubernetes.io/instance-type": "p5.48xlarge"
    }
    assert not [path for path in project.files("west") if "pool-" in path]


def test_a_fleet_of_two_architectures_is_selected_by_architecture_too(project):
    project.replace(POOLS, "node_disk_size: 100}", "node_disk_size: 100}, {type: m7i.4xlarge}")
    assert project.job_pod("east", "arm")["spec"]["nodeSelector"]["kubernetes.io/arch"] == "arm64"


def test_a_tpu_slice_is_a_ray_group_of_several_hosts_or_an_arc_runner_of_one(project):
    project.append(CLUSTERS, "gke: {modules: [tpu], nodepools: {provisioner: none}, ray: {image: ray},")
    project.append(CLUSTERS, "  inventory: [{instance_type: ct6e-standard-4t, nodes: 9}]}")
    project.replace(CLUSTERS, "  east:\n", "  east:\n    modules: [pools]\n")
    shape = "name: t, instance_type: ct6e-standard-4t, tpu_topology: 4x4, vcpu: 8, memory: 8Gi, max_runners: auto"
    assert project.write("defs/tpu/t.yaml", f"runner: {{{shape}}}").rules() == ["unsupported-by-engine"]
    project.write("defs/tpu/t.yaml", f"runner: {{{shape}, engine: ray}}")
    group = project.documents("gke", "manifests/tpu/ray-cluster.yaml")[0]["spec"]["workerGroupSpecs"][0]
    assert (group["numOfHosts"], group["maxReplicas"]) == (4, 2)
    assert group["template"]["spec"]["containers"][0]["resources"]["limits"]["google.com/tpu"] == "4"
