"""What fleetgen says of the runner's token, against `kubectl auth can-i` with the real chart."""

import pytest

from fleetgen.model.access import Granted
from tests.cluster.test_hook import rendered_by_helm
from tests.engines.defs import CLAIM
from tests.support import needs
from tests.support.foreign import linted
from tests.support.sandbox import H100

pytestmark = pytest.mark.slow

READING = "{apiGroups: [''], resources: [secrets], verbs: [get]}"
RULES = [
    READING,
    "{apiGroups: ['*'], resources: ['*'], verbs: ['*']}",
    "{apiGroups: [''], resources: [secrets], verbs: [create]}",
    "{apiGroups: [apps], resources: ['*'], verbs: [get]}",
    "{apiGroups: [''], resources: [secrets], verbs: [get], resourceNames: [another]}",
]


def can(live, namespace, account, *action):
    user = f"--as=system:serviceaccount:{namespace}:{account}"
    return live.plane.kubectl("auth", "can-i", *action, "--namespace", namespace, user).stdout.strip() == "yes"


def rights(registered):
    return " ".join(grant.what for grant in registered.access.grants if grant.kind is Granted.RIGHTS)


@pytest.mark.parametrize("mode", ["none", "dind", "kubernetes", "kubernetes-novolume"])
def test_the_charts_account_may_do_what_is_said_of_it(live, namespace, project, mode):
    project.append(H100, f"container_mode: {mode}\n{CLAIM if mode == 'kubernetes' else ''}")
    objects, pod = rendered_by_helm(needs.checkout("ARC_CHART"), project, namespace)
    live.apply(*objects)
    [registered], account = project.build("west").registered["west"], pod["spec"]["serviceAccountName"]

    said = rights(registered)
    assert can(live, namespace, account, "get", "secret/github-app") == ("GitHub's credential" in said)
    assert can(live, namespace, account, "create", "pods", "--subresource=exec") == ("enter its pods" in said)
    assert can(live, namespace, account, "create", "pods") == bool(said)
    assert not can(live, "arc-systems", account, "get", "secrets")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("bound", ["deployer", "another"])
def test_a_sites_account_may_read_secrets_if_that_is_said(live, namespace, tmp_path, monkeypatch, rule, bound):
    monkeypatch.chdir(tmp_path)
    head = f"apiVersion: rbac.authorization.k8s.io/v1\nmetadata: {{name: it, namespace: {namespace}}}\n"
    subjects = f"subjects: [{{kind: ServiceAccount, name: {bound}, namespace: {namespace}}}]"
    objects = f"{head}kind: Role\nrules: [{rule}]\n---\n{head}kind: RoleBinding\n{subjects}\n"
    objects += "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: it}\n"
    live.apply(objects)
    values = f"githubConfigUrl: https://github.com/acme\ngithubConfigSecret: a\nnamespaceOverride: {namespace}\n"
    files = {"rights.yaml": objects, "build.yaml": values + "template: {spec: {serviceAccountName: deployer}}"}

    [registered] = linted(files).registered
    assert ("may read Secrets" in rights(registered)) == can(live, namespace, "deployer", "get", "secret/github-app")
