"""Verdicts that turn on one small term. Each test has an input on either side of it."""

import re

import pytest

from tests.support.needs import ROOT
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS


def errors(project):
    return [finding.rule for finding in project.findings() if finding.is_error]


def gpu_runner(project, keys, machine="p5.48xlarge"):
    return project.write(H100, f"runner: {{name: h, instance_type: {machine}, max_runners: 1, {keys}}}")


@pytest.mark.parametrize(("vcpu", "rules"), [(92, []), (93, ["numa-never-admitted"])])
def test_reserved_cpus_are_not_free_on_the_numa_node_with_the_accelerators(project, vcpu, rules):
    numa = "[{cpus: 0-95, accelerators: [0, 1, 2, 3, 4, 5, 6, 7]}, {cpus: 96-191}]"
    project.write("defs/m.yaml", f"machine: {{name: p5.48xlarge, reserved: {{cpu: 4}}, numa: {numa}}}")
    project.append(POOLS, "topology_manager_policy: single-numa-node", 8)
    assert errors(gpu_runner(project, f"vcpu: {vcpu}, memory: 9Gi, gpu: 1")) == rules


@pytest.mark.parametrize(("scope", "rules"), [("container", []), ("pod", ["numa-never-admitted"])])
def test_the_pod_scope_aligns_all_containers_together(project, scope, rules):
    project.append(POOLS, f"topology_manager_policy: single-numa-node\ntopology_manager_scope: {scope}", 8)
    sidecar = "{name: s, image: s, resources: {limits: {cpu: 60, memory: 1Gi}}}"
    gpu_runner(project, f"vcpu: 60, memory: 9Gi, gpu: 1, pod: {{spec: {{containers: [{sidecar}]}}}}")
    assert errors(project) == rules


@pytest.mark.parametrize(("cpu", "rules"), [(11, []), (12, ["does-not-fit"])])
def test_accelerator_daemonsets_take_room_only_beside_accelerators(project, cpu, rules):
    # 192 vCPUs, less 0.55 reserved and 0.5 for DaemonSets, leave 190.95.
    project.replace(CLUSTERS, "    daemonsets:", f"    accelerator_daemonsets: {{cpu: {cpu}}}\n    daemonsets:")
    assert errors(gpu_runner(project, "vcpu: 179, memory: 9Gi, gpu: 8")) == rules


@pytest.mark.parametrize(("vcpu", "rules"), [("6910m", []), ("6911m", ["does-not-fit"])])
def test_rays_autoscaler_takes_room_beside_the_head(project, vcpu, rules):
    # 8 vCPUs, less 0.09 reserved, 0.5 for DaemonSets and 0.5 for the autoscaler, leave 6.91.
    ray = f"  ray: {{image: ray, head: {{node_fleet: control, vcpu: {vcpu}}}}}\n"
    assert errors(project.replace(CLUSTERS, "defaults:\n", f"defaults:\n{ray}").append(ARM, "engine: ray")) == rules


def test_a_template_cannot_lift_a_worker_groups_cap_above_what_the_nodes_hold(project):
    project.append(H100, "engine: ray\nimage: ray")
    assert errors(project) == []
    built_in = (ROOT / "templates/ray/cluster.yaml.j2").read_text()
    project.write("templates/ray/cluster.yaml.j2", re.sub("maxReplicas: .*", "maxReplicas: 49", built_in).encode())
    assert any(finding.is_error and "49" in finding.message for finding in project.findings())


@pytest.mark.parametrize(("asked", "is_refused"), [("500m", False), ("501m", True)])
def test_a_request_may_not_be_above_its_limit(project, asked, is_refused):
    resources = f"{{requests: {{cpu: {asked}}}, limits: {{cpu: 500m}}}}"
    project.append(ARM, f"pod: {{spec: {{containers: [{{name: s, image: s, resources: {resources}}}]}}}}")
    assert ["limit" in f.message for f in project.findings() if f.is_error] == [True] * is_refused
