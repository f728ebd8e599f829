"""Pools that others wrote, from which no node comes or whose nodes never join, and their near misses."""

import pytest
import yaml

from tests.support.managed import managed
from tests.support.objects import TYPE, ec2_node_class, node_pool
from tests.support.sandbox import Sandbox

EC2, BOUGHT, ARCH = "karpenter.k8s.aws/instance-", "karpenter.sh/capacity-type", "kubernetes.io/arch"
SIZE = {"vcpu": 1, "memory": "1Gi"}
MIME = 'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n--B\n\nls\n--B--\n'
NODE_CONFIG = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {}\n"


def pool(*requirements, kind="EC2NodeClass", **spec):
    wanted = [{"key": key, "operator": operator, "values": values} for key, operator, *values in requirements]
    return node_pool("p", [], node_class=kind, requirements=wanted, **spec)


def wanting(families):
    made = pool((EC2 + "family", "Exists"), (TYPE, "In", "c5.large", "c5.xlarge", "m5.large"))
    made["spec"]["template"]["spec"]["requirements"][0]["minValues"] = families
    return made


def image(alias, **spec):
    return ec2_node_class(amiSelectorTerms=[{"alias": f"{alias}@latest"}], **spec)


def named(family, name):
    return ec2_node_class(amiFamily=family, amiSelectorTerms=[{"name": name}])


def warnings(root, *objects):
    """Those on the objects themselves. A project is not held up by them."""
    found = [one for one in managed(root, SIZE, objects=objects).findings() if one.origin.file == "cluster/all.yaml"]
    assert not any(one.is_error for one in found)
    return [f"{one.message}; {one.hint}" for one in found]


C5, ARM = pool((EC2 + "family", "In", "c5")), pool((EC2 + "family", "In", "c8g"))


@pytest.mark.parametrize(
    ("objects", "says"),
    [
        ([pool((BOUGHT, "In", "spot", "on_demand")), image("al2023")], "on-demand"),
        ([pool((ARCH, "In", "x86_64")), image("al2023")], "p can launch no node"),
        ([pool((EC2 + "category", "In", "c", "compute")), image("al2023")], "compute is no EC2 value"),
        ([pool((EC2 + "size", "NotIn", "meta1")), image("al2023")], "it excludes nothing"),
        ([pool((TYPE, "In", "n2-standard-4")), image("al2023")], "no EC2 instance type"),
        ([pool((EC2 + "family", "In", "c8g"), (ARCH, "In", "amd64")), image("al2023")], "p can launch no node"),
        ([pool((EC2 + "family", "DoesNotExist")), image("al2023")], "p can launch no node"),
        ([pool(("kubernetes.io/os", "In", "windows")), image("al2023")], "it requires kubernetes.io/os"),
        ([pool((TYPE, "In", "c7i.2xlarge", "c7i.3xlarge")), image("al2023")], "has no c7i.3xlarge"),
        ([pool((EC2 + "family", "In", "c5", "m7ii")), image("al2023")], "m7i"),
        ([C5, image("al2023", userData="#cloud-config\nruncmd: [ls]\n")], "bare YAML"),
        ([C5, image("al2023", userData="<powershell>\nls\n")], "does not run PowerShell"),
        ([pool(("eks.amazonaws.com/instance-category", "In", "c")), image("al2023")], f"write {EC2}category"),
        ([pool((EC2 + "category", "In", "c"), kind="NodeClass")], "write eks.amazonaws.com/instance-category"),
        ([C5, image("al2023", userData="#!/bin/bash\n/etc/eks/bootstrap.sh prod\n")], "no bootstrap.sh"),
        ([pool(("node.kubernetes.io/windows-build", "In", "10.0.17763")), image("windows2022")], "10.0.20348"),
        ([ARM, named("AL2023", "amazon-eks-node-al2023-x86_64-standard-*")], "no image for arm64"),
        ([pool((EC2 + "family", "In", "g5g")), image("al2")], "arm64 with GPUs"),
        ([C5, named("AL2023", "amazon-eks-node-1.32-*")], "an image of AL2,"),
        ([C5, image("bottlerocket", userData="#!/bin/bash\nls\n")], "only TOML"),
        ([C5, image("al2", userData=NODE_CONFIG)], "does not read a NodeConfig"),
        ([C5, image("al2023", userData="[settings.kubernetes]\n")], "does not read Bottlerocket's TOML"),
        ([C5, image("al2023", userData=MIME.replace("\n\n--B", "\n--B"))], "MIME headers"),
        ([C5, image("al2023", userData=MIME.replace("--B--", ""))], "no closing boundary"),
        ([C5, ec2_node_class(amiFamily="Custom", userData=NODE_CONFIG)], "which cluster to join"),
    ],
)
def test_a_fault_is_said_once(tmp_path, objects, says):
    [warning] = warnings(tmp_path, *objects)
    assert says in warning


@pytest.mark.parametrize(
    "objects",
    [
        [pool((EC2 + "family", "In", "c5", "c99i")), image("al2023")],
        [pool((EC2 + "cpu", "In", "4", "5000"), (EC2 + "generation", "Gt", "4")), image("al2023")],
        [wanting(2), image("al2023")],
        [pool((EC2 + "hypervisor", "In", "nitro", "")), image("al2023")],
        [C5, image("al2", userData="#!/bin/bash\n# not node.eks.aws\nls\n")],
        [pool(("acme.dev/team", "In", "ml")), image("al2023")],
        [ARM, named("AL2023", "acme-base-*")],
        [C5, image("bottlerocket", userData="[settings.kubernetes]\nmax-pods = ${pods}\n")],
        [C5, image("al2023", userData=MIME)],
        [C5, image("al2023", userData=NODE_CONFIG)],
        [C5, image("al2", userData="#!/bin/bash\n[settings] && ls\n")],
    ],
)
def test_a_near_miss_is_accepted(tmp_path, objects):
    assert warnings(tmp_path, *objects) == []


def test_a_pool_with_too_few_families_launches_nothing_even_if_no_runner_needs_it(tmp_path):
    repository = Sandbox(tmp_path, {"pool.yaml": yaml.safe_dump_all([wanting(3), image("al2023")])})
    assert "only 2 values of" in repository.call("lint", status=1).stdout


@pytest.mark.parametrize(
    ("kind", "requirement"),
    [
        ("NodeClass", ("eks.amazonaws.com/instance-cpu", "In", "8")),
        ("AKSNodeClass", ("karpenter.azure.com/sku-name", "In", "Standard_D8s_v5")),
    ],
)
def test_pools_of_auto_mode_and_aks_get_the_checks_of_fit_and_taints(tmp_path, kind, requirement):
    def rules(vcpu, **spec):
        keys = SIZE | {"vcpu": vcpu, "node_selector": {"karpenter.sh/nodepool": "p"}}
        return managed(tmp_path, keys, objects=[pool(requirement, kind=kind, **spec)]).rules()

    assert (rules(7), rules(8)) == ([], ["does-not-fit"])
    assert rules(7, taints=[{"key": "ci", "effect": "NoSchedule"}]) == ["selector-needs-nodes"]
