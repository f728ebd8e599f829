"""Tolerations, affinity and spread."""

from collections.abc import Iterator

from fleetgen.kubernetes.field_rules import (
    Data,
    Problem,
    Rule,
    at_least,
    between,
    choice,
    each,
    fields,
    forbidden,
    needed,
    repeats,
    required,
    when,
    when_set,
)
from fleetgen.kubernetes.formats import DNS_LABEL, LABEL_KEY, LABEL_VALUE, SUBDOMAIN
from fleetgen.model.finding import Path
from fleetgen.model.labels import HARD_AFFINITY

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

_TOLERATION = fields(
    when("operator", ("Exists",), forbidden("value", where="with Exists", hint="remove it, or use operator: Equal")),
    when("operator", (None, "", "Equal"), needed("key", by="a toleration whose operator is not Exists")),
    when(
        "effect",
        (None, "", "NoSchedule", "PreferNoSchedule"),
        forbidden("tolerationSeconds", where="without the effect NoExecute", hint="remove it, or set that effect"),
    ),
    key=LABEL_KEY,
    value=LABEL_VALUE,
)


def _one_value(requirement: Data) -> Iterator[Problem]:
    if len(requirement.get("values", ())) != 1:
        yield Problem(f"{requirement['operator']} takes exactly one value here", "write one value", ("values",))


_REQUIREMENT = fields(
    required("key", "operator"),
    when("operator", ("In", "NotIn"), needed("values", by="this operator")),
    when("operator", ("Exists", "DoesNotExist"), forbidden("values", where="with this operator")),
    when("operator", ("Gt", "Lt"), _one_value),
    key=LABEL_KEY,
)
_LABEL_REQUIREMENT = fields(_REQUIREMENT, values=each(LABEL_VALUE))
_FIELD_REQUIREMENT = fields(
    required("key"),
    _one_value,
    key=choice("metadata.name", what="a field that selects nodes; labels go under matchExpressions"),
    operator=choice("In", "NotIn"),
    values=each(SUBDOMAIN),
)
LABEL_SELECTOR = fields(
    matchExpressions=each(fields(_LABEL_REQUIREMENT, operator=choice("In", "NotIn", "Exists", "DoesNotExist")))
)
_WEIGHT = between(1, 100, "a weight")


def _node_term(requirement: Rule) -> Rule:
    return fields(matchExpressions=each(requirement), matchFields=each(_FIELD_REQUIREMENT))


def _match_or_mismatch(term: Data) -> Iterator[Problem]:
    for index, key in enumerate(term["mismatchLabelKeys"]):
        if key in term.get("matchLabelKeys", ()):
            yield Problem(f"{key} is in matchLabelKeys too", "remove it from one", ("mismatchLabelKeys", index))


_SELECTS_PODS = fields(
    required("topologyKey"),
    when_set("matchLabelKeys", needed("labelSelector", by="matchLabelKeys")),
    labelSelector=LABEL_SELECTOR,
    matchLabelKeys=each(LABEL_KEY),
)
_POD_TERM = fields(
    _SELECTS_PODS,
    when_set("mismatchLabelKeys", needed("labelSelector", by="mismatchLabelKeys"), _match_or_mismatch),
    topologyKey=LABEL_KEY,
    namespaces=each(DNS_LABEL),
    namespaceSelector=LABEL_SELECTOR,
    mismatchLabelKeys=each(LABEL_KEY),
)
_POD_AFFINITY = fields(
    **{HARD_AFFINITY: each(_POD_TERM), _PREFERRED: each(fields(weight=_WEIGHT, podAffinityTerm=_POD_TERM))}
)
_NODE_AFFINITY = fields(
    **{
        HARD_AFFINITY: fields(required("nodeSelectorTerms"), nodeSelectorTerms=each(_node_term(_LABEL_REQUIREMENT))),
        # The server does not look at the values of a preference.
        _PREFERRED: each(fields(weight=_WEIGHT, preference=_node_term(_REQUIREMENT))),
    }
)
_AFFINITY = fields(nodeAffinity=_NODE_AFFINITY, podAffinity=_POD_AFFINITY, podAntiAffinity=_POD_AFFINITY)


def _distinct_constraints(constraints: list[Data]) -> Iterator[Problem]:
    named = (((n,), f"{one['topologyKey']}, {one['whenUnsatisfiable']}") for n, one in enumerate(constraints))
    return repeats("spread constraint", named)


_SPREAD_CONSTRAINTS = each(
    fields(
        _SELECTS_PODS,
        when("whenUnsatisfiable", ("ScheduleAnyway",), forbidden("minDomains", where="with ScheduleAnyway")),
        maxSkew=at_least(1),
        minDomains=at_least(1),
    ),
    _distinct_constraints,
)
CONSTRAINTS = fields(affinity=_AFFINITY, tolerations=each(_TOLERATION), topologySpreadConstraints=_SPREAD_CONSTRAINTS)


def _pod_selectors(spec: Data) -> Iterator[tuple[Path, Data]]:
    for index, constraint in enumerate(spec.get("topologySpreadConstraints", ())):
        yield ("topologySpreadConstraints", index), constraint
    for kind in ("podAffinity", "podAntiAffinity") if "affinity" in spec else ():
        for strength, terms in spec["affinity"].get(kind, {}).items():
            for index, term in enumerate(terms):
                inner = ("podAffinityTerm",) if strength == _PREFERRED else ()
                yield ("affinity", kind, strength, index, *inner), term.get("podAffinityTerm", term)


def label_keys_once(pod: Data) -> Iterator[Problem]:
    """The server adds the pod's own label to the selector for each of matchLabelKeys, and then refuses a repeat."""
    for path, term in _pod_selectors(pod["spec"]):
        for index, key in enumerate(term.get("matchLabelKeys", ())):
            selector = term.get("labelSelector", {})
            uses = [*selector.get("matchLabels", ()), *(one["key"] for one in selector.get("matchExpressions", ()))]
            if key in pod.get("metadata", {}).get("labels", ()):
                uses += term["matchLabelKeys"]
            if uses.count(key) > 1:
                where = ("spec", *path, "matchLabelKeys", index)
                yield Problem(f"the selector already has {key}", "remove it from one of the two places", where)
