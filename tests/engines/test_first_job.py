"""Each fault is reported at its line, its hint gives a project without findings, and its near misses are accepted."""

from typing import NamedTuple

import pytest

from tests.engines.defs import CLAIM, DEF, LIMITED, SIZE, define, fleet, main, pod, runner_pod
from tests.support.sandbox import CLUSTERS, POOLS

FAILS, MAY_FAIL, IGNORED = "first-job-fails", "first-job-may-fail", "chart-ignores"
NOVOLUME, DIND = "container_mode: kubernetes-novolume", "container_mode: dind"
VOLUME = "container_mode: kubernetes\nallow: {unreserved-job-pod: each has its node}"
RAY = "engine: ray"
GITHUBS = "ghcr.io/actions/actions-runner"
ROOT = "securityContext: {runAsUser: 0}"
NOT_ROOT = "securityContext: {runAsNonRoot: true, runAsUser: 1001}"
AS_ROOT = 'env: {RUNNER_ALLOW_RUNASROOT: "1"}'
READ_ONLY = "securityContext: {readOnlyRootFilesystem: true}"
COPYING = "initContainers: [{name: copy, image: own, volumeMounts: [{name: own, mountPath: /copy}]}]"
WINDOWS = "node_selector: {kubernetes.io/os: windows}"
BINDING = """\
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: hook, namespace: arc-runners}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hook}
    subjects: [{kind: ServiceAccount, name: ci, namespace: arc-runners}]
    """


def daemon(fields):
    return pod(f"initContainers: [{{name: dind, {fields}}}]")


class Fault(NamedTuple):
    rule: str
    keys: list[str]
    marked: str
    """The text under the caret."""
    fixes: dict[str, list[str]]
    """By the words of the hint that say so, the keys after each fix."""
    cluster: str = ""


def mounting(path, fields="tty: true"):
    return "volumes: [{name: own, emptyDir: {}}], " + main(
        f"{fields}, volumeMounts: [{{name: own, mountPath: {path}}}]"
    )


FAULTS = {
    "a read-only home": Fault(
        FAILS,
        [pod(mounting("/home/runner/_work", READ_ONLY))],
        "true",
        {"remove it": [], "in an init container": [pod(f"{COPYING}, {mounting('/home/runner', READ_ONLY)}")]},
    ),
    "an empty home": Fault(
        FAILS,
        [pod(mounting("/home/runner/"))],
        "/home/runner/",
        {
            "at /home/runner/_work": [pod(mounting("/home/runner/_work"))],
            "in an init container": [pod(f"{COPYING}, {mounting('/home/runner')}")],
        },
    ),
    "no token": Fault(
        FAILS,
        [NOVOLUME, runner_pod("automountServiceAccountToken: false")],
        "false",
        {"remove it": [NOVOLUME], "on the job pod": [NOVOLUME, pod("automountServiceAccountToken: false")]},
    ),
    "an account without a Role": Fault(
        MAY_FAIL,
        [NOVOLUME, runner_pod("serviceAccountName: ci")],
        "ci",
        {
            "on the job pod": [NOVOLUME, pod("serviceAccountName: ci")],
            "allow": [NOVOLUME, runner_pod("serviceAccountName: ci"), f"allow: {{{MAY_FAIL}: it has a Role}}"],
        },
    ),
    "work is no claim": Fault(
        FAILS,
        [VOLUME, runner_pod("volumes: [{name: work, emptyDir: {}}]")],
        "work",
        {"remove this volume, and set work_volume": [VOLUME, CLAIM]},
    ),
    "a claim for one pod": Fault(
        FAILS,
        [VOLUME, CLAIM.replace("Once", "OncePod")],
        "ReadWriteOncePod",
        {"write ReadWriteOnce": [VOLUME, CLAIM]},
    ),
    "no fsGroup": Fault(
        MAY_FAIL,
        [VOLUME, CLAIM, "bare: true"],
        "kubernetes",
        {"{fsGroup: 1001}": [VOLUME, CLAIM, "bare: true", runner_pod("securityContext: {fsGroup: 1001}")]},
    ),
    "a user by name": Fault(
        FAILS, [pod("securityContext: {runAsNonRoot: true}")], "true", {"add runAsUser: 1001": [pod(NOT_ROOT)]}
    ),
    "a user by name in an init container": Fault(
        FAILS,
        [DIND, pod("initContainers: [{name: init-dind-externals, securityContext: {runAsNonRoot: true}}]")],
        "true",
        {"add runAsUser: 1001": [DIND, pod(f"initContainers: [{{name: init-dind-externals, {NOT_ROOT}}}]")]},
    ),
    "root and not root": Fault(
        FAILS,
        [AS_ROOT, pod(f"securityContext: {{runAsNonRoot: true}}, {main(ROOT)}")],
        "0",
        {
            "another user": [pod(NOT_ROOT)],
            "runAsNonRoot: false": [
                AS_ROOT,
                pod(
                    "securityContext: {runAsNonRoot: true}, "
                    + main("securityContext: {runAsUser: 0, runAsNonRoot: false}")
                ),
            ],
        },
    ),
    "root": Fault(FAILS, [pod(ROOT)], "0", {'RUNNER_ALLOW_RUNASROOT: "1"': [pod(ROOT), AS_ROOT]}),
    "root in one's own image": Fault(
        MAY_FAIL, ["image: own", pod(ROOT)], "0", {"RUNNER_ALLOW_RUNASROOT": ["image: own", pod(ROOT), AS_ROOT]}
    ),
    "a user for dockerd": Fault(FAILS, [DIND, pod(NOT_ROOT)], "1001", {"move": [DIND, pod(main(NOT_ROOT))]}),
    "a user for the chart's dockerd": Fault(
        FAILS,
        ["container_mode: chart-dind", pod(NOT_ROOT)],
        "1001",
        {"move": ["container_mode: chart-dind", pod(main(NOT_ROOT))]},
    ),
    "a user for a pinned dockerd": Fault(
        FAILS,
        [DIND, "docker: {image: 'docker:28.1.1-dind-alpine3.21'}", pod(NOT_ROOT)],
        "1001",
        {"move": [DIND, "docker: {image: 'docker:28.1.1-dind-alpine3.21'}", pod(main(NOT_ROOT))]},
    ),
    "no group for the socket": Fault(
        MAY_FAIL,
        [DIND, daemon("args: [--debug]")],
        "args",
        {
            "add --group=123": [DIND, daemon("args: [--debug, --group=123]")],
            "docker.args": [DIND, "docker: {args: [--debug]}"],
        },
    ),
    "accelerators for Docker": Fault(
        MAY_FAIL,
        [DIND, "gpu: 1"],
        "1",
        {
            "kubernetes-novolume": [NOVOLUME, "gpu: 1"],
            "allow": [DIND, "gpu: 1", f"allow: {{{MAY_FAIL}: used outside Docker}}"],
        },
    ),
    "Linux on Windows": Fault(
        FAILS, [WINDOWS], "windows", {"os: windows and your own image": [WINDOWS, "os: windows", "image: own"]}
    ),
    "the cluster's command on Windows": Fault(
        FAILS,
        ["os: windows", "image: own"],
        "windows",
        {"command: []": ["os: windows", "image: own", "command: []"]},
        cluster="arc-runners: {command: [/opt/run.sh]}",
    ),
    "an image without the hook": Fault(
        FAILS,
        [NOVOLUME, runner_pod(main(f"image: '{GITHUBS}:2.328.0'"))],
        f"'{GITHUBS}:2.328.0'",
        {"latest": [NOVOLUME, runner_pod(main(f"image: '{GITHUBS}:latest'"))]},
    ),
    "an image that GitHub refuses": Fault(
        "outdated-runner", [f"image: {GITHUBS}:2.331.0"], f"{GITHUBS}:2.331.0", {"latest": [f"image: {GITHUBS}:latest"]}
    ),
    "a group that the chart garbles": Fault(
        IGNORED, ["runner_group: 'gpu #1'"], "'gpu #1'", {"choose one": ["runner_group: gpu 1"]}
    ),
    "an image for the job": Fault(
        IGNORED, [NOVOLUME, pod(main("image: own", "$job"))], "own", {"in the workflow": [NOVOLUME]}
    ),
    "dind beside the chart's": Fault(
        IGNORED,
        ["container_mode: chart-dind", pod(main("image: 'docker:28-dind'", "dind"))],
        "dind",
        {"remove it": ["container_mode: chart-dind"], "mode dind": [DIND, "docker: {image: 'docker:28-dind'}"]},
    ),
    "dind as a container": Fault(
        IGNORED,
        [DIND, pod(main("image: 'docker:28-dind'", "dind"))],
        "dind",
        {"under initContainers": [DIND, daemon("image: 'docker:28-dind'")]},
    ),
    "another name for the main container": Fault(
        IGNORED,
        [pod(main("tty: true", "main"))],
        "main",
        {"call it runner": [pod(main("tty: true"))], "its image": [pod(main("image: side", "main"))]},
    ),
    "no runner": Fault(
        IGNORED,
        [pod("containers: [{name: runner, $patch: delete}, {name: main, image: own}]")],
        "containers",
        {"keep that name": [pod(main("image: own"))]},
    ),
    "a name for the pod": Fault(IGNORED, ["pod: {metadata: {name: own}}"], "own", {"remove it": []}),
    "the hook's volume": Fault(
        IGNORED,
        [NOVOLUME, pod("volumes: [{name: github, emptyDir: {}}]")],
        "github",
        {"another name": [NOVOLUME, pod("volumes: [{name: own, emptyDir: {}}]")]},
    ),
    "the hook's container": Fault(
        IGNORED,
        [NOVOLUME, pod(main("image: side", "fs-init"))],
        "fs-init",
        {"another name": [NOVOLUME, pod(main("image: side", "side"))]},
    ),
    "the hook's path": Fault(
        IGNORED,
        [NOVOLUME, pod(main("volumeMounts: [{name: work, mountPath: /__w}]", "$job"))],
        "/__w",
        {"another path": [NOVOLUME, pod(main("volumeMounts: [{name: work, mountPath: /w}]", "$job"))]},
    ),
    "the hook's init container": Fault(
        IGNORED,
        [NOVOLUME, pod("initContainers: [{name: side, image: side}]")],
        "initContainers",
        {"under containers": [NOVOLUME, pod(main("image: side", "side"))]},
    ),
    "the hook's fsGroup": Fault(
        IGNORED,
        [NOVOLUME, pod(ROOT)],
        "securityContext",
        {"add fsGroup: 1001": [NOVOLUME, pod("securityContext: {runAsUser: 0, fsGroup: 1001}")]},
    ),
    "a selector on a bound pod": Fault(
        IGNORED,
        [VOLUME, CLAIM, pod("nodeSelector: {kubernetes.io/arch: amd64}")],
        "nodeSelector",
        {"node_selector": [VOLUME, CLAIM, "node_selector: {kubernetes.io/arch: amd64}"]},
    ),
    "a limit that raises the request": Fault(
        "limit-raises-request",
        [pod(main("resources: {limits: {cpu: 4}}"))],
        "4",
        {"set limits.vcpu": ["limits: {vcpu: 4}"]},
    ),
    "a request above the LimitRange's limit": Fault(
        "invalid-value",
        [NOVOLUME, "limits: {vcpu: none}"],
        "limits",
        {"give it limits": [NOVOLUME, "limits: {vcpu: 4}"]},
        LIMITED,
    ),
    "workers of another Ray": Fault(
        FAILS,
        [RAY, "image: rayproject/ray:2.51.0-py311"],
        "rayproject/ray:2.51.0-py311",
        {"the same version": [RAY, "image: rayproject/ray:2.50.0-py311-gpu"]},
        cluster="ray: {image: 'rayproject/ray:2.50.0-py311'}",
    ),
    "workers of another Python": Fault(
        FAILS,
        [RAY, "image: rayproject/ray:2.50.0-py312"],
        "rayproject/ray:2.50.0-py312",
        {"the same version": [RAY, "image: rayproject/ray:2.50.0-py311"]},
        cluster="ray: {image: 'rayproject/ray:2.50.0-py311'}",
    ),
}

NEAR_MISSES = {
    "read-only with one's own image": ["image: own", pod(main(READ_ONLY))],
    "read-only with one's own command": ["command: [sh, -c, cp -r . /tmp; /tmp/run.sh]", pod(main(READ_ONLY))],
    "a read-only job": [NOVOLUME, pod(main(READ_ONLY, "$job"))],
    "an empty home with a runner elsewhere": ["image: own", "command: [/opt/run.sh]", pod(mounting("/home/runner"))],
    "no token without a hook": [pod("automountServiceAccountToken: false")],
    "a token of one's own": [
        NOVOLUME,
        runner_pod(
            "automountServiceAccountToken: false, volumes: [{name: token, secret: {secretName: token}}], "
            + main("volumeMounts: [{name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]")
        ),
    ],
    "an account without a hook": [DIND, pod("serviceAccountName: ci")],
    "a shared claim by name": [
        VOLUME,
        runner_pod(
            "volumes: [{name: work, persistentVolumeClaim: {claimName: shared}}], "
            + main("env: [{name: ACTIONS_RUNNER_CLAIM_NAME, value: shared}]")
        ),
    ],
    "the claim in the pod block": [
        "container_mode: kubernetes",
        "job_pod: false",
        pod(
            f"volumes: [{{name: work, ephemeral: {{volumeClaimTemplate: {{{CLAIM.replace('work_volume', 'spec')}}}}}}}]"
        ),
    ],
    "an init container that prepares the work": [
        VOLUME,
        CLAIM,
        "bare: true",
        runner_pod("initContainers: [{name: chown, image: own, volumeMounts: [{name: work, mountPath: /w}]}]"),
    ],
    "not root in one's own image": ["image: own", pod("securityContext: {runAsNonRoot: true}")],
    "root by leave of a Secret": [
        pod(ROOT),
        "env: {RUNNER_ALLOW_RUNASROOT: {valueFrom: {secretKeyRef: {name: a, key: b}}}}",
    ],
    "dockerd as the exception": [
        DIND,
        pod(f"{NOT_ROOT}, initContainers: [{{name: dind, securityContext: {{runAsUser: 0, runAsNonRoot: false}}}}]"),
    ],
    "rootless Docker": [DIND, "docker: {image: 'docker:dind-rootless'}", pod(NOT_ROOT)],
    "dockerd over TCP": [DIND, "env: {DOCKER_HOST: 'tcp://localhost:2375'}", daemon("args: [--tls=false]")],
    "a Docker with accelerators": [DIND, "gpu: 1", "docker: {image: acme/nvidia-dind}"],
    "the first image that GitHub takes": [f"image: {GITHUBS}:2.332.0"],
    "an old tag of another image": ["image: acme/runner:2.300.0"],
    "the hook's names without a hook": [pod("volumes: [{name: github, emptyDir: {}}]")],
    "an init container in kubernetes mode": [VOLUME, CLAIM, pod("initContainers: [{name: side, image: side}]")],
    "a limit beside its request": [pod(main("resources: {requests: {cpu: 2}, limits: {cpu: 4}}"))],
    "no limits without a LimitRange": ["limits: none"],
    "Ray images that tell no version": [RAY, "ray: {image: 'rayproject/ray:2.50.0'}", "image: acme/ray:1.0.0"],
    "a Ray without labels": [RAY, "ray: {image: 'rayproject/ray:2.40.0'}"],
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_is_marked_and_each_fix_of_its_hint_works(tmp_path, fault):
    project = fleet(tmp_path, SIZE, *fault.keys, cluster=fault.cluster)
    finding = project.finding(fault.rule)
    assert project.marked(finding) == fault.marked
    for words, keys in fault.fixes.items():
        assert words in finding.hint
        assert define(project, "r", SIZE, *keys).findings() == []


@pytest.mark.parametrize("keys", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_a_near_miss_is_accepted(tmp_path, keys):
    assert fleet(tmp_path, SIZE, *keys).findings() == []


@pytest.mark.parametrize(
    ("binding", "rules"),
    [
        (BINDING, []),
        (BINDING.replace("arc-runners", "other"), [MAY_FAIL]),
        (BINDING.replace("hook, namespace: arc-runners", "hook, namespace: other"), [MAY_FAIL]),
        (BINDING.replace("ci, namespace: arc-runners", "ci, namespace: other"), [MAY_FAIL]),
        (BINDING.replace("ci, namespace: arc-runners", "ci"), []),
        (BINDING.replace(", namespace: arc-runners", "", 1).replace("kind: Role", "kind: ClusterRole"), []),
        (BINDING.replace("kind: ServiceAccount", "kind: User"), [MAY_FAIL]),
    ],
    ids=["its own", "both elsewhere", "rights elsewhere", "account elsewhere", "no namespace", "cluster", "of a user"],
)
def test_only_a_binding_of_that_account_gives_the_hook_its_role(tmp_path, binding, rules):
    assert fleet(tmp_path, SIZE, NOVOLUME, runner_pod("serviceAccountName: ci")).output(binding).rules() == rules


@pytest.mark.parametrize(
    ("key", "marked", "old", "first"),
    [
        ("labels: [linux]", "labels", "0.13.1", "0.14.0"),
        (NOVOLUME, "kubernetes-novolume", "0.12.1", "0.13.0"),
        ("values: {annotations: {a: b}}", "annotations", "0.10.1", "0.11.0"),
    ],
)
def test_a_feature_needs_the_chart_that_the_hint_names(tmp_path, key, marked, old, first):
    project = fleet(tmp_path, SIZE, key).replace(CLUSTERS, "0.14.2", old)
    finding = project.finding(IGNORED)
    assert (project.marked(finding), first in finding.hint) == (marked, True)
    assert project.replace(CLUSTERS, old, first).findings() == []


def test_chart_and_controller_may_differ_only_in_their_patch(tmp_path):
    project = fleet(tmp_path, SIZE, cluster="arc: {controller_version: 0.13.1}")
    assert project.marked(project.finding("chart-version-skew")) == "0.13.1"
    assert project.replace(CLUSTERS, "0.13.1", "0.14.0").findings() == []


@pytest.mark.parametrize(
    ("keys", "marked", "fixed"),
    [
        (["release_name: arc-r"], "arc-r", ["release_name: other"]),
        (["scale_set_name: r"], "r", ["scale_set_name: other"]),
        (["scale_set_name: r", "namespace: other"], "r", ["scale_set_name: other", "namespace: other"]),
    ],
)
def test_two_defs_may_not_share_a_release_or_a_registration(tmp_path, keys, marked, fixed):
    project = define(fleet(tmp_path, SIZE), "s", SIZE, *keys)
    finding = project.finding("duplicate-name")
    assert (finding.origin.file, project.marked(finding)) == ("defs/ci/s.yaml", marked)
    assert keys[0].partition(":")[0] in finding.hint
    assert define(project, "s", SIZE, *fixed).findings() == []


def test_one_label_and_one_release_name_may_serve_two_organisations_from_two_namespaces(tmp_path):
    other = ["scale_set_name: r", "release_name: arc-r", "namespace: other", "github_config_url: https://github.com/b"]
    assert define(fleet(tmp_path, SIZE), "s", SIZE, *other).findings() == []


@pytest.mark.parametrize(
    "fixed",
    ["arc-runners: {limit_range: {cpu: 1}}", f"{LIMITED}\n    more: {{limit_range: {{cpu: 1}}, namespace: more}}"],
)
def test_the_modules_of_a_namespace_agree_on_its_limit_range(tmp_path, fixed):
    faulty = f"{LIMITED}\n    more: {{limit_range: {{cpu: 1}}}}"
    project = define(fleet(tmp_path, SIZE, NOVOLUME, cluster=f"    {faulty}"), "s", SIZE, NOVOLUME, module="more")
    assert project.marked(project.finding("invalid-value")) == "limit_range"
    assert project.replace(CLUSTERS, faulty, fixed).findings() == []


@pytest.mark.parametrize(
    ("keys", "rule", "marked", "fixes"),
    [
        ([SIZE, "limits: {vcpu: none}"], "invalid-value", "limits", [[SIZE, "limits: {vcpu: 4}"]]),
        (["vcpu: 2", "memory: none"], MAY_FAIL, "none", [[SIZE]]),
        (["vcpu: 2", pod("priorityClassName: ci")], MAY_FAIL, "s", [[SIZE]]),
        ([SIZE, "container_mode: chart-dind"], MAY_FAIL, "chart-dind", [[SIZE, DIND]]),
        ([SIZE, NOVOLUME, "job_pod: false"], MAY_FAIL, "false", [[SIZE, NOVOLUME]]),
    ],
    ids=["refused", "held", "held despite a pod block", "the chart's daemon", "a job without a template"],
)
def test_the_limit_range_of_job_pods_reaches_their_neighbours(tmp_path, keys, rule, marked, fixes):
    project = define(fleet(tmp_path, SIZE, NOVOLUME, cluster=LIMITED), "s", *keys)
    finding = project.finding(rule)
    assert (finding.origin.file, project.marked(finding)) == ("defs/ci/s.yaml", marked)
    for fixed in (*fixes, [*keys, "namespace: other"]):
        assert define(project, "s", *fixed).findings() == []
    assert define(project, "s", *keys).replace(CLUSTERS, "limit_range: true", "limit_range: false").findings() == []


@pytest.mark.parametrize(
    ("keys", "remedy", "can_move"),
    [
        (["vcpu: 2"], "give it limits", True),
        (["vcpu: 2", NOVOLUME], "give it limits", False),
        ([SIZE, "container_mode: chart-dind"], "use container_mode: dind", True),
        ([SIZE, NOVOLUME, "job_pod: false"], "give $job limits in a template for the hook", True),
    ],
)
def test_only_a_def_that_does_not_bring_the_limit_range_can_move_away_from_it(tmp_path, keys, remedy, can_move):
    hint = define(fleet(tmp_path, SIZE, NOVOLUME, cluster=LIMITED), "s", *keys).finding(MAY_FAIL).hint
    assert (hint.startswith(remedy), "move the def" in hint) == (True, can_move)


def test_a_limit_from_the_clusters_pod_block_is_a_limit(tmp_path):
    block = f"arc-runners: {{{pod(main('resources: {limits: {memory: 4Gi}}', '$job'))}}}"
    assert fleet(tmp_path, "vcpu: 2", NOVOLUME, cluster=block).findings() == []


def test_two_versions_of_ray_need_a_module_each_with_the_image_in_its_defs(tmp_path):
    project = fleet(tmp_path, SIZE, RAY, "ray: {image: 'rayproject/ray:2.50.0'}")
    other = SIZE, RAY, "ray: {image: 'rayproject/ray:2.51.0'}"
    assert "a module for each version" in define(project, "s", *other).finding(FAILS).hint
    (project.root / "defs/ci/s.yaml").unlink()
    assert define(project, "s", *other, module="new").findings() == []


def test_labels_from_a_sites_template_need_a_ray_that_takes_them(tmp_path):
    project = fleet(tmp_path, SIZE, RAY, "ray: {image: 'rayproject/ray:2.40.0'}")
    project.extend("ray/cluster.yaml.j2", group="      rayStartParams: {}\n      labels: {team: ml}")
    finding = project.finding(FAILS)
    assert (project.marked(finding), finding.hint) == ("'rayproject/ray:2.40.0'", "use Ray 2.45.0 or later")
    project.extend("ray/cluster.yaml.j2", group="      rayStartParams: {}")  # from here on, fleetgen sets them
    assert project.replace(DEF, "2.40.0", "2.45.0").findings() == []


@pytest.fixture
def reserved(project):
    project.replace(CLUSTERS, "us-west-1c", "us-west-1a")
    return project.append(POOLS, "capacity_type: reserved\ncapacity_reservation_ids: [cr-0a]", indent=8)


def test_a_reservation_serves_one_region(reserved):
    finding = reserved.finding("reservation-elsewhere")
    assert (reserved.marked(finding), finding.clusters) == ("cr-0a", ("east", "west"))
    assert "in each cluster's nodepools, not the fleet" in finding.hint
    reserved.replace(POOLS, "capacity_reservation_ids: [cr-0a]", "")
    for name in ("east", "west"):
        reserved.replace(
            CLUSTERS, f"  {name}:\n", f"  {name}:\n    nodepools: {{capacity_reservation_ids: [cr-{name}]}}\n"
        )
    assert reserved.findings() == []


def test_a_reservation_may_be_left_out_of_the_other_regions(reserved):
    reserved.replace(POOLS, "  - name: p5\n", "  - name: p5\n    exclude_regions: [us-east-2]\n")
    assert reserved.findings() == []


def test_two_reservations_may_serve_two_regions(reserved):
    assert reserved.replace(POOLS, "cr-0a", "cr-0a, cr-0b").findings() == []
