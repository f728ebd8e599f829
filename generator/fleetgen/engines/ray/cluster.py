"""A Ray cluster as KubeRay reads it, on its own or inside a job or a service."""

import json
import shlex
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.engines.ray.ray import GPU, GPUS, RESOURCES
from fleetgen.kubernetes.pod_template import Container
from fleetgen.model.finding import Origin, Subject
from fleetgen.project.runner import Runner


class Kind(NamedTuple):
    path: tuple[str, ...]
    """To the cluster's spec."""
    longest_name: int


KINDS = {
    "RayCluster": Kind(("spec",), 53),
    "RayJob": Kind(("spec", "rayClusterSpec"), 47),
    "RayService": Kind(("spec", "rayClusterConfig"), 47),
    "RayCronJob": Kind(("spec", "jobTemplate", "rayClusterSpec"), 36),
}


class RayObject(Subject, Struct, frozen=True, eq=False, dict=True):
    root: Fragment
    spec: Fragment
    """That of its cluster, which has passed its schema. A job may have none, and select a cluster that is there."""
    owners: tuple[Origin, ...]

    @property
    def kind(self) -> str:
        return str(self.root.get("kind"))

    @property
    def name(self) -> str:
        return str(self.root.get("metadata", "name") or self.root.get("metadata", "generateName"))

    @property
    def is_autoscaled(self) -> bool:
        return bool(self.spec.get("enableInTreeAutoscaling"))

    @cached_property
    def head(self) -> "Group":
        return Group(self, self.spec["headGroupSpec"])


class Group(Subject, Struct, frozen=True, eq=False, dict=True):
    """The head, or a group of workers."""

    cluster: RayObject
    source: Fragment
    runner: Runner | None = None

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.runner.owners if self.runner else self.cluster.owners

    @property
    def is_head(self) -> bool:
        return self is self.cluster.head

    @property
    def name(self) -> str:
        return "the head" if self.is_head else f"the group {self.source.get('groupName')}"

    @cached_property
    def container(self) -> Container:
        """Ray runs in the first, whatever its name."""
        containers = self.source["template"]["spec"]["containers"]
        return Container(next(iter(containers), containers))

    @property
    def parameters(self) -> dict[str, Fragment]:
        return self.source["rayStartParams"].entries()

    @property
    def amounts(self) -> dict[str, Fragment]:
        """The limits of its container, or else the requests."""
        resources = self.container.source["resources"]
        return resources["requests"].entries() | resources["limits"].entries()

    @property
    def declared(self) -> dict[str, object]:
        """The resources that Ray is told of, by its own names."""
        told: dict[str, object] = {GPU: self.parameters[GPUS].data} if GPUS in self.parameters else {}
        with suppress(KeyError, ValueError, TypeError, RecursionError):
            told |= json.loads("".join(shlex.split(self.parameters[RESOURCES].data)))
        return {**told, **self.source.get(RESOURCES, default={})}
