"""What a job can reach, from the pods, the pools and the workflows together."""

import pytest

from tests.support.foreign import VALUES, linted
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SETTINGS
from tests.support.workflows import CI, expanded, workflow

HEAD = "steps: [{uses: actions/checkout@v5, with: {ref: '${{ github.event.pull_request.head.sha }}'}}]"
SAME = "github.event.pull_request.head.repo.full_name == github.repository"
JOB = "runs-on: ci-arm\ncontainer: ubuntu"


def mounting(source, read_only=False):
    mount = f"{{name: it, mountPath: /it, readOnly: {str(read_only).lower()}}}"
    return (
        f"pod: {{spec: {{containers: [{{name: $job, volumeMounts: [{mount}]}}], volumes: [{{name: it, {source}}}]}}}}"
    )


def variable(secret, key):
    reference = f"{{name: A, valueFrom: {{secretKeyRef: {{name: {secret}, key: {key}}}}}}}"
    return f"pod: {{spec: {{containers: [{{name: $job, env: [{reference}]}}]}}}}"


def checks(project):
    return sorted(finding.name.rpartition("/")[2] for finding in project.findings())


def taking(project, job=JOB, on="pull_request"):
    return project.write(SETTINGS, "workflows: [.github/workflows]").write(CI, workflow(job, on))


@pytest.mark.parametrize(
    ("on", "lines", "is_open", "runs_their_code"),
    [
        ("push", "", False, False),
        ("pull_request", "", True, True),
        ("[push, pull_request_review]", "", True, True),
        ("pull_request_target", "", True, False),
        ("pull_request_target", HEAD, True, True),
        ("pull_request_target", "steps: [{run: gh pr checkout 1}]", True, True),
        ("pull_request", f"if: {SAME}", False, False),
        ("pull_request", f"if: github.event_name == 'push' || {SAME}", False, False),
        ("pull_request", f"if: github.actor == 'someone' || {SAME}", True, True),
        ("pull_request", "if: '!github.event.pull_request.head.repo.fork'", False, False),
        ("pull_request", "if: github.event.pull_request.head.repo.fork", True, True),
        ("[push, pull_request]", "if: github.event_name != 'pull_request'", False, False),
    ],
)
def test_a_job_is_open_if_a_forks_pull_request_can_start_it(on, lines, is_open, runs_their_code):
    [job] = expanded(ci=workflow(f"runs-on: own\n{lines}", on)).jobs
    assert (bool(job.open_to), job.runs_their_code) == (is_open, runs_their_code)


@pytest.mark.parametrize(("condition", "is_open"), [("success()", False), ("always()", True)])
def test_a_guard_on_a_job_covers_those_that_need_it(condition, is_open):
    text = workflow(f"runs-on: own\nneeds: gate\nif: {condition}", "pull_request")
    jobs = expanded(ci=f"{text}  gate:\n    runs-on: hosted\n    if: {SAME}\n").jobs
    assert [bool(job.open_to) for job in jobs] == [is_open, False]


def test_a_guard_on_a_caller_covers_the_workflow_that_it_calls():
    called = workflow("runs-on: own", "workflow_call")
    for condition, is_open in ((SAME, False), ("github.ref != 'a'", True)):
        [job] = expanded(ci=workflow(f"uses: ./called.yml\nif: {condition}", "pull_request"), called=called).jobs
        assert bool(job.open_to) == is_open


def test_only_the_runner_that_a_fork_gets_is_open():
    job = "runs-on: ${{ github.event.pull_request.head.repo.fork && 'outer' || 'inner' }}"
    jobs = expanded(ci=workflow(job, "pull_request")).jobs
    assert {job.target: bool(job.open_to) for job in jobs} == {"outer": True, "inner": False}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (mounting("secret: {secretName: github-app}"), ["exposed-credential"]),
        (mounting("projected: {sources: [{secret: {name: github-app}}]}"), ["exposed-credential"]),
        (variable("github-app", "github_app_private_key"), ["exposed-credential"]),
        (variable("github-app", "github_app_id"), []),
        (mounting("secret: {secretName: github-app, items: [{key: kubeconfig, path: a}]}"), []),
        (mounting("secret: {secretName: other}"), []),
        (mounting("hostPath: {path: /}"), []),
    ],
)
def test_only_the_credential_is_a_warning_whoever_sends_the_jobs(project, line, expected):
    assert checks(project.append(ARM, line)) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (mounting("hostPath: {path: /}"), ["reaches-the-node"]),
        (mounting("hostPath: {path: /var/run/docker.sock}", read_only=True), ["reaches-the-node"]),
        (mounting("hostPath: {path: /run/containerd}"), ["reaches-the-node"]),
        ("pod: {spec: {hostPID: true}}", ["reaches-the-node"]),
        (mounting("hostPath: {path: /mnt/cache}"), []),
        (mounting("secret: {secretName: other}"), []),
        ("container_mode: dind", []),
    ],
)
def test_a_runner_that_pull_requests_reach_may_not_give_its_node_away(project, line, expected):
    assert checks(taking(project.append(ARM, line))) == expected
    assert checks(taking(project, on="push")) == []
    assert checks(taking(project).append(ARM, "trust: trusted")) == []


def test_an_untrusted_runner_needs_no_workflow_and_gets_no_secret(project):
    project.append(ARM, "trust: untrusted")
    assert checks(project) == []
    assert checks(project.append(ARM, variable("registry", "password"))) == ["gets-a-secret"]


@pytest.mark.parametrize(
    ("on", "line", "is_flagged"),
    [
        ("push", "environment: production", True),
        ("push", "permissions: {id-token: write}", True),
        ("push", "permissions: write-all", True),
        ("release", "", True),
        ("push", "permissions: {contents: read, issues: write}", False),
    ],
)
def test_a_job_with_power_does_not_belong_on_an_untrusted_runner(project, on, line, is_flagged):
    taking(project.append(ARM, "trust: untrusted"), f"{JOB}\n{line}", on)
    assert checks(project) == (["takes-jobs-with-power"] if is_flagged else [])


def test_each_hint_takes_an_untrusted_runner_further_from_the_trusted(project):
    like_arm = project.read(ARM).replace("name: arm", "name: release")
    cache = "pod: {spec: {containers: [{name: runner, volumeMounts: [{name: c, mountPath: /c}]}], volumes: [%s]}}"
    lines = f"container_mode: dind\n{cache % '{name: c, nfs: {server: files, path: /c}}'}"
    project.write(H100, like_arm).append(H100, f"{lines}\ntrust: trusted").append(ARM, f"{lines}\ntrust: untrusted")
    assert checks(project) == ["shares-a-namespace", "shares-a-node", "writes-a-shared-cache"]
    assert checks(project.append(ARM, "namespace: forks")) == ["shares-a-node", "writes-a-shared-cache"]
    assert checks(project.replace(ARM, "mountPath: /c", "mountPath: /c, readOnly: true")) == ["shares-a-node"]
    project.append(POOLS, "- {name: forks, instances: [{type: t4g.2xlarge, node_disk_size: 100}]}")
    assert checks(project.append(ARM, "node_fleet: forks")) == []


@pytest.mark.parametrize(("hops", "expected"), [(1, []), (2, ["has-the-instances-role"])])
def test_a_second_hop_gives_an_untrusted_job_the_role_of_its_node(project, hops, expected):
    options = f"node_class: {{spec: {{metadataOptions: {{httpPutResponseHopLimit: {hops}}}}}}}"
    project.replace(POOLS, "node_disk_size: 100", f"node_disk_size: 100, {options}")
    assert checks(project) == []
    assert checks(project.append(ARM, "trust: untrusted")) == expected


def test_trust_may_be_set_for_a_whole_cluster(project):
    project.append(ARM, "pod: {spec: {hostPID: true}}")
    assert checks(project.replace(CLUSTERS, "group: east", "group: east, trust: untrusted")) == ["reaches-the-node"]


def test_lint_takes_trust_from_its_flags(project):
    project.append(ARM, "pod: {spec: {hostPID: true}}").call("generate")
    taking(project)
    assert "--trusted ci-arm" in project.call("lint", "out", ".github", "--strict", status=1).stdout
    project.call("lint", "out", ".github", "--strict", "--trusted", "ci-*")
    assert "untrusted jobs of ci-arm" in project.call("lint", "out", "--untrusted", "*-arm").stdout
    assert "ci-arm" in project.call("lint", "out", "--untrusted", "ci-amr", status=2).stderr


@pytest.mark.parametrize(("mounts", "expected"), [("true", ["untrusted-access/has-rights"]), ("false", [])])
def test_an_account_counts_if_the_files_give_it_rights_and_steps_get_its_token(tmp_path, monkeypatch, mounts, expected):
    monkeypatch.chdir(tmp_path)
    pod = f"template: {{spec: {{serviceAccountName: deployer, automountServiceAccountToken: {mounts}}}}}"
    files = {
        "build.yaml": f"{VALUES}runnerScaleSetName: ci-arm\n{pod}",
        CI: workflow("runs-on: ci-arm", "pull_request"),
    }
    assert linted(files).findings == []
    files["rights.yaml"] = """\
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: deployer}
        roleRef: {kind: ClusterRole, name: cluster-admin}
        subjects: [{kind: ServiceAccount, name: deployer, namespace: ci}]
        """
    assert [finding.name for finding in linted(files).findings] == expected
