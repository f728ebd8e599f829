"""`lint`, `import` and `diff` with a context, against a real API server and releases that Helm has installed."""

import json
import subprocess

import pytest

from tests.support import needs
from tests.support.live import live_cluster
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.slow
RBAC = "rbac.authorization.k8s.io/v1"
VALUES = """\
githubConfigUrl: https://github.com/example-org
githubConfigSecret: github-app
controllerServiceAccount: {name: arc-gha-rs-controller, namespace: arc-systems}
maxRunners: 8
template:
  spec:
    containers:
      - name: runner
        image: ghcr.io/actions/actions-runner:latest
        command: [/home/runner/run.sh]
        resources: {requests: {cpu: 6}}
"""


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """The environments of an account that may only get and list, and no Secret, and of one without rights."""
    needs.programs("helm", "kubectl", "etcd", "kube-apiserver", "kube-scheduler")
    chart = needs.checkout("ARC_CHART")
    with live_cluster(tmp_path_factory.mktemp("read"), needs.shared("data/crds")) as live:
        live.add("ServiceAccount", "reader", live.namespace("ci"))
        command = ["helm", "install", "large", chart, "-n", "ci", "-f", "-", "--kubeconfig", live.plane.kubeconfig]
        subprocess.run(command, input=VALUES, text=True, capture_output=True, check=True)
        room = {"cpu": "4", "memory": "16Gi", "pods": "110", "ephemeral-storage": "100Gi"}
        node = {"metadata": {"name": "one"}, "status": {"allocatable": room, "capacity": room}}
        live.plane.request("POST", "/api/v1/nodes", node)
        readable = ["nodes", "nodepools", "ec2nodeclasses", "daemonsets", "limitranges", "configmaps", "roles"]
        readable += ["rolebindings", "autoscalingrunnersets", "resourcequotas"]
        live.add(
            "ClusterRole",
            "reader",
            api=RBAC,
            rules=[{"apiGroups": ["*"], "resources": readable, "verbs": ["get", "list"]}],
        )
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "reader"}
        subjects = [{"kind": "ServiceAccount", "name": "reader", "namespace": "ci"}]
        live.add("ClusterRoleBinding", "reader", api=RBAC, roleRef=role, subjects=subjects)
        yield {"KUBECONFIG": live.kubeconfig_of("reader", "ci")}, {"KUBECONFIG": live.kubeconfig_of("default", "ci")}


def test_lint_finds_a_runner_that_is_too_large_for_the_nodes(reader, tmp_path):
    done = Sandbox(tmp_path).run("lint", "--context", "test", "--format", "json", env=reader[0], status=None)
    report = json.loads(done.stdout)
    assert [(one["name"], one["namespace"]) for one in report["read"]["scale_sets"]] == [("large", "ci")]
    assert [(one["rule"], one["file"]) for one in report["findings"]] == [
        ("does-not-fit", "<test>/autoscalingrunnersets.json")
    ]


def test_with_paths_the_files_give_the_releases_and_the_cluster_the_nodes(reader, tmp_path):
    folder = Sandbox(tmp_path, {"a.yaml": VALUES, "b.yaml": VALUES.replace("cpu: 6", "cpu: 2")})
    done = folder.run("lint", ".", "--context", "test", "--format", "json", env=reader[0], status=None)
    assert [(one["rule"], one["file"]) for one in json.loads(done.stdout)["findings"]] == [("does-not-fit", "a.yaml")]


def test_what_the_account_may_not_list_is_said(reader, tmp_path):
    done = Sandbox(tmp_path).run("lint", "--context", "test", env=reader[1], status=2)
    assert "may not list" in done.stderr


def test_an_import_from_the_cluster_is_the_same_as_the_cluster(reader, tmp_path):
    folder = Sandbox(tmp_path)
    folder.run("import", "--context", "test", "--cluster", "c", env=reader[0], status=None)
    [definition] = (path.relative_to(tmp_path) for path in tmp_path.glob("defs/**/*.yaml"))
    for copy in tmp_path.glob("existing/c/node.yaml"):  # so that the runner fits
        copy.write_text(copy.read_text().replace('"4"', '"8"'))
    folder.run("diff", "--against-context", "test", "--fail-on", "any", env=reader[0])
    folder.replace(str(definition), "max_runners: 8", "max_runners: 9")
    assert (
        "8 -> 9" in folder.run("diff", "--against-context", "test", "--fail-on", "any", env=reader[0], status=1).stdout
    )
