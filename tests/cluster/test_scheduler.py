"""The real kube-scheduler binds exactly as many pods as fleetgen predicts, and only where they may go."""

import csv
import functools
import math
import random
from collections import Counter

import pytest
import yaml

from tests.support import needs
from tests.support.pods import as_the_hook_creates, load_all
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SMALL, Sandbox
from tests.support.scheduling import Trial, container

pytestmark = pytest.mark.slow
GIB = 2**30
ZONE, RACK, HOST = "topology.kubernetes.io/zone", "acme.dev/rack", "kubernetes.io/hostname"


@functools.cache
def karpenter_figures():
    with needs.shared("data/ec2-instance-types.csv").open() as file:
        return {row["type"]: row for row in csv.DictReader(file)}


def node_of_pool(node_pool, node_class):
    """Labels, taints and allocatable, from the rendered objects and Karpenter's published figures alone."""
    template = node_pool["spec"]["template"]
    labels = template["metadata"]["labels"] | {r["key"]: r["values"][0] for r in template["spec"]["requirements"]}
    row = karpenter_figures()[labels["node.kubernetes.io/instance-type"]]
    disk = int(node_class["spec"]["blockDeviceMappings"][0]["ebs"]["volumeSize"].removesuffix("Gi")) * GIB
    disk = int(row["local_nvme_gb"]) * 10**9 if "instanceStorePolicy" in node_class["spec"] else disk
    allocatable = {
        "cpu": f"{row['allocatable_cpu_m']}m",
        "memory": f"{row['allocatable_memory_mib']}Mi",
        "ephemeral-storage": str(disk - GIB - math.ceil(disk / 10)),
        "nvidia.com/gpu": row["gpu_count"],
        "pods": row["max_pods"],
    }
    return labels, template["spec"]["taints"], allocatable


def node_without_pool(runner):
    labels = {"node.kubernetes.io/instance-type": runner.machine.name}
    if runner.slice:
        labels["cloud.google.com/gke-tpu-accelerator"] = runner.slice.tpu.accelerator
        labels["cloud.google.com/gke-tpu-topology"] = runner.slice.topology
    return labels, [], {k: f"{v}m" if k == "cpu" else str(v) for k, v in runner.fit.node.allocatable.items()}


def requests(share):
    names = {"disk": "ephemeral-storage"}
    return {names.get(key, key): str(value) for key, value in share.items() if key != "pods"}


class Rendered:
    """One runner of one cluster, as its files describe it."""

    def __init__(self, built, cluster, name):
        assert not built.has_errors, built.findings
        self.cluster, self.runner, self.files = (
            built.clusters[cluster],
            built.runner(name, cluster),
            built.files[cluster],
        )

    def documents(self, ending):
        return next((load_all(text) for path, text in self.files.items() if path.endswith(ending)), [None])

    @property
    def pod(self):
        runner = self.runner
        if runner.ray:
            groups = self.documents(f"{runner.module}/ray-cluster.yaml")[0]["spec"]["workerGroupSpecs"]
            return next(group["template"] for group in groups if group["groupName"] == runner.name)
        if hook := self.documents(f"/job-pod-{runner.name}.yaml")[0]:
            pod = as_the_hook_creates(yaml.safe_load(hook["data"]["job-pod.yaml"]))
        else:
            pod = self.documents(f"values/{runner.name}.yaml")[0]["template"]
        if overhead := runner.settings.get("arc-runners", "job_overhead"):
            pod["spec"]["containers"].append(container("injected", requests(overhead)))
        return pod

    def trial(self, plane, places):
        runner = self.runner
        trial = Trial(plane, self.documents("limit-range-arc-runners.yaml")[0] if runner.scale_set else None)
        if runner.pool:
            labels, taints, allocatable = node_of_pool(*self.documents(f"/pool-{runner.pool.name}.yaml"))
        else:
            labels, taints, allocatable = node_without_pool(runner)
        keys = ["daemonsets", *["accelerator_daemonsets"] * bool(runner.machine.accelerators)]
        shares = [runner.settings.get("nodepools", key, default={}) for key in keys]
        stand_ins = [one for s in shares if s for one in [requests(s), *[{}] * (s.get("pods", 1) - 1)]]
        for place in places:
            where = {label: getattr(place, level, None) for level, label in self.cluster.location_labels.items()}
            trial.add_node(
                labels | {k: v for k, v in where.items() if v and "#" not in v}, taints, allocatable, stand_ins
            )
        return trial

    def inventory(self):
        groups = (g for g in self.cluster.inventory if g.instance_type == self.runner.machine.name)
        return [place for group in groups for place in group.places]


def assert_binds_exactly(trial, pod, count):
    bound = trial.bind_all(pod, count)
    assert trial.bind_one(pod) is None
    return bound


def test_each_shape_of_the_example_fills_its_nodes_as_predicted(plane, example):
    built, tried = example.build(), {}
    for name, cluster in built.clusters.items():
        for runner in cluster.runners:
            if runner.engine in ("arc", "ray") and runner.name not in tried:
                rendered = Rendered(built, name, runner.name)
                places = rendered.inventory()[:2] if runner.location.within else rendered.inventory() or [None, None]
                count = runner.per_node * 2 if runner.caps.room is None else runner.caps.room
                tried[runner.name] = len(assert_binds_exactly(rendered.trial(plane, places), rendered.pod, count))
    assert len(tried) == 11
    assert [tried[f"h100-{gpus}"] for gpus in (1, 2, 4, 8)] == [48, 24, 12, 6]


LIMITS = ["cpu", "memory", "ephemeral-storage", "nvidia.com/gpu"]
SIDECARS = [
    "{}",
    "{containers: [{name: cache, image: x, resources: {requests: {cpu: 150m, memory: 300Mi}}}]}",
    "{containers: [{name: bare, image: x}]}",
    "{initContainers: [{name: proxy, image: x, restartPolicy: Always, resources: {limits: {cpu: 70m, memory: 90Mi}}},"
    " {name: warm, image: x, resources: {requests: {cpu: 900m, memory: 700Mi, ephemeral-storage: 1Gi}}}]}",
]


def random_shape(root, seed):
    """A shape of which one resource allows exactly `count` on a node, or is one unit too large for that."""
    chance = random.Random(seed)
    limit, over = LIMITS[seed % 4], seed // 4 % 2
    gpus = limit == "nvidia.com/gpu" or chance.random() < 0.3
    kind = chance.choice(
        ["g5.48xlarge", "p4d.24xlarge", "p5.48xlarge"] if gpus else ["c7i.12xlarge", "m8g.8xlarge", "r5.24xlarge"]
    )
    mode = chance.choice(["none", "dind", "kubernetes-novolume"])
    sidecar = chance.choice(SIDECARS[:3] if mode == "kubernetes-novolume" else SIDECARS)
    entry = {"type": kind, "node_disk_size": chance.randrange(100, 900), "has_nvme": gpus and chance.random() < 0.5}
    project = Sandbox(root, {CLUSTERS: SMALL[CLUSTERS], POOLS: SMALL[POOLS], H100: SMALL[H100]})
    project.write("defs/x/fleet.yaml", yaml.safe_dump({"fleet": {"name": "x", "instances": [entry]}}))
    overhead = f"{{cpu: {chance.randrange(300)}m, memory: {chance.randrange(500)}Mi}}"
    project.replace(
        CLUSTERS, "    runner_fleet: control\n", f"    runner_fleet: control\n    job_overhead: {overhead}\n"
    )
    size = {"vcpu": "1", "memory": "1Gi", "disk_size": "2Gi", "gpu": int(gpus)}

    def build():
        keys = {"name": "x", "instance_type": kind, "node_fleet": "x", "container_mode": mode, **size}
        return project.write(ARM, yaml.safe_dump({"runner": keys | {"pod": {"spec": yaml.safe_load(sidecar)}}})).build()

    runner, count = build().runner("x", "east"), chance.randrange(2, 6)
    others = runner.demand.total[limit] - runner.demand.parts["asked"][limit]
    largest = runner.fit.node.free[limit] // count - others + over
    key, text = {"cpu": ("vcpu", f"{largest}m"), "memory": ("memory", largest), "nvidia.com/gpu": ("gpu", largest)}.get(
        limit, ("disk_size", f"{largest / 1000:.3f}k")
    )
    size[key] = text
    return Rendered(build(), "east", "x"), limit, count, over


@pytest.mark.parametrize("seed", range(32))
def test_a_random_shape_at_a_boundary_binds_as_predicted(plane, tmp_path, seed):
    rendered, limit, count, over = random_shape(tmp_path, seed)
    fit = rendered.runner.fit
    assert limit in fit.limits
    assert (fit.count < count) == bool(over)
    assert_binds_exactly(rendered.trial(plane, [None, None]), rendered.pod, 2 * fit.count)


def test_the_pod_limit_binds_as_predicted(plane, project):
    project.replace(ARM, "vcpu: 6", "vcpu: 10m").replace(ARM, "24Gi", "16Mi").append(ARM, "container_mode: none")
    rendered = Rendered(project.replace(CLUSTERS, "1536Mi}", "1536Mi, pods: 5}").build(), "east", "arm")
    assert (rendered.runner.fit.limits, rendered.runner.per_node) == (["pods"], 53)
    assert_binds_exactly(rendered.trial(plane, [None]), rendered.pod, 53)


def test_release_nodes_take_no_other_runner(plane, example):
    built = example.build()
    release, ordinary = (Rendered(built, "prod-ue2", name) for name in ("x86-release", "x86-8"))
    assert release.trial(plane, [None]).bind_one(ordinary.pod) is None
    assert ordinary.trial(plane, [None]).bind_one(release.pod) is None


def located(project, location):
    project.replace(H100, "west: 48", "west: auto").append(H100, f"location: {location}")
    project.replace(H100, "gpu: 1", "gpu: 4").replace(CLUSTERS, "  east:\n", "  east:\n    modules: [pools]\n")
    project.replace(CLUSTERS, "nodes: 4,", 'hosts: "a[1-4]",').replace(CLUSTERS, "nodes: 2,", 'hosts: "c[1-2]",')
    project.append(CLUSTERS, "- {instance_type: p5.48xlarge, hosts: c3, location: {zone: us-west-1c, rack: r2}}", 6)
    return Rendered(project.build(), "west", "h100")


@pytest.mark.parametrize(
    ("location", "label", "expected"),
    [
        ("{zone: us-west-1c}", HOST, {"c1": 2, "c2": 2, "c3": 2}),
        ("{zone: us-west-1c, rack: r1}", HOST, {"c1": 2, "c2": 2}),
        ("{region: us-west-1, host: [a2, c3]}", HOST, {"a2": 2, "c3": 2}),
        ("{spread: zone}", ZONE, {"us-west-1a": 7, "us-west-1c": 6}),
        ("{spread: rack}", RACK, {"r1": 3, "r2": 2}),
        ("{spread: host, rack: r1}", ZONE, {"us-west-1a": 8, "us-west-1c": 4}),
    ],
)
def test_pods_go_only_where_their_location_allows(plane, project, location, label, expected):
    rendered = located(project, location)
    trial = rendered.trial(plane, rendered.inventory())
    bound = [trial.bind_one(rendered.pod) for _ in range(rendered.runner.caps.cap)]
    assert trial.bind_one(rendered.pod) is None
    assert Counter(node[label] for node in bound) == expected


@pytest.mark.parametrize(("first", "hosts"), [("a1", {"a1", "a2", "a3", "a4"}), ("c1", {"c1", "c2"})])
def test_within_keeps_pods_in_the_first_ones_rack_though_its_name_repeats(plane, project, first, hosts):
    rendered = located(project, "{within: rack}")
    trial, leader = rendered.trial(plane, rendered.inventory()), rendered.pod
    leader["spec"]["nodeSelector"][HOST] = first
    bound = trial.bind_all(leader, 1) + assert_binds_exactly(trial, rendered.pod, 2 * len(hosts) - 1)
    assert {node[HOST] for node in bound} == hosts
    assert rendered.runner.caps.cap == 8
