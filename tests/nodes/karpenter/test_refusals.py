import pytest

from fleetgen.nodes.karpenter.refusals import node_class_findings, node_pool_findings
from tests.support.sandbox import POOLS
from tests.support.verdicts import fragment


def volume(keys):
    return f"node_class: {{spec: {{blockDeviceMappings: [{{deviceName: /dev/xvda, ebs: {{{keys}}}}}]}}}}"


def budget(schedule):
    return f"node_pool: {{spec: {{disruption: {{budgets: [{{nodes: '0', schedule: {schedule}, duration: 24h}}]}}}}}}"


def node(keys):
    return f"node_pool: {{spec: {{template: {{spec: {{{keys}}}}}}}}}"


def kubelet(keys):
    return f"node_class: {{spec: {{kubelet: {{{keys}}}}}}}"


@pytest.mark.parametrize(
    ("written", "wrong", "right", "hint"),
    [
        (lambda size: f"node_disk_size: {size}", "19", "20", "20Gi"),
        (lambda size: volume(f"volumeSize: {size}"), "250", "250Gi", "250Gi"),
        (lambda size: volume(f"volumeSize: {size}"), "20G", "21G", "20Gi"),
        (lambda size: volume(f"volumeSize: {size}, volumeType: gp2"), "17Ti", "16Ti", "16384Gi"),
        (lambda iops: volume(f"volumeSize: 200Gi, volumeType: gp3, iops: {iops}"), "2999", "3000", "3000"),
        (lambda iops: volume(f"volumeSize: 200Gi, volumeType: gp3, iops: {iops}"), "80001", "80000", "80000"),
        (lambda iops: volume(f"volumeSize: 20Gi, volumeType: gp3, iops: {iops}"), "10001", "10000", "21Gi"),
        (lambda iops: volume(f"volumeSize: 20Gi, volumeType: io1, iops: {iops}"), "1001", "1000", "21Gi"),
        (lambda speed: volume(f"volumeSize: 20Gi, volumeType: gp3, throughput: {speed}"), "751", "750", "3004"),
        (lambda speed: volume(f"volumeSize: 20Gi, volumeType: gp3, throughput: {speed}"), "124", "125", "125"),
        (lambda kind: volume(f"volumeSize: 200Gi, volumeType: {kind}"), "st1", "gp3", "gp3"),
        (lambda flag: volume(f"volumeSize: 20Gi, kmsKeyID: k, encrypted: {flag}"), "false", "true", "true"),
        (budget, "0 0 * * sat-sun", "0 0 * * 6", "sat,sun"),
        (budget, "0 0 * * 1-7", "0 0 * * 0-6", "0 to 6"),
        (lambda value: node(f"requirements: [{{key: a, operator: In, values: [{value}]}}]"), "a b", "a-b", "letters"),
        (lambda cpu: kubelet(f"kubeReserved: {{cpu: {cpu}}}"), "0m", "100m", "100m"),
        (lambda address: kubelet(f"clusterDNS: [{address}]"), "dns.local", "10.0.0.2", "10.0.0.2"),
        (lambda value: f"node_class: {{spec: {{tags: {{a: {value}}}}}}}", "v" * 257, "v" * 256, "256"),
    ],
)
def test_what_is_refused_after_the_crd_is_marked_and_its_near_miss_passes(project, written, wrong, right, hint):
    before = project.read(POOLS)
    finding = project.append(POOLS, written(wrong), 8).finding("invalid-value")
    assert (project.marked(finding), hint in finding.hint) == (wrong, True)
    assert project.write(POOLS, before).append(POOLS, written(right), 8).findings() == []


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (volume("volumeSize: 20Gi, volumeType: gp2, iops: 3000"), "no iops"),
        (volume("volumeSize: 20Gi, volumeType: io2"), "needs iops"),
        (volume("volumeSize: 20Gi, volumeType: io2, iops: 100, throughput: 125"), "no throughput"),
        (node("startupTaints: [{key: node-fleet, effect: NoSchedule}]"), "used twice"),
        (node("requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [ondemand]}]"), "capacity type"),
        (kubelet("evictionSoft: {pid.available: 5%}, evictionSoftGracePeriod: {pid.available: '90'}"), "duration"),
        ("node_class: {spec: {amiSelectorTerms: [{alias: bottlerocket@latest}]}}", "NodeConfig"),
    ],
)
def test_fields_that_do_not_go_together_are_refused(project, keys, message):
    [finding] = project.append(POOLS, keys, 8).findings()
    assert (finding.origin[:2], finding.is_error, message in finding.message) == ((POOLS, 10), True, True)


@pytest.mark.parametrize(
    "keys",
    [
        kubelet("kubeReserved: {cpu: '0'}, systemReserved: {cpu: 100m}"),
        "ami_selector_tags: {image: small}\nnode_disk_size: 10",
    ],
)
def test_what_may_work_passes(project, keys):
    assert project.append(POOLS, keys, 8).findings() == []


def test_user_data_has_to_leave_room_for_karpenters_own(project):
    project.append(POOLS, "user_data_script: setup.sh", 8)
    assert project.write("defs/pools/setup.sh", "#!/bin/sh\n" + "#" * 13_000).findings() == []
    finding = project.write("defs/pools/setup.sh", "#!/bin/sh\n" + "é" * 7_100).finding("invalid-value")
    assert (project.marked(finding), "16,384" in finding.message) == ("setup.sh", True)


def refused(spec):
    """The keys that EC2 or the kubelet would refuse in an EC2NodeClass."""
    return [one.origin.steps[-1] for one in node_class_findings(fragment({"spec": spec}))]


def disk(device="/dev/xvdb", **ebs):
    return {
        "amiSelectorTerms": [{"alias": "al2023@latest"}],
        "blockDeviceMappings": [{"deviceName": device, "ebs": ebs}],
    }


@pytest.mark.parametrize(
    ("ebs", "key", "least", "most"),
    [
        ({"volumeType": "gp3"}, "volumeSize", 1, 65_536),
        ({"volumeType": "gp2"}, "volumeSize", 1, 16_384),
        ({"volumeType": "io1", "iops": 100}, "volumeSize", 4, 16_384),
        ({"volumeType": "io2", "iops": 100}, "volumeSize", 4, 65_536),
        ({"volumeType": "st1"}, "volumeSize", 125, 16_384),
        ({"volumeType": "sc1"}, "volumeSize", 125, 16_384),
        ({"volumeType": "standard"}, "volumeSize", 1, 1_024),
        ({"volumeType": "io1", "volumeSize": "2Ti"}, "iops", 100, 64_000),
        ({"volumeType": "io2", "volumeSize": "2Ti"}, "iops", 100, 256_000),
        ({"volumeType": "io2", "volumeSize": "4Gi"}, "iops", 100, 4_000),
        ({"volumeType": "gp3", "volumeSize": "1Gi"}, "iops", 3_000, 3_000),
        ({"volumeType": "gp3", "iops": 80_000}, "throughput", 125, 2_000),
        ({"volumeType": "gp3", "iops": 4_000}, "throughput", 125, 1_000),
    ],
)
def test_a_volume_has_the_ranges_of_ec2s_create_volume(ebs, key, least, most):
    def refusals(value):
        return refused(disk(**ebs, **{key: f"{value}Gi" if key == "volumeSize" else value}))

    assert [refusals(value) for value in (least, most, most + 1)] == [[], [], [key]]
    assert least == 1 or refusals(least - 1) == [key]


@pytest.mark.parametrize(
    ("spec", "keys"),
    [
        (disk("/dev/xvda", volumeSize="19Gi"), ["volumeSize"]),
        (disk("/dev/xvda", volumeSize="19Gi", snapshotID="snap-1"), []),
        (disk("/dev/xvda", volumeType="gp3"), []),
        (disk(volumeSize="19Gi"), []),
        ({"amiFamily": "Custom", "userData": "#" * 16_384}, []),
        ({"amiFamily": "Custom", "userData": "#" * 16_385}, ["userData"]),
        ({"amiFamily": "AL2023", "userData": "#" * (16_384 - 2_300)}, []),
        ({"amiFamily": "AL2023", "userData": "#" * (16_385 - 2_300)}, ["userData"]),
        ({"tags": {f"t{number}": "v" for number in range(50)}}, []),
        ({"tags": {f"t{number}": "v" for number in range(51)}}, ["tags"]),
    ],
)
def test_the_image_the_user_data_and_the_tags_have_their_limits(spec, keys):
    assert refused(spec) == keys


@pytest.mark.parametrize(
    ("values", "more", "is_refused"),
    [(["spot", "cheap"], {}, False), (["spot", "cheap"], {"minValues": 2}, True), (["spot"], {"minValues": 2}, False)],
)
def test_a_made_up_capacity_type_matters_where_the_real_ones_are_too_few(values, more, is_refused):
    wanted = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": values} | more
    found = node_pool_findings(fragment({"spec": {"template": {"spec": {"requirements": [wanted]}}}}))
    assert ["cheap" in one.message for one in found] == [True] * is_refused
