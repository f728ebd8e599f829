"""The real kube-scheduler binds exactly as many pods as fleetgen predicts, and only where they may go."""

import random
from collections import Counter

import pytest
import yaml

from fleetgen.reports.capacity import capacity_data
from tests.support.deployment import TYPE, Deployment, NodeKind
from tests.support.drafts import HOST, RACK, ZONE, prediction
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SMALL, Sandbox
from tests.support.scheduling import pinned, trial_on

pytestmark = pytest.mark.slow


def gke_node(name, taint, size, labels):
    """With its default taint, at its nominal size: what GKE reserves does not change the example's counts."""
    key, value = taint.split("=")
    return NodeKind(
        {TYPE: name} | labels, [{"key": key, "value": value, "effect": "NoSchedule"}], size | {"pods": "110"}
    )


GKE_NODES = [
    gke_node(
        "ct6e-standard-8t",
        "google.com/tpu=present",
        {"cpu": "360", "memory": "1440Gi", "google.com/tpu": "8"},
        {"cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice", "cloud.google.com/gke-tpu-topology": "2x4"},
    ),
    gke_node("g2-standard-24", "nvidia.com/gpu=present", {"cpu": "24", "memory": "96Gi", "nvidia.com/gpu": "2"}, {}),
    gke_node(
        "c4a-standard-16", "kubernetes.io/arch=arm64", {"cpu": "16", "memory": "64Gi"}, {"kubernetes.io/arch": "arm64"}
    ),
]


@pytest.fixture
def trial(plane):
    with trial_on(plane) as running:
        yield running


def deployed(project, cluster, runner, built=None):
    built = built or project.build()
    assert not built.has_errors, built.findings
    return Deployment(project, built.files[cluster], cluster, runner)


def started(trial, deployment, nodes=2):
    deployment.set_up(trial, nodes)
    return deployment.fill(trial)


def test_each_shape_of_the_example_fills_its_nodes_as_predicted(plane, example):
    built, tried = example.build(), {}
    for fit in capacity_data(built)["fits"]:
        cluster, name = fit["cluster"], fit["runner"]
        if name in tried or name in ("sweep", "infer", "v5p-64"):  # Parsl and a link scan
            continue
        deployment = deployed(example, cluster, name, built)
        deployment.kinds += GKE_NODES
        with trial_on(plane) as trial:
            tried[name] = len(started(trial, deployment))
        per_node, holds = prediction(built, name, cluster)
        assert tried[name] == (2 * per_node[deployment.runner["instance_type"]] if holds is None else holds), name
    assert len(tried) == 13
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

    def fit():
        keys = {"name": "x", "instance_type": kind, "node_fleet": "x", "container_mode": mode, **size}
        built = project.write(
            ARM, yaml.safe_dump({"runner": keys | {"pod": {"spec": yaml.safe_load(sidecar)}}})
        ).build()
        return next(one for one in capacity_data(built)["fits"] if (one["cluster"], one["runner"]) == ("east", "x"))

    small, count = fit(), chance.randrange(2, 6)
    others = small["per_runner"][limit] - dict(zip(LIMITS, [1000, 2**30, 2 * 2**30, 1], strict=True))[limit]
    largest = small["free"][limit] // count - others + over
    key, text = {"cpu": ("vcpu", f"{largest}m"), "memory": ("memory", largest), "nvidia.com/gpu": ("gpu", largest)}.get(
        limit, ("disk_size", f"{largest / 1000:.3f}k")
    )
    size[key] = text
    return project, fit()["per_node"], count, over


@pytest.mark.parametrize("seed", range(32))
def test_a_random_shape_at_a_boundary_binds_as_predicted(trial, tmp_path, seed):
    project, per_node, count, over = random_shape(tmp_path, seed)
    assert (per_node < count) == bool(over)
    assert len(started(trial, deployed(project, "east", "x"), nodes=1)) == per_node


def test_the_pod_limit_binds_as_predicted(trial, project):
    project.replace(ARM, "vcpu: 6", "vcpu: 10m").replace(ARM, "24Gi", "16Mi").append(ARM, "container_mode: none")
    built = project.replace(CLUSTERS, "1536Mi}", "1536Mi, pods: 5}").build()
    assert prediction(built, "arm", "east") == ({"t4g.2xlarge": 53}, None)
    assert len(started(trial, deployed(project, "east", "arm", built), nodes=1)) == 53


@pytest.mark.parametrize(("owner", "other"), [("x86-release", "x86-8"), ("x86-8", "x86-release")])
def test_release_nodes_and_ordinary_nodes_take_only_their_own_runners(trial, example, owner, other):
    built = example.build()
    owner, other = (deployed(example, "prod-ue2", name, built) for name in (owner, other))
    owner.set_up(trial, nodes=1)
    assert trial.schedule(other.work_pod) is None
    assert trial.schedule(owner.work_pod)


def located(project, location):
    project.replace(H100, "west: 48", "west: auto").append(H100, f"location: {location}")
    project.replace(H100, "gpu: 1", "gpu: 4").replace(CLUSTERS, "  east:\n", "  east:\n    modules: [pools]\n")
    project.replace(CLUSTERS, "nodes: 4,", 'hosts: "a[1-4]",').replace(CLUSTERS, "nodes: 2,", 'hosts: "c[1-2]",')
    project.append(CLUSTERS, "- {instance_type: p5.48xlarge, hosts: c3, location: {zone: us-west-1c, rack: r2}}", 6)
    return deployed(project, "west", "h100")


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
def test_pods_go_only_where_their_location_allows(trial, project, location, label, expected):
    deployment = located(project, location)
    assert Counter(node[label] for node in started(trial, deployment)) == expected
    assert deployment.cap == sum(expected.values())


@pytest.mark.parametrize(("first", "hosts"), [("a1", {"a1", "a2", "a3", "a4"}), ("c1", {"c1", "c2"})])
def test_within_keeps_pods_in_the_first_ones_rack_though_its_name_repeats(trial, project, first, hosts):
    deployment = located(project, "{within: rack}")
    deployment.set_up(trial)
    node = next(name for name, labels in trial.nodes.items() if labels[HOST] == first)
    bound = [trial.schedule(pinned(deployment.work_pod, node))]
    bound += iter(lambda: trial.schedule(deployment.work_pod), None)
    assert Counter(trial.nodes[pod.node][HOST] for pod in bound) == dict.fromkeys(hosts, 2)
    assert deployment.cap == 8
