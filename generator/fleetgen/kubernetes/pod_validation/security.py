"""Security contexts, the host's namespaces, and what each operating system lacks."""

from collections.abc import Iterator

from fleetgen.kubernetes.field_rules import (
    Data,
    Problem,
    Rule,
    between,
    containers_of,
    each,
    every_container,
    fields,
    forbidden,
    gated,
    holds,
    matches,
    needed,
    not_empty,
    required,
    switched_off,
    unique,
    when,
    when_set,
)
from fleetgen.kubernetes.formats import RELATIVE_PATH, SUBDOMAIN
from fleetgen.model.regex import regex

_ID = between(0, 2**31 - 1, "a user or group id")
_NOT_LOCALHOST = forbidden("localhostProfile", where="unless the type is Localhost")
_PROFILE = fields(
    when("type", ("RuntimeDefault", "Unconfined"), not_empty("localhostProfile"), _NOT_LOCALHOST),
    when("type", ("Localhost",), needed("localhostProfile", by="the type Localhost")),
)
_WINDOWS_USER = matches(
    r'(?:[^\\/:*?"<>|\x00-\x1f]{1,255}\\)?(?![. ]+\Z)[^\\"/:;|=,+*?<>@\[\]\x00-\x1f\x7f]{1,104}',
    "a Windows user's name",
    r"write it as User or Domain\User",
)
_CONTEXT = fields(
    runAsUser=_ID,
    runAsGroup=_ID,
    seccompProfile=fields(_PROFILE, localhostProfile=RELATIVE_PATH),
    appArmorProfile=fields(
        _PROFILE, localhostProfile=matches(r"(?!\s).{1,4095}(?<!\s)", "a profile's name", "remove the spaces around it")
    ),
    windowsOptions=fields(
        not_empty("gmsaCredentialSpec", "gmsaCredentialSpecName", "runAsUserName"),
        gmsaCredentialSpecName=SUBDOMAIN,
        runAsUserName=_WINDOWS_USER,
    ),
)

_NO_ESCALATION = "with allowPrivilegeEscalation: false"
_NOT_ADMIN = holds(lambda name: name != "CAP_SYS_ADMIN", f"cannot be added {_NO_ESCALATION}", "remove one of the two")
CONTAINER_CONTEXT = fields(
    _CONTEXT,
    when(
        "allowPrivilegeEscalation",
        (False,),
        switched_off("privileged", where=_NO_ESCALATION),
        fields(capabilities=fields(add=each(_NOT_ADMIN))),
    ),
)

_SYSCTL_WORD = "[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_SYSCTL = matches(
    rf"(?!.{{254}}){_SYSCTL_WORD}(?:[./]{_SYSCTL_WORD})*", "a sysctl's name", "write it as net.core.somaxconn"
)
_SELINUX_POLICY = holds(lambda policy: policy == "MountOption", "is not one of the choices", "write Recursive")
_SELINUX_GATE = gated("SELinuxMount", "MountOption")
POD_CONTEXT = fields(
    _CONTEXT,
    not_empty("seLinuxChangePolicy"),
    fsGroup=_ID,
    seLinuxChangePolicy=lambda policy: (
        () if policy == "Recursive" else _SELINUX_POLICY(policy) or _SELINUX_GATE(policy)
    ),
    supplementalGroups=each(_ID),
    sysctls=each(fields(required("name"), name=_SYSCTL), unique("name", "sysctl")),
)


def _shared_with_the_host(key: str, sysctls: str) -> Rule:
    of_the_host = regex(sysctls)
    name = holds(
        lambda name: not of_the_host.fullmatch(name.replace("/", ".")),
        f"would change the node itself, because the pod has {key}",
        f"remove the sysctl or {key}",
    )
    return when(key, (True,), fields(securityContext=fields(sysctls=each(fields(name=name)))))


def _host_process(context: Data) -> bool | None:
    given: bool | None = context.get("securityContext", {}).get("windowsOptions", {}).get("hostProcess")
    return given


def _host_processes(spec: Data) -> Iterator[Problem]:
    of_the_pod = _host_process(spec)
    by_container = {path: _host_process(container) for path, container in containers_of(spec)}
    if not of_the_pod and not any(by_container.values()):
        return
    for path, own in by_container.items():
        if of_the_pod is False or own is False or not (own or of_the_pod):
            message = "either all containers of a pod are host processes, or none is"
            yield Problem(message, "set hostProcess for the pod only", (*path, "securityContext", "windowsOptions"))
    if not spec.get("hostNetwork"):
        yield Problem("a pod of host processes needs hostNetwork", "set hostNetwork: true", ("hostNetwork",))


_ON_WINDOWS = "in a Windows pod"
_LINUX_ONLY = ("appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup")
_NO_WINDOWS_OPTIONS = fields(securityContext=forbidden("windowsOptions", where="in a Linux pod"))
_BY_SYSTEM = {
    "linux": fields(_NO_WINDOWS_OPTIONS, every_container(_NO_WINDOWS_OPTIONS)),
    "windows": fields(
        forbidden("hostUsers", "shareProcessNamespace", "resources", where=_ON_WINDOWS),
        switched_off("hostPID", "hostIPC", where=_ON_WINDOWS),
        every_container(
            securityContext=forbidden(
                *_LINUX_ONLY,
                *("capabilities", "readOnlyRootFilesystem", "privileged", "allowPrivilegeEscalation", "procMount"),
                where=_ON_WINDOWS,
            )
        ),
        securityContext=forbidden(
            *_LINUX_ONLY,
            *("fsGroup", "fsGroupChangePolicy", "supplementalGroups", "supplementalGroupsPolicy"),
            *("sysctls", "seLinuxChangePolicy"),
            where=_ON_WINDOWS,
        ),
    ),
}
_OWN_USERS = "with hostUsers: false"
_MASKED = holds(lambda mount: mount != "Unmasked", "needs a user namespace", "set the pod's hostUsers to false")

OF_THE_POD = (
    when_set("os", lambda spec: _BY_SYSTEM.get(spec["os"]["name"], fields())(spec)),
    when("hostPID", (True,), switched_off("shareProcessNamespace", where="with hostPID")),
    when(
        "hostUsers",
        (False,),
        switched_off("hostNetwork", "hostPID", "hostIPC", where=_OWN_USERS),
        every_container(forbidden("volumeDevices", where=_OWN_USERS)),
    ),
    when("hostUsers", (None, True), every_container(securityContext=fields(procMount=_MASKED))),
    _shared_with_the_host("hostNetwork", r"net\..*"),
    _shared_with_the_host(
        "hostIPC", r"kernel\.(?:sem|shm(?:all|max|mni|_rmid_forced)?|msg(?:max|mnb|mni)?)|fs\.mqueue\..*"
    ),
    _host_processes,
)
