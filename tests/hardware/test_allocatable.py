import csv

from fleetgen.hardware import catalogue
from fleetgen.hardware.allocatable import Kubelet, allocatable
from fleetgen.model.quantity import GIB, MIB
from tests.support import needs
from tests.support.sandbox import POOLS


def test_every_ec2_type_has_karpenters_published_allocatable():
    with needs.shared("data/ec2-instance-types.csv").open() as file:
        rows = list(csv.DictReader(file))
    published = {row["type"]: (int(row["allocatable_cpu_m"]), int(row["allocatable_memory_mib"]) * MIB) for row in rows}
    computed = {name: allocatable(catalogue.find(name), None, Kubelet()) for name in published}
    assert len(published) == 1363
    assert {name: (node["cpu"], node["memory"]) for name, node in computed.items()} == published


def test_a_disk_loses_a_gib_and_a_tenth():
    assert allocatable(catalogue.find("t4g.2xlarge"), 100 * GIB, Kubelet())["ephemeral-storage"] == 89 * GIB


def test_gke_reserves_memory_in_tiers():
    node = allocatable(catalogue.find("ct5lp-hightpu-4t"), None, Kubelet())
    reserved_gib = 1 + 0.8 + 0.8 + 6.72 + 1.28
    assert (node["cpu"], node["memory"] // MIB) == (111_650, int((192 - reserved_gib) * 1024) - 100)


def test_what_a_node_class_changes_is_counted(project):
    kubelet = "{maxPods: 10, systemReserved: {cpu: 1}, evictionHard: {memory.available: 1Gi}}"
    project.replace(
        POOLS, "has_nvme: true", f"node_class: {{spec: {{kubelet: {kubelet}, instanceStorePolicy: RAID0}}}}"
    )
    node = project.build().placement("h100", "west").home.fit.node.allocatable
    assert (node["pods"], node["cpu"], node["memory"] // MIB) == (10, 190_450, 1_938_410 + 11 * 90 - 924)
    assert node["ephemeral-storage"] == 27_360 * 10**9 - GIB
