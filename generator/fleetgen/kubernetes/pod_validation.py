"""What the API server refuses in a pod, beyond the schema. It would only say so when a job starts."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from fleetgen.documents.document import Fragment
from fleetgen.errors import BadValueError
from fleetgen.model.finding import Finding, Path
from fleetgen.model.quantity import parse_quantity
from fleetgen.model.text import listed, quoted, suggestion

Spec = dict[str, Any]
_DNS_LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?")
_SUBDOMAIN = re.compile(r"[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?")
_NAME_HINT = "use lower-case letters and digits, with - between them"
_PORT_NAME = re.compile(r"(?=.*[a-z])(?=.{1,15}$)[a-z0-9]+(?:-[a-z0-9]+)*")
_FIELDS = (
    *("metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName"),
    *("status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"),
)
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")


class Violation(NamedTuple):
    path: Path
    message: str
    hint: str
    rule: str = "invalid-value"


def pod_findings(pod: Fragment) -> Iterator[Finding]:
    for path, message, hint, rule in _violations(pod.get("spec"), ("spec",)):
        yield Finding(rule, message, pod.key_at(*path) if rule == "unknown-key" else pod.at(*path), hint)


def _violations(spec: Spec, path: Path) -> Iterator[Violation]:
    containers = [
        (container, (*path, key, index))
        for key in ("initContainers", "containers")
        for index, container in enumerate(spec.get(key, ()))
    ]
    volumes = [(volume, (*path, "volumes", index)) for index, volume in enumerate(spec.get("volumes", ()))]
    names = {volume["name"] for volume, _ in volumes}
    yield from _names(containers, "container")
    yield from _names(volumes, "volume")
    for volume, where in volumes:
        if len(volume) > 2:
            sources = listed(key for key in volume if key != "name")
            yield Violation(where, f"a volume has one source, not {sources}", "keep one")
    for container, where in containers:
        if not container.get("image"):
            yield Violation(where, f"the container {container['name']} has no image", "set image", "missing-key")
        yield from _mounts(container, where, names)
        yield from _variables(container, where)
        yield from _container(container, where)
    yield from _scheduling(spec, path)


def _names(items: list[tuple[Spec, Path]], what: str) -> Iterator[Violation]:
    seen: Counter[str] = Counter()
    for item, where in items:
        name = item["name"]
        seen[name] += 1
        if not _DNS_LABEL.fullmatch(name):
            yield Violation((*where, "name"), f"{quoted(name)} is not a valid name for a {what}", _NAME_HINT)
        elif seen[name] > 1:
            yield Violation((*where, "name"), f"two {what}s are called {name}", "rename one")


def _mounts(container: Spec, where: Path, volumes: set[str]) -> Iterator[Violation]:
    paths = set()
    for index, mount in enumerate(container.get("volumeMounts", ())):
        here = (*where, "volumeMounts", index)
        if mount["name"] not in volumes:
            hint = suggestion(mount["name"], volumes, "add it under volumes")
            yield Violation((*here, "name"), f"the pod has no volume called {mount['name']}", hint)
        if mount["mountPath"] in paths:
            yield Violation((*here, "mountPath"), f"{mount['mountPath']} is mounted twice", "keep one")
        if re.search(r"^/|(?:^|/)\.\.(?:/|$)", mount.get("subPath", "")):
            yield Violation((*here, "subPath"), "a subPath stays inside its volume", "write a relative path without ..")
        paths.add(mount["mountPath"])


def _variables(container: Spec, where: Path) -> Iterator[Violation]:
    for index, variable in enumerate(container.get("env", ())):
        if (source := variable.get("valueFrom")) is None:
            continue
        field = source.get("fieldRef", {}).get("fieldPath", _FIELDS[0])
        if variable.get("value") or len(source) != 1:
            yield Violation((*where, "env", index), "a variable has one value or one source", "keep exactly one")
        elif field not in _FIELDS and not re.fullmatch(r"metadata\.(?:labels|annotations)\['.+'\]", field):
            here = (*where, "env", index, "valueFrom", "fieldRef", "fieldPath")
            yield Violation(here, f"a pod cannot read {quoted(field)}", suggestion(field, _FIELDS))


def _container(container: Spec, where: Path) -> Iterator[Violation]:
    for index, port in enumerate(container.get("ports", ())):
        if not 0 < port["containerPort"] < 65536:
            yield Violation((*where, "ports", index, "containerPort"), "no such port", "write 1 to 65535")
        if not _PORT_NAME.fullmatch(port.get("name") or "a"):
            hint = "use up to 15 lower-case letters, digits and -"
            yield Violation((*where, "ports", index, "name"), "not a valid name for a port", hint)
    for probe in _PROBES:
        if probe in container and len(container[probe].keys() & {"exec", "httpGet", "tcpSocket", "grpc"}) != 1:
            yield Violation((*where, probe), "a probe has one handler", "set one of exec, httpGet, tcpSocket or grpc")
    security = container.get("securityContext", {})
    if security.get("privileged") and security.get("allowPrivilegeEscalation") is False:
        message = "a privileged container cannot forbid privilege escalation"
        yield Violation((*where, "securityContext"), message, "remove one of the two")
    yield from _resources(container.get("resources", {}), (*where, "resources"))


def _resources(resources: Spec, where: Path) -> Iterator[Violation]:
    requests, limits = resources.get("requests", {}), resources.get("limits", {})
    for name, given in (limits | requests).items():
        here = (*where, "requests" if name in requests else "limits", name)
        try:
            asked, limit = parse_quantity(str(given)), parse_quantity(str(limits.get(name, given)))
        except BadValueError as error:
            yield Violation(here, error.message, error.hint or "correct it")
            continue
        if name not in ("cpu", "memory", "ephemeral-storage"):
            if "/" not in name and not name.startswith("hugepages-"):
                hint = suggestion(name, ["cpu", "memory", "ephemeral-storage"], "a device's name has a domain")
                yield Violation(here, f"{quoted(name)} is not a resource", hint, "unknown-key")
            elif asked != limit or asked.milli % 1000 or name not in limits:
                yield Violation(here, f"{name} needs a whole number, as both request and limit", "make them equal")
        elif asked.milli > limit.milli:
            yield Violation(here, f"the request of {asked} is above the limit of {limit}", "make them equal")


def _scheduling(spec: Spec, path: Path) -> Iterator[Violation]:
    for key in ("serviceAccountName", "priorityClassName", "runtimeClassName", "schedulerName"):
        if spec.get(key) and not _SUBDOMAIN.fullmatch(spec[key]):
            yield Violation((*path, key), f"{quoted(spec[key])} is not a valid name", _NAME_HINT)
    for index, toleration in enumerate(spec.get("tolerations", ())):
        where, exists = (*path, "tolerations", index), toleration.get("operator") == "Exists"
        if exists and toleration.get("value"):
            yield Violation(where, "a toleration with Exists has no value", "remove value, or use Equal")
        elif not exists and not toleration.get("key"):
            yield Violation(where, "a toleration without a key must use Exists", "set key, or operator: Exists")
        elif "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
            yield Violation(where, "tolerationSeconds needs the effect NoExecute", "set effect: NoExecute")
    for index, constraint in enumerate(spec.get("topologySpreadConstraints", ())):
        if constraint["maxSkew"] < 1:
            yield Violation((*path, "topologySpreadConstraints", index, "maxSkew"), "too small", "write 1 or more")
    if spec.get("dnsPolicy") == "None" and not spec.get("dnsConfig", {}).get("nameservers"):
        yield Violation((*path, "dnsPolicy"), "the policy None needs name servers", "set dnsConfig.nameservers")
    yield from _expressions(spec.get("affinity"), (*path, "affinity"))


def _expressions(data: Any, path: Path) -> Iterator[Violation]:
    if path[-1] == "weight" and isinstance(data, int) and not 1 <= data <= 100:
        yield Violation(path, f"{data} is not a weight", "write 1 to 100")
    elif isinstance(data, dict) and "operator" in data and path[-1] != "matchLabels":
        needs_values = data["operator"] not in ("Exists", "DoesNotExist")
        if needs_values != bool(data.get("values")):
            yield Violation(path, f"{data['operator']} {'needs' if needs_values else 'takes no'} values", "mend values")
    elif isinstance(data, dict | list):
        for step, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _expressions(inner, (*path, step))
