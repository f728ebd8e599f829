"""Pod Security against a real API server, on seeded random pods."""

import random
from collections import Counter

import pytest

from fleetgen.documents.document import Document
from fleetgen.kubernetes.pod_security import ENFORCE, violations
from fleetgen.model.finding import Origin

pytestmark = pytest.mark.slow

PODS = 600
PROFILES = [{"type": "RuntimeDefault"}, {"type": "Unconfined"}, {"type": "Localhost", "localhostProfile": "a"}]
OF_BOTH = {
    "runAsUser": [0, 1001],
    "runAsNonRoot": [True, False, None],
    "seccompProfile": [*PROFILES, None],
    "appArmorProfile": PROFILES,
    "seLinuxOptions": [{"type": "container_t"}, {"type": "spc_t"}, {"user": "a"}, {"role": "a"}, {"level": "s0"}],
}
OF_A_CONTAINER = {
    "allowPrivilegeEscalation": [True, None],
    "privileged": [True, False],
    "procMount": ["Default", "Unmasked"],
    "capabilities": [
        *({"drop": ["ALL"], "add": [name]} for name in ("NET_BIND_SERVICE", "CHOWN", "NET_RAW", "SYS_PTRACE")),
        *({"drop": ["all"]}, {"drop": ["NET_RAW"]}, None),
    ],
}
SYSCTLS = ["kernel.shm_rmid_forced", "net.ipv4.tcp_rmem", "net.ipv4.tcp_keepalive_time", "net.core.somaxconn"]
IN_A_CONTAINER = {
    "ports": [[{"containerPort": 80}], [{"containerPort": 80, "hostPort": 80}], [{"containerPort": 80, "hostPort": 0}]],
    "livenessProbe": [{"tcpSocket": {"port": 80}}, {"httpGet": {"port": 80, "host": "example.com"}}],
    "lifecycle": [{"preStop": {"httpGet": {"port": 80}}}, {"postStart": {"httpGet": {"port": 80, "host": "a"}}}],
}
VOLUMES = [
    *({"emptyDir": {}}, {"hostPath": {"path": "/a"}}, {"nfs": {"server": "a", "path": "/a"}}, {"csi": {"driver": "a"}}),
    *({"secret": {"secretName": "a"}}, {"persistentVolumeClaim": {"claimName": "a"}}, {"gitRepo": {"repository": "a"}}),
]
IN_A_POD = {
    **{key: [True, False] for key in ("hostNetwork", "hostPID", "hostIPC")},
    "hostUsers": [False, False, True],
    "volumes": [[{"name": "a", **volume}] for volume in VOLUMES],
}


def some_pod(chance):
    """One that meets `restricted`, with a few of its fields changed."""

    def changed(fields, choices):
        changes = {key: chance.choice(values) for key, values in choices.items() if chance.random() < 0.07}
        return {key: value for key, value in (fields | changes).items() if value is not None}

    def container(name):
        strict = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        context = changed(strict, OF_BOTH | OF_A_CONTAINER)
        if context.get("privileged"):
            context.pop("allowPrivilegeEscalation", None)
        return changed({"name": name, "image": "a", "securityContext": context}, IN_A_CONTAINER)

    sysctls = {"sysctls": [[{"name": name, "value": "1"}] for name in SYSCTLS]}
    context = changed({"runAsNonRoot": True, "seccompProfile": PROFILES[0]}, OF_BOTH | sysctls)
    sidecars = [container("sidecar") | {"restartPolicy": "Always"} for _ in range(chance.randrange(2))]
    spec = {"securityContext": context, "containers": [container("main")], "initContainers": sidecars}
    profiles = {"container.apparmor.security.beta.kubernetes.io/main": ["runtime/default", "unconfined", "localhost/a"]}
    metadata = {"name": "a", "annotations": changed({}, profiles)}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": changed(spec, IN_A_POD)}


@pytest.mark.parametrize("level", ["privileged", "baseline", "restricted"])
def test_a_level_refuses_the_pods_that_the_server_refuses(plane, level):
    namespace, chance, verdicts = f"enforces-{level}", random.Random(level), Counter()
    plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace, "labels": {ENFORCE: level}}})
    for pod in (some_pod(chance) for _ in range(PODS)):
        try:
            plane.request("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", pod)
            reason = ""
        except OSError as error:
            reason = str(error)
        if reason and "violates PodSecurity" not in reason:
            continue  # it is not a valid pod at any level
        found = [violation.what for violation in violations(Document(pod, Origin("pod"), list).root, level)]
        assert bool(found) == bool(reason), (pod, found, reason)
        verdicts[bool(reason)] += 1
    assert verdicts[False] > PODS / 6
    assert verdicts[True] > PODS / 6 or level == "privileged"
