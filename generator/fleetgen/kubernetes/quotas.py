"""Counts a pod against its namespace's ResourceQuotas."""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.pod_shape import all_containers, total_of
from fleetgen.kubernetes.values import amounts, quantity
from fleetgen.model.finding import Finding, Related, Sourced
from fleetgen.model.labels import Requirement
from fleetgen.model.pod import Charge, PodShape
from fleetgen.model.resources import CPU, DISK, MEMORY, PODS, Resources, amount_text, noun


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
