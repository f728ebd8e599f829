"""What the Pod Security admission of Kubernetes 1.34 refuses at the levels `baseline` and `restricted`."""

from collections.abc import Iterator
from typing import NamedTuple

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.pod_shape import all_containers
from fleetgen.kubernetes.shown import NAMESPACE
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.mappings import grouped

ENFORCE = "pod-security.kubernetes.io/enforce"
_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP"),
    *("SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SYSCTLS = {
    "kernel.shm_rmid_forced",
    *(f"net.ipv4.{name}" for name in ("ip_local_port_range", "ip_unprivileged_port_start", "ip_local_reserved_ports")),
    *(f"net.ipv4.tcp_{name}" for name in ("syncookies", "keepalive_time", "fin_timeout", "keepalive_intvl")),
    *("net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem", "net.ipv4.ping_group_range"),
}
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_PROFILES = ("RuntimeDefault", "Localhost")
_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
_VOLUMES = (
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected"),
    "secret",
)


class Violation(NamedTuple):
    what: str
    """A noun phrase."""
    where: Fragment


def enforced_levels(store: ObjectStore) -> dict[str, Fragment]:
    """By namespace, where the files agree. In a repository, `default` stands for one that is not known."""
    namespaces = (shown for shown in store.shown() if shown.kind == NAMESPACE and not shown.obstacle)
    labels = grouped((shown.name.data, shown.root["metadata"]["labels"][ENFORCE]) for shown in namespaces)
    return {
        name: levels[0]
        for name, levels in labels.items()
        if (store.is_whole or name != "default")
        and all(level.data == levels[0].data and not store.patches(level) for level in levels)
    }


def violations(pod: Fragment, level: str) -> Iterator[Violation]:
    """The pod must have passed its schema."""
    if level in ("baseline", "restricted"):
        yield from _of_the_pod(pod)
        for container in all_containers(pod):
            yield from _of_a_container(container)
    if level == "restricted":
        yield from _restricted(pod["spec"], all_containers(pod))


def _of_the_pod(pod: Fragment) -> Iterator[Violation]:
    spec = pod["spec"]
    yield from (Violation(key, spec[key]) for key in ("hostNetwork", "hostPID", "hostIPC") if spec.get(key))
    yield from (Violation("a hostPath volume", one["hostPath"]) for one in spec["volumes"] if one["hostPath"])
    for sysctl in (one["name"] for one in spec["securityContext"]["sysctls"]):
        if sysctl.data not in _SYSCTLS:
            yield Violation(f"the sysctl {sysctl.data}", sysctl)
    for key, profile in pod["metadata"]["annotations"].entries().items():
        is_confined = profile.data in ("", "runtime/default") or profile.data.startswith("localhost/")
        if key.startswith(_APP_ARMOR) and not is_confined:
            yield Violation("this AppArmor profile", profile)
    yield from _of_a_context(spec["securityContext"])


def _of_a_context(context: Fragment) -> Iterator[Violation]:
    """The fields that a pod and a container both have."""
    for key, name in (("seccompProfile", "seccomp"), ("appArmorProfile", "AppArmor")):
        if context.get(key, "type") not in (None, *_PROFILES):
            yield Violation(f"this {name} profile", context[key]["type"])
    options = context["seLinuxOptions"]
    if options.get("user") or options.get("role") or options.get("type", default="") not in _SELINUX_TYPES:
        yield Violation("these SELinux options", options)
    if context.get("windowsOptions", "hostProcess"):
        yield Violation("a host process", context["windowsOptions"])


def _of_a_container(container: Fragment) -> Iterator[Violation]:
    context = container["securityContext"]
    if context.get("privileged"):
        yield Violation(f"the privileged container {container.get('name')}", context["privileged"])
    for added in context["capabilities"]["add"]:
        if added.data not in _CAPABILITIES:
            yield Violation(f"the capability {added.data}", added)
    if context.get("procMount", default="Default") != "Default":
        yield Violation("an unmasked /proc", context["procMount"])
    yield from (Violation("a hostPort", port["hostPort"]) for port in container["ports"] if port.get("hostPort"))
    probes = [container[key] for key in ("livenessProbe", "readinessProbe", "startupProbe")]
    for action in (*probes, *container["lifecycle"].entries().values()):
        hosts = (action[kind]["host"] for kind in ("httpGet", "tcpSocket"))
        yield from (Violation("a probe of another host", host) for host in hosts if host.data)
    yield from _of_a_context(context)


def _restricted(spec: Fragment, containers: list[Fragment]) -> Iterator[Violation]:
    pod = spec["securityContext"]
    for volume in spec["volumes"]:
        for kind in volume.entries().keys() - {"name", "hostPath", *_VOLUMES}:
            yield Violation(f"a volume of the type {kind}", volume[kind])
    for context in (pod, *(container["securityContext"] for container in containers)):
        if context.get("runAsUser") == 0 or context.get("runAsNonRoot") is False:
            yield Violation("running as root", context["runAsUser"] or context["runAsNonRoot"])
    for container in containers:
        context, name = container["securityContext"], container.get("name")
        lacks = {"runAsNonRoot: true": not (context["runAsNonRoot"] or pod["runAsNonRoot"])}
        if spec.get("os", "name") != "windows":
            lacks["allowPrivilegeEscalation: false"] = context.get("allowPrivilegeEscalation") is not False
            lacks["a seccompProfile"] = not (context["seccompProfile"] or pod["seccompProfile"])
            lacks["capabilities.drop: [ALL]"] = "ALL" not in context.get("capabilities", "drop", default=())
            added = (one for one in context["capabilities"]["add"] if one.data in _CAPABILITIES - {"NET_BIND_SERVICE"})
            yield from (Violation(f"the capability {one.data}", one) for one in added)
        if missing := [what for what, is_missing in lacks.items() if is_missing]:
            yield Violation(f"the container {name} without {', '.join(missing)}", container["name"])
