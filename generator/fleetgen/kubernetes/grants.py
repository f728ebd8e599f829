"""What a pod's containers can reach: the node, Secrets, the API server, and volumes that outlive the pod."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.pod_shape import all_containers
from fleetgen.kubernetes.rbac import allows, bindings_of, rules_of
from fleetgen.kubernetes.shown import Shown
from fleetgen.model.access import Cache, Grant, Granted, Visibility
from fleetgen.model.text import listed

_OF_THE_NODE = {
    "the node's runtime socket": (
        *("/run/docker.sock", "/run/containerd/containerd.sock", "/run/crio/crio.sock", "/run/podman/podman.sock"),
        *("/run/k3s/containerd/containerd.sock", "/run/dockershim.sock", "/run/cri-dockerd.sock"),
    ),
    "the node's own files": ("/etc/kubernetes", "/var/lib/kubelet/pods", "/var/lib/containerd", "/root", "/proc/1"),
}
"""A mount of one of these, or of a folder above it, gives the node away."""
_GRANTING = ("secret", "projected", "hostPath")
_LASTING = ("persistentVolumeClaim", "nfs", "hostPath")
_NAMESPACES = {"hostPID": "the node's processes", "hostIPC": "the node's IPC", "hostNetwork": "the node's network"}


class Credential(NamedTuple):
    """What registers runners. Its Secret may hold other keys as well."""

    secret: object
    keys: Collection[str]


def grants_of(pod: Fragment, steps_in: str | None, credential: Credential) -> Iterator[Grant]:
    """`steps_in` is the container that runs a job's steps, if any does."""
    spec = pod["spec"]
    for field, is_shared in spec.fields(_NAMESPACES):
        if is_shared.data:
            yield Grant(Granted.NODE, f"{_NAMESPACES[field]} ({field})", is_shared.at(), bool(steps_in))
    volumes = {volume.get("name"): volume for kind in _GRANTING for volume in spec["volumes"].having(kind)}
    for container in all_containers(pod):
        is_for_steps = container.get("name") == steps_in
        mounts = list(container["volumeMounts"]) if volumes else []
        mounted = [(mount, volumes[name]) for mount in mounts if (name := mount.get("name")) in volumes]
        if context := container["securityContext"]:
            yield from _privileges(context, is_for_steps=is_for_steps)
        for name, keys in _secrets(container, [volume for _, volume in mounted]):
            has_it = name.data == credential.secret and (not keys or any(key in credential.keys for key in keys))
            kind = Granted.CREDENTIAL if has_it else Granted.SECRET
            yield Grant(kind, f"the Secret {name.data}", name.at(), is_for_steps)
        for mount, volume in mounted:
            if path := volume["hostPath"]["path"]:
                kind, what = _of_a_host_path(PurePosixPath(str(path.data), str(mount.get("subPath", default=""))))
                yield Grant(kind, what, path.at(), is_for_steps)


def _privileges(context: Fragment, *, is_for_steps: bool) -> Iterator[Grant]:
    if context.get("privileged"):
        yield Grant(Granted.PRIVILEGE, "a privileged container", context.at("privileged"), is_for_steps)
    for added in context["capabilities"]["add"]:
        yield Grant(Granted.PRIVILEGE, f"the capability {added.data}", added.at(), is_for_steps)


def _secrets(container: Fragment, volumes: Sequence[Fragment]) -> Iterator[tuple[Fragment, list[object]]]:
    """Each name, with the keys that are taken. No keys means all of them."""
    for variable in container["env"].having("valueFrom"):
        if name := variable["valueFrom"]["secretKeyRef"]["name"]:
            yield name, [variable.get("valueFrom", "secretKeyRef", "key")]
    sources = [source["secretRef"] for source in container["envFrom"]]
    for volume in volumes:
        sources += [volume["secret"], *(source["secret"] for source in volume["projected"]["sources"])]
    for source in filter(None, sources):
        if name := source["name"] or source["secretName"]:
            yield name, [item.get("key") for item in source["items"]]


def _of_a_host_path(path: PurePosixPath) -> tuple[Granted, str]:
    real = PurePosixPath("/run", *path.parts[3:]) if path.parts[1:3] == ("var", "run") else path
    if len(path.parts) == 1:
        return Granted.NODE, "the node's root"
    for what, places in _OF_THE_NODE.items():
        if any(PurePosixPath(place).is_relative_to(real) for place in places):
            return Granted.NODE, f"{what} ({path})"
    return Granted.HOST_PATH, f"the node's {path}"


def account_of(pod: Fragment, namespace: str | None, shown: Sequence[Shown], *, has_steps: bool) -> Grant | None:
    """For a pod that names its own, or that has the namespace's default."""
    named = pod["spec"]["serviceAccountName"]
    name = str(named.data or "default")
    bindings = [binding for binding in bindings_of(shown, name, namespace) if not binding.obstacle]
    accounts = (one.root for one in shown if (one.kind, one.name.data) == ("ServiceAccount", name))
    mounting = (holder.get("automountServiceAccountToken") for holder in (pod["spec"], *accounts))
    is_for_steps = has_steps and next((stated for stated in mounting if stated is not None), True)
    if not bindings:
        return Grant(Granted.ACCOUNT, f"the ServiceAccount {name}", named.at(), is_for_steps) if named.data else None
    roles = listed(dict.fromkeys(str(binding.root.get("roleRef", "name")) for binding in bindings), limit=3)
    reads = allows(rules_of(shown, bindings) or (), "get", "secrets")
    what = f"the token of {name}, which has the role {roles}{' and may read Secrets' if reads else ''}"
    return Grant(Granted.RIGHTS, what, named.at(), is_for_steps, "set automountServiceAccountToken: false")


def caches_of(pod: Fragment) -> Iterator[Cache]:
    for volume in chain.from_iterable(map(pod["spec"]["volumes"].having, _LASTING)):
        claim, share, folder = (volume[kind] for kind in _LASTING)
        mounts = (mount for container in all_containers(pod) for mount in container["volumeMounts"])
        own = [mount for mount in mounts if mount.get("name") == volume.get("name")]
        if own and (source := claim or share or folder):
            place = source["claimName"] or source["path"]
            what = f"the claim {place.data}" if claim else f"{share.get('server', default='the node')}'s {place.data}"
            is_written = not (source.get("readOnly") or all(mount.get("readOnly") for mount in own))
            seen_in = Visibility.NAMESPACE if claim else Visibility.NETWORK if share else Visibility.NODE
            yield Cache(what, seen_in, is_written, place.at())
