"""What an EC2NodeClass and its user data leave of a node. The ARM runner has 3Gi to spare."""

from base64 import b64encode

import pytest

from fleetgen.model.quantity import GIB
from tests.support.sandbox import ARM, POOLS

NODE_CONFIG, USER_DATA = "karpenter/node-config.yaml.j2", "karpenter/user-data.txt.j2"
HEAD = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n"


def node_class(project, spec):
    return project.replace(POOLS, "node_disk_size: 100}", f"node_disk_size: 100, node_class: {{spec: {spec}}}}}")


def whole(project, text):
    return project.write(f"templates/{USER_DATA}", text)


def part(project, config, *, encoded=False):
    text = f"{HEAD}spec: {{kubelet: {{config: {config}}}}}"
    body = f"Content-Transfer-Encoding: base64\n\n{b64encode(text.encode()).decode()}" if encoded else f"\n{text}"
    return project.extend(USER_DATA, parts=f"--{{{{ boundary }}}}\nContent-Type: application/node.eks.aws\n{body}")


RESERVING = {
    "kubelet": lambda p, size: node_class(p, f"{{kubelet: {{systemReserved: {{memory: {size}}}}}}}"),
    "config": lambda p, size: p.extend(NODE_CONFIG, kubelet=f"      systemReserved: {{memory: {size}}}"),
    "eviction": lambda p, size: p.extend(NODE_CONFIG, kubelet=f"      evictionHard: {{memory.available: {size}}}"),
    "flag": lambda p, size: p.extend(NODE_CONFIG, kubelet=f"    flags: ['--system-reserved=cpu=1m,memory={size}']"),
    "further part": lambda p, size: part(p, f"{{systemReserved: {{memory: {size}}}}}"),
    "encoded part": lambda p, size: part(p, f"{{systemReserved: {{memory: {size}}}}}", encoded=True),
    "under a later part": lambda p, size: part(RESERVING["config"](p, size), "{systemReserved: {cpu: 1m}}"),
    "under the class": lambda p, size: node_class(
        RESERVING["config"](p, size), "{kubelet: {systemReserved: {cpu: 1m}}}"
    ),
    "bare NodeConfig": lambda p, size: whole(p, f"{HEAD}spec: {{kubelet: {{flags: [--kube-reserved=memory={size}]}}}}"),
    "script": lambda p, size: whole(p, f'#!/bin/sh\nboot --extra "--eviction-hard=memory.available<{size} --v=2"\n'),
    "TOML": lambda p, size: p.replace(POOLS, "100}", "100, node_image: bottlerocket@latest}").extend(
        "karpenter/bottlerocket.toml.j2", settings=f'[settings.kubernetes.system-reserved]\nmemory = "{size}"'
    ),
}


@pytest.mark.parametrize("spelling", RESERVING)
@pytest.mark.parametrize(("size", "rules"), [("1Gi", []), ("5Gi", ["does-not-fit"])])
def test_reserved_memory_counts_however_it_is_spelt(project, spelling, size, rules):
    assert RESERVING[spelling](project, size).rules() == rules


@pytest.mark.parametrize(
    "line",
    ["# --system-reserved=memory=9Gi", "boot --system-reserved=memory=9${UNIT}", 'boot --max-pods="$PODS"'],
)
def test_comments_and_variables_in_a_script_set_nothing(project, line):
    assert whole(project, f"#!/bin/sh\n{line}\n").rules() == []


@pytest.mark.parametrize(("lines", "pods"), [("      maxPods: 9", 58), ("    flags: [--max-pods=9]", 9)])
def test_only_a_flag_beats_karpenters_own_pod_limit(project, lines, pods):
    placement = project.extend(NODE_CONFIG, kubelet=lines).build().placement("arm", "east")
    assert placement.best_offer.supply.node.allocatable["pods"] == pods


@pytest.mark.parametrize(
    ("kubelet", "pods"),
    [("podsPerCore: 2", 16), ("podsPerCore: 10", 58), ("podsPerCore: 0", 58), ("podsPerCore: 2, maxPods: 12", 12)],
)
def test_pods_per_core_can_only_lower_the_pod_limit(project, kubelet, pods):
    # A t4g.2xlarge has 8 CPUs, and addresses for 58 pods.
    placement = node_class(project, f"{{kubelet: {{{kubelet}}}}}").build().placement("arm", "east")
    assert placement.best_offer.supply.node.allocatable["pods"] == pods


@pytest.mark.parametrize(
    "lines",
    [
        "      systemReserved: [1Gi]",
        "      systemReserved: {memory: {at: most}}",
        "      evictionHard: {memory.available: some%}",
        "      reservedSystemCPUs: first",
        "      featureGates: {open: [",
        "    flags: [--topology-manager-policy=single-numa]",
    ],
)
def test_a_setting_that_stops_the_kubelet_is_one_finding_in_the_template(project, lines):
    found = project.extend(NODE_CONFIG, kubelet=lines).finding("invalid-output")
    assert found.origin.file == f"templates/{NODE_CONFIG}"


@pytest.mark.parametrize(("family", "gib"), [("AL2023", 100), ("Bottlerocket", 20), ("Custom", 100)])
def test_pods_write_to_the_volume_of_the_images_family(project, family, gib):
    project.extend("karpenter/node-class.yaml.j2", image=f"  amiFamily: {family}\n  amiSelectorTerms: [{{name: ci}}]")
    node = whole(project, "").build().placement("arm", "east").best_offer.supply.node
    assert node.allocatable["ephemeral-storage"] == gib * GIB * 9 // 10 - GIB


def test_a_machine_def_does_not_change_what_karpenter_launches_for(project):
    project.write("defs/pools/machine.yaml", "machine: {name: t4g.2xlarge, memory: 64Gi}")
    assert project.rules() == []
    assert "NodeOverlay" in project.replace(ARM, "24Gi", "40Gi").finding("unknown-to-karpenter").hint
