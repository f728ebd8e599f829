import json
import re
import shutil
import subprocess
from pathlib import Path
from textwrap import dedent, indent

import pytest

from fleetgen.foreign.repository import Repository
from fleetgen.pipeline.linting import lint, read_files
from tests.support import needs
from tests.support.foreign import VALUES, application, flux_release, under, write
from tests.support.sandbox import Sandbox

IMAGE = "ghcr.io/actions/actions-runner:latest"
URL_AND_SECRET = "githubConfigUrl: https://github.com/example-org\ngithubConfigSecret: github-app\n"
CLAIM = "kubernetesModeWorkVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
KUBERNETES = f"containerMode:\n  type: kubernetes\n  {CLAIM}\n"
GROUP = "securityContext: {fsGroup: 1001}"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
POOL = """\
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: ci}
spec:
  template:
    metadata: {labels: {pool: ci}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: ci}
      taints: [{key: ci, effect: NoSchedule}]
      requirements:
        - {key: node.kubernetes.io/instance-type, operator: In, values: [c7i.2xlarge]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: ci}
spec:
  role: nodes
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {cluster: main}}]
  securityGroupSelectorTerms: [{tags: {cluster: main}}]
"""
NODE = """\
apiVersion: v1
kind: Node
metadata: {name: one, labels: {pool: ci}}
status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}}
"""
ON_THE_POOL = ("nodeSelector: {pool: ci}", "tolerations: [{key: ci, operator: Exists}]")
DEFS_WORDS = re.compile(r"\b(defs?|fleets?|vcpu|inventory|existing|with allow|(?!github_)[a-z]+_[a-z_]+)\b")


def pod(*spec, runner=(), image=IMAGE, command="command: [/home/runner/run.sh]"):
    container = "".join(f"        {line}\n" for line in (f"image: {image}", command, *runner) if line)
    fields = "".join(f"    {line}\n" for line in spec)
    return f"template:\n  spec:\n{fields}    containers:\n      - name: runner\n{container}"


def with_values_files(paths):
    sources = "  sources:\n    - {repoURL: 'https://example.com/fleet.git', ref: values}\n    -\n"
    head, source = application(f"valueFiles: [{paths}]").split("  source:\n")
    return head + sources + indent(source, "  ")


def sized(requests, *spec):
    return VALUES + pod(*spec, runner=[f"resources: {{requests: {{{requests}}}}}"])


def with_a_job_pod(spec, *variables):
    env = ["env:", "  - {name: ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE, value: /hook/pod.yaml}", *variables]
    runner = [*env, "volumeMounts: [{name: hook, mountPath: /hook}]"]
    values = VALUES + KUBERNETES + pod(GROUP, "volumes: [{name: hook, configMap: {name: hook}}]", runner=runner)
    data = under("data:", under("pod.yaml: |", under("spec:", spec)))
    return {
        "v.yaml": values,
        "c.yaml": f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: hook, namespace: ci}}\n{data}",
    }


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return Sandbox(tmp_path)


def linted(files, namespace=None, chart_version=None, **options):
    write({"v.yaml": files} if isinstance(files, str) else files)
    return lint(Repository(read_files([Path()], {}), namespace, chart_version), **options)


AFFINITY = """\
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]
"""
DIND = "containerMode: {type: dind}\n"
APP = "githubConfigUrl: https://github.com/a\ngithubConfigSecret:\n  github_app_installation_id: '1'\n"
CONTROLLER = "gha-runner-scale-set-controller"
INLINE = under("valuesInline:", VALUES + "minRunners: 9")
APPLICATION, RELEASE = application(under("values: |", VALUES)), flux_release(under("values:", VALUES))
RUNNER_SET = "apiVersion: actions.github.com/v1alpha1\nkind: AutoscalingRunnerSet\nmetadata: {name: a}\n"
RUNNER_SET += under("spec:", URL_AND_SECRET + pod())
LIMIT_RANGE = "apiVersion: v1\nkind: LimitRange\nmetadata: {name: a, namespace: ci}\n"
LIMIT_RANGE += "spec: {limits: [{type: Container, default: {cpu: 100m}}]}"
UNMOUNTED = with_a_job_pod("hostPID: true")["v.yaml"].replace("mountPath: /hook", "mountPath: /hooks")
BOTH_AS_PARAMETERS = "parameters: [{name: maxRunners, value: '8'}, {name: minRunners, value: '9'}]"
FAULTS = {
    "a quoted cap": (URL_AND_SECRET + 'maxRunners: "8"', "invalid-value", '"8"', "no cap"),
    "a misspelt key": (VALUES + "minRunner: 1", "unknown-key", "minRunner", "minRunners"),
    "a pod's key at the top": (VALUES + "nodeSelector: {a: b}", "unknown-key", "nodeSelector", "template.spec"),
    "a floor above the cap": (VALUES + "minRunners: 9", "min-above-max", "9", "minRunners"),
    "a mode in another case": (VALUES + "containerMode: {type: DinD}", "invalid-value", "DinD", "dind"),
    "an empty template": (VALUES + "template:\n  # spec: {}", "invalid-value", "template", "Helm"),
    "no command": (VALUES + pod(command=""), "first-job-fails", IMAGE, "run.sh"),
    "no claim": (VALUES + pod(GROUP) + "containerMode: {type: kubernetes}", "missing-key", "kubernetes", "Claim"),
    "no fsGroup": (VALUES + KUBERNETES, "first-job-may-fail", "kubernetes", "fsGroup"),
    "a boolean": (VALUES + pod("securityContext: {runAsNonRoot: true}"), "first-job-fails", "true", "runAsUser"),
    "an account without a role": (
        VALUES + KUBERNETES + pod(GROUP, "serviceAccountName: own"),
        *("first-job-may-fail", "own", "Role"),
    ),
    "a dind of one's own": (
        VALUES + DIND + pod() + "      - {name: dind, image: docker}",
        *("chart-ignores", "dind", "containerMode"),
    ),
    "a long name": (VALUES + f"runnerScaleSetName: {'a' * 46}", "name-too-long", "a" * 46, "45"),
    "a name in capitals": (VALUES + "runnerScaleSetName: Build", "invalid-value", "Build", "Build"),
    "a large id": (APP + "  github_app_id: 1234567", "chart-ignores", "1234567", "quotes"),
    "a fault beside a placeholder": (
        VALUES + "minRunners: ${floor}\n" + pod(runner=["resources: {requests: {cpu: ${n}, memory: 8GB}}"]),
        *("invalid-value", "8GB", "unit"),
    ),
    "values text": (application(under("values: |", VALUES + "minRunners: 9")), "min-above-max", "9", "maxRunners"),
    "a parameter": (
        application(under("values: |", VALUES) + BOTH_AS_PARAMETERS),
        *("min-above-max", "'9'", "maxRunners"),
    ),
    "a $values file": (
        {"a/app.yaml": with_values_files("$values/b/v.yaml"), "b/v.yaml": VALUES + "minRunners: 9"},
        *("min-above-max", "9", "maxRunners"),
    ),
    "Argo CD without the controller": (
        application(under("valuesObject:", URL_AND_SECRET)),
        *("missing-key", "valuesObject", "controllerServiceAccount"),
    ),
    "an old chart": (
        flux_release(under("values:", VALUES + "scaleSetLabels: [a]"), version="0.13.0"),
        *("chart-ignores", "scaleSetLabels", "0.14.0"),
    ),
    "another controller": (
        {"r.yaml": flux_release(under("values:", VALUES)), "c.yaml": flux_release("", "arc", CONTROLLER, "0.13.1")},
        *("chart-version-skew", "0.13.1", "0.14.2"),
    ),
    "a subchart": (
        {
            "Chart.yaml": "name: ci\ndependencies: [{name: gha-runner-scale-set, alias: big, version: 0.14.2}]",
            "values.yaml": under("big:", VALUES + "enabled: true\nminRunners: 9"),
        },
        *("min-above-max", "9", "maxRunners"),
    ),
    "kustomize's helmCharts": (
        {"kustomization.yaml": f"helmCharts:\n{under('- name: gha-runner-scale-set', INLINE)}"},
        *("min-above-max", "9", "maxRunners"),
    ),
    "one name twice": (
        {f"{name}.yaml": VALUES + "runnerScaleSetName: same" for name in "ab"},
        *("duplicate-name", "same", "runnerScaleSetName"),
    ),
    "a job pod that is bound": (with_a_job_pod(AFFINITY), "chart-ignores", "affinity", "template.spec"),
    "too large for a pool": (
        {"v.yaml": sized("memory: 15Gi", *ON_THE_POOL), "p.yaml": POOL},
        *("does-not-fit", "15Gi", "14162Mi"),
    ),
    "too large for a node": ({"v.yaml": sized("cpu: 5"), "n.yaml": NODE}, "does-not-fit", "5", "add nodes"),
    "a taint": ({"v.yaml": sized("cpu: 1", ON_THE_POOL[0]), "p.yaml": POOL}, "selector-needs-nodes", "spec", "toler"),
    "a misspelt label": (
        {"v.yaml": sized("cpu: 1", "nodeSelector: {pool: cl}", ON_THE_POOL[1]), "p.yaml": POOL},
        *("selector-needs-nodes", "cl", "NodePool"),
    ),
    "a cap above a limit": (
        {"v.yaml": sized("cpu: 6", *ON_THE_POOL), "p.yaml": POOL.replace("spec:\n", "spec:\n  limits: {cpu: 16}\n", 1)},
        *("oversubscribed", "16", "wants 8"),
    ),
    "GPUs without shared memory": (
        VALUES + pod(runner=["resources: {limits: {nvidia.com/gpu: 4, memory: 8Gi}}"]),
        *("first-job-may-fail", "4", "medium: Memory"),
    ),
    "a vault, whose entry is no Secret": (
        VALUES.replace("github-app", "GitHub")
        + "keyVault: {type: azure_key_vault, azureKeyVault: {url: a, tenantId: a, clientId: a, certificatePath: a}}",
        *("invalid-value", "keyVault", "--server-side=false"),
    ),
    "a URL without a scheme": (VALUES.replace("https://", ""), "invalid-value", "github.com", "https://github.com/ORG"),
    "a page's URL": (VALUES.replace("-org", "-org/a/settings"), "invalid-value", "https", "ORG/REPO"),
    "a Secret in capitals": (VALUES.replace("github-app", "GitHub"), "invalid-value", "GitHub", "lower-case"),
    "a namespace with a dot": (VALUES + "namespaceOverride: a.b", "invalid-value", "a.b", "63"),
    "a quoted floor": (VALUES + "minRunners: '1'", "invalid-value", "'1'", "no floor"),
    "a number for a name": (VALUES + "runnerScaleSetName: 123", "invalid-value", "123", "not a number"),
    "a mode without type": (VALUES + "containerMode: dind", "invalid-value", "dind", "{type: dind}"),
    "a pod's key above its spec": (VALUES + "template: {tolerations: []}", "unknown-key", "toler", "template.spec"),
    "a container's key in the pod": (VALUES + pod("env: []"), "unknown-key", "env", "runner container"),
    "a listener without containers": (
        VALUES + "listenerTemplate: {spec: {nodeSelector: {a: b}}}",
        *("missing-key", "spec", "[{name: listener}]"),
    ),
    "a label that an old chart does not quote": (
        flux_release(under("values:", VALUES + "labels: {a: 1}"), version="0.12.1"),
        *("invalid-value", "1", "quotes"),
    ),
    "a name that is false, in a second file": (
        {
            "app.yaml": with_values_files("$values/a.yaml, $values/b.yaml"),
            "a.yaml": VALUES,
            "b.yaml": pod(runner=["env: [{name: N, value: a}]"]),
        },
        *("invalid-value", "N", "quotes"),
    ),
    "a request above a default limit": (
        {"v.yaml": sized("cpu: 4") + "namespaceOverride: ci", "l.yaml": LIMIT_RANGE},
        *("invalid-value", "4", "LimitRange's 100m"),
    ),
    "a hook's template under another key": (
        {name: text.replace("pod.yaml: |", "job.yaml: |") for name, text in with_a_job_pod("hostPID: true").items()},
        *("chart-ignores", "ACTIONS_RUNNER", "pod.yaml"),
    ),
    "a hook's template that is not mounted": (UNMOUNTED, "chart-ignores", "ACTIONS_RUNNER", "/hook/pod.yaml"),
    "an Application's unknown key": (APPLICATION.replace("ci}", "ci, cluster: a}"), "unknown-key", "cluster", "server"),
    "an Application without a project": (APPLICATION.replace("project: default", ""), "missing-key", "", "project"),
    "an Application's namespace": (APPLICATION.replace("ci}", "CI}"), "invalid-value", "CI", "lower-case"),
    "a release's name": (
        application(under("values: |", VALUES + "runnerScaleSetName: a") + "\nreleaseName: " + "a" * 54),
        *("invalid-value", "a" * 54, "53"),
    ),
    "a release that names its scale set": (
        application(under("values: |", VALUES) + "releaseName: Build"),
        *("invalid-value", "Build", "lower-case"),
    ),
    "a release that is a number": (
        application(under("values: |", VALUES) + "releaseName: '2204'"),
        *("chart-ignores", "'2204'", "not a number"),
    ),
    "values beside valuesObject": (
        application(under("valuesObject:", VALUES) + "values: 'minRunners: 1'"),
        *("chart-ignores", "values", "into valuesObject"),
    ),
    "a HelmRelease's interval": (RELEASE.replace("1h", "1 hour"), "invalid-value", "1 hour", "interval"),
    "a value in an AutoscalingRunnerSet": (RUNNER_SET + "  scaleSetLabels: [a]", "unknown-key", "scale", "runnerScale"),
    "a misspelt type": ({"p.yaml": POOL.replace("2xlarge", "2xlarg")}, "no-pool", "c7i", "c7i.2xlarge"),
    "a volume without a unit": (
        {"p.yaml": POOL + "  blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 100}}]"},
        *("invalid-value", "100", "Gi"),
    ),
    "a pool's misspelt key": ({"p.yaml": POOL.replace("taints", "taint")}, "unknown-key", "taint", "taints"),
    "a pool without reservations": ({"p.yaml": POOL.replace("spot", "reserved")}, "reservation-mismatch", "{", "Terms"),
}


@pytest.mark.parametrize(("files", "rule", "marked", "said"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_found_at_its_line_in_the_charts_words(repository, files, rule, marked, said):
    (finding,) = linted(files).findings
    assert finding.rule == rule
    assert repository.marked(finding).startswith(marked)
    assert said in finding.message + finding.hint
    assert not DEFS_WORDS.search(f"{finding.message} {finding.hint}")


BINDING = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: b}
subjects: [{kind: ServiceAccount, name: own, namespace: ci}]
"""
VALID = {
    "only what --set does not give": "maxRunners: 3",
    "the chart's own defaults": 'githubConfigUrl: ""\ngithubConfigSecret: {github_token: ""}\nnamespaceOverride: ""',
    "what helm get values prints": f"USER-SUPPLIED VALUES:\n{VALUES}",
    "a template without containers": VALUES + "template: {spec: {nodeSelector: {a: b}}}",
    "no mode": VALUES + 'containerMode: {type: "", kubernetesModeWorkVolumeClaim: {}}',
    "an anchor": VALUES + "shared: &labels {a: b}\nlabels: *labels",
    "an old chart's key": VALUES + KUBERNETES + "  kubernetesModeServiceAccount: {annotations: {}}\n" + pod(GROUP),
    "an overlay": "containerMode: {type: kubernetes}",
    "a file name that is no name": {f"Values.{'Prod' * 20}.yaml": VALUES},
    "placeholders of every type": dedent("""\
        githubConfigUrl: ${url}
        runnerScaleSetName: ${ Name }-linux
        minRunners: 2000
        maxRunners: ${cap}
        """)
    + pod(
        "securityContext: {runAsNonRoot: true, runAsUser: ${uid}}",
        "tolerations: ${jsonencode(tolerations)}",
        "dnsPolicy: $POLICY",
        image="'{{ image }}'",
        runner=["resources: {requests: {cpu: 4, memory: ${m}}, limits: {cpu: ${c}, memory: 1Gi}}"],
    ),
    "an unknown mode": VALUES
    + "containerMode: {type: ${mode}}\n"
    + pod(runner=["volumeMounts: [{name: work, mountPath: /w}]"]),
    "an account with a binding": {
        "v.yaml": VALUES + KUBERNETES + pod(GROUP, "serviceAccountName: own"),
        "b.yaml": BINDING,
    },
    "a job pod that the scheduler places": with_a_job_pod(
        AFFINITY, "  - {name: ACTIONS_RUNNER_USE_KUBE_SCHEDULER, value: 'true'}"
    ),
    "a secret from elsewhere": flux_release("valuesFrom: [{kind: Secret, name: s}]\nvalues: {maxRunners: 1}"),
    "labels that the chart quotes": VALUES + "labels: {team: 7, spot: true}",
    "a hook's template in one's own image": UNMOUNTED.replace(IMAGE, "example.com/runner"),
    "a hook's template with a header": {
        name: text.replace("pod.yaml: |\n", "pod.yaml: |\n    kind: PodTemplate\n")
        for name, text in with_a_job_pod("containers: [{name: $job}]").items()
    },
    "an interval from a patch": {
        "r.yaml": RELEASE.replace("interval: 1h", ""),
        "kustomization.yaml": "resources: [r.yaml]\npatches: [{path: p.yaml, target: {kind: HelmRelease}}]",
    },
    "placeholders in a HelmRelease": RELEASE.replace("1h", "${every}\n  suspend: ${off}\n  targetNamespace: ${ns}"),
    "a newer Application that a cluster has": APPLICATION.replace("argocd}", "argocd, uid: a}") + "  newer: 1",
    "a type that is newer than the catalogue": {"v.yaml": VALUES, "p.yaml": POOL.replace("c7i.2", "c12z.128")},
    "a pool for others": {"v.yaml": sized("cpu: 64", "nodeSelector: {group: managed}"), "p.yaml": POOL},
    "a pool that is out of sight": {
        "v.yaml": VALUES + "listenerTemplate: {spec: {containers: [], nodeSelector: {karpenter.sh/nodepool: a}}}"
    },
    "a pool with a placeholder": {
        "v.yaml": sized("cpu: 64", *ON_THE_POOL),
        "p.yaml": POOL.replace("c7i.2xlarge", "${t}"),
    },
    "a controller for each cluster": {
        f"{version}/{name}.yaml": flux_release(spec, name, chart, version)
        for version in ("0.13.1", "0.14.2")
        for name, chart, spec in (
            ("arc", CONTROLLER, ""),
            ("build", "gha-runner-scale-set", under("values:", f"{VALUES}runnerGroup: g{version}")),
        )
    },
}


@pytest.mark.parametrize("files", VALID.values(), ids=VALID)
def test_what_may_well_work_is_read_and_has_no_finding(files):
    result = linted(files)
    assert result.installed
    assert result.findings == []


@pytest.mark.parametrize("cluster", sorted(path.name for path in (needs.ROOT / "out").iterdir() if path.is_dir()))
def test_the_examples_output_has_no_error(cluster):
    files = read_files([needs.ROOT / "out" / cluster], {})
    result = lint(Repository(files))
    assert [one for one in result.findings if one.is_error] == []
    assert len(result.installed) == len(list((needs.ROOT / "out" / cluster).glob("values/*")))


@pytest.mark.parametrize(
    ("fleet", "scale_sets", "rules"),
    [
        ("cncf", 16, ["chart-ignores"] * 3),
        ("llvm", 3, []),
        ("spack", 0, []),
        ("cloud-native-ref", 2, ["chart-version-skew", *["may-be-evicted", "no-requests"] * 2]),
    ],
)
def test_public_fleets_have_only_their_true_faults(fleet, scale_sets, rules):
    files = read_files([needs.shared(f"data/fleets/{fleet}")], {})
    result = lint(Repository(files))
    assert (len(result.installed), [one.rule for one in result.findings]) == (scale_sets, rules)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["an empty template", "a long name", "Argo CD without the controller"])
def test_the_real_chart_refuses_what_lint_says_it_does(fault):
    needs.programs("helm")
    values = URL_AND_SECRET if "Argo" in fault else FAULTS[fault][0]
    command = ["helm", "template", "build", needs.checkout("ARC_CHART"), "-f", "-"]
    assert [
        subprocess.run(command, input=text, text=True, capture_output=True).returncode for text in (VALUES, values)
    ] == [0, 1]


@pytest.mark.slow
def test_it_says_what_it_read_and_what_it_could_not_check(repository):
    write({"a.yaml": VALUES + "runnerGroup: ${group}", "k3s.yaml": under("valuesContent: |", VALUES), "x.yaml": "a: b"})
    result = repository.run("lint")
    assert result.stdout.startswith("warning[not-read]")
    assert "k3s.yaml:2" in result.stdout
    assert "error[not-read]" in repository.run("lint", "k3s.yaml", status=1).stdout
    said = " ".join(result.stderr.split())
    for words in ("Read 1 scale set from 1 values file", "any node has room", "${group}", "`helm --set`", "1 warning"):
        assert words in said


@pytest.mark.slow
def test_formats_and_exit_statuses_are_validates(repository):
    write({"my ci/v.yaml": VALUES + KUBERNETES, "other/x.yaml": ""})
    assert repository.json("lint", "my ci")["findings"][0]["path"] == "containerMode.type"
    sarif = repository.run("lint", "../my ci", "--strict", "--format=sarif", cwd="other", status=1).stdout
    (location,) = json.loads(sarif)["runs"][0]["results"][0]["locations"]
    assert location["physicalLocation"]["artifactLocation"]["uri"] == "my%20ci/v.yaml"
    assert "1 allowed" in repository.run("lint", "--strict", "--allow", "first-job-may-fail").stderr
    repository.run("lint", "nowhere", status=2)


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--namespace=A_b", "--namespace=a\udcff", "--chart-version=1", "--region="])
def test_a_flag_takes_only_what_its_key_would(repository, flag):
    repository.write("v.yaml", VALUES)
    assert flag.partition("=")[0] in repository.run("lint", flag, status=2).stderr


@pytest.mark.slow
def test_a_credential_is_a_finding_and_is_never_printed(repository):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA0123456789abcdefghijklmnopqrstuvwxyz\nsecretTail\n"
    files = {
        "token.yaml": f"githubConfigSecret: {{github_token: {TOKEN}}}",
        "name.yaml": f"githubConfigSecret: {TOKEN}",
        "flow.yaml": "{githubConfigSecret: {github_token: hunter2}, maxRunners: '8'}",
        "key.yaml": under("githubConfigSecret:", under("github_app_private_key: |", key)),
        "broken.yaml": under("githubConfigSecret:", under("github_app_private_key:", key + "secretTail: [")),
    }
    write(files)
    result = repository.run("lint", status=1)
    assert set(re.findall(r"--> (\S+?):", result.stdout)) == set(files)
    assert not re.search(f"{TOKEN[4:]}|hunter2|MIIE|secretTail", result.stdout + result.stderr)


@pytest.mark.slow
def test_init_points_to_lint_and_import_only_where_there_are_scale_sets(repository):
    assert "fleetgen lint" not in repository.run("init", "-C", "new").stdout
    shutil.rmtree("new")
    write({"ci/build.yaml": VALUES})
    assert re.search("ci/build.yaml.*fleetgen lint .*fleetgen import ", repository.run("init").stdout, re.DOTALL)


@pytest.mark.parametrize("version", ["[]", "{}"])
def test_a_version_that_is_no_text_is_a_finding(version):
    assert linted(re.sub(r"targetRevision: [\w.]+", f"targetRevision: {version}", APPLICATION)).findings


def test_an_unknown_key_may_be_newer_but_does_not_stand_for_a_missing_one():
    findings = linted(APPLICATION.replace("project:", "projekt:")).findings
    assert {one.rule: one.is_error for one in findings} == {"unknown-key": False, "missing-key": True}


@pytest.mark.slow
def test_the_real_chart_quotes_its_labels():
    needs.programs("helm")
    command = ["helm", "template", "build", needs.checkout("ARC_CHART"), "-f", "-"]
    rendered = subprocess.check_output(command, input=VALID["labels that the chart quotes"], text=True)
    assert set(re.findall("(?:team|spot): (.*)", rendered)) == {'"7"', '"true"'}


def test_a_smaller_memory_overhead_leaves_more_room():
    files = {"v.yaml": sized("memory: 14300Mi", *ON_THE_POOL), "p.yaml": POOL}
    assert [one.rule for one in linted(files).findings] == ["does-not-fit"]
    assert linted(files, memory_overhead=0.05).findings == []


def test_a_pod_that_could_not_be_worked_out_is_said_to_be_unchecked():
    assert {one.check for one in linted(VALID["an overlay"]).unchecked} == {"incomplete-pod", "unread-values"}


def test_the_summary_keeps_the_case_of_a_resources_name(repository):
    asking = pod(*ON_THE_POOL, runner=["resources: {limits: {acme.dev/fuse: 1}}"])
    write({"v.yaml": VALUES + asking, "pool.yaml": POOL})
    assert repository.json("lint")["not_checked"][-1].startswith("acme.dev/fuse is not checked")


def helmfile(*fields, top=""):
    return f"{top}\nreleases: [{{{', '.join(['name: build', 'chart: arc/gha-runner-scale-set', *fields])}}}]"


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("secrets", helmfile("inherit: [{template: a}]", top="templates: {a: {secrets: [a.yaml]}}")),
        ("valuesTemplate", helmfile("valuesTemplate: [a.yaml]")),
        ("setTemplate", helmfile("setTemplate: [{name: githubConfigUrl, value: a}]")),
        ("fileParameters", application("fileParameters: [{name: githubConfigUrl, path: a}]")),
        ("valuesFiles", flux_release("").replace("sourceRef", "valuesFiles: [a.yaml], sourceRef")),
    ],
)
def test_values_that_come_by_a_field_that_is_not_followed_are_listed_and_not_missed(field, text):
    result = linted(text)
    assert result.findings == []
    assert any(field in finding.message for finding in result.unchecked)


@pytest.mark.parametrize(
    "known", ["name: build", "namespace: ci", "targetRevision: 0.14.2"], ids=["name", "namespace", "version"]
)
def test_a_field_of_a_release_that_is_filled_in_later_is_listed(repository, known):
    result = linted(APPLICATION.replace(known, f"{known.partition(':')[0]}: $LATER"))
    assert result.findings == []
    assert [repository.marked(finding) for finding in result.unchecked] == ["$LATER"]


def test_values_that_are_filled_in_as_a_whole_may_be_any():
    [scale_set] = linted(flux_release("values: ${VALUES}")).installed
    assert scale_set.unknown_paths == ["*"]


def test_an_empty_namespace_is_not_known(repository):
    write({"v.yaml": APPLICATION.replace("namespace: ci", "namespace: '', server: ''")})
    [scale_set] = json.loads(repository.call("lint", "--format", "json").stdout)["read"]["scale_sets"]
    assert (scale_set["namespace"], scale_set["cluster"]) == (None, None)


def test_helm_releases_for_two_remote_clusters_do_not_collide():
    def remote(cluster):
        spec = f"releaseName: build\ntargetNamespace: ci\nkubeConfig: {{secretRef: {{name: {cluster}}}}}\n"
        return flux_release(spec + under("values:", VALUES.replace("example-org", cluster)), name=cluster)

    result = linted({"east.yaml": remote("east"), "west.yaml": remote("west")})
    assert result.findings == []
    assert [scale_set.release.cluster for scale_set in result.installed] == ["east", "west"]


def test_a_helmfiles_own_context_is_the_cluster_of_its_releases():
    [scale_set] = linted(helmfile(top="kubeContext: east")).installed
    assert scale_set.release.cluster == "east"


def test_a_hook_template_that_is_written_as_an_object_may_have_a_name():
    files = with_a_job_pod("volumes: [{name: work, emptyDir: {}}]")
    head = "    apiVersion: v1\n    kind: PodTemplate\n    metadata: {name: job, namespace: ci}\n"
    result = linted(files | {"c.yaml": files["c.yaml"].replace("    spec:", f"{head}    spec:")})
    assert [finding.message for finding in result.findings] == ["the hook adds a volume called work too"]


def test_what_changes_nodes_and_is_not_modelled_is_listed():
    overlay = "apiVersion: karpenter.sh/v1alpha1\nkind: NodeOverlay\nmetadata: {name: a}\n"
    unchecked = linted({"v.yaml": VALUES, "p.yaml": POOL, "o.yaml": overlay}).unchecked
    assert "what a NodeOverlay does to nodes is not modelled" in [one.message for one in unchecked]


def test_more_scale_sets_than_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr("fleetgen.delivery.MOST_SCALE_SETS", 2)
    assert [one.rule for one in linted({f"{name}.yaml": VALUES for name in "abc"}).findings] == ["input-limit"]
