"""What templates are given for a pod, and which of a def's lines each of those values comes from."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines.pod_defaults import SHARED_MEMORY_VOLUME, PodDefaults, default_tolerations
from fleetgen.kubernetes.merge import with_requests_and_limits, without
from fleetgen.model.finding import Origin, Path
from fleetgen.model.labels import ARCH_LABEL, FLEET_LABEL, HARD_AFFINITY, OS_LABEL, TYPE_LABEL
from fleetgen.model.location import LEVELS
from fleetgen.model.resources import CPU, MEMORY, SIZE_KEYS, requests_and_limits
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner
from fleetgen.render.output import Overlay
from fleetgen.render.views import View

_PLACEMENT = ("schedulerName", "nodeSelector", "tolerations", "affinity", "topologySpreadConstraints")
_OVERRIDING_KEYS = {*SIZE_KEYS.values(), "gpu", "limits", "image", "env", "node_selector", "scheduler_name"}
"""A def's keys that win over an inherited pass-through block that sets the same value."""
_MAIN = ("containers", 0)
_NODE_AFFINITY = ("affinity", "nodeAffinity", HARD_AFFINITY, "nodeSelectorTerms", 0, "matchExpressions")


class PodValues:
    """Builds the values of a pod step by step. Each step also notes the def's key that its values come from."""

    def __init__(
        self, cluster: Cluster, runner: Runner, container: str, labels: dict[str, str], *, is_bare: bool = False
    ) -> None:
        """`container` names the container that does the work.

        A bare pod gets no defaults that the user did not ask for.
        """
        self._cluster, self._runner, self._container, self._labels = cluster, runner, container, labels
        self._is_bare = is_bare
        self._resources: dict[str, Mapping[str, str]] = {}
        self._env: dict[str, Any] = {}
        self._placement: dict[str, Any] = {"nodeSelector": {}, "tolerations": [], "affinity": {}}
        self._defaults = PodDefaults(container)
        self._notes: list[tuple[Path, Any, Path | Origin]] = []
        """Each note has a path in the pod's spec, the value there, and the def's key or the line that it comes from."""

    def view(self) -> View:
        return {
            "labels": self._labels,
            "placement": {key: self._placement[key] for key in _PLACEMENT if self._placement.get(key)},
            "resources": self._resources,
            "env": [_variable(name, value) for name, value in self._env.items()],
        }

    def sources(self) -> list[YamlNode]:
        origins = (key if isinstance(key, Origin) else self._runner.at(*key) for _, _, key in self._notes)
        pairs = zip(self._notes, origins, strict=True)
        return [source(self._put(path, source(value, origin))) for (path, value, _), origin in pairs]

    def overlay(self, path: Path, inherited: Sequence[YamlNode], written: Sequence[YamlNode]) -> Overlay:
        """Returns the overlay for the pod at `path`. The `inherited` blocks lose the values that the def's keys set."""
        for where, value, key in self._notes if inherited else ():
            if not isinstance(key, Origin) and key[0] in _OVERRIDING_KEYS and self._runner.sets(*map(str, key)):
                inherited = [without(block, self._put(where, value)) for block in inherited]
        blocks = [block if self._is_bare else with_requests_and_limits(block) for block in (*inherited, *written)]
        return Overlay(blocks, path, self.sources, partial(self._defaults.apply, blocks) if self._defaults else None)

    def _put(self, path: Path, value: Any) -> dict[str, Any]:
        for step in reversed(path):
            value = [value] if isinstance(step, int) else {step: value}
        if path[:2] == _MAIN:
            value["containers"][0]["name"] = self._container
        return {"spec": value}

    def sized(self, requests: Mapping[str, str], origins: Mapping[str, Origin]) -> Self:
        """Sets the requests, and equal limits. A resource that is not in `origins` comes from the def."""
        self._resources = requests_and_limits(requests) if requests else {}
        for name, amount in requests.items():
            key = SIZE_KEYS.get(name, "gpu" if self._runner.sets("gpu") else "instance_type")
            for side in ("requests", "limits"):
                self._notes.append(((*_MAIN, "resources", side, name), amount, origins.get(name, (key,))))
        return self

    def without_limits(self) -> Self:
        self._resources = {"requests": self._resources["requests"]}
        return self

    def with_own_size(self) -> Self:
        requests = self._runner.size.as_requests()
        self.sized(requests, {})
        limits = own_limits(self._runner)
        if self._is_bare:  # the limit of a device is its request too
            requests.pop(self._runner.size.accelerator_resource, None)
        self._resources = {side: given for side, given in (("requests", requests), ("limits", limits)) if given}
        if self._runner.sets("limits"):
            for name, key in ((CPU, "vcpu"), (MEMORY, "memory")):
                path = ("limits", key) if self._runner.sets("limits", key) else ("limits",)
                if name in limits or self._runner.source.get(*path) == "none":  # or else a block may have its own
                    self._notes.append(((*_MAIN, "resources", "limits", name), limits.get(name, "none"), path))
        return self

    def with_shared_memory(self, *, by_default: bool = True) -> Self:
        """A pod has 64 MiB of /dev/shm, too little for accelerators that talk to each other."""
        size = self._runner.source.get("shm_size")
        needs_it = by_default and self._runner.size.accelerators > 1 and not self._is_bare
        if size != "none" and (size or (needs_it and self._runner.source.get("os") != "windows")):
            self._defaults.shared_memory = {"medium": "Memory"} | ({"sizeLimit": str(size)} if size else {})
            volume = {"name": SHARED_MEMORY_VOLUME, "emptyDir": self._defaults.shared_memory}
            self._notes.append((("volumes", 0), volume, ("shm_size",)))
        return self

    def with_default(self, field: str, key: str, *, value: Any) -> Self:
        """Gives `key` a default value in the spec's mapping `field`."""
        self._defaults.fields[field, key] = value
        return self

    def with_default_variable(self, name: str, value: str) -> Self:
        self._env = {name: value} | self._env
        return self

    def tolerating(self, key: str, value: str) -> Self:
        self._placement["tolerations"].append({"key": key, "operator": "Equal", "value": value, "effect": "NoSchedule"})
        return self

    def running(self, image: str, inherited: YamlNode | None) -> Self:
        """`inherited` is the setting that the image comes from, unless it is the def's own."""
        is_own = self._runner.source.get("image") == image
        key = ("image",) if is_own else (inherited and inherited.place) or ("name",)
        self._notes.append(((*_MAIN, "image"), image, key))
        return self

    def with_env(self, added: Mapping[str, str]) -> Self:
        """Sets the def's variables, and then those that fleetgen adds."""
        self._env = self._runner.env | dict(added)
        self._defaults.variables = tuple(self._env)
        for name in self._runner.env:
            self._notes.append(((*_MAIN, "env", 0), _variable(name, self._env[name]), ("env", name)))
        return self

    def selecting(self, label: str, value: str, key: Path | Origin, *, tainted: bool = False) -> Self:
        self._placement["nodeSelector"][label] = value
        self._notes.append((("nodeSelector", label), value, key))
        return self.tolerating(label, value) if tainted else self

    def among_types(self, names: list[str]) -> Self:
        if len(names) == 1:
            return self.selecting(TYPE_LABEL, names[0], ("instance_type",))
        empty: View = {HARD_AFFINITY: {"nodeSelectorTerms": [{"matchExpressions": []}]}}
        [term] = self._placement["affinity"].setdefault("nodeAffinity", empty)[HARD_AFFINITY]["nodeSelectorTerms"]
        term["matchExpressions"].append({"key": TYPE_LABEL, "operator": "In", "values": names})
        return self

    def on_fleet(self, fleet: str, origin: Origin) -> Self:
        """Sends a pod that does not do the work to another fleet."""
        self._notes.append((("tolerations",), [], origin))
        return self.selecting(FLEET_LABEL, fleet, origin, tainted=True)

    def on_own_nodes(self) -> Self:
        """Selects the runner's nodes, in any location."""
        runner, machine, by_type = self._runner, self._runner.machine, ("instance_type",)
        if runner.fleet:
            key = ("node_fleet",) if runner.sets("node_fleet") else by_type
            self.selecting(FLEET_LABEL, runner.fleet, key, tainted=True)
        elif machine:
            self.selecting(TYPE_LABEL, machine.name, by_type)
        if runner.release:
            self.selecting(self._cluster.label("runner-class"), "release", ("runner_class",), tainted=True)
        if machine and any(other.arch != machine.arch for pool in runner.pools for other in pool.machines):
            self.selecting(ARCH_LABEL, machine.arch, by_type)
        if runner.source.get("os") != "windows" and any(pool.os == "windows" for pool in runner.pools):
            self.selecting(OS_LABEL, "linux", ("os",))
        if runner.slice:
            self.selecting("cloud.google.com/gke-tpu-accelerator", runner.slice.tpu.accelerator, by_type)
            self.selecting("cloud.google.com/gke-tpu-topology", runner.slice.topology, ("tpu_topology",))
        for label, node in runner.source.entries("node_selector").items():
            self.selecting(label, node.value, ("node_selector", label))
        tolerations = self._placement["tolerations"]
        if machine or not self._is_bare:
            tolerations += default_tolerations(runner)
        for node in runner.source.items("tolerations"):
            tolerations.append(node.data())
            self._notes.append((("tolerations", 0), node, ("tolerations",)))
        return self

    def located(self) -> Self:
        """Selects the runner's nodes, in the places that its location names."""
        expressions = []
        for level, names in self._runner.location.names.items():
            wanted = {"key": self._cluster.location_labels[level], "operator": "In", "values": list(names)}
            expressions.append(wanted)
            items = self._runner.source.items("location", level)  # a list has a line for each name
            written = {"values": items} if items else {}
            self._notes.append(((*_NODE_AFFINITY, 0), wanted | written, ("location", level)))
        if expressions:
            terms = [{"matchExpressions": expressions}]
            self._placement["affinity"]["nodeAffinity"] = {HARD_AFFINITY: {"nodeSelectorTerms": terms}}
        return self.on_own_nodes()

    def as_the_runner(self) -> Self:
        """Marks this pod as the one that `within` and `spread` count, and adds those constraints and the scheduler."""
        runner, labels = self._runner, self._cluster.location_labels
        runner_label = {self._cluster.label("runner"): runner.name}
        siblings = {"labelSelector": {"matchLabels": runner_label}}
        if runner.location.within or runner.location.spread or not self._is_bare:
            self._labels = self._labels | runner_label
        if within := runner.location.within:  # a rack's name is only unique in its zone, so the levels above count too
            shared = [*filter(self._nodes_have, LEVELS[: LEVELS.index(within)]), within]
            terms = [{"topologyKey": labels[level], **siblings} for level in shared]
            self._placement["affinity"]["podAffinity"] = {HARD_AFFINITY: terms}
            self._notes.append((("affinity", "podAffinity", HARD_AFFINITY), terms, ("location", "within")))
        if spread := runner.location.spread:
            # Without Honor, nodes that repel the pod count as empty places, and no other place gets a second pod.
            even = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
            constraints = [{"topologyKey": labels[spread], **even, **siblings}]
            self._placement["topologySpreadConstraints"] = constraints
            self._notes.append((("topologySpreadConstraints",), constraints, ("location", "spread")))
        if scheduler := runner.source.get("scheduler_name"):
            self._placement["schedulerName"] = scheduler
            self._notes.append((("schedulerName",), scheduler, ("scheduler_name",)))
        return self

    def _nodes_have(self, level: str) -> bool:
        """No pod binds to a node that lacks the label of one of its terms. A cloud sets the region and the zone."""
        machine, cluster = self._runner.machine, self._cluster
        if level in ("region", "zone") and (self._runner.fleet or (machine and machine.provider)):
            return True
        groups = cluster.groups_of(machine.name) if machine else cluster.inventory
        is_stated = all(group.places[0].name(level) for group in groups if group.places) if groups else level != "zone"
        return level != "region" and level in cluster.location_labels and is_stated


def own_limits(runner: Runner) -> dict[str, str]:
    """The limits of the container that does the work. By default they equal its requests."""
    given = runner.source.get("limits", default={})
    limits = runner.size.as_requests()
    for name, key in ((CPU, "vcpu"), (MEMORY, "memory")):
        if (amount := given if given == "none" else given.get(key)) is not None:
            limits[name] = str(amount)
    return {name: amount for name, amount in limits.items() if amount != "none"}


def _variable(name: str, value: Any) -> dict[str, Any]:
    return {"name": name, **value} if isinstance(value, dict) else {"name": name, "value": value}
