"""What a def can say of a RayCluster, and what is refused in one, whoever wrote it."""

import json
import subprocess

import pytest
import yaml

from fleetgen.engines.ray.parameters import OPTIONS
from fleetgen.kubernetes.merge import overlaid
from tests.support.autoscaler import node_types
from tests.support.foreign import linted

FILE = "manifests/lab/ray-cluster.yaml"
IMAGE = "rayproject/ray:2.61.0"


def pod(name, **container):
    limits = {"limits": {"cpu": "1", "memory": "2Gi"}}
    return {"spec": {"containers": [{"name": name, "image": IMAGE, "resources": limits, **container}]}}


def cluster_spec(spec=(), head=(), group=()):
    workers = {"groupName": "work", "replicas": 1, "minReplicas": 1, "maxReplicas": 3, "template": pod("ray-worker")}
    groups = {"headGroupSpec": overlaid({"template": pod("ray-head")}, dict(head))}
    return groups | {"workerGroupSpecs": [overlaid(workers, dict(group))]} | dict(spec)


def an_object(kind="RayCluster", name="study", own=(), **parts):
    spec = cluster_spec(**parts)
    spec = {"RayCluster": spec, "RayService": {"rayClusterConfig": spec}}.get(kind, {"rayClusterSpec": spec}) | dict(
        own
    )
    spec = {"schedule": "0 * * * *", "jobTemplate": spec} if kind == "RayCronJob" else spec
    return {"apiVersion": "ray.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


@pytest.fixture
def checks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda **parts: [
        finding.name.rpartition("/")[2] for finding in linted({"ray.yaml": yaml.safe_dump(an_object(**parts))}).findings
    ]


def parameters(**given):
    return {"rayStartParams": {name.replace("_", "-"): value for name, value in given.items()}}


def container(name, **fields):
    return {"template": {"spec": {"containers": [{"name": name, **fields}]}}}


SCALING = {"enableInTreeAutoscaling": True}
SECOND = SCALING | {"autoscalerOptions": {"version": "v2"}}
OWN_IP = container("ray-worker", env=[{"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}])
GAUDI = container("ray-worker", resources={"limits": {"habana.ai/gaudi": 8}})
NO_CPU = container("ray-worker", resources={"limits": {"cpu": {"$patch": "delete"}}})
REDIS = container("ray-head", env=[{"name": "RAY_REDIS_ADDRESS", "value": "redis:6379"}])
OLD = {"head": container("ray-head", image="rayproject/ray:2.46.0")}
OLD |= {"group": container("ray-worker", image="rayproject/ray:2.46.0")}

WRONG_AND_RIGHT = [
    ("min-above-max", {"group": {"minReplicas": 5}}, {"group": {"minReplicas": 3}}),
    ("unknown-key", {"group": {"maxReplica": 5}}, {}),
    ("cluster-name-too-long", {"kind": "RayJob", "name": "a" * 48}, {"name": "a" * 53}),
    ("is-no-name-for-a-service", {"name": "1st"}, {"name": "{{ name }}"}),
    ("group-is-refused", {"group": parameters(labels="a=b")}, {"group": {"labels": {"a": "b"}}}),
    (
        "group-is-refused",
        {"head": parameters(num_cpus="0") | {"resources": {"licence": "1"}}},
        {"head": {"resources": {"CPU": "0", "licence": "1"}}},
    ),
    (
        "group-is-refused",
        {"spec": SCALING, "group": {"idleTimeoutSeconds": 60}},
        {"spec": SECOND, "group": {"idleTimeoutSeconds": 60}},
    ),
    (
        "cluster-is-refused",
        {"spec": {"authOptions": {"mode": "token"}}},
        {"spec": {"authOptions": {"mode": "token"}, "rayVersion": "2.61.0"}},
    ),
    ("redis-is-set-in-two-ways", {"head": REDIS}, {"spec": {"gcsFaultToleranceOptions": {"redisAddress": "redis:1"}}}),
    (
        "job-is-refused",
        {"kind": "RayCronJob", "own": {"ttlSecondsAfterFinished": 60}},
        {"kind": "RayCronJob", "own": {"ttlSecondsAfterFinished": 60, "shutdownAfterJobFinishes": True}},
    ),
    (
        "job-is-refused",
        {"kind": "RayJob", "own": {"rayClusterSpec": None}},
        {"kind": "RayJob", "own": {"rayClusterSpec": None, "clusterSelector": {"ray.io/cluster": "study"}}},
    ),
    (
        "service-is-refused",
        {"kind": "RayService", "head": {"headService": {"metadata": {"name": "own"}}}},
        {"head": {"headService": {"metadata": {"name": "own"}}}},
    ),
    ("is-no-option-of-ray", {"head": {"rayStartParams": {"num_cpus": "0"}}}, {"head": parameters(old="false")}),
    ("is-no-option-of-ray", {"group": parameters(port="6379")}, {"head": parameters(port="6379")}),
    ("start-parameter-is-garbled", {"group": parameters(num_cpus="0.5")}, {"group": parameters(num_cpus="$(nproc)")}),
    (
        "start-parameter-names-no-variable",
        {"group": parameters(node_ip_address="$IP")},
        {"group": parameters(node_ip_address="$IP") | OWN_IP},
    ),
    (
        "disagrees-with-its-head",
        {"head": parameters(port="6380"), "group": parameters(address="study-head-svc:6379")},
        {"head": parameters(port="6380"), "group": parameters(address="study-head-svc:6380")},
    ),
    (
        "disagrees-with-its-head",
        {"head": parameters(redis_password="a"), "group": parameters(redis_password="b")},
        {"head": parameters(redis_password="a"), "group": parameters(redis_password="a")},
    ),
    ("differs-from-its-head", {"kind": "RayService", "group": OLD["group"]}, {"kind": "RayService", **OLD}),
    ("is-probed-as-a-newer-ray", OLD | {"spec": {"rayVersion": "2.53.0"}}, OLD | {"spec": {"rayVersion": "2.52.0"}}),
    ("stops-the-autoscaler", {"spec": SCALING, "group": NO_CPU}, {"group": NO_CPU}),
    (
        "hides-accelerators-from-the-autoscaler",
        {"spec": SCALING, "group": GAUDI},
        {"spec": SCALING, "group": GAUDI | {"resources": {"HPU": "8"}}},
    ),
    (
        "starts-no-worker",
        {"head": parameters(num_cpus="0"), "group": {"replicas": 0, "minReplicas": 0}},
        {"group": {"replicas": 0, "minReplicas": 0}},
    ),
    (
        "api-server",
        {"kind": "RayJob", "group": container("ray-worker", volumeMounts=[{"name": "none", "mountPath": "/a"}])},
        {"kind": "RayJob", "group": {"maxReplicas": "${MOST}"}},
    ),
]


@pytest.mark.parametrize(("check", "wrong", "right"), WRONG_AND_RIGHT)
def test_a_mistake_is_found_and_what_is_nearly_the_same_is_not(checks, check, wrong, right):
    assert (checks(**wrong), checks(**right)) == ([check], [])


def test_two_groups_cannot_have_one_name(checks):
    assert checks(spec={"workerGroupSpecs": cluster_spec()["workerGroupSpecs"] * 2}) == ["repeats-a-group"]


@pytest.mark.parametrize(
    "value", ['{"a": 1}', '{"a":1}', """'{"a": 1}'""", r'"{\"a\": 1}"', '"{"a": 1}"', "'{a: 1}'", "'[1]'", "{", "'a;b"]
)
def test_resources_are_garbled_if_bash_garbles_them(checks, value):
    printed = subprocess.run(
        ["bash", "-c", f"printf '%s\\0' --resources={value}"], capture_output=True, text=True
    ).stdout
    is_intact = printed == '--resources={"a": 1}\0'
    assert checks(group=parameters(resources=value)) == ([] if is_intact else ["start-parameter-is-garbled"])


def test_the_hint_for_garbled_resources_works(tmp_path, monkeypatch, checks):
    [found] = linted({"ray.yaml": yaml.safe_dump(an_object(group=parameters(resources='{"a": 1}')))}).findings
    assert checks(group=parameters(resources=json.loads(found.hint.removeprefix("write ")))) == []


def test_the_options_are_those_of_ray():
    start = pytest.importorskip("ray.scripts.scripts").start
    assert {name[2:] for option in start.params for name in option.opts if name.startswith("--")} == set(OPTIONS)


def test_an_example_counts_only_if_there_is_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert linted({"examples/ray.yaml": yaml.safe_dump(an_object(name="1st"))}).findings != []
    assert linted({"ray.yaml": yaml.safe_dump(an_object())}).findings == []


def test_a_ray_cluster_that_is_no_yaml_is_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [found.rule for found in linted({"ray.yaml": yaml.safe_dump(an_object()) + "a: ["}).findings] == [
        "yaml-syntax"
    ]


def test_a_bare_def_gives_exactly_the_spec_that_it_says(lab):
    ports = {"ports": [{"name": "gcs", "containerPort": 6379}]}
    head = {
        "memory": "2Gi",
        "start_params": {"dashboard-host": "0.0.0.0"},
        "pod": container("ray-head", **ports)["template"],
    }
    ray = {"bare": True, "autoscaling": False, "head": head, "start_params": {"num-cpus": 2}, "group": {"replicas": 2}}
    ray["cluster"] = {"metadata": {"name": "study"}, "spec": {"suspend": False}}
    runner = {"name": "work", "engine": "ray", "vcpu": 1, "memory": "2Gi", "min_runners": 1, "max_runners": 3}
    machine = {"machine": {"name": "box", "vcpu": 8, "memory": "16Gi"}}
    [rendered] = (
        lab.define("ray")
        .write("defs/lab/work.yaml", yaml.safe_dump_all([machine, {"runner": runner | {"ray": ray}}]))
        .documents("lab", FILE)
    )

    requests = {"resources": {"requests": {"cpu": "1", "memory": "2Gi"}}}
    assert rendered["metadata"] == {"name": "study", "namespace": "ray"}
    assert rendered["spec"] == cluster_spec(
        {"rayVersion": "2.61.0", "suspend": False},
        parameters(dashboard_host="0.0.0.0") | container("ray-head", **ports, **requests),
        parameters(num_cpus="2") | {"replicas": 2} | container("ray-worker", **requests),
    )


def test_a_finding_in_a_start_parameter_points_to_the_def(lab):
    lab.define("ray", ray={"start_params": {"num-cpus": "half"}})
    assert [lab.marked(finding) for finding in lab.findings() if finding.is_error] == ["half"]


@pytest.mark.parametrize(
    ("image", "version"), [("acme.dev/rayproject/ray:2.61.0-gpu", "2.61.0"), ("acme/a:25.3.1", None)]
)
def test_only_the_tag_of_rays_own_image_is_its_version(lab, image, version):
    lab.define("ray").replace("clusters.yaml", IMAGE, image)
    assert lab.documents("lab", FILE)[0]["spec"].get("rayVersion") == version


def with_accelerators(lab, resource, cores=0, **keys):
    more = f"\n  resources: {{aws.amazon.com/neuroncore: {cores}}}" if cores else ""
    return lab.define("ray", **keys).replace(
        "defs/lab/work.yaml", "count: 2", f"count: 2\n    resource: {resource}{more}"
    )


@pytest.mark.parametrize(
    ("resource", "cores", "seen"),
    [
        ("nvidia.com/mig-1g.10gb", 0, {"GPU": 2}),
        ("gpu.intel.com/i915", 0, {"GPU": 2}),
        ("habana.ai/gaudi", 0, {"HPU": 2}),
        ("aws.amazon.com/neuron", 8, {"neuron_cores": 8}),
        ("aws.amazon.com/neuroncore", 0, {"neuron_cores": 2}),
    ],
)
def test_the_autoscaler_sees_every_kind_of_accelerator(lab, resource, cores, seen):
    pytest.importorskip("ray")
    assert with_accelerators(lab, resource, cores).rules() == ["nothing-reserved"]
    assert node_types(lab.files("lab")[FILE])["work"] == {"CPU": 8, "memory": 8 * 2**30, **seen}


@pytest.mark.parametrize(
    ("resource", "keys"),
    [
        ("acme.dev/fpga", {}),
        ("aws.amazon.com/neuron", {}),
        ("nvidia.com/gpu", {"ray": {"start_params": {"num-gpus": 0}}}),
        ("nvidia.com/gpu", {"pod": container("ray-worker", env=[{"name": "PYTHONPATH", "value": "/app"}])["template"]}),
    ],
)
def test_affinity_is_refused_where_no_task_would_be_pinned(lab, resource, keys):
    with_accelerators(lab, resource, accelerator_cpus=["0", "1"], **keys)
    assert [finding.name for finding in lab.findings() if finding.is_error] == ["invalid-value/cannot-be-pinned"]


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        ("r1n", "r1n", ["topology.kubernetes.io/zone", "acme.dev/rack"]),
        ("rack: r1\n        zone: hall", "rack: r1", ["acme.dev/rack"]),
    ],
)
def test_within_asks_only_for_labels_that_all_nodes_have(lab, old, new, keys):
    lab.define("ray", location={"within": "rack"}).replace("clusters.yaml", old, new)
    lab.append("clusters.yaml", "location_labels: {rack: acme.dev/rack}", indent=4)
    affinity = lab.documents("lab", FILE)[0]["spec"]["workerGroupSpecs"][0]["template"]["spec"]["affinity"]
    assert [term["topologyKey"] for terms in affinity["podAffinity"].values() for term in terms] == keys
