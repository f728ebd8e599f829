"""Nodes and pods on a real scheduler. Each trial has its own namespace and taint, so none needs cleaning up."""

import copy
import itertools
import time

_NUMBERS = itertools.count()


class Trial:
    def __init__(self, plane, limit_range=None):
        self.plane = plane
        self.name = f"trial-{next(_NUMBERS)}"
        self.nodes = {}
        self._pods = f"/api/v1/namespaces/{self.name}/pods"
        plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": self.name}})
        if limit_range:
            body = {"metadata": {"name": "defaults"}, "spec": limit_range["spec"]}
            plane.request("POST", f"/api/v1/namespaces/{self.name}/limitranges", body)

    def add_node(self, labels, taints, allocatable, daemonsets):
        """`daemonsets` are the requests of each stand-in. They go through the scheduler, so it has seen the node."""
        name = f"{self.name}-node-{len(self.nodes)}"
        self.nodes[name] = labels = {"kubernetes.io/hostname": name, "trial": self.name} | labels
        node = {
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": [*taints, {"key": self.name, "effect": "NoSchedule"}]},
            "status": {"capacity": allocatable, "allocatable": allocatable},
        }
        self.plane.request("POST", "/api/v1/nodes", node)
        here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [here]}}}
        for requests in daemonsets:
            spec = {
                "containers": [container("daemon", requests)],
                "affinity": affinity,
                "tolerations": [{"operator": "Exists"}],
            }
            assert self.bind_all({"spec": spec}, 1) == [labels]

    def _submit(self, template):
        pod = copy.deepcopy(template)
        pod.setdefault("metadata", {})["generateName"] = "pod-"
        pod["spec"].setdefault("tolerations", []).append({"key": self.name, "operator": "Exists"})
        pod["spec"].setdefault("nodeSelector", {})["trial"] = self.name
        return self.plane.request("POST", self._pods, pod)["metadata"]["name"]

    def _wait(self, name, settled):
        deadline = time.monotonic() + 60
        while not settled(pod := self.plane.request("GET", f"{self._pods}/{name}")):
            assert time.monotonic() < deadline, pod["status"]
            time.sleep(0.01)
        return self.nodes.get(pod["spec"].get("nodeName"))

    def bind_all(self, template, count):
        """Submits pods that must all be bound, and returns the labels of their nodes."""
        names = [self._submit(template) for _ in range(count)]
        return [self._wait(name, lambda pod: "nodeName" in pod["spec"]) for name in names]

    def bind_one(self, template):
        """The labels of the pod's node, or None if the scheduler finds it unschedulable."""
        return self._wait(self._submit(template), lambda pod: "nodeName" in pod["spec"] or _is_unschedulable(pod))


def _is_unschedulable(pod):
    return any(condition.get("reason") == "Unschedulable" for condition in pod["status"].get("conditions", ()))


def container(name, requests):
    amounts = {"cpu": "0", "memory": "0"} | requests
    return {"name": name, "image": "stand-in", "resources": {"requests": amounts, "limits": amounts}}
