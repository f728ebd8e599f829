"""What a pod gets unless it has its own, whether from a site's template or from a pass-through block."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.hardware.platforms import TAINTS_BY_LABEL, default_taints, platform_of
from fleetgen.kubernetes.merge import merged, overlaid
from fleetgen.model.labels import Taint
from fleetgen.model.pod import SHARED_MEMORY_PATH
from fleetgen.project.runner import Runner

SHARED_MEMORY_VOLUME = "fleetgen-shm"


class PodDefaults(Struct):
    container: str
    fields: dict[tuple[str, str], Any] = {}
    """The default values. A key is the name of a mapping in the pod's spec, and a key in that mapping."""
    shared_memory: dict[str, str] | None = None
    """The emptyDir for /dev/shm."""
    variables: Collection[str] = ()
    """The names of the def's variables. What a template sets before them is only a default."""

    def __bool__(self) -> bool:
        return bool(self.fields or self.shared_memory or self.variables)

    def apply(self, blocks: Sequence[YamlNode], pod: Any) -> Any:
        """Adds the defaults to the pod. `blocks` are the pass-through blocks that will be merged over it afterwards."""
        pod = self._with_each_variable_once(pod)
        added: dict[str, Any] = {}
        for (mapping, key), value in self.fields.items():
            if key not in pod["spec"].get(mapping, ()):
                added.setdefault(mapping, {})[key] = value
        if self.shared_memory and (main := self._main(merged(pod, blocks))):
            paths = (mount.get("mountPath", "").rstrip("/") for mount in main.get("volumeMounts", ()))
            if SHARED_MEMORY_PATH not in paths:
                mount = {"name": SHARED_MEMORY_VOLUME, "mountPath": SHARED_MEMORY_PATH}
                added["containers"] = [{"name": self.container, "volumeMounts": [mount]}]
                added["volumes"] = [{"name": SHARED_MEMORY_VOLUME, "emptyDir": self.shared_memory}]
        return overlaid(pod, {"spec": added}) if added else pod

    def _main(self, pod: Any) -> Any:
        return next((container for container in pod["spec"]["containers"] if container["name"] == self.container), {})

    def _with_each_variable_once(self, pod: Any) -> Any:
        """Keeps the last of a name, which is the one that counts. Server-side apply refuses a repeated name."""
        main = self._main(pod)
        env = main.get("env", ())
        last = {variable.get("name"): variable for variable in env}
        kept = [v for v in env if v.get("name") not in self.variables or last[v["name"]] is v]
        if len(kept) == len(env):
            return pod
        containers = [main | {"env": kept} if other is main else other for other in pod["spec"]["containers"]]
        return pod | {"spec": pod["spec"] | {"containers": containers}}


def default_tolerations(runner: Runner) -> list[dict[str, str]]:
    """Only a runner that selects spot nodes tolerates them, so that other runners do not lose their jobs there."""
    machine = runner.machine
    taints: list[Taint] = []
    if machine and not runner.fleet:
        taints += default_taints(platform_of(machine, runner.settings.get("nodepools", "platform")), machine)
        taints += filter(None, map(TAINTS_BY_LABEL.get, runner.source.get("node_selector", default={}).items()))
    tolerations = {taint.key: {"operator": "Equal", "value": taint.value} for taint in taints}
    if machine.has_accelerators if machine else runner.size.accelerators:  # device plugins taint such nodes too
        tolerations[runner.size.accelerator_resource] = {"operator": "Exists"}
    return [{"key": key, **how, "effect": "NoSchedule"} for key, how in tolerations.items()]
