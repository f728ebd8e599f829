"""Typed access to the parts of a pod that are not about scheduling."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.model.finding import Sourced
from fleetgen.model.supply import Program


class Variable(Struct, frozen=True):
    name: str
    value: str | None
    """None if it comes from elsewhere, such as a Secret."""
    source: Fragment


class Mount(Struct, frozen=True):
    volume: str
    path: str
    sub_path: str | None
    source: Fragment


class Container:
    def __init__(self, source: Fragment) -> None:
        self.source = source
        fields = source.data if type(source.data) is dict else {}
        self.name: str = fields.get("name") or ""
        self.image: str | None = fields.get("image")
        self.command: list[str] = fields.get("command") or []
        self.arguments: list[str] = fields.get("args") or []
        self.has_env_from = bool(fields.get("envFrom"))

    @property
    def words(self) -> list[str]:
        return [*self.command, *self.arguments]

    @property
    def is_read_only(self) -> Sourced[bool]:
        """Whether it cannot write outside its volumes."""
        return self.source["securityContext"]["readOnlyRootFilesystem"].sourced(False)

    def limit(self, resource: str) -> Sourced[str] | None:
        """Returns None if there is no limit, or if it is 0."""
        if (amount := self.source.get("resources", "limits", resource)) in (None, 0, "0"):
            return None
        return Sourced(str(amount), self.source["resources"]["limits"][resource])

    def variable(self, name: str) -> Variable | None:
        """If several variables have the name, the last one counts."""
        if name not in (names := self.source["env"].column("name")):
            return None
        item = self.source.follow(("env", len(names) - 1 - names[::-1].index(name)))
        return Variable(name, None if item["valueFrom"] else item.get("value", default=""), item)

    @property
    def program(self) -> Program:
        named = filter(None, map(self.variable, self.source["env"].column("name")))
        variables = {one.name: one.value for one in named}
        command, arguments = tuple(self.command), tuple(self.arguments)
        return Program(self.image or "", command, arguments, variables, self.has_env_from, self.source)

    @cached_property
    def mounts(self) -> list[Mount]:
        return [Mount(m.get("name"), m.get("mountPath"), m.get("subPath"), m) for m in self.source["volumeMounts"]]


class PodTemplate:
    """Reads a pod template that has passed its schema."""

    def __init__(self, source: Fragment) -> None:
        self.source, self.spec = source, source["spec"]
        self.node_selector: dict[str, str] = self.spec.get("nodeSelector", default={})
        self.fs_group: int | None = self.spec.get("securityContext", "fsGroup")

    @cached_property
    def containers(self) -> list[Container]:
        return [Container(item) for item in self.spec["containers"]]

    @cached_property
    def init_containers(self) -> list[Container]:
        return [Container(item) for item in self.spec["initContainers"]]

    def container(self, name: str) -> Container | None:
        for container in self.containers:
            if container.name == name:
                return container
        return None

    @cached_property
    def volumes(self) -> dict[str, Fragment]:
        return {item.get("name"): item for item in self.spec["volumes"]}

    @property
    def mounts_token(self) -> Sourced[bool | None]:
        return self.spec["automountServiceAccountToken"].sourced()

    def user_of(self, container: Container) -> Sourced[int | None]:
        return self._security(container, "runAsUser")

    def forbids_root(self, container: Container) -> Sourced[bool | None]:
        return self._security(container, "runAsNonRoot")

    def _security(self, container: Container, field: str) -> Sourced[Any]:
        holder = self.spec if container.source.get("securityContext", field) is None else container.source
        return holder["securityContext"][field].sourced()

    def claimed_modes(self, volume: str) -> Sourced[list[str]] | None:
        """The access modes of an ephemeral volume's claim; None for any other kind of volume."""
        claim = self.volumes[volume]["ephemeral"]
        return claim["volumeClaimTemplate"]["spec"]["accessModes"].sourced([]) if claim else None

    def fields(self, *names: str) -> Iterator[tuple[str, Fragment]]:
        """Yields the named fields of the spec that are set."""
        return ((name, self.spec[name]) for name in names if self.spec.get(name) is not None)

    @property
    def other_metadata(self) -> dict[str, Fragment]:
        """The metadata other than labels and annotations."""
        entries = self.source["metadata"].entries()
        return {key: value for key, value in entries.items() if key not in ("labels", "annotations")}
