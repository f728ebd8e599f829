"""`validate --context`, against a real API server."""

import json
import time

import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SETTINGS

pytestmark = pytest.mark.slow
ASK = ("validate", "--cluster", "east", "--context", "test")
RBAC = "rbac.authorization.k8s.io/v1"


@pytest.fixture
def ask(live, project, namespace):
    """Gives each finding as its rule, the text of its line, and its message."""

    def findings(status, kubeconfig=live.plane.kubeconfig):
        done = project.run(*ASK, "--format", "json", status=status, env={"KUBECONFIG": str(kubeconfig)})
        return [
            (one["rule"], project.read(one["file"]).split("\n")[one["line"] - 1].strip(), one["message"])
            for one in json.loads(done.stdout)["findings"]
        ]

    return findings


def set_quota(live, namespace, hard, used):
    live.add("ResourceQuota", "team", namespace, spec={"hard": hard})
    status = {"status": {"hard": hard, "used": used}}  # a controller's job
    live.plane.request("PATCH", f"/api/v1/namespaces/{namespace}/resourcequotas/team/status", status)


def enforce_baseline(live, namespace):
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    live.plane.request("PATCH", f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": labels}})


def render_also(project, text):
    project.write("templates/own.yaml.j2", text)
    project.write(SETTINGS, "outputs: [{template: own.yaml.j2, path: manifests/own.yaml, each: cluster}]")


def test_a_missing_secret_pod_security_and_a_quota_are_found_and_nothing_changes(live, project, namespace, ask):
    project.with_limit_range()
    live.apply(*(text for path, text in project.files("east").items() if path.startswith("manifests/")))
    live.plane.request("DELETE", f"/api/v1/namespaces/{namespace}/secrets/github-app")
    enforce_baseline(live, namespace)
    set_quota(live, namespace, {"requests.cpu": "10"}, {"requests.cpu": "0"})
    project.append(ARM, "pod:\n  spec:\n    hostPID: true")

    def everything():
        kinds = "namespaces,pods,secrets,configmaps,serviceaccounts,limitranges,quota,nodepools,ec2nodeclasses"
        return json.loads(live.plane.kubectl("get", kinds, "-A", "-o", "json").stdout)["items"]

    before = everything()
    secret, security, quota = ask(1)
    assert secret == (
        "missing-in-cluster",
        "github_secret_name: github-app",
        f"the Secret github-app in the namespace {namespace} does not exist",
    )
    assert security[:2] == ("cluster-refuses", "hostPID: true")
    assert "refuses the job pod: violates PodSecurity" in security[2]
    assert quota[:2] == ("cluster-refuses", "vcpu: 22")
    assert "exceeded quota: team" in quota[2]
    assert everything() == before


def test_every_request_is_a_read_or_a_dry_run_and_none_reads_a_secret(live, project, namespace, ask):
    live.add("Secret", "own", namespace, stringData={"a": "b"})
    render_also(project, f"{{apiVersion: v1, kind: Secret, metadata: {{name: own, namespace: {namespace}}} }}")
    earlier = len(live.requests())
    assert ask(0) == []
    requests = [(one["verb"], one["requestURI"]) for one in live.requests()[earlier:]]
    assert [uri for verb, uri in requests if verb not in ("get", "list") and "dryRun=All" not in uri] == []
    assert [verb for verb, uri in requests if "/secrets" in uri] == ["create", "create"]


def test_each_kind_of_name_is_looked_up_unless_it_is_optional(live, project, namespace, ask):
    live.add("ConfigMap", "there", namespace)
    live.add("Secret", "there", namespace)
    project.append(
        ARM,
        """\
        pod:
          spec:
            serviceAccountName: no-account
            priorityClassName: no-priority
            runtimeClassName: no-runtime
            imagePullSecrets: [{name: no-pull}]
            containers:
              - name: $job
                env: [{name: A, valueFrom: {secretKeyRef: {name: no-secret, key: a}}}]
                envFrom:
                  - configMapRef: {name: no-map}
                  - configMapRef: {name: there}
                  - secretRef: {name: spare, optional: true}
                  - secretRef: {name: there}
                volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}]
            volumes:
              - {name: a, persistentVolumeClaim: {claimName: no-claim}}
              - name: b
                ephemeral:
                  volumeClaimTemplate:
                    spec:
                      storageClassName: no-storage
                      accessModes: [ReadWriteOnce]
                      resources: {requests: {storage: 1Gi}}
        """,
    )
    findings = ask(1)
    names = ["no-account", "no-priority", "no-runtime", "no-pull", "no-secret", "no-map", "no-claim", "no-storage"]
    assert [message.split()[2] for _, _, message in findings] == names
    assert all(name in line for name, (_, line, _) in zip(names, findings, strict=True))
    assert [rule for rule, _, _ in findings if rule != "missing-in-cluster"] == ["cluster-warns"]


def test_the_names_in_a_sites_own_objects_are_looked_up_too(project, namespace, ask):
    render_also(
        project,
        f"""\
        apiVersion: apps/v1
        kind: Deployment
        metadata: {{name: cache, namespace: {namespace}}}
        spec:
          selector: {{matchLabels: {{app: cache}} }}
          template:
            metadata: {{labels: {{app: cache}} }}
            spec:
              serviceAccountName: cache
              containers: [{{name: cache, image: cache}}]
        """,
    )
    assert [one[:2] for one in ask(1)] == [("missing-in-cluster", "serviceAccountName: cache")]


def test_what_the_output_and_the_chart_will_create_counts_as_there(live, project, namespace, ask):
    """The quota refuses a container without limits, such as the hook's own, but for fleetgen's LimitRange."""
    project.with_limit_range()
    set_quota(live, namespace, {"limits.cpu": "100"}, {"limits.cpu": "0"})
    render_also(project, "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: ci}, value: 5}")
    project.append(ARM, "pod: {spec: {priorityClassName: ci, serviceAccountName: ci-arm-gha-rs-kube-mode}}")
    assert ask(0) == []


def test_a_quota_that_is_only_used_up_is_a_warning_that_a_def_may_accept(live, project, namespace, ask):
    project.with_limit_range()
    set_quota(live, namespace, {"requests.cpu": "30"}, {"requests.cpu": "20"})
    assert [one[:2] for one in ask(0)] == [("cluster-warns", "vcpu: 22")]
    project.append(H100, "allow: {cluster-warns: Jobs may wait.}")
    assert ask(0) == project.findings() == []


def test_a_field_that_the_server_names_is_found_at_its_line(live, project, ask):
    """The installed CRD is stricter than the one that fleetgen knows."""
    rule = {"rule": "!has(self.weight) || self.weight != 77", "fieldPath": ".weight", "message": "not here"}
    path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/x-kubernetes-validations/-"
    patch = json.dumps([{"op": "add", "path": path, "value": rule}])
    live.plane.kubectl("patch", "crd", "nodepools.karpenter.sh", "--type=json", "-p", patch).check_returncode()
    project.append(POOLS, "node_pool:\n  spec:\n    weight: 77", 8)
    [(rule, line, message)] = ask(1)
    assert (rule, line) == ("cluster-refuses", "weight: 77")
    assert message.startswith("the cluster refuses the NodePool p5-48xlarge: spec.weight")


def test_a_policy_on_images_refuses_a_real_image_and_says_nothing_of_a_stand_in(live, project, namespace, ask):
    api = "admissionregistration.k8s.io/v1"
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    check = {"expression": "object.spec.containers.all(c, c.image.startsWith('ghcr.io/'))", "message": "wrong registry"}
    policy = {"matchConstraints": {"resourceRules": [pods]}, "validations": [check]}
    here = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
    live.add("ValidatingAdmissionPolicy", namespace, api=api, spec=policy)
    binding = {"policyName": namespace, "validationActions": ["Deny"], "matchResources": here}
    live.add("ValidatingAdmissionPolicyBinding", namespace, api=api, spec=binding)
    for _ in range(100):  # the server loads policies once a second
        if live.plane.kubectl("run", "probe", "--image=other", "--dry-run=server", "-n", namespace).returncode:
            break
        time.sleep(0.2)
    project.append(ARM, "container_mode: none\nimage: elsewhere.example/runner:1")
    assert [(rule, line) for rule, line, _ in ask(1)] == [
        ("cluster-refuses", "name: arm"),
        ("not-checked", "name: h100"),
    ]


def test_a_missing_namespace_and_a_missing_crd_are_each_reported_once(project, namespace, ask):
    project.replace(CLUSTERS, namespace, "nowhere").replace(CLUSTERS, "0.14.2}", "0.14.2, delivery: argocd}")
    findings = ask(1)
    assert sorted(message for rule, _, message in findings if rule != "not-checked") == [
        "the Namespace argocd does not exist",
        "the Namespace nowhere does not exist",
        "the Secret github-app in the namespace nowhere does not exist",
        "the cluster has no kind Application in argoproj.io/v1alpha1",
    ]
    assert ("missing-in-cluster", "namespace: nowhere") in [one[:2] for one in findings]


def test_what_an_account_may_not_ask_is_not_checked_and_it_needs_no_right_to_read_secrets(
    live, project, namespace, ask
):
    live.add(
        "Role", "asker", namespace, RBAC, rules=[{"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]}]
    )
    subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": namespace}]
    live.add("RoleBinding", "asker", namespace, RBAC, subjects=subjects, roleRef={"kind": "Role", "name": "asker"})
    project.append(ARM, "pod: {spec: {containers: [{name: $job, envFrom: [{secretRef: {name: absent}}]}]}}")
    findings = ask(1, live.kubeconfig_of("default", namespace))
    assert [message.split()[2] for rule, _, message in findings if rule != "not-checked"] == ["absent"]
    [pods] = [message for _, _, message in findings if 'cannot create resource "pods"' in message]
    assert pods.startswith("4 checks against the cluster could not be made")


def test_the_largest_cluster_of_the_real_fleet_is_accepted(live, real_fleet):
    live.add("Secret", "meta-prod-aws-ue2", live.namespace("arc-runners"))
    arguments = ("validate", "--cluster", "meta-prod-aws-ue2", "--context", "test")
    done = real_fleet.run(*arguments, env={"KUBECONFIG": str(live.plane.kubeconfig)})
    assert "not-checked" not in done.stdout
