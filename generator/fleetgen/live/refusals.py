"""Turns an API server's refusal of an object or a pod into a finding at the user's line."""

import re
from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.errors import BadValueError
from fleetgen.kubernetes.store import STAND_IN_IMAGE
from fleetgen.model.finding import Finding, Origin, Path, Related, Severity
from fleetgen.model.quantity import parse_quantity
from fleetgen.model.regex import regex

_PREAMBLE = regex(r'^[\w.]+ "[^"]*" is (?:forbidden|invalid): (?:: )?')
_FIELD = regex(r"(?<![\w.])\.?((?:spec|metadata|data)(?:\.[\w-]+|\[[^\]\s]+\])+)")
_STEP = regex(r"\[(\d+)\]|\[([^\]]+)\]|([\w-]+)")
_QUOTA = regex(r"exceeded quota: \S+, requested: (\S+), used: \S+, limited: (\S+)")
_ABOUT_IMAGES = regex(r"(admission webhook|ValidatingAdmissionPolicy).*\b(images?|registry|registries)\b")
_FORBIDDEN_FIELD = regex(r"\b(?:securityContext(?:\.\w+)+|host(?:Network|PID|IPC))")


def refusal(what: str, root: Fragment, said: str) -> Finding:
    said = _PREAMBLE.sub("", said)
    rule, severity = "cluster-refuses", Severity.ERROR
    hint = "change what the server names, or ask the cluster's owners to allow it"
    origins = [root.at(*_steps(field)) for field in _FIELD.findall(said)]
    if quota := _QUOTA.search(said):
        asked, limits = _amounts(quota[1]), _amounts(quota[2])
        too_large = [name for name in asked if _exceeds(asked[name], limits.get(name, asked[name]))]
        origins = [origin for name in too_large or asked for origin in _asking_for(root, name)]
        hint = "ask for less, or have the quota raised"
        if not too_large:
            rule, severity = "cluster-warns", Severity.WARNING
            hint = "it fits the quota, so wait until others have finished, or have the quota raised"
    elif said.startswith("violates PodSecurity"):
        origins = list(_insecure(root, said))
        hint = "change the pod, or have the namespace's label pod-security.kubernetes.io/enforce lowered"
    first, *others = dict.fromkeys(origins or root.document.owners[:1] or [root.at()])
    related = tuple(Related(origin, "and this") for origin in others)
    message = f"the cluster refuses {what}{'' if severity is Severity.ERROR else ' for now'}: {said}"
    return Finding(rule, message, first, hint, severity, related=related, owners=root.document.owners)


def may_be_about_a_stand_in(pod: Fragment, said: str) -> bool:
    """If a policy refuses an image that fleetgen made up, that says nothing about the real pod."""
    has_one = any(one.get("image") == STAND_IN_IMAGE for one in _containers(pod))
    return has_one and bool(_ABOUT_IMAGES.search(said))


def _steps(field: str) -> Path:
    return tuple(int(index) if index else key or word for index, key, word in _STEP.findall(field))


def _amounts(text: str) -> dict[str, str]:
    return dict(re.findall(r"([^,=]+)=([^,]+)", text))


def _exceeds(asked: str, limit: str) -> bool:
    try:
        return parse_quantity(asked).milli > parse_quantity(limit).milli
    except BadValueError:  # a limit larger than any that fleetgen takes
        return False


def _containers(pod: Fragment) -> list[Fragment]:
    return [*pod["spec"]["containers"], *pod["spec"]["initContainers"]]


def _asking_for(pod: Fragment, name: str) -> list[Origin]:
    """A quota calls a resource `cpu`, `requests.cpu` or `limits.cpu`."""
    side, resource = ("limits" if name.startswith("limits.") else "requests"), re.sub(r"^(limits|requests)\.", "", name)
    return [figure.at() for one in _containers(pod) if (figure := one["resources"][side][resource])]


def _insecure(pod: Fragment, said: str) -> Iterator[Origin]:
    """Pod Security gives no paths. It names fields, containers and volumes in parentheses after each broken rule."""
    for detail in re.findall(r"\(([^()]*)\)", said):
        names = re.findall(r'"([^"]*)"', detail)
        containers = [one for one in _containers(pod) if one.get("name") in names]
        for field in _FORBIDDEN_FIELD.findall(detail):
            path = field.split(".")
            yield from (one.at(*path) for one in (*containers, pod["spec"]) if one.get(*path) is not None)
        if detail.startswith("volume"):
            yield from (one.at("name") for one in pod["spec"]["volumes"] if one.get("name") in names)
        if "hostPort" in detail:
            yield from (port.at("hostPort") for one in containers for port in one["ports"] if port.get("hostPort"))
