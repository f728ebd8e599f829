"""Requests, limits and claims, of a container and of the whole pod."""

from collections.abc import Iterable, Iterator

from fleetgen.kubernetes.field_rules import (
    UNKNOWN_FIELD,
    Data,
    Problem,
    Rule,
    all_of,
    containers_of,
    each,
    fields,
    forbidden,
    required,
    when_set,
)
from fleetgen.kubernetes.formats import DNS_LABEL, LABEL_KEY, milli, quantity
from fleetgen.model.resources import CPU, DISK, MEMORY, Resources, amount_text, combined
from fleetgen.model.text import quoted, suggestion

_HUGE_PAGES = "hugepages-"
_BASIC = (CPU, MEMORY, DISK)


def _is_device(name: str) -> bool:
    return "/" in name and "kubernetes.io/" not in name


def _amount(name: str, given: str | float) -> Iterable[Problem]:
    if (unreadable := quantity(given)) or name in _BASIC:
        return unreadable
    if misspelt := LABEL_KEY(name):
        return misspelt
    if name.startswith(_HUGE_PAGES):
        return _whole_pages(name.removeprefix(_HUGE_PAGES), given)
    if "/" not in name or (_is_device(name) and name.startswith("requests.")):
        hint = suggestion(name, _BASIC, "a device's name has a domain, as in nvidia.com/gpu")
        return [Problem(f"{quoted(name)} is not a resource", hint, name=UNKNOWN_FIELD)]
    if _is_device(name) and milli(given) % 1000:
        return [Problem(f"{name} cannot be divided", "write a whole number")]
    return ()


def _whole_pages(size: str, given: str | float) -> Iterator[Problem]:
    if not milli(size) or milli(size) % 1000:
        yield Problem(f"{quoted(size)} is not the size of a page", "write hugepages-2Mi or hugepages-1Gi")
    elif -(-milli(given) // 1000) % (milli(size) // 1000):
        yield Problem(f"{given} is not a whole number of pages of {size}", f"write a multiple of {size}")


def amounts(given: Data) -> Iterator[Problem]:
    for name, amount in given.items():
        for problem in _amount(name, amount):
            yield problem.under(name)


def _requests_within_limits(resources: Data) -> Iterator[Problem]:
    limits = resources.get("limits", {})
    for name, request in resources.get("requests", {}).items():
        limit, path = limits.get(name), ("requests", name)
        if limit == request or (limit is not None and quantity(limit)):
            continue
        if _is_device(name) or name.startswith(_HUGE_PAGES):
            if limit is None or milli(limit) != milli(request):
                yield Problem(f"{name} needs a limit that equals its request", f"set both to {request}", path)
        elif limit is not None and milli(request) > milli(limit):
            message = f"the request of {request} is above the limit of {limit}"
            yield Problem(message, "lower the request, or raise the limit", path)


def _huge_pages_not_alone(resources: Data) -> Iterator[Problem]:
    sides = [side for side in ("limits", "requests") if side in resources]
    if not any(CPU in resources[side] or MEMORY in resources[side] for side in sides):
        for path in [(side, name) for side in sides for name in resources[side] if name.startswith(_HUGE_PAGES)][:1]:
            yield Problem("huge pages need a request or limit of cpu or memory beside them", "add memory", path)


def _resources(amounts: Rule, *of_the_whole: Rule, **of_a_field: Rule) -> Rule:
    def own_requests(resources: Data) -> Iterable[Problem]:
        """Skips a request that equals its limit: it has the same faults, and admission may have added it."""
        limits = resources.get("limits", {})
        differing = {name: given for name, given in resources.get("requests", {}).items() if limits.get(name) != given}
        return (problem.under("requests") for problem in amounts(differing))

    return fields(own_requests, _requests_within_limits, *of_the_whole, limits=amounts, **of_a_field)


def _for_a_whole_pod(given: Data) -> Iterator[Problem]:
    for name in given:
        if name not in (CPU, MEMORY) and not name.startswith(_HUGE_PAGES):
            yield Problem(f"{name} cannot be set for a whole pod", "move it to a container's resources", (name,))


def _claims_once(claims: list[Data]) -> Iterator[Problem]:
    """A claim without a request stands for all of its requests."""
    seen: dict[str, set[str]] = {}
    for index, claim in enumerate(claims):
        request, earlier = claim.get("request", ""), seen.setdefault(claim["name"], set())
        if earlier and (not request or earlier & {"", request}):
            yield Problem(f"the claim {quoted(claim['name'])} is used twice", "remove one", (index,))
        earlier.add(request)


CONTAINER_RESOURCES = _resources(
    amounts, _huge_pages_not_alone, claims=each(fields(required("name"), request=DNS_LABEL), _claims_once)
)
POD_RESOURCES = _resources(
    all_of(_for_a_whole_pod, amounts), forbidden("claims", where="for a whole pod", hint="move them to a container")
)


def _claims_exist(spec: Data) -> Iterator[Problem]:
    for path, container in containers_of(spec):
        for index, claim in enumerate(container.get("resources", {}).get("claims", ())):
            if claim["name"] not in (names := [one["name"] for one in spec.get("resourceClaims", ())]):
                hint = suggestion(claim["name"], names, "add it under the pod's resourceClaims")
                where = (*path, "resources", "claims", index, "name")
                yield Problem(f"the pod has no claim called {quoted(claim['name'])}", hint, where)


def _requests(container: Data) -> Resources:
    given = container.get("resources", {})
    return Resources.of(given.get("limits", {}) | given.get("requests", {}))


def _containers_within_the_pod(spec: Data) -> Iterator[Problem]:
    every = [spec["resources"], *(container.get("resources", {}) for _, container in containers_of(spec))]
    if any(quantity(given) for one in every for side in ("limits", "requests") for given in one.get(side, {}).values()):
        return
    first = ((_requests(one), one.get("restartPolicy") == "Always") for one in spec.get("initContainers", ()))
    asked = combined(first, map(_requests, spec["containers"]))
    for side in ("requests", "limits"):
        for name, amount in Resources.of(spec["resources"].get(side, {}), keep_zeros=True).items():
            if asked[name] > amount:
                total = amount_text(name, asked[name])
                message = f"the pod's containers request {total} of {name} together, which is more than this"
                yield Problem(message, f"write {total} or more", ("resources", side, name))
    for container in spec["containers"]:
        for name, limit in container.get("resources", {}).get("limits", {}).items():
            if milli(limit) > milli(spec["resources"].get("limits", {}).get(name, limit)):
                message = f"the container {container['name']} has a limit of {limit}, which is more than the pod's"
                yield Problem(message, f"write {limit} or more", ("resources", "limits", name))


def _pod_huge_pages_not_alone(spec: Data) -> Iterator[Problem]:
    """A pod takes the requests that it lacks from its containers."""
    sides = (given for _, container in containers_of(spec) for given in container.get("resources", {}).values())
    if not any(CPU in given or MEMORY in given for given in sides):
        yield from (problem.under("resources") for problem in _huge_pages_not_alone(spec["resources"]))


OF_THE_POD = (_claims_exist, when_set("resources", _containers_within_the_pod, _pod_huge_pages_not_alone))
