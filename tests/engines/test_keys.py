"""What each key of a scale set renders, and what is rendered without it."""

import pytest

from tests.engines.defs import CLAIM, SIZE, fleet, main, pod, runner_pod
from tests.support.pods import load_all
from tests.support.sandbox import CLUSTERS, SETTINGS

NOVOLUME, DIND, BARE = "container_mode: kubernetes-novolume", "container_mode: dind", "bare: true"
VOLUME = f"container_mode: kubernetes\nallow: {{unreserved-job-pod: each has its node}}\n{CLAIM}"
RAY = "engine: ray\nray: {image: 'rayproject/ray:2.50.0'}"
WINDOWS = "os: windows\nimage: own"
GONE = "{$patch: delete}"
SPEC = "values template spec"
RUNNER, DAEMON, JOB = f"{SPEC} containers runner", f"{SPEC} initContainers dind", "job spec containers $job"
WORKER = "RayCluster spec workerGroupSpecs 0 template spec"
TIMEOUT = f"{RUNNER} env ACTIONS_RUNNER_PREPARE_JOB_TIMEOUT_SECONDS value"
SHM = f"{SPEC} volumes fleetgen-shm emptyDir"
CLAIMED = "values containerMode kubernetesModeWorkVolumeClaim"
REQUESTS = {"cpu": "2", "memory": "4Gi"}
SECRET = {"secretKeyRef": {"name": "a", "key": "b"}}
DOCKERD = ["dockerd", "--host=unix:///var/run/docker.sock", "--group=123"]


def rendered(project):
    """The chart's values, the release, the hook's template, and other objects by their kind."""
    files = {path: load_all(text)[0] for path, text in project.files("main").items()}
    found = {one["kind"]: one for one in files.values() if "kind" in one}
    if "values/r.yaml" in files:
        found["values"] = files["values/r.yaml"]
    if "helmfile.yaml" in files:
        found["release"] = files["helmfile.yaml"]["releases"][0]
    return found | ({"job": project.job_pod("main", "r")} if "ConfigMap" in found else {})


def at(data, path):
    """Items of a list go by their name or their number. None if there is nothing."""
    for step in path.split():
        if isinstance(data, list):
            data = {one.get("name", str(number)): one for number, one in enumerate(data)}
        if step not in data:
            return None
        data = data[step]
    return data


def case(name, keys, expected, arc_runners=""):
    return pytest.param(keys, arc_runners and f"arc-runners: {{{arc_runners}}}", expected, id=name)


CASES = [
    case(
        "names by default",
        [],
        {"release name": "arc-r", "release namespace": "arc-runners", "values runnerScaleSetName": "ci-r"},
        "runner_name_prefix: ci-",
    ),
    case("release_name", ["release_name: old"], {"release name": "old", "values runnerScaleSetName": "r"}),
    case(
        "scale_set_name has no prefix",
        ["scale_set_name: big"],
        {"release name": "arc-r", "values runnerScaleSetName": "big"},
        "runner_name_prefix: ci-",
    ),
    case("labels", ["labels: [linux, '1e3']"], {"values scaleSetLabels": ["linux", "1e3"]}),
    case(
        "namespace",
        [NOVOLUME, "namespace: own"],
        dict.fromkeys(("release namespace", "ConfigMap metadata namespace"), "own"),
    ),
    case(
        "a repository and its Secret",
        ["github_config_url: https://github.com/a/b", "github_secret_name: own"],
        {
            "values githubConfigUrl": "https://github.com/a/b",
            "values githubConfigSecret": "own",
            "values runnerGroup": "default",
        },
        "runner_group: ci",
    ),
    case(
        "os",
        [WINDOWS],
        {
            f"{SPEC} nodeSelector": {"kubernetes.io/os": "windows"},
            f"{SPEC} tolerations 0 key": "node.kubernetes.io/os",
            f"{RUNNER} command": None,
        },
    ),
    case("command by default", [], {f"{RUNNER} command": ["/home/runner/run.sh"]}),
    case("command", ["command: [go]"], {f"{RUNNER} command": ["go"]}, pod(main("command: [theirs]"))),
    case("the image's entry point", ["image: own", "command: []"], {f"{RUNNER} command": None}, "command: [theirs]"),
    case(
        "work_volume goes over the cluster's",
        [VOLUME],
        {f"{CLAIMED} storageClassName": "fast", f"{CLAIMED} resources requests storage": "1Gi"},
        "work_volume: {storageClassName: fast, resources: {requests: {storage: 9Gi}}}",
    ),
    case(
        "docker",
        [DIND, "docker: {image: 'docker:28-dind', mtu: 1400, args: [--debug], vcpu: 3}"],
        {
            f"{DAEMON} image": "docker:28-dind",
            f"{DAEMON} resources": {side: {"cpu": "3", "memory": "2Gi"} for side in ("requests", "limits")},
            f"{DAEMON} args": [
                *DOCKERD,
                "--registry-mirror=https://mirror.test",
                "--mtu=1400",
                "--default-network-opt=bridge=com.docker.network.driver.mtu=1400",
                "--debug",
            ],
        },
        "docker: {registry_mirrors: ['https://mirror.test'], vcpu: 1, memory: 2Gi}",
    ),
    case("the cluster's docker without dind", [], {f"{SPEC} initContainers": None}, "docker: {mtu: 1400}"),
    case(
        "chart-dind",
        ["container_mode: chart-dind"],
        {"values containerMode": {"type": "dind"}, f"{SPEC} initContainers": None},
    ),
    case("limits by default", [], {f"{RUNNER} resources": {"requests": REQUESTS, "limits": REQUESTS}}),
    case("one limit", ["limits: {vcpu: 4}"], {f"{RUNNER} resources limits": {"cpu": "4", "memory": "4Gi"}}),
    case("one limit left out", ["limits: {vcpu: none}"], {f"{RUNNER} resources limits": {"memory": "4Gi"}}),
    case(
        "no limits, whatever the cluster's block says",
        ["limits: none"],
        {f"{RUNNER} resources": {"requests": REQUESTS}},
        pod(main("resources: {limits: {cpu: 8}}")),
    ),
    case(
        "no limits but on accelerators",
        ["limits: none", "gpu: 1"],
        {f"{RUNNER} resources limits": {"nvidia.com/gpu": "1"}},
    ),
    case("limits of a job pod", [NOVOLUME, "limits: {memory: 8Gi}"], {f"{JOB} resources limits memory": "8Gi"}),
    case("limits of a Ray worker", [RAY, "limits: none"], {f"{WORKER} containers ray-worker resources limits": None}),
    case(
        "shm_size",
        ["shm_size: 1Gi"],
        {SHM: {"medium": "Memory", "sizeLimit": "1Gi"}, f"{RUNNER} volumeMounts fleetgen-shm mountPath": "/dev/shm"},
    ),
    case("shm for several accelerators", ["gpu: 2"], {SHM: {"medium": "Memory"}}),
    case(
        "shm in the job pod",
        [NOVOLUME, "gpu: 2"],
        {SHM: None, f"{JOB} volumeMounts fleetgen-shm mountPath": "/dev/shm"},
    ),
    case("no shm for one accelerator", ["gpu: 1"], {SHM: None}),
    case("no shm if refused", ["gpu: 2", "shm_size: none"], {SHM: None}),
    case("no shm if bare", ["gpu: 2", BARE], {SHM: None}),
    case("no shm where KubeRay adds one", [RAY, "gpu: 2"], {f"{WORKER} volumes": None}),
    case(
        "no shm beside one's own",
        [
            "gpu: 2",
            pod(
                f"volumes: [{{name: own, emptyDir: {{}}}}], {main('volumeMounts: [{name: own, mountPath: /dev/shm/}]')}"
            ),
        ],
        {f"{SPEC} volumes": [{"name": "own", "emptyDir": {}}]},
    ),
    case(
        "valueFrom",
        ["env: {A: {valueFrom: {secretKeyRef: {name: a, key: b}}}}"],
        {f"{RUNNER} env": [{"name": "A", "valueFrom": SECRET}]},
        pod(main("env: [{name: A, value: theirs}]")),
    ),
    case("the timeout by default", [NOVOLUME], {TIMEOUT: "7200", f"{JOB} env": None}),
    case("prepare_job_timeout", [VOLUME], {TIMEOUT: "1800"}, "prepare_job_timeout: 30m"),
    case("the timeout of a bare def", [NOVOLUME, BARE], {TIMEOUT: "60"}, "prepare_job_timeout: 1m"),
    case(
        "a timeout of one's own",
        [NOVOLUME, runner_pod(main("env: [{name: ACTIONS_RUNNER_PREPARE_JOB_TIMEOUT_SECONDS, value: '5'}]"))],
        {TIMEOUT: "5"},
    ),
    case("no timeout without a hook", [DIND], {TIMEOUT: None}),
    case("fsGroup by default", [VOLUME], {f"{SPEC} securityContext": {"fsGroup": 1001}}),
    case(
        "an fsGroup of one's own",
        [VOLUME, runner_pod("securityContext: {fsGroup: 5}")],
        {f"{SPEC} securityContext fsGroup": 5},
    ),
    case("no fsGroup without a volume", [NOVOLUME], {f"{SPEC} securityContext": None}),
    case(
        "a sized limit_range",
        [NOVOLUME],
        {
            f"LimitRange spec limits 0 {side}": {"cpu": "100m", "memory": "1Gi"}
            for side in ("default", "defaultRequest")
        },
        "limit_range: {memory: 1Gi}",
    ),
    case(
        "bare",
        [NOVOLUME, BARE],
        dict.fromkeys(
            (
                *("values labels", "values minRunners", "values runnerGroup", "values template metadata", TIMEOUT),
                *("job metadata", "ConfigMap metadata labels", "release labels", "LimitRange"),
            )
        ),
    ),
    case(
        "bare keeps what is set",
        [
            BARE,
            "min_runners: 0",
            "runner_group: default",
            pod(main("image: side, resources: {requests: {cpu: 1}}", "side")),
        ],
        {"values minRunners": 0, "values runnerGroup": "default", f"{SPEC} containers side resources limits": None},
    ),
    *(
        case(
            f"no job_pod in {mode.split()[1]} mode",
            [mode, "job_pod: false", "image: own"],
            {f"{RUNNER} resources requests": REQUESTS, f"{RUNNER} image": "own", "ConfigMap": None, "LimitRange": None},
        )
        for mode in (NOVOLUME, VOLUME)
    ),
    case(
        "deleting a built-in key",
        [f"pod: {{metadata: {{annotations: {{karpenter.sh/do-not-disrupt: {GONE}}}}}}}", f"values: {{labels: {GONE}}}"],
        {"values template metadata annotations": None, "values labels": None},
    ),
    case(
        "deleting an inherited item",
        [pod(main("env: [{name: A, $patch: delete}]"))],
        {f"{RUNNER} env": [{"name": "B", "value": "b"}]},
        pod(main("env: [{name: A, value: a}, {name: B, value: b}]")),
    ),
    case(
        "deleting what is not there", [pod(f"securityContext: {{fsGroup: {GONE}}}")], {f"{SPEC} securityContext": None}
    ),
    case("deleting the default shm", ["gpu: 2", pod(f"volumes: {GONE}, {main(f'volumeMounts: {GONE}')}")], {SHM: None}),
]


@pytest.mark.parametrize(("keys", "cluster", "expected"), CASES)
def test_a_key_renders_what_it_says(tmp_path, keys, cluster, expected):
    found = rendered(fleet(tmp_path, SIZE, *keys, cluster=cluster))
    assert {path: at(found, path) for path in expected} == expected


def empty_fields(data):
    entries = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, value in entries:
        yield from (
            [key] if value in (None, {}, []) and key not in ("emptyDir", "rayStartParams") else empty_fields(value)
        )


@pytest.mark.parametrize(
    ("keys", "cluster"),
    [
        ([RAY, "vcpu: 1"], ""),
        ([BARE], "arc: {delivery: argocd}"),
        ([BARE, DIND], "arc: {delivery: flux}"),
        ([BARE, NOVOLUME], "arc-runners: {limit_range: true}"),
    ],
)
def test_a_def_without_size_or_nodes_renders_no_empty_field_and_no_scheduler(tmp_path, keys, cluster):
    found = rendered(fleet(tmp_path, *keys, cluster=cluster))
    assert list(empty_fields(found)) == []
    assert "schedulerName" not in str(found)


@pytest.mark.parametrize(
    ("keys", "rule", "marked"),
    [
        (["os: windows"], "missing-key", "windows"),
        ([WINDOWS, DIND], "unsupported-by-engine", "windows"),
        (["docker: {mtu: 1400}"], "unsupported-by-engine", "docker"),
        ([CLAIM], "unsupported-by-engine", "work_volume"),
        (["container_mode: kubernetes", "work_volume: {storageClassName: a}"], "missing-key", "work_volume"),
        (["container_mode: kubernetes", runner_pod("volumes: [{name: a, emptyDir: {}}]")], "missing-key", "main"),
        (["limits: {vcpu: 1}"], "invalid-value", "2"),
    ],
)
def test_a_key_that_cannot_work_is_refused(tmp_path, keys, rule, marked):
    project = fleet(tmp_path, SIZE, *keys)
    assert project.marked(project.finding(rule)) == marked


OWN_TEMPLATE = (
    "job_pod: false\ninstance_type: m7i.8xlarge",
    "env: {ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE: /hook/pod.yaml}",
    pod(
        f"volumes: [{{name: hook, configMap: {{name: own}}}}], {main('volumeMounts: [{name: hook, mountPath: /hook}]')}"
    ),
)
CONFIG_MAP = """\
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: own, namespace: arc-runners}
    data:
      pod.yaml: |
        spec:
          nodeSelector: {node.kubernetes.io/instance-type: m7i.8xlarge}
          containers:
            - {name: $job, resources: {requests: {cpu: CPUS}}}
    """


@pytest.mark.parametrize("mode", [NOVOLUME, VOLUME], ids=["novolume", "volume"])
@pytest.mark.parametrize(
    ("keys", "existing", "rules"),
    [
        (OWN_TEMPLATE, CONFIG_MAP.replace("CPUS", "4"), []),
        (OWN_TEMPLATE, CONFIG_MAP.replace("CPUS", "400"), ["does-not-fit"]),
        (OWN_TEMPLATE, "", ["not-checked"]),
        (OWN_TEMPLATE[:1], "", []),
    ],
    ids=["seen", "seen and too large", "not seen", "absent"],
)
def test_a_hook_template_of_ones_own_is_judged_if_it_can_be_seen(tmp_path, mode, keys, existing, rules):
    findings = fleet(tmp_path, SIZE, mode, *keys, existing=existing).findings()
    assert [one.rule for one in findings if one.rule != "unused-allow"] == rules


def test_a_sites_own_key_keeps_its_meaning_where_fleetgen_now_has_one_of_that_name(tmp_path):
    project = fleet(tmp_path, SIZE, "labels: {team: ml}", "os: ubuntu")
    project.write(SETTINGS, "extra_keys: {runner: {labels: true, os: true}}")
    values = rendered(project.extend("arc/values.yaml.j2", annotations="      os: {{ runner.extra.os }}"))["values"]
    assert (values["template"]["metadata"]["annotations"], values.get("scaleSetLabels")) == ({"os": "ubuntu"}, None)


def test_node_role_replaces_the_one_named_after_the_cluster(project):
    def roles(cluster):
        documents = (one for text in project.files(cluster).values() for one in load_all(text))
        return {one["spec"]["role"] for one in documents if one.get("kind") == "EC2NodeClass"}

    project.append(CLUSTERS, "nodepools: {node_role: own}", indent=4)
    assert (roles("east"), roles("west")) == ({"east-node-role"}, {"own"})
