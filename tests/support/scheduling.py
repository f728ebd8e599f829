"""Nodes and pods on a real scheduler. A trial has the cluster to itself, and leaves it empty."""

import copy
import http.client
import itertools
import json
import ssl
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

_NAME = "trial.example.com/node"
_NUMBERS = itertools.count()


class Bound(NamedTuple):
    pod: str
    node: str


def container(name, requests):
    amounts = {"cpu": "0", "memory": "0"} | requests
    return {"name": name, "image": "stand-in", "resources": {"requests": amounts, "limits": amounts}}


def _idle_pod(requests=None, **spec):
    containers = [container("idle", requests or {})]
    return {"spec": {"containers": containers, "tolerations": [{"operator": "Exists"}], **spec}}


def pinned(template, node):
    pod = copy.deepcopy(template)
    pod["spec"].setdefault("nodeSelector", {})[_NAME] = node
    return pod


def preferring(template, nodes):
    """A preference only chooses among the nodes that pass the scheduler's filters, so it cannot make a pod fit."""
    pod = copy.deepcopy(template)
    preference = {"matchExpressions": [{"key": _NAME, "operator": "In", "values": sorted(nodes)}]}
    affinity = pod["spec"].setdefault("affinity", {}).setdefault("nodeAffinity", {})
    affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [{"weight": 100, "preference": preference}]
    return pod


class _Api:
    """One connection that stays open: a TLS handshake costs more than scheduling a pod."""

    def __init__(self, plane):
        config = json.loads(plane.kubeconfig.read_text())
        context = ssl.create_default_context(cafile=config["clusters"][0]["cluster"]["certificate-authority"])
        self._connection = http.client.HTTPSConnection(plane.url.removeprefix("https://"), context=context, timeout=60)
        token = config["users"][0]["user"]["token"]
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def open(self, method, path, body=None):
        self._connection.request(method, f"/api/v1/{path}", body and json.dumps(body).encode(), self._headers)
        return self._connection.getresponse()

    def request(self, method, path, body=None):
        reply = self.open(method, path, body)
        text = reply.read()
        assert reply.status < 300, text

    def close(self):
        self._connection.close()


class Trial:
    """The pods under test share a namespace. DaemonSets and the trial's own pods have another, out of their sight."""

    def __init__(self, api, watcher):
        self._api = api
        self._name = f"trial-{next(_NUMBERS)}"
        self._system = f"{self._name}-system"
        self._is_behind = False
        self.nodes = {}
        """The labels of each node, by its name."""
        for name in (self._name, self._system):
            api.request("POST", "namespaces", {"metadata": {"name": name}})
        self._events = watcher.open("GET", "pods?watch=true&resourceVersion=0")

    def add_limit_range(self, spec):
        body = {"metadata": {"generateName": "limits-"}, "spec": spec}
        self._api.request("POST", f"namespaces/{self._name}/limitranges", body)

    def add_node(self, labels, taints, allocatable, daemonsets=()):
        """`daemonsets` are the requests of each of their pods."""
        name = f"{self._name}-node-{len(self.nodes)}"
        self.nodes[name] = {"kubernetes.io/hostname": name} | labels
        self._create_node(name, self.nodes[name], taints, allocatable)
        for requests in daemonsets:
            self._create(self._system, _idle_pod(requests, nodeName=name))
        self._is_behind = True
        return name

    def schedule(self, template):
        """Where the pod is bound. None if it is unschedulable, or if a LimitRange has it refused."""
        self._catch_up()
        return self._schedule(self._name, template)

    def withdraw(self, pods):
        for bound in pods:
            self._delete(self._name, bound.pod)
            self._is_behind = True

    def clear(self):
        for namespace in (self._name, self._system):
            self._api.request("DELETE", f"namespaces/{namespace}/pods?gracePeriodSeconds=0")
        self._api.request("DELETE", "nodes")

    def _create_node(self, name, labels, taints, allocatable):
        metadata = {"name": name, "labels": labels | {_NAME: name}}
        status = {"capacity": allocatable, "allocatable": allocatable}
        self._api.request("POST", "nodes", {"metadata": metadata, "spec": {"taints": taints}, "status": status})

    def _create(self, namespace, template):
        name = f"pod-{next(_NUMBERS)}"
        pod = template | {"metadata": template.get("metadata", {}) | {"name": name}}
        reply = self._api.open("POST", f"namespaces/{namespace}/pods", pod)
        message = json.load(reply).get("message", "")
        if reply.status == http.HTTPStatus.FORBIDDEN or "must be less than or equal to" in message:
            return None
        assert reply.status == http.HTTPStatus.CREATED, message
        return name

    def _delete(self, namespace, name):
        self._api.request("DELETE", f"namespaces/{namespace}/pods/{name}?gracePeriodSeconds=0")

    def _schedule(self, namespace, template):
        if not (name := self._create(namespace, template)):
            return None
        for line in self._events:
            pod = json.loads(line)["object"]
            if pod["metadata"]["name"] != name:
                continue
            if node := pod["spec"].get("nodeName"):
                return Bound(name, node)
            if any(condition.get("reason") == "Unschedulable" for condition in pod["status"].get("conditions", ())):
                self._delete(namespace, name)  # or it would take room that is freed later
                return None
        raise AssertionError("the API server ended the watch")

    def _catch_up(self):
        """The scheduler learns of nodes, and of bound pods, in order but late.

        Once it has bound a pod that needs the newest of each, it knows all of them.
        """
        if not self._is_behind:
            return
        node = f"mark-{next(_NUMBERS)}"
        self._create_node(node, {}, [], {"pods": "2"})  # no pod under test fits here, or counts it as a place
        self._create(self._system, _idle_pod(nodeName=node) | {"metadata": {"labels": {"mark": node}}})
        beside = [{"topologyKey": _NAME, "labelSelector": {"matchLabels": {"mark": node}}}]
        probe = _idle_pod(affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": beside}})
        assert any(self._schedule(self._system, probe) for _ in range(1000))
        self._is_behind = False


@contextmanager
def trial_on(plane):
    with ExitStack() as stack:
        trial = Trial(*(stack.enter_context(closing(_Api(plane))) for _ in range(2)))
        stack.callback(trial.clear)
        yield trial
