"""Pods that never bind, and their near misses."""

import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS

HARD = "requiredDuringSchedulingIgnoredDuringExecution"
SIDECAR = "pod: {spec: {containers: [{name: cache, image: cache, resources: {limits: {memory: %s}}}]}}"


def away_from(labels):
    term = f"{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {labels}}}}}"
    return f"pod: {{spec: {{affinity: {{podAntiAffinity: {{{HARD}: [{term}]}}}}}}}}"


def limit_range(project, limits, namespace="arc-runners"):
    head = f"apiVersion: v1\nkind: LimitRange\nmetadata: {{name: site, namespace: {namespace}}}\n"
    return project.output(f"{head}spec: {{limits: [{limits}]}}\n")


@pytest.mark.parametrize(
    ("lines", "most"),
    [
        ("pod: {spec: {nodeSelector: {topology.kubernetes.io/zone: us-west-1a}}}", 32),
        (away_from("{fleetgen/runner: h100}"), 6),
        ("pod: {spec: {containers: [{name: $job, ports: [{containerPort: 80, hostPort: 80}]}]}}", 6),
        ("location: {within: zone}", 32),
        ("location: {spread: zone}", 33),
    ],
)
def test_a_pods_constraints_bound_its_cap(project, lines, most):
    project.replace(CLUSTERS, "region: us-east-2", "region: us-east-2\n    modules: [pools, cpu]").append(H100, lines)
    found = project.finding("over-capacity")
    assert (project.marked(found), found.hint) == ("48", f"write {most} or less, or auto")
    assert project.replace(H100, "west: 48", f"west: {most}").rules() == []


def test_keeping_away_from_other_pods_costs_no_room(project):
    assert project.append(H100, away_from("{app: database}")).rules() == []


def test_two_selectors_that_contradict_each_other_are_both_named(project):
    project.append(ARM, "node_selector: {topology.kubernetes.io/zone: us-east-2a}\nlocation: {zone: us-east-2b}")
    found = project.finding("no-pool")
    assert "zone=us-east-2b, and also for topology.kubernetes.io/zone=us-east-2a" in found.message
    assert {found.origin.line, found.related[0].origin.line} == {7, 8}


def test_a_taint_on_the_runner_pods_fleet_is_one_finding_for_all_defs(project):
    taint = "node_pool: {spec: {template: {spec: {taints: [{key: system, effect: NoExecute}]}}}}"
    found = project.replace(POOLS, "m7i.2xlarge}", f"m7i.2xlarge, {taint}}}").finding("no-pool")
    assert found.message.startswith("the runner pod cannot run")
    assert found.related[0].origin.file == POOLS


def test_a_listener_needs_the_toleration_that_the_hint_gives(project):
    spec = "nodeSelector: {node-fleet: control}, containers: [{name: listener}]"
    project.append(ARM, f"values: {{listenerTemplate: {{spec: {{{spec}}}}}}}")
    toleration = project.finding("no-pool").hint.partition("toleration ")[2]
    assert project.replace(ARM, "containers:", f"tolerations: [{toleration}], containers:").rules() == []


def test_the_hint_names_the_sidecars_where_no_size_would_fit(project):
    found = project.append(ARM, SIDECAR % "30Gi").finding("does-not-fit")
    assert found.hint.startswith("lower the memory of the rest of the pod")


def test_the_hint_for_idle_accelerators_never_asks_for_a_size_of_nothing(project):
    project.replace(H100, "west: 48", "west: 6").append(H100, SIDECAR % "300Gi")
    assert project.finding("stranded-accelerators").hint.startswith("lower the memory of the rest of the pod")


@pytest.mark.parametrize(
    ("limits", "fault"),
    [
        ("{type: Pod, max: {memory: 100Gi}}", "the job pod may use 225Gi memory, and the most is 100Gi"),
        ("{type: Container, max: {cpu: 8}, default: {cpu: 100m}}", "the container job may use 22 CPU"),
    ],
)
def test_a_limit_range_refuses_only_the_pods_of_its_namespace(project, limits, fault):
    project.with_limit_range()
    found = limit_range(project, limits).finding("does-not-fit")
    assert fault in found.message
    assert (found.origin.file, found.related[0].origin.file) == (H100, "templates/site.yaml.j2")
    assert limit_range(project, limits, "elsewhere").rules() == []


@pytest.mark.parametrize(("floor", "rules"), [(40, []), (41, ["floors-do-not-fit"])])
def test_floors_have_to_fit_together(project, floor, rules):
    project.replace(CLUSTERS, "kubernetes-novolume", "none").replace(
        CLUSTERS, "  nodepools:", "  oversubscribe: 2\n  nodepools:"
    )
    project.append(H100, f"min_runners: {{default: 0, west: {floor}}}")
    size = "instance_type: p5.48xlarge, vcpu: 160, memory: 1500Gi, gpu: 8"
    project.write("defs/gpu/whole.yaml", f"runner: {{name: whole, {size}, min_runners: 1, max_runners: 1}}")
    assert project.rules() == rules


def test_the_ray_head_takes_room_on_the_inventory(project):
    project.append(CLUSTERS, "- {instance_type: m7i.2xlarge, nodes: 2}", indent=6)
    project.append(CLUSTERS, "ray: {image: ray, head: {node_fleet: control}}", indent=4)
    project.replace(CLUSTERS, "[pools, gpu]", "[pools, train]")
    project.replace(CLUSTERS, "region: us-east-2", "region: us-east-2\n    modules: [pools, cpu, gpu]")
    size = "instance_type: m7i.2xlarge, node_fleet: control, vcpu: 7, memory: 4Gi"
    project.write("defs/train/w.yaml", f"runner: {{name: w, engine: ray, {size}, max_runners: auto}}")
    assert project.build().deployments["west"].runners["w"].workload.cap.value == 1


def test_a_job_in_a_sites_output_is_placed_too(project):
    pod = "restartPolicy: Never, nodeSelector: {node-fleet: control}, containers: [{name: a, image: b}]"
    project.output(f"apiVersion: batch/v1\nkind: Job\nmetadata: {{name: a}}\nspec: {{template: {{spec: {{{pod}}}}}}}\n")
    assert project.finding("no-pool").origin.file == "templates/site.yaml.j2"
