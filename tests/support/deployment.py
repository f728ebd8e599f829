"""What a cluster would hold of one runner: its nodes and pods, put on a real scheduler until no more bind.

This is an oracle, so it imports nothing of fleetgen. Nodes come from Karpenter's published figures, the rendered pools
and what the project's files state. Pods come from the rendered files, completed as the hook and KubeRay would.
"""

import csv
import functools
import math
import re
from typing import NamedTuple

import yaml

from tests.support import needs
from tests.support.pods import as_kuberay_creates, as_the_hook_creates, as_the_kubelet_sees, load_all
from tests.support.scheduling import container, pinned, preferring

TYPE = "node.kubernetes.io/instance-type"
_UNITS = {"": 1, "m": 1 / 1000, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_LEVEL_LABELS = {
    "region": "topology.kubernetes.io/region",
    "zone": "topology.kubernetes.io/zone",
    "host": "kubernetes.io/hostname",
}


@functools.cache
def _table(name):
    with needs.shared(f"data/{name}.csv").open() as file:
        return {row["type"]: row for row in csv.DictReader(file)}


def published_figures(instance_type):
    return _table("ec2-instance-types")[instance_type]


def published_labels(instance_type):
    """The table's other columns are resources. A blank means that the node lacks the label."""
    row = _table("catalogue/ec2-karpenter-labels")[instance_type]
    return {key: value for key, value in row.items() if value and key.startswith(("karpenter.", "kubernetes.io/"))}


def thousandths(quantity):
    number, unit = re.fullmatch(r"(\d+)(\D*)", str(quantity)).groups()
    return int(number) * round(1000 * _UNITS[unit])


def _requests(share):
    names = {"cpu": "cpu", "memory": "memory", "disk": "ephemeral-storage"}
    return {names[key]: str(value) for key, value in share.items() if key in names}


def _less(amounts, taken):
    return {name: f"{thousandths(value) - thousandths(taken.get(name, 0))}m" for name, value in amounts.items()}


class NodeKind(NamedTuple):
    labels: dict
    taints: list
    allocatable: dict


def _kinds_of_pool(node_pool, node_class):
    [types] = [one["values"] for one in node_pool["spec"]["template"]["spec"]["requirements"] if one["key"] == TYPE]
    return [_kind_of_type(instance_type, node_pool, node_class) for instance_type in types]


def _kind_of_type(instance_type, node_pool, node_class):
    template, spec = node_pool["spec"]["template"], node_class["spec"]
    labels = {one["key"]: one["values"][0] for one in template["spec"]["requirements"]} | template["metadata"]["labels"]
    labels |= published_labels(instance_type) | {TYPE: instance_type}
    labels["karpenter.sh/nodepool"] = node_pool["metadata"]["name"]
    row = published_figures(labels[TYPE])
    disk = thousandths(spec["blockDeviceMappings"][0]["ebs"]["volumeSize"]) // 1000
    disk = int(row["local_nvme_gb"]) * 10**9 if "instanceStorePolicy" in spec else disk
    allocatable = {
        "cpu": f"{row['allocatable_cpu_m']}m",
        "memory": f"{row['allocatable_memory_mib']}Mi",
        "ephemeral-storage": disk - 2**30 - math.ceil(disk / 10),
        "nvidia.com/gpu": row["gpu_count"],
        "pods": row["max_pods"],
    }
    reserved = spec.get("kubelet", {}).get("systemReserved", {})
    return NodeKind(labels, template["spec"].get("taints", []), _less(allocatable, reserved))


def _kind_of_machine(machine):
    labels = {TYPE: machine["name"], "kubernetes.io/arch": machine.get("arch", "amd64"), "kubernetes.io/os": "linux"}
    whole = {
        "cpu": machine["vcpu"],
        "memory": machine["memory"],
        "ephemeral-storage": machine.get("disk", 0),
        "nvidia.com/gpu": machine.get("accelerators", {}).get("count", 0),
        "pods": machine.get("max_pods", 110),
    }
    return NodeKind(labels, [], _less(whole, _requests(machine.get("reserved", {}))))


def _host_names(entry):
    if "hosts" not in entry:
        return [None] * entry["nodes"]
    if isinstance(entry["hosts"], list):
        return entry["hosts"]
    if numbered := re.fullmatch(r"(.*)\[(\d+)-(\d+)]", entry["hosts"]):
        prefix, first, last = numbered.groups()
        return [prefix + str(number).zfill(len(first)) for number in range(int(first), int(last) + 1)]
    return [entry["hosts"]]


def _layered(lower, upper):
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {key: _layered(lower.get(key), value) for key, value in upper.items()}


class Deployment:
    """One runner of one cluster. `files` is what was rendered for the cluster, by path."""

    def __init__(self, project, files, cluster, runner):
        clusters = yaml.load(project.read("clusters.yaml"), yaml.CSafeLoader)
        self.settings = _layered(clusters.get("defaults", {}), clusters["clusters"][cluster])
        defs = [one for path in (project.root / "defs").rglob("*.yaml") for one in load_all(path.read_text())]
        self.runner = next(one["runner"] for one in defs if one.get("runner", {}).get("name") == runner)
        self._objects = [one for path, text in files.items() if path.startswith("manifests/") for one in load_all(text)]
        classes = {one["metadata"]["name"]: one for one in self._all("EC2NodeClass")}
        self.kinds = [_kind_of_machine(one["machine"]) for one in defs if "machine" in one]
        for pool in self._all("NodePool"):
            self.kinds += _kinds_of_pool(pool, classes[pool["spec"]["template"]["spec"]["nodeClassRef"]["name"]])
        self.head = self.runner_pod = None
        """`runner_pod` is set only where another pod does the work."""
        self.job_follows_runner = False
        if self.runner.get("engine") == "ray":
            self._read_ray_pods()
        else:
            self._read_arc_pods(load_all(files[f"values/{runner}.yaml"])[0])

    @property
    def _placed(self):
        return self.runner_pod if self.job_follows_runner else self.work_pod

    def _all(self, kind):
        return [one for one in self._objects if one["kind"] == kind]

    def _read_ray_pods(self):
        for cluster in self._all("RayCluster"):
            head, workers = as_kuberay_creates(cluster)
            if self.runner["name"] in workers:
                self.head, self.work_pod = head, workers[self.runner["name"]]
                self.namespace = cluster["metadata"]["namespace"]
                caps = {group["groupName"]: group["maxReplicas"] for group in cluster["spec"]["workerGroupSpecs"]}
                self.cap = caps[self.runner["name"]]

    def _read_arc_pods(self, values):
        self.namespace = self.settings["arc-runners"].get("namespace", "arc-runners")
        self.work_pod, self.cap = values["template"], values.get("maxRunners")
        if mode := values.get("containerMode", {}).get("type"):
            mounted = [volume.get("configMap", {}).get("name") for volume in values["template"]["spec"]["volumes"]]
            [hook] = [one["data"] for one in self._all("ConfigMap") if one["metadata"]["name"] in mounted]
            self.runner_pod = values["template"]
            self.work_pod = as_the_hook_creates(yaml.load(hook["job-pod.yaml"], yaml.CSafeLoader), mode)
            self.job_follows_runner = mode == "kubernetes"
        if overhead := self.settings["arc-runners"].get("job_overhead"):
            self.work_pod["spec"]["containers"].append(container("injected", _requests(overhead)))

    def kind(self, instance_type):
        """Of several pools of one type, the one in the runner's fleet and of its class."""
        wanted = {"node-fleet": self.runner.get("node_fleet"), "fleetgen/runner-class": self.runner.get("runner_class")}
        kinds = [kind for kind in self.kinds if kind.labels[TYPE] == instance_type]
        return max(kinds, key=lambda kind: [kind.labels.get(key) == value for key, value in wanted.items()])

    def add_node(self, trial, kind, place=None):
        label_of = _LEVEL_LABELS | self.settings.get("location_labels", {})
        place = {"region": self.settings["region"]} | (place or {})
        where = {label_of[level]: name for level, name in place.items() if name}
        keys = [
            "daemonsets",
            *["accelerator_daemonsets"] * bool(thousandths(kind.allocatable.get("nvidia.com/gpu", 0))),
        ]
        shares = filter(None, map(self.settings.get("nodepools", {}).get, keys))
        daemonsets = [one for share in shares for one in [_requests(share), *[{}] * (share.get("pods", 1) - 1)]]
        return trial.add_node(kind.labels | where, kind.taints, kind.allocatable, daemonsets)

    def set_up(self, trial, nodes=2):
        """Adds the inventory. If it lacks the runner's type, that gets `nodes` nodes."""
        for limit_range in self._all("LimitRange"):
            if limit_range["metadata"]["namespace"] == self.namespace:
                trial.add_limit_range(limit_range["spec"])
        own, inventory = self.runner["instance_type"], self.settings.get("inventory", [])
        if all(entry["instance_type"] != own for entry in inventory):
            inventory = [*inventory, {"instance_type": own, "nodes": nodes}]
        for entry in inventory:
            for host in _host_names(entry):
                self.add_node(trial, self.kind(entry["instance_type"]), entry.get("location", {}) | {"host": host})
        fixed = {entry["instance_type"] for entry in inventory}
        self._unlimited = [kind for kind in self.kinds if kind.labels[TYPE] not in fixed]

    def fill(self, trial, *, together=False):
        """Starts runners until one cannot start, and returns the labels of the node where each does its work.

        Pods with an affinity for each other stay where the first one went, so each place is tried and the best counts.
        `together` sends each runner pod to the node of its job.
        """
        if self.head and not self._start_head(trial):
            return []
        if "podAffinity" not in self._placed["spec"].get("affinity", {}):
            return self._labels(trial, self._start_all(trial, together))
        best, tried = [], set()
        for first in self._own_nodes(trial):
            if first not in tried:
                runners = self._start_all(trial, together, first)
                trial.withdraw(pod for pods in runners for pod in pods)
                tried |= {pods[0].node for pods in runners}
                best = max(best, runners, key=len)
        return self._labels(trial, best)

    def _labels(self, trial, runners):
        return [trial.nodes[pods[0].node] for pods in runners]

    def _own_nodes(self, trial):
        return [name for name, labels in trial.nodes.items() if labels.get(TYPE) == self.runner["instance_type"]]

    def _start_head(self, trial):
        if "nodeSelector" in self.head["spec"]:
            return self._start_side_pod(trial, self.head)
        plain = trial.add_node({}, [], {"cpu": "64", "memory": "256Gi", "pods": "110"})  # as any cluster has
        return trial.schedule(preferring(self.head, [plain]))

    def _start_side_pod(self, trial, pod):
        """A fleet outside the inventory launches another node when it needs one."""
        if bound := trial.schedule(pod):
            return bound
        for kind in self._unlimited:
            if kind.labels.get("node-fleet") == pod["spec"]["nodeSelector"].get("node-fleet"):
                self.add_node(trial, kind)
                return trial.schedule(pod)
        return None

    def _start_one(self, trial, together, wish):
        """The placed pod, then the runner's other pod if it has one. None stands for one that did not bind."""
        placed = preferring(self._placed, wish) if wish else self._placed
        if not self.runner_pod:
            return [trial.schedule(placed)]
        if self.job_follows_runner or together:
            other = as_the_kubelet_sees(self.work_pod) if self.job_follows_runner else self.runner_pod
            leader = trial.schedule(placed)
            return [leader, leader and trial.schedule(pinned(other, leader.node))]
        side = self._start_side_pod(trial, self.runner_pod)
        return [side and trial.schedule(placed), side]

    def _start_all(self, trial, together, first=None):
        """A runner whose node refuses its second pod ends, and those after it are steered to the other nodes."""
        runners, full = [], set()
        while True:
            opening = first and not runners
            pods = self._start_one(trial, together, [first] if opening else full and {*self._own_nodes(trial)} - full)
            if all(pods) and not (opening and pods[0].node != first):
                runners.append(pods)
                continue
            trial.withdraw(filter(None, pods))
            if opening or not pods[0] or pods[0].node in full:
                return runners
            full.add(pods[0].node)
