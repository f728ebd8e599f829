"""A control plane as a real cluster is set up: with RBAC, ServiceAccount admission and an audit log."""

import json
import uuid
from contextlib import contextmanager

from scripts.control_plane import control_plane


class LiveCluster:
    def __init__(self, plane):
        self.plane = plane

    def apply(self, *objects):
        text = "\n---\n".join(one if isinstance(one, str) else json.dumps(one) for one in objects)
        done = self.plane.kubectl("apply", "-f", "-", text=text)
        assert done.returncode == 0, done.stderr

    def add(self, kind, name, namespace=None, api="v1", **fields):
        self.apply({"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields})

    def namespace(self, name=None):
        """No controller runs here to give it the default ServiceAccount."""
        name = name or f"ci-{uuid.uuid4().hex[:8]}"
        self.plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        self.plane.request("POST", f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        return name

    def kubeconfig_of(self, account, namespace):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        config = self.plane.config(self.plane.request("POST", path, {"spec": {}})["status"]["token"])
        config["contexts"][0]["context"]["namespace"] = namespace
        file = self.plane.home / f"{namespace}-{account}.kubeconfig"
        file.write_text(json.dumps(config))
        return str(file)

    def requests(self):
        """All that kubectl has asked so far."""
        lines = (self.plane.home / "audit.log").read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event.get("userAgent", "").startswith("kubectl")]


@contextmanager
def live_cluster(home, crds):
    """It has what the runners need, and no Argo CD."""
    rules = [{"level": "Metadata", "users": ["admin"], "omitStages": ["ResponseComplete"]}]
    (home / "audit.json").write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}))
    flags = {
        "authorization-mode": "RBAC",
        "disable-admission-plugins": "TaintNodesByCondition",
        "audit-policy-file": home / "audit.json",
        "audit-log-path": home / "audit.log",
    }
    with control_plane(home, flags) as plane:
        plane.install_crds(
            *(crds / f"{name}.yaml" for name in ("nodepools", "ec2nodeclasses", "autoscalingrunnersets"))
        )
        cluster = LiveCluster(plane)
        cluster.add("ServiceAccount", "arc-gha-rs-controller", cluster.namespace("arc-systems"))
        yield cluster
