import csv

import pytest
from msgspec.structs import replace

from fleetgen.hardware import catalogue
from fleetgen.hardware.allocatable import KARPENTER, Kubelet, allocatable, deductions
from fleetgen.model.machine import Machine
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import Resources
from tests.support import needs
from tests.support.sandbox import POOLS


def test_every_ec2_type_has_karpenters_published_allocatable():
    with needs.shared("data/ec2-instance-types.csv").open() as file:
        rows = list(csv.DictReader(file))
    published = {row["type"]: (int(row["allocatable_cpu_m"]), int(row["allocatable_memory_mib"]) * MIB) for row in rows}
    computed = {name: allocatable(catalogue.find(name), None, KARPENTER, Kubelet()) for name in published}
    assert len(published) == 1363
    assert {name: (node["cpu"], node["memory"]) for name, node in computed.items()} == published


def test_a_disk_loses_a_gib_and_a_tenth():
    assert allocatable(catalogue.find("t4g.2xlarge"), 100 * GIB, KARPENTER, Kubelet())["ephemeral-storage"] == 89 * GIB


@pytest.mark.parametrize(("formula", "count"), [("gke", 17), ("aks>=1.29", 5), ("eks", 14)])
def test_a_platforms_figures_are_those_of_its_real_nodes_or_a_little_less(formula, count):
    with needs.shared("data/catalogue/real-nodes.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["formula"] == formula]
    assert len(rows) == count
    for row in rows:
        disk = {"gke": 100, "aks": 128, "eks": 80}[row["cloud"]] * GIB
        node = allocatable(catalogue.find(row["type"]), disk, row["cloud"], Kubelet(max_pods=int(row["pods"] or 0)))
        assert 0.93 <= node["memory"] / (1024 * int(row["allocatable_memory_ki"])) <= 1.005, row
        if row["allocatable_cpu_m"]:
            assert node["cpu"] == int(row["allocatable_cpu_m"]), row
        if row["allocatable_disk_bytes"]:
            assert node["ephemeral-storage"] == pytest.approx(int(row["allocatable_disk_bytes"]), rel=0.002), row


def reserved(name, platform, disk=None, pods=None):
    return deductions(catalogue.find(name), disk, platform, Kubelet(max_pods=pods))["reserved"]


@pytest.mark.parametrize(("pods", "mib"), [(30, 650), (99, 2030), (100, 2048), (250, 2048)])
def test_aks_reserves_20_mib_a_pod_and_50_more_up_to_a_quarter_of_the_memory(pods, mib):
    assert reserved("Standard_D2s_v3", "aks", pods=pods)["memory"] == mib * MIB


@pytest.mark.parametrize(("disk", "gib"), [(20, 10), (100, 41), (260, 97), (300, 100), (2000, 100)])
def test_gke_reserves_the_least_of_half_a_disk_35_percent_and_6_gib_and_100_gib(disk, gib):
    assert reserved("n2-standard-4", "gke", disk * GIB)["ephemeral-storage"] == gib * GIB


@pytest.mark.parametrize(
    ("name", "platform", "cpu"),
    [("n2-standard-128", "gke", 390), ("Standard_D2s_v3", "aks", 100), ("Standard_D64s_v3", "aks", 740)],
)
def test_each_further_core_has_less_reserved(name, platform, cpu):
    assert reserved(name, platform)["cpu"] == cpu


def test_a_shared_core_leaves_less_than_one_cpu():
    assert allocatable(catalogue.find("e2-medium"), None, "gke", Kubelet())["cpu"] == 940


def test_a_stated_reserve_replaces_the_whole_formula_and_huge_pages_come_on_top():
    stated = {"reserved": Resources(memory=2 * GIB), "resources": Resources({"hugepages-1Gi": 4 * GIB})}
    node = allocatable(replace(catalogue.find("n2-standard-4"), **stated), None, "gke", Kubelet())
    assert (node["cpu"], node["memory"], node["hugepages-1Gi"]) == (3920, 10 * GIB, 4 * GIB)


def test_what_a_node_class_changes_is_counted(project):
    kubelet = "{maxPods: 10, systemReserved: {cpu: 1}, evictionHard: {memory.available: 1Gi}}"
    project.replace(
        POOLS, "has_nvme: true", f"node_class: {{spec: {{kubelet: {kubelet}, instanceStorePolicy: RAID0}}}}"
    )
    node = project.build().placement("h100", "west").best_offer.fit.node.allocatable
    assert (node["pods"], node["cpu"], node["memory"] // MIB) == (10, 190_450, 1_938_410 - 924)
    assert node["ephemeral-storage"] == 27_360 * 10**9 - GIB


def taken(platform, part, resource, *, vcpu=2, mib=4096, disk=None):
    return deductions(Machine("box", vcpu, mib * MIB), disk, platform, Kubelet())[part][resource]


@pytest.mark.parametrize(
    ("platform", "mib", "kept"),
    [
        ("gke", 3072, 48 + 16 + 8 + 6),
        ("gke", 3073, 48 + 16 + 64 + 8 + 6),
        ("gke", 8192, 128 + 16 + 64 + 8 + 15),
        ("gke", 8193, 128 + 16 + 64 + 15),
        ("gke", 128_000, 2000 + 16 + 64 + 224),
        ("gke", 256_000, 4000 + 16 + 64 + 248),
        ("aks", 16_383, 754),  # 4.6%
        ("aks", 16_384, 443),  # 2.7%
        ("eks", 2048, 195),  # 9.5%
        ("eks", 16_384, 525 + 410),  # 3.2%, and a fixed part
    ],
)
def test_the_kernel_keeps_its_share_of_the_memory_rounded_up_to_a_mib(platform, mib, kept):
    assert taken(platform, "kernel", "memory", mib=mib) == kept * MIB


@pytest.mark.parametrize(("platform", "mib"), [("gke", 1000 + 4300), ("aks", 2112)])
def test_the_system_keeps_part_of_a_disk_of_64000_mib(platform, mib):
    assert taken(platform, "kernel", "ephemeral-storage", disk=64_000 * MIB) == mib * MIB


@pytest.mark.parametrize(
    ("mib", "held"),
    [(4000, 1000), (8000, 1800), (16_000, 2600), (128_000, 9320), (228_000, 11_320)],
)
def test_gke_reserves_less_of_each_further_tier_of_memory(mib, held):
    assert taken("gke", "reserved", "memory", mib=mib) == held * MIB


@pytest.mark.parametrize(
    ("platform", "held"), [("gke", [60, 70, 75, 80, 82, 2580]), ("aks", [60, 100, 120, 140, 150, 10_140])]
)
def test_the_cpu_reserve_steps_after_the_first_second_and_fourth_core(platform, held):
    assert [taken(platform, "reserved", "cpu", vcpu=vcpu) for vcpu in (1, 2, 3, 4, 5, 1004)] == held
