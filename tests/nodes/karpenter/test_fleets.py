"""A fleet's pools are what its def reads as: their types, order, disks and images."""

import tomllib

import pytest

from fleetgen.reports.capacity import capacity_data
from tests.support.drafts import CLUSTER, Draft
from tests.support.sandbox import CLUSTERS

FLEETS = "defs/ci/fleets.yaml"
L4 = {"instance_type": "g6.2xlarge", "vcpu": 6, "memory": "24Gi", "gpu": 1}
RESERVED = {"type": "g6.48xlarge", "capacity_type": "reserved", "capacity_reservation_ids": ["cr-0a"]}
PASSED = {"type": "g6.2xlarge", "node_pool": {"spec": {"weight": 3}}}
WINDOWS = {"os": "windows", "image": "own"}


def fleet(root, *entries, runner=(), script=None, **defaults):
    keys = {"node_fleet": "main", "vcpu": 2, "memory": "4Gi", "max_runners": 1, **dict(runner)}
    draft = Draft("none", **keys)
    instances = [entry if isinstance(entry, dict) else {"type": entry} for entry in entries]
    if script:
        draft.files["defs/ci/start.txt"], defaults["user_data_script"] = script, "start.txt"
    draft.files[FLEETS] = {"fleet": {"name": "main", **defaults, "instances": instances}}
    return draft.save(root)


def specs(project, name):
    return [one["spec"] for one in project.documents(CLUSTER, f"manifests/ci/pool-main-{name}.yaml")]


def requirements(project, name):
    wanted = specs(project, name)[0]["template"]["spec"]["requirements"]
    return {one["key"].rpartition("/")[2]: one["values"] for one in wanted}


def disks(project, name):
    return {one["deviceName"]: one["ebs"]["volumeSize"] for one in specs(project, name)[1]["blockDeviceMappings"]}


def launched_first(project):
    return [fit["instance_type"] for fit in capacity_data(project.build())["fits"] if fit["launched_first"]]


@pytest.mark.parametrize(
    ("entries", "weights"),
    [
        (["g6.2xlarge"], {"2xlarge": None}),
        (["g6.48xlarge", "g6.2xlarge", "g6.12xlarge"], {"2xlarge": 3, "12xlarge": 2, "48xlarge": 1}),
        (["g6.16xlarge", "g6.12xlarge"], {"16xlarge": 2, "12xlarge": 1}),
        (
            [{"type": "g6.48xlarge", "weight": 2}, "g6.12xlarge", "g6.2xlarge"],
            {"48xlarge": 2, "2xlarge": 1, "12xlarge": None},
        ),
        (["g6.2xlarge", RESERVED], {"48xlarge": 2, "2xlarge": 1}),
        (["g6.2xlarge", {"type": "g6e.4xlarge"}, ["g6.xlarge", "g6.48xlarge"]], {"2xlarge": 3, "xlarge": 1}),
        (["g6.2xlarge", {"type": "g5.2xlarge", "capacity_type": "spot"}], {"g5-2xlarge": 2, "g6-2xlarge": 1}),
        (["g6.48xlarge", "g6.12xlarge", PASSED], {"2xlarge": 3, "12xlarge": 2, "48xlarge": 1}),
    ],
    ids=["alone", "by size", "by GPUs", "after a stated one", "reserved", "a list", "spot", "after a passed one"],
)
def test_small_types_come_first_where_no_weight_is_stated(tmp_path, entries, weights):
    project = fleet(tmp_path, *entries, runner={"gpu": 1})
    assert {name: specs(project, name)[0].get("weight") for name in weights} == weights


@pytest.mark.parametrize(
    ("entries", "first", "rules"),
    [
        (["g6.2xlarge", "g6.48xlarge"], "g6.2xlarge", []),
        ([["g6.48xlarge", "g6.2xlarge"]], "g6.2xlarge", []),
        (["g6.xlarge", "g6.2xlarge", "g6.48xlarge"], "g6.2xlarge", []),
        (["g6.2xlarge", {"type": "g6.48xlarge", "weight": 1}], "g6.48xlarge", []),
        ([{"type": f"g6.{size}xlarge", "weight": 5} for size in (2, 48, 12)], "g6.48xlarge", ["weights-tie"]),
    ],
)
def test_every_command_names_the_node_that_karpenter_starts(tmp_path, entries, first, rules):
    project = fleet(tmp_path, *entries, runner=L4)
    assert (project.rules(), launched_first(project)) == (rules, [first])
    assert f"{first} (first)" in project.call("capacity").stdout
    assert f"Karpenter starts {first} first" in " ".join(
        project.call("explain", "ci", "--cluster", CLUSTER).stdout.split()
    )


def test_a_tie_through_a_pass_through_block_is_reported(tmp_path):
    assert fleet(tmp_path, "c7i.2xlarge", "c7i.4xlarge", node_pool=PASSED["node_pool"]).rules() == ["weights-tie"]


def test_a_runner_whose_job_is_bound_to_its_node_keeps_the_types_that_are_as_large(tmp_path):
    runner = {"instance_type": "c7i.4xlarge", "container_mode": "kubernetes", "vcpu": 12}
    project = fleet(tmp_path, ["c7i.4xlarge", "c7i.2xlarge", "m7i.4xlarge", "c8g.8xlarge"], runner=runner)
    [terms] = project.values(CLUSTER, "ci")["template"]["spec"]["affinity"]["nodeAffinity"].values()
    assert terms["nodeSelectorTerms"][0]["matchExpressions"][0]["values"] == ["c7i.4xlarge", "m7i.4xlarge"]


def test_docker_keeps_a_pod_guaranteed_where_its_cpus_must_be_aligned(tmp_path):
    project = fleet(tmp_path, "c7i.4xlarge", runner={"container_mode": "dind"}, topology_manager_policy="restricted")
    spec = project.values(CLUSTER, "ci")["template"]["spec"]
    sides = [one["resources"] for one in (*spec["initContainers"], *spec["containers"])]
    assert [one["requests"] for one in sides] == [one["limits"] for one in sides]


def test_diff_says_that_a_weight_changes_the_node(tmp_path):
    project = fleet(tmp_path, "g6.2xlarge", "g6.48xlarge", runner=L4)
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        project.git(*step)
    fleet(tmp_path, "g6.2xlarge", {"type": "g6.48xlarge", "weight": 90}, runner=L4)
    changes = {one["key"]: (one["before"], one["after"]) for one in project.json("diff")["changes"]}
    assert changes["launched first"] == ("g6.2xlarge", "g6.48xlarge")


def test_a_list_of_types_is_one_pool_that_its_first_names(tmp_path):
    project = fleet(tmp_path, ["c7i.4xlarge", "c8g.2xlarge"], runner={"instance_type": "c8g.2xlarge"})
    wanted = requirements(project, "4xlarge")
    assert (wanted["instance-type"], wanted["arch"]) == (["c7i.4xlarge", "c8g.2xlarge"], ["amd64", "arm64"])
    assert project.values(CLUSTER, "ci")["template"]["spec"]["nodeSelector"]["kubernetes.io/arch"] == "arm64"


@pytest.mark.parametrize(
    ("entry", "rule", "marked"),
    [
        ({"type": ["c7i.4xlarge", "c7i.4xlarg"]}, "unknown-instance-type", "c7i.4xlarg"),
        ({"type": ["c6id.4xlarge", "c7i.4xlarge"], "has_nvme": True}, "invalid-value", "true"),
        ({"type": ["c7i.4xlarge", "a1.4xlarge"]}, "invalid-value", "a1.4xlarge"),
    ],
)
def test_each_type_of_a_list_is_checked(tmp_path, entry, rule, marked):
    project = fleet(tmp_path, entry)
    assert project.marked(project.finding(rule)) == marked


def test_an_entry_beats_its_fleets_default_and_that_the_clusters(tmp_path):
    own = {"type": "c7i.8xlarge", "capacity_type": "on-demand", "node_image": "al2023@v20260801"}
    project = fleet(tmp_path, "c7i.4xlarge", own, capacity_type="spot", node_pool={"spec": {"limits": {"cpu": 99}}})
    project.append(CLUSTERS, "nodepools: {node_image: bottlerocket@latest}", 4)
    for name, bought, image in [
        ("4xlarge", "spot", "bottlerocket@latest"),
        ("8xlarge", "on-demand", own["node_image"]),
    ]:
        node_pool, node_class = specs(project, name)
        assert (requirements(project, name)["capacity-type"], node_pool["limits"]) == ([bought], {"cpu": 99})
        assert node_class["amiSelectorTerms"] == [{"alias": image}]


@pytest.mark.parametrize(
    ("entry", "runner", "size"),
    [
        ("c7i.2xlarge", {}, "100Gi"),
        ("g6.2xlarge", L4, "200Gi"),
        ("c7i.8xlarge", {"vcpu": 7, "disk_size": 150}, "750Gi"),
        ({"type": "g6.2xlarge", "has_nvme": True}, L4, "20Gi"),
        ({"type": "g6.2xlarge", "node_disk_size": 20}, L4, "20Gi"),
    ],
)
def test_the_default_disk_holds_images_and_runners(tmp_path, entry, runner, size):
    project = fleet(tmp_path, entry, runner=runner)
    [fit] = capacity_data(project.build())["fits"]
    assert disks(project, fit["instance_type"].partition(".")[2]) == {"/dev/xvda": size}
    assert fit["limited_by"] != ["ephemeral-storage"]


def test_bottlerocket_has_its_data_volume_and_one_table_of_each_name(tmp_path):
    script = "[settings.host-containers.admin]\nenabled = true\n[settings.kubernetes]\nevent-qps = 70\n"
    project = fleet(tmp_path, "c7i.4xlarge", node_image="bottlerocket@v1.40.0", node_disk_size=300, script=script)
    settings = tomllib.loads(specs(project, "4xlarge")[1]["userData"])["settings"]
    assert disks(project, "4xlarge") == {"/dev/xvda": "4Gi", "/dev/xvdb": "300Gi"}
    assert settings["host-containers"] == {"admin": {"enabled": True}}
    assert {"cpu-manager-policy": "static", "event-qps": 70}.items() <= settings["kubernetes"].items()


def test_the_hint_for_a_windows_runner_on_linux_nodes_works(tmp_path):
    project = fleet(tmp_path, "c7i.4xlarge", runner=WINDOWS)
    assert "set node_image: windows2022@latest" in project.finding("no-pool").hint
    project = fleet(tmp_path, "c7i.4xlarge", runner=WINDOWS, node_image="windows2022@latest")
    assert (project.rules(), requirements(project, "4xlarge")["os"]) == ([], ["windows"])
    assert (disks(project, "4xlarge"), specs(project, "4xlarge")[1].get("userData")) == ({"/dev/sda1": "200Gi"}, None)


def test_a_linux_runner_keeps_off_its_fleets_windows_nodes(tmp_path):
    project = fleet(tmp_path, {"type": "c7i.2xlarge", "node_image": "windows2022@latest"}, "c7i.4xlarge")
    assert launched_first(project) == ["c7i.4xlarge"]


@pytest.mark.parametrize(
    ("image", "keys", "says"),
    [
        ("bottlerocket@latest", {"script": "#!/bin/bash\necho ready\n"}, "only TOML"),
        ("windows2022@latest", {"script": "#!/bin/bash\necho ready\n"}, "PowerShell"),
        ("al2023@latest", {"script": "[settings.kubernetes]\n"}, "does not read Bottlerocket's TOML"),
        ("bottlerocket@latest", {"script": "[settings.kubernetes]\ncpu-manager-policy = 'none'\n"}, "twice"),
        ("windows2022@latest", {"node_disk_size": 30}, "smaller than the node's image"),
        ("windows2022@latest", {"has_nvme": True}, "NVMe on Windows"),
        ("windows2022@latest", {"topology_manager_policy": "restricted"}, "cannot set topology_manager_policy"),
        ("windows2022@v20260801", {}, "Linux can be pinned"),
    ],
)
def test_what_an_image_cannot_do_is_refused(tmp_path, image, keys, says):
    runner = WINDOWS if image.startswith("windows") else {}
    assert says in fleet(tmp_path, "c6id.4xlarge", runner=runner, node_image=image, **keys).advice("invalid-value")


@pytest.mark.parametrize(
    ("runner", "defaults", "entry", "says"),
    [
        ({"capacity_type": "spot"}, {}, {}, "fleet"),
        ({}, {"weight": 5}, {}, "instances"),
        ({}, {"max_runners": 5}, {}, "runner"),
        ({}, {}, {"exclude_regions": ["us-west-1"]}, "fleet"),
        ({}, {}, {"expireAfter": "1h"}, "node_pool.spec.template.spec "),
        ({}, {}, {"maxPods": 50}, "node_class.spec.kubelet "),
        ({}, {"taints": []}, {}, "node_pool.spec.template.spec "),
        ({}, {"os": "windows"}, {}, "node_image"),
        ({}, {}, {"node_role": "nodes"}, "nodepools"),
    ],
)
def test_a_key_at_the_wrong_level_is_sent_to_the_right_one(tmp_path, runner, defaults, entry, says):
    hint = fleet(tmp_path, {"type": "c7i.4xlarge"} | entry, runner=runner, **defaults).finding("unknown-key").hint
    assert (says in hint, "extra_keys" in hint) == (True, False)


def test_a_misspelt_region_excludes_nothing(tmp_path):
    assert "us-west-1" in fleet(tmp_path, "c7i.4xlarge", exclude_regions=["us-west1"]).advice("unknown-location")
    assert fleet(tmp_path, "c7i.4xlarge", exclude_regions=["us-west-9"]).rules() == []


@pytest.mark.parametrize(("vcpu", "rules"), [("15100m", []), ("15500m", ["does-not-fit"])])
def test_a_runner_pod_takes_room_on_the_inventory_that_it_shares_with_its_job(tmp_path, vcpu, rules):
    runner = {"instance_type": "c7i.4xlarge", "container_mode": "kubernetes-novolume", "vcpu": vcpu}
    project = fleet(tmp_path, "c7i.4xlarge", runner=runner)
    assert project.append(CLUSTERS, "inventory: [{instance_type: c7i.4xlarge, nodes: 1}]", 4).rules() == rules
