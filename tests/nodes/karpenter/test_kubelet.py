"""An EC2NodeClass's spec and the node that comes of it, by the formulas of Karpenter's provider for AWS."""

import pytest

from fleetgen.model.machine import Machine
from fleetgen.model.quantity import GIB, MIB
from fleetgen.model.resources import Resources
from fleetgen.nodes.karpenter.node_class import NodeClass
from tests.support.verdicts import fragment

MACHINE = Machine("box", vcpu=8, memory=10_000 * MIB, max_pods=50, nvme=500 * GIB)
RESERVED = 11 * 50 + 255


def node_class(family="AL2023", **spec):
    return NodeClass.of(fragment({"amiFamily": family, **spec}))


def node(**spec):
    return node_class(**spec).node(MACHINE, 0, Resources())


def figures(**spec):
    has = node(**spec).allocatable
    return has["cpu"], has["memory"] // MIB, has["pods"]


def volume(device, gib=None, **more):
    return {"deviceName": f"/dev/{device}", "ebs": {"volumeSize": f"{gib}Gi"} if gib else {}, **more}


@pytest.mark.parametrize(
    ("family", "volumes", "gib"),
    [
        ("AL2023", [], 20),
        ("Bottlerocket", [], 20),
        ("Windows2022", [], 50),
        ("AL2", [volume("xvda", 30), volume("xvdb", 40)], 30),
        ("Bottlerocket", [volume("xvdb", 40), volume("xvda", 30)], 40),
        ("Windows2019", [volume("sda1", 60), volume("xvda", 30)], 60),
        ("Custom", [volume("xvda", 30), volume("xvdb", 40)], 40),
        ("Custom", [volume("xvda", 30), volume("xvdb")], 20),
        ("AL2023", [volume("xvda", 30), volume("xvdb", 40, rootVolume=True)], 40),
        ("AL2023", [volume("xvda", 30), volume("xvdb", rootVolume=True)], 30),
    ],
)
def test_pods_write_to_the_root_volume_or_else_to_that_of_the_family(family, volumes, gib):
    assert node_class(family, blockDeviceMappings=volumes).disk(MACHINE) == gib * GIB


def test_raid0_takes_the_instance_store_where_there_is_one():
    found = node_class(instanceStorePolicy="RAID0")
    assert (found.disk(MACHINE), found.disk(Machine("diskless", 8, GIB))) == (500 * GIB, 20 * GIB)


@pytest.mark.parametrize(
    ("family", "kubelet", "pods", "reserved_for"),
    [
        *((family, {"maxPods": 10}, 10, 50) for family in ("AL2", "AL2023", "Custom")),
        ("AL2023", {"maxPods": 110}, 110, 50),
        ("AL2023", {"podsPerCore": 2}, 16, 50),
        ("Bottlerocket", {"maxPods": 10}, 10, 10),
        ("Bottlerocket", {"maxPods": 110}, 110, 110),
        ("Bottlerocket", {"podsPerCore": 2}, 50, 50),
        ("Windows2022", {"maxPods": 10}, 10, 10),
    ],
)
def test_only_bottlerocket_and_windows_reserve_memory_by_the_pod_limit(family, kubelet, pods, reserved_for):
    assert figures(family=family, kubelet=kubelet) == (7910, 10_000 - (11 * reserved_for + 255) - 100, pods)


@pytest.mark.parametrize(
    ("flag", "cpu", "held_back", "pods"),
    [
        ("--v=2", 7910, RESERVED + 100, 50),
        ("--max-pods 20", 7910, RESERVED + 100, 20),
        ("--max-pods=200", 7910, RESERVED + 100, 50),
        ("--pods-per-core=3", 7910, RESERVED + 100, 24),
        ("--kube-reserved=cpu=1,memory=2000Mi", 7000, 2000 + 100, 50),
        ("--kube-reserved=cpu=1m,memory=1Mi", 7910, RESERVED + 100, 50),
        ("--system-reserved='cpu=500m,memory=300Mi'", 7410, RESERVED + 300 + 100, 50),
        ("--reserved-cpus=0-1,4 --system-reserved=cpu=1", 5000, RESERVED + 100, 50),
        ("--eviction-hard=nodefs.available<5%,memory.available<2.5%", 7910, RESERVED + 250, 50),
    ],
)
def test_a_flag_can_take_from_what_karpenter_expects_but_not_add_to_it(flag, cpu, held_back, pods):
    assert figures(userData=f"#!/bin/sh\nkubelet {flag}\n") == (cpu, 10_000 - held_back, pods)


@pytest.mark.parametrize(
    ("kubelet", "gib"),
    [
        ({}, 20 - 1 - 2),
        ({"evictionHard": {"nodefs.available": "25%"}}, 20 - 1 - 5),
        ({"evictionHard": {"nodefs.available": "3Gi"}}, 20 - 1 - 3),
        ({"evictionSoft": {"nodefs.available": "3Gi"}}, 20 - 1 - 2),
        ({"kubeReserved": {"ephemeral-storage": "0"}}, 20 - 2),
        ({"systemReserved": {"ephemeral-storage": "4Gi"}}, 20 - 1 - 4 - 2),
    ],
)
def test_the_disk_loses_what_is_reserved_and_the_hard_threshold(kubelet, gib):
    assert node(kubelet=kubelet).allocatable["ephemeral-storage"] == gib * GIB


MANAGERS = {"cpu-manager-policy": "static", "topology-manager-policy": "restricted", "topology-manager-scope": "pod"}


@pytest.mark.parametrize(
    ("text", "managers"),
    [
        ("", (False, "none", "container")),
        (" ".join(f"--{key}={value}" for key, value in MANAGERS.items()), (True, "restricted", "pod")),
        ("\n".join(f"settings.kubernetes.{k} = '{v}'" for k, v in MANAGERS.items()), (True, "restricted", "pod")),
    ],
)
def test_the_cpu_and_topology_managers_are_off_unless_user_data_sets_them(text, managers):
    found = node(userData=text)
    assert (found.pins_cpus, found.topology_policy, found.topology_scope) == managers
