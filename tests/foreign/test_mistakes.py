"""The mistakes that teams make between files. Each is planted in a repository that is clean without it."""

from pathlib import Path
from textwrap import indent
from typing import NamedTuple

import pytest

from fleetgen.foreign.repository import Repository
from fleetgen.pipeline.linting import lint, read_files
from tests.support.foreign import VALUES, application, flux_release, under, write

IMAGE = "ghcr.io/actions/actions-runner:latest"
RUN = "command: [/home/runner/run.sh]"
CHARTS = "oci://ghcr.io/actions/actions-runner-controller-charts"
CLAIM = "kubernetesModeWorkVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
KUBERNETES = f"containerMode:\n  type: kubernetes\n  {CLAIM}\n"
GROUP = "securityContext: {fsGroup: 1001}"


class Mistake(NamedTuple):
    check: str
    files: dict[str, str]
    right: str
    wrong: str
    line: str = ""
    """Some text of the line that is blamed, if that is not the wrong one."""


def an(kind, name, fields="", namespace="ci", api="v1"):
    place = f", namespace: {namespace}" if namespace else ""
    return f"apiVersion: {api}\nkind: {kind}\nmetadata: {{name: {name}{place}}}\n{fields}\n"


def pod(*spec, runner=(RUN,), image=IMAGE, others=()):
    fields = "".join(f"    {line}\n" for line in spec)
    container = "".join(f"        {line}\n" for line in (f"image: {image}", *runner))
    more = "".join(f"      - {other}\n" for other in others)
    return f"template:\n  spec:\n{fields}    containers:\n      - name: runner\n{container}{more}"


def release(values="", spec="", version="0.14.2"):
    text = flux_release(spec + under("values:", VALUES + values), version=version)
    return {"ci/release.yaml": text.replace("{name: build}", "{name: build, namespace: ci}")}


def controller(values="replicaCount: 1", version="0.14.2"):
    text = flux_release(under("values:", values), "arc", "gha-runner-scale-set-controller", version)
    return {"arc/controller.yaml": text.replace("{name: arc}\n", "{name: arc, namespace: arc-systems}\n")}


def beside(*objects):
    return {"ci/objects.yaml": "---\n".join(objects)}


def external(name, spec):
    return an("ExternalSecret", name, f"spec: {spec}", api="external-secrets.io/v1")


def level(name, namespace="ci"):
    label = f"pod-security.kubernetes.io/enforce: {name}"
    return {"namespace.yaml": f"apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {namespace}\n  labels: {{{label}}}"}


def rights(account="hook", resources="pods, pods/exec, pods/log"):
    api = "rbac.authorization.k8s.io/v1"
    subjects = f"subjects:\n  - {{kind: ServiceAccount, name: {account}, namespace: ci}}"
    return (
        an("Role", "jobs", f"rules: [{{apiGroups: [''], resources: [{resources}], verbs: ['*']}}]", api=api),
        an("RoleBinding", "jobs", f"roleRef: {{kind: Role, name: jobs}}\n{subjects}", api=api),
    )


def applier(name, spec="", path="./ci"):
    source = "interval: 1h\nprune: true\nsourceRef: {kind: GitRepository, name: flux-system}\n"
    fields = under("spec:", f"{source}path: {path}\n{spec}")
    return an("Kustomization", name, fields, "flux-system", "kustomize.toolkit.fluxcd.io/v1")


TOKEN_KEY = "stringData: {github_token: null}"
VARIABLE = pod(runner=[RUN, "env:", "  - name: A", "    valueFrom: {secretKeyRef: {name: cache, key: password}}"])
MOUNTING = [RUN, "volumeMounts: [{name: data, mountPath: /data}]"]
SOURCE = an("HelmRepository", "arc", f"spec:\n  type: oci\n  url: {CHARTS}", api="source.toolkit.fluxcd.io/v1")
DAEMON = """name: dind
        image: docker:dind
        args: [dockerd, --host=unix:///run/docker/docker.sock, --group=123]
        securityContext: {privileged: true}
        volumeMounts: [{name: socket, mountPath: /run/docker}]"""
WITH_DOCKER = pod(
    "volumes: [{name: socket, emptyDir: {}}]",
    runner=[
        *(RUN, "volumeMounts: [{name: socket, mountPath: /var/run/docker}]", "env:"),
        "  - {name: DOCKER_HOST, value: 'unix:///var/run/docker/docker.sock'}",
        "  - {name: RUNNER_WAIT_FOR_DOCKER_IN_SECONDS, value: '120'}",
    ],
    others=[DAEMON],
)
COPYING = f"""initContainers:
      - name: externals
        image: {IMAGE} # copies
        command: [cp, -r, /home/runner/externals/., /tmp/]"""
TWO_VARIABLES = pod(runner=[RUN, "env:", "  - {name: HOST, value: a}", "  - {name: URL, value: 'http://$(HOST)'}"])
TPU = pod(
    "nodeSelector:",
    "  cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice",
    "  cloud.google.com/gke-tpu-topology: 2x2",
    runner=[RUN, "resources: {limits: {google.com/tpu: 4}}"],
)
POOL = an(
    "NodePool",
    "ci",
    """spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: ci}
      requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, values: [c7i]}]""",
    None,
    "karpenter.sh/v1",
)
PROTECTED = pod(runner=[RUN, "resources: {requests: {cpu: 2}}"]).replace(
    "  spec:", "  metadata:\n    annotations: {karpenter.sh/do-not-disrupt: 'true'}\n  spec:"
)
LISTENER = """listenerTemplate:
  spec:
    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    containers:
      - {name: listener, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
"""
OF_CI = {"ci/kustomization.yaml": "resources:\n  - release.yaml\n  - objects.yaml\n"}
SCHEDULED = "env: [{name: ACTIONS_RUNNER_USE_KUBE_SCHEDULER, value: 'true'}]"
MISTAKES = {
    "a Secret under another name": Mistake(
        "broken-reference",
        release() | beside(external("github-app", "{data: [{secretKey: github_token}]}")),
        *("ExternalSecret\nmetadata: {name: github-app", "ExternalSecret\nmetadata: {name: runners", "ConfigSecret"),
    ),
    "an ExternalSecret with another target": Mistake(
        "broken-reference",
        release() | beside(external("github-app", "{target: {name: github-app}}")),
        *("target: {name: github-app}", "target: {name: github-app-secret}", "githubConfigSecret"),
    ),
    "a Secret in another namespace": Mistake(
        "broken-reference",
        release() | beside(an("Secret", "github-app", TOKEN_KEY)),
        *("github-app, namespace: ci", "github-app, namespace: arc-systems", "githubConfigSecret"),
    ),
    "a SealedSecret without the chart's keys": Mistake(
        "broken-reference",
        release()
        | beside(an("SealedSecret", "github-app", "spec: {encryptedData: {github_token: a}}", api="b.com/v1")),
        *("{github_token: a}", "{token: a}", "githubConfigSecret"),
    ),
    "a variable's key in a Secret under SOPS": Mistake(
        "broken-reference",
        release(VARIABLE) | beside(an("Secret", "cache", "stringData: {password: 'ENC[a]'}\nsops: {mac: a}")),
        *("key: password", "key: pasword"),
    ),
    "a subPath that the ConfigMap lacks": Mistake(
        "broken-reference",
        release(
            pod("volumes: [{name: data, configMap: {name: tools}}]", runner=MOUNTING).replace(
                "/data", "/a, subPath: a.sh"
            )
        )
        | beside(an("ConfigMap", "tools", "data: {a.sh: b}")),
        *("subPath: a.sh", "subPath: b.sh"),
    ),
    "a claim's name": Mistake(
        "broken-reference",
        release(pod("volumes: [{name: data, persistentVolumeClaim: {claimName: build-cache}}]", runner=MOUNTING))
        | beside(an("PersistentVolumeClaim", "build-cache")),
        *("claimName: build-cache", "claimName: build-cahce"),
    ),
    "a file that no kustomization lists": Mistake(
        "broken-reference",
        release() | beside(an("Secret", "github-app", TOKEN_KEY)) | OF_CI,
        *("  - objects.yaml\n", "", "githubConfigSecret"),
    ),
    "a source in another namespace": Mistake(
        "broken-reference",
        release() | beside(SOURCE),
        *("{name: arc, namespace: ci}", "{name: arc, namespace: flux-system}", "sourceRef"),
    ),
    "a registry without type: oci": Mistake(
        "invalid-value/chart-source", release() | beside(SOURCE), "  type: oci\n", "", "url"
    ),
    "a chart that is not there": Mistake(
        "invalid-value/chart-is-not-there", release() | beside(SOURCE), "-controller-charts", "-controller", "version"
    ),
    "a tag with a v": Mistake(
        "invalid-value/chart-is-not-there",
        {"a.yaml": application(under("valuesObject:", VALUES))},
        *("targetRevision: 0.14.2", "targetRevision: v0.14.2"),
    ),
    "a controller from a repository of git": Mistake(
        "invalid-value/chart-source",
        release()
        | {
            "a.yaml": application("releaseName: arc", "arc", "gha-runner-scale-set-controller").replace(
                "ci}", "arc-systems}"
            )
        },
        *("repoURL: ghcr.io/actions/actions-runner-controller-charts", "repoURL: https://github.com/actions/charts"),
    ),
    "an input that is not there": Mistake(
        "broken-reference/missing-input", release() | beside(SOURCE) | OF_CI, "- objects.yaml", "- object.yaml"
    ),
    "an object that is listed twice": Mistake(
        "duplicate-name/built-twice",
        release() | beside(an("ConfigMap", "first"), an("ConfigMap", "second")) | OF_CI,
        *("name: second", "name: first", "kind: ConfigMap"),
    ),
    "a dependency in another namespace": Mistake(
        "broken-reference/depends-on",
        release() | {"flux.yaml": applier("ci", "dependsOn: [{name: arc}]") + "---\n" + applier("arc", path="./arc")},
        *("[{name: arc}]", "[{name: arc, namespace: arc-systems}]"),
    ),
    "a path that is not there": Mistake(
        "broken-reference/path",
        {"apps/ci/release.yaml": release()["ci/release.yaml"], "apps/flux.yaml": applier("ci", path="./apps/ci")},
        *("path: ./apps/ci", "path: ./app/ci"),
    ),
    "a Role that lacks a right": Mistake(
        "first-job-may-fail/hook-has-no-role",
        release(KUBERNETES + pod(GROUP, "serviceAccountName: hook")) | beside(an("ServiceAccount", "hook"), *rights()),
        *("pods, pods/exec,", "pods,", "serviceAccountName"),
    ),
    "a binding for an account that the chart does not make": Mistake(
        "broken-reference/binds-no-account",
        release() | beside(*rights("build-gha-rs-no-permission")),
        *("name: build-gha-rs-no-permission", "name: build-gha-rs-kube-mode"),
    ),
    "a controller with another account": Mistake(
        "controller-mismatch/names-another-account",
        release() | controller(),
        *("replicaCount: 1", "fullnameOverride: arc", "controllerServiceAccount"),
    ),
    "a controller in another namespace": Mistake(
        "controller-mismatch/names-another-account",
        release() | controller(),
        *("replicaCount: 1", "namespaceOverride: arc", "controllerServiceAccount"),
    ),
    "a controller that watches another namespace": Mistake(
        "controller-mismatch/is-not-watched",
        release() | controller("flags: {watchSingleNamespace: ci}"),
        *("watchSingleNamespace: ci", "watchSingleNamespace: runners"),
    ),
    "a range that leaves the controller": Mistake(
        "chart-version-skew", release(version="0.14.x") | controller(version="0.14.1"), "0.14.1", "0.13.1"
    ),
    "another patch before 0.12": Mistake(
        "chart-version-skew",
        release(version="0.10.1") | controller(version="'0.10.1'"),
        *("'0.10.1'", "0.10.0"),
    ),
    "metrics without listenerMetrics": Mistake(
        "controller-mismatch/lacks-listener-metrics",
        release(version="0.11.0") | controller(version="0.11.0"),
        *("replicaCount: 1", "metrics: {listenerAddr: ':8080'}", "values:"),
    ),
    "a floor under eventual updates": Mistake(
        "controller-mismatch/floor-blocks-updates",
        release("minRunners: 1") | controller("flags: {updateStrategy: immediate}"),
        *("immediate", "eventual"),
    ),
    "the controller's values under its chart's name": Mistake(
        "leads-nowhere/controller-ignores-a-value",
        release() | controller(),
        *("replicaCount: 1", "gha-runner-scale-set-controller: {replicaCount: 1}"),
    ),
    "a label that the controller has anyway": Mistake(
        "leads-nowhere/controller-repeats-a-label",
        release() | controller("podLabels: {team: ci}"),
        *("team: ci", "app.kubernetes.io/component: ci"),
    ),
    "a listener without containers": Mistake(
        "first-job-may-fail/listener-has-no-containers",
        release("listenerTemplate: {metadata: {labels: {a: b}}, spec: {containers: [{name: listener}]}}"),
        *(", spec: {containers: [{name: listener}]}", "", "listenerTemplate"),
    ),
    "a usual storage class, misspelt": Mistake(
        "broken-reference",
        release(KUBERNETES.replace("{access", "{storageClassName: openebs-hostpath, access") + pod(GROUP)),
        *("openebs-hostpath", "openbs-hostpath"),
    ),
    "one name from two Kustomizations of a cluster": Mistake(
        "duplicate-name/shares-a-name",
        {
            "top/flux-system/gotk-sync.yaml": applier("flux-system", path="./top"),
            "top/apps.yaml": applier("ci") + "---\n" + applier("big", path="./big"),
            "big/release.yaml": release("runnerScaleSetName: big\nrunnerGroup: a")["ci/release.yaml"].replace(
                "name: build", "name: large"
            ),
            **release(),
        },
        *("runnerScaleSetName: big", "runnerScaleSetName: build", "name: build"),
    ),
    "dind under baseline": Mistake(
        "pod-security", release("containerMode: {type: dind}") | level("privileged"), "privileged", "baseline", "dind"
    ),
    "a listener under restricted": Mistake(
        "pod-security/listener-is-refused",
        release(LISTENER) | level("restricted", "arc-systems"),
        *(indent(LISTENER, "    "), "", "values:"),
    ),
    "one's own image without a command": Mistake(
        "first-job-may-fail/own-image-has-no-command", release(pod(image="acme.dev/ci")), RUN, "", "name: runner"
    ),
    "a command that only sleeps": Mistake(
        "first-job-may-fail/command-starts-no-runner", release(pod()), RUN, "command: [sleep, infinity]"
    ),
    "files from an image that lacks them": Mistake(
        "first-job-fails/image-lacks-the-runners-files", release(pod(COPYING)), f"{IMAGE} # copies", "busybox:1.36"
    ),
    "the older controller's image": Mistake(
        "first-job-may-fail/image-is-not-a-scale-sets", release(pod()), IMAGE, "summerwind/actions-runner:latest"
    ),
    "a daemon that is not privileged": Mistake(
        "first-job-fails/dockerd-cannot-start", release(WITH_DOCKER), "{privileged: true}", "{}", "name: dind"
    ),
    "a socket elsewhere": Mistake(
        "leads-nowhere/socket-is-not-shared",
        release(WITH_DOCKER),
        "/var/run/docker/docker.sock",
        "/var/run/docker.sock",
    ),
    "a misspelt variable of the runner": Mistake(
        "leads-nowhere/variable-is-not-the-runners", release(WITH_DOCKER), "DOCKER_IN_SECONDS", "DOCKER_SECONDS"
    ),
    "a volume that nothing mounts": Mistake(
        "leads-nowhere/volume-is-not-mounted",
        release(pod("volumes: [{name: data, hostPath: {path: /a}}]", runner=MOUNTING)),
        *(MOUNTING[1], "", "hostPath"),
    ),
    "a shell's variable": Mistake("leads-nowhere/variable-is-not-expanded", release(TWO_VARIABLES), "$(HOST)", "$HOST"),
    "a workflow's expression": Mistake(
        "leads-nowhere/nothing-expands-it", release("runnerGroup: ci"), "runnerGroup: ci", "runnerGroup: ${{ vars.G }}"
    ),
    "a group for a repository": Mistake(
        "leads-nowhere/repository-has-no-groups", release("runnerGroup: ci"), "-org", "-org/tools", "runnerGroup"
    ),
    "a mapping for the token": Mistake(
        "invalid-value/credential-is-not-text",
        release(),
        *("githubConfigSecret: github-app", "githubConfigSecret: {github_token: {valueFrom: a}}"),
    ),
    "an App's key at the wrong path": Mistake(
        "missing-key/is-set-at-the-wrong-path",
        {
            name: text.replace("githubConfigSecret: github-app", "")
            for name, text in release(
                spec="valuesFrom: [{kind: Secret, name: a, targetPath: githubConfigSecret.github_token}]\n"
            ).items()
        },
        *("Secret.github_token", "Secret.token"),
    ),
    "a listener's container under another name": Mistake(
        "chart-ignores/listener-has-another-name", release(LISTENER), "name: listener", "name: autoscaler"
    ),
    "a job pod without the runner's tolerations": Mistake(
        "first-job-may-fail/job-pod-lacks-the-tolerations",
        release(KUBERNETES + pod(GROUP, "tolerations: [{key: ci, operator: Exists}]", runner=[RUN, "env: []"])),
        *("env: []", SCHEDULED, "tolerations"),
    ),
    "a slice of several hosts": Mistake("first-job-may-fail/tpu-is-not-one-host", release(TPU), "2x2", "4x4"),
    "GPUs without memory": Mistake(
        "no-requests/accelerators-without-memory",
        release(pod(runner=[RUN, "resources: {limits: {nvidia.com/gpu: 1, memory: 8Gi}}"])),
        *("1, memory: 8Gi}", "1}"),
    ),
    "a pool that consolidates": Mistake(
        "may-be-evicted", release(PROTECTED) | beside(POOL), "disrupt: 'true'", "evict: 'true'"
    ),
    "a pool that is sized by nothing": Mistake(
        "no-requests/node-is-sized-by-nothing",
        release(PROTECTED) | beside(POOL),
        "{requests: {cpu: 2}}",
        "{}",
        "resources",
    ),
}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def findings(files, **options):
    write(files)
    result = lint(Repository(read_files([Path()], {})), **options)
    assert result.installed
    return result.findings


def planted(files, right, wrong):
    assert sum(text.count(right) for text in files.values()) == 1
    return {name: text.replace(right, wrong) for name, text in files.items()}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gives_one_finding_at_its_line_and_its_repair_none(mistake):
    assert findings(mistake.files) == []
    found = findings(planted(mistake.files, mistake.right, mistake.wrong))
    assert [finding.name for finding in found] == [mistake.check]
    origin = found[0].origin
    assert (mistake.line or mistake.wrong) in Path(origin.file).read_text().split("\n")[origin.line - 1]


@pytest.mark.parametrize(
    "files",
    [
        release() | beside(external("registry", "{data: [{secretKey: password}]}")),
        release() | beside(external("github-app", "{dataFrom: [{extract: {key: ci}}]}")),
        release() | beside(external("github-${TEAM}", "{}")),
        release() | beside(external("github-app-2", "{}")) | {"make.sh": "kubectl create secret generic github-app"},
        release(pod(image="acme.dev/ci", runner=())) | {"Dockerfile": f'FROM {IMAGE}\nENTRYPOINT ["./run.sh"]'},
        release("containerMode: {type: dind}") | level("restricted", "other"),
        {".archive/ci/release.yaml": release()["ci/release.yaml"], ".archive/flux.yaml": applier("ci", path="./a/ci")},
        release(pod("volumes: [{name: data, configMap: {name: a}}]", runner=[MOUNTING[1], "command: [/data/start]"])),
    ],
    ids=[
        "by hand",
        "any keys",
        "any name",
        "by a script",
        "an entry point",
        "elsewhere",
        "archived",
        "a mounted script",
    ],
)
def test_what_the_files_do_not_contradict_has_no_finding(files):
    assert findings(files) == []


@pytest.mark.parametrize(
    ("values", "check"),
    [
        ("fullnameOverride: build", "unknown-key"),
        (WITH_DOCKER.replace("RUNNER_WAIT_FOR_DOCKER_IN_SECONDS", "A"), "first-job-may-fail/does-not-wait-for-docker"),
        (
            WITH_DOCKER.replace(IMAGE, "acme.dev/cuda\n        resources: {limits: {nvidia.com/gpu: 1, memory: 1Gi}}"),
            "first-job-may-fail/docker-gets-no-accelerators",
        ),
    ],
)
def test_what_owners_live_with_is_shown_only_to_the_pedantic(values, check):
    assert findings(release(values)) == []
    added = {finding.name for finding in findings(release(values), pedantic=True)}
    assert added - {finding.name for finding in findings(release(), pedantic=True)} == {check}


def test_a_line_that_many_releases_share_has_one_finding():
    overlays = {
        f"{team}/kustomization.yaml": f"resources: [../ci]\nnamespace: {team}\nnamePrefix: {team}-"
        for team in ("red", "green", "blue")
    }
    files = release(pod(runner=["command: [sleep, infinity]"])) | {"ci/kustomization.yaml": "resources: [release.yaml]"}
    assert [finding.name for finding in findings(files | overlays)] == ["first-job-may-fail/command-starts-no-runner"]


def test_a_syntax_error_in_the_controllers_release_is_reported():
    files = release() | controller("name: *nothing") | {"arc/kustomization.yaml": "resources: [controller.yaml]"}
    assert [(finding.rule, finding.origin.file) for finding in findings(files)] == [
        ("yaml-syntax", "arc/controller.yaml")
    ]
