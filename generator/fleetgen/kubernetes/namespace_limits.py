"""What a namespace's LimitRanges and ResourceQuotas do to a pod."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.kubernetes.formats import milli
from fleetgen.kubernetes.pod_shape import CONTAINER_LISTS, all_containers, total_of
from fleetgen.kubernetes.values import amounts, quantity
from fleetgen.model.finding import Finding, Origin, Related, Sourced
from fleetgen.model.labels import Requirement
from fleetgen.model.pod import Charge, PodShape
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS, Resources, amount_text, noun

# The API server also fills in a LimitRange's own defaults. Later fields here win over earlier ones.
_DEFAULTS_FROM = {"limits": ("max", "default"), "requests": ("min", "max", "default", "defaultRequest")}


def with_defaults(pod: Fragment, limits: Sequence[Fragment]) -> Fragment:
    """Fills in a pod's resources from `limits`, the items of the namespace's LimitRanges.

    A container's own limit comes first as the default for its request.
    """
    defaults = {side: _defaults(limits, fields) if limits else {} for side, fields in _DEFAULTS_FROM.items()}
    plain = {side: {name: value.data for name, value in given.items()} for side, given in defaults.items()}
    spec = pod.get("spec")
    completed = {key: [_completed(one, plain) for one in spec[key]] for key in CONTAINER_LISTS if key in spec}
    sources = partial(_sources, pod, defaults)
    return Document(
        pod.data | {"spec": spec | completed}, pod.document.fallback, sources, owners=pod.document.owners
    ).root


def _defaults(limits: Sequence[Fragment], fields: tuple[str, ...]) -> dict[str, Fragment]:
    items = (item for item in limits if item.get("type") == "Container")
    return {name: value for item in items for field in fields for name, value in item[field].entries().items()}


def _completed(container: dict[str, Any], defaults: dict[str, dict[str, Any]]) -> dict[str, Any]:
    resources = container.get("resources", {})
    limits = resources.get("limits", {})
    sides = {
        "requests": defaults["requests"] | limits | resources.get("requests", {}),
        "limits": defaults["limits"] | limits,
    }
    return container | {"resources": resources | {side: given for side, given in sides.items() if given}}


def _sources(pod: Fragment, defaults: dict[str, dict[str, Fragment]]) -> list[YamlNode]:
    """A figure that a container did not give points to the LimitRange that gave it, or to its own limit."""
    filled = {side: {name: value.tree for name, value in given.items()} for side, given in defaults.items()}

    def resources(container: Fragment) -> dict[str, Any]:
        limits = container["resources"]["limits"].tree.entries()
        return {"name": container.get("name"), "resources": filled | {"requests": filled["requests"] | limits}}

    return [source({"spec": {key: [resources(one) for one in pod["spec"][key]] for key in CONTAINER_LISTS}}), pod.tree]


def above_a_default(written: Fragment, limits: Sequence[Fragment]) -> Iterator[Finding]:
    """Reports a request above a default limit. The API server's own message would name a limit that nobody wrote."""
    for name, default in _defaults(limits, _DEFAULTS_FROM["limits"]).items():
        for container in all_containers(written):
            request = container["resources"]["requests"][name]
            if request and not container["resources"]["limits"][name] and milli(request.data) > milli(default.data):
                yield Finding(
                    "invalid-value/limit-range",
                    f"the container {container.get('name')} has no limit on {noun(name)}, so it gets the LimitRange's "
                    f"{default.data}, and the pod is refused for its request of {request.data}",
                    request.at(),
                    f"give it a limit of {request.data} or more, or change the LimitRange",
                    related=(Related(default.at(), "the LimitRange"),),
                )


def limit_findings(pod: Fragment, shape: PodShape, limits: Sequence[Fragment]) -> Iterator[Finding]:
    for item in limits:
        if not (item.get("min") or item.get("max") or item.get("maxLimitRequestRatio")):
            continue
        if item.get("type") == "Container":
            for one in all_containers(pod):
                sides = one["resources"]
                what = f"the container {one.get('name')}"
                for name, fault, bound in _faults(amounts(sides["requests"]), amounts(sides["limits"]), item):
                    yield _finding(f"{what} {fault}", sides.at("requests", name), bound)
        elif item.get("type") == "Pod":
            for name, fault, bound in _faults(total_of(pod, "requests"), total_of(pod, "limits"), item):
                yield _finding(f"{shape.role} {fault}", shape.request_origin(name), bound)


def _faults(requests: Resources, limits: Resources, item: Fragment) -> Iterator[tuple[str, str, Fragment]]:
    """Yields each resource that is out of bounds, with the words for the fault and the bound."""
    for name, least in amounts(item["min"]).items():
        bound = item["min"][name]
        if requests[name] < least:
            yield name, f"asks for {_text(name, requests[name])}, and the least is {bound.data}", bound
    for name, most in amounts(item["max"], keep_zeros=True).items():
        bound = item["max"][name]
        if name not in limits and most:
            yield name, f"has no limit on {noun(name)}, which a maximum requires", bound
        elif (largest := max(requests[name], limits[name])) > most:
            yield name, f"may use {_text(name, largest)}, and the most is {bound.data}", bound
    for name, bound in item["maxLimitRequestRatio"].entries().items():
        if not 0 < limits[name] * 1000 <= requests[name] * quantity(bound).milli:
            yield name, f"needs a limit on {noun(name)} of at most {bound.data} times its request", bound


def _text(name: str, amount: int) -> str:
    return f"{amount_text(name, amount) if amount else 'no'} {noun(name)}"


def _finding(fault: str, origin: Origin, bound: Fragment) -> Finding:
    related = (Related(bound.at(), "the LimitRange"),)
    message = f"the namespace's LimitRange refuses the pod: {fault}"
    return Finding("does-not-fit/limit-range", message, origin, "change the size, or the LimitRange", related=related)


def charges(pod: Fragment, shape: PodShape, quota: Fragment) -> Iterator[Charge]:
    """Yields what the pod uses of each of the quota's limits. Admission must have filled in its defaults."""
    if not _is_in_scope(pod, quota["spec"]):
        return
    limits, overhead = total_of(pod, "limits"), amounts(pod["spec"]["overhead"])
    used = {"requests": shape.requests + {PODS: 1}, "limits": limits + {name: overhead[name] for name in limits}}
    for key, hard in quota["spec"]["hard"].entries().items():
        side, name = _counted(key)
        if side in used:
            most = Resources.of({name: quantity(hard)})[name]
            yield Charge(quota.get("metadata", "name"), key, name, used[side][name], Sourced(most, hard))


def quota_findings(pod: Fragment, shape: PodShape) -> Iterator[Finding]:
    is_sized_as_a_whole = any(pod.get("spec", "resources", default={}).values())
    for charge in shape.charges:
        side, name = _counted(charge.key)
        start = f"the ResourceQuota {charge.quota} refuses {shape.role}"
        lacking = [one for one in all_containers(pod) if name not in one.get("resources", side, default={})]
        if name in (CPU, MEMORY) and lacking and not is_sized_as_a_whole:
            what = f"{side.removesuffix('s')} for {noun(name)}"
            message = f"{start}: it counts {charge.key}, and the container {lacking[0].get('name')} has no {what}"
            hint = f"give the container a {what}, or the namespace a LimitRange with defaults"
            origin = lacking[0].at()
        elif charge.amount > charge.most.value:
            asked, most = (amount_text(name, amount) for amount in (charge.amount, charge.most.value))
            message = f"{start}: it takes {asked} of {charge.key}, and the whole namespace may have {most}"
            origin, hint = shape.request_origin(name), "ask for less, or raise the quota"
        else:
            continue
        yield Finding("does-not-fit/quota", message, origin, hint, related=(Related(charge.most.origin, "the quota"),))


def _counted(key: str) -> tuple[str, str]:
    """Returns what a key of `hard` counts: `requests` or `limits`, and the resource.

    Any other side is not about pods.
    """
    if key in (CPU, MEMORY, DISK, PODS, "count/pods") or key.startswith("hugepages-"):
        return "requests", key.removeprefix("count/")
    side, _, name = key.partition(".")
    return ("", name) if side == "limits" and name not in (CPU, MEMORY, DISK) else (side, name)


def _is_in_scope(pod: Fragment, spec: Fragment) -> bool:
    wanted = [Requirement(scope.data, "Exists") for scope in spec["scopes"]]
    for one in spec["scopeSelector"]["matchExpressions"]:
        wanted.append(Requirement(one.get("scopeName"), one.get("operator"), tuple(one.get("values", default=()))))
    is_sized = not {CPU, MEMORY}.isdisjoint(total_of(pod, "requests") | total_of(pod, "limits"))
    scopes = {
        "NotBestEffort" if is_sized else "BestEffort": "",
        "Terminating" if pod["spec"]["activeDeadlineSeconds"] else "NotTerminating": "",
    }
    if priority := pod.get("spec", "priorityClassName"):
        scopes["PriorityClass"] = priority
    if _looks_into_namespaces(pod["spec"]["affinity"]):
        scopes["CrossNamespacePodAffinity"] = ""
    return all(one.holds(scopes) for one in wanted)


def _looks_into_namespaces(affinity: Fragment) -> bool:
    kinds = (affinity["podAffinity"], affinity["podAntiAffinity"])
    terms = (one["podAffinityTerm"] or one for kind in kinds for listed in kind.entries().values() for one in listed)
    return any(term.get("namespaces") or term["namespaceSelector"] for term in terms)
