"""One constraint gets one verdict, whether it is a def's key, in `pod`, in `values` or in a site template."""

from random import Random
from typing import NamedTuple

import pytest

from tests.support.drafts import (
    HOST,
    MODES,
    RACK,
    ZONE,
    Draft,
    add,
    node_affinity,
    pod_affinity,
    prediction,
    sized,
    spread,
)

pytestmark = pytest.mark.slow

LEVELS = {"zone": ZONE, "rack": RACK, "host": HOST}
REGION = "topology.kubernetes.io/region"
TAINT = {"key": "dedicated", "value": "ci", "effect": "NoSchedule"}
INVENTORY = [
    {"instance_type": "c7i.4xlarge", "hosts": hosts, "location": {"zone": zone, "rack": rack}}
    for hosts, zone, rack in [("h[1-3]", "us-east-2a", "r1"), ("h4", "us-east-2a", "r2"), ("h5", "us-east-2b", "r3")]
]
PLACES = {"zone": ["us-east-2a", "us-east-2b"], "rack": ["r1", "r2", "r3"], "host": ["h1", "h4", "h5"]}
ALL = 15  # three on each node


class Constraint(NamedTuple):
    piece: dict
    """As part of a pod's spec."""
    keys: dict | None = None
    """As keys of the def, where there are any for it."""
    is_tainted: bool = False


def selecting(labels):
    return Constraint({"nodeSelector": labels}, {"node_selector": labels})


def located(level, *names):
    return Constraint(node_affinity([(LEVELS[level], "In", *names)]), {"location": {level: list(names)}})


def tolerating(toleration):
    return Constraint({"tolerations": [toleration]}, {"tolerations": [toleration]}, is_tainted=True)


def within(level):
    keys = [REGION, *list(LEVELS.values())[: list(LEVELS).index(level) + 1]]
    return Constraint(pod_affinity("podAffinity", *keys), {"location": {"within": level}})


def level(chance):
    return chance.choice(list(LEVELS))


def place(chance):
    return (chosen := level(chance)), chance.choice(PLACES[chosen])


def hardware(name):
    return f"karpenter.k8s.aws/instance-{name}"


# How to draw a constraint of each kind, by what it leaves of the inventory: some, all or nothing.
NARROWING = {
    "a selected place": lambda chance: selecting({LEVELS[name]: value for name, value in [place(chance)]}),
    "a location": lambda chance: located(*place(chance)),
    "places left out": lambda chance: Constraint(
        node_affinity(
            [(LEVELS[name], "NotIn", value) for name, value in [place(chance)]], [(hardware("category"), "In", "m")]
        )
    ),
    "within": lambda chance: within(level(chance)),
    "spread": lambda chance: Constraint(
        spread(LEVELS[name := chance.choice(["zone", "rack"])], nodeTaintsPolicy="Honor"),
        {"location": {"spread": name}},
    ),
    "too few domains": lambda chance: Constraint(spread(LEVELS[level(chance)], minDomains=6, maxSkew=2)),
    "anti-affinity": lambda chance: Constraint(pod_affinity("podAntiAffinity", LEVELS[level(chance)])),
    "a host port": lambda chance: Constraint({"main": {"ports": [{"containerPort": 80, "hostPort": 8000}]}}),
    "the host's network": lambda chance: Constraint({"hostNetwork": True, "main": {"ports": [{"containerPort": 80}]}}),
    "a sidecar": lambda chance: Constraint({"containers": [sized("cache", chance.randint(2, 9), "1Gi")]}),
    "a lasting init container": lambda chance: Constraint(
        {"initContainers": [sized("proxy", chance.randint(2, 9), "1Gi", restartPolicy="Always")]}
    ),
}
HARMLESS = {
    "its own hardware": lambda chance: selecting(chance.choice([{hardware("cpu"): "16"}, {hardware("family"): "c7i"}])),
    "a generation that it meets": lambda chance: Constraint(
        node_affinity([(hardware("generation"), *chance.choice([("Gt", 6), ("Lt", 8), ("Exists",)]))])
    ),
    "an undeclared label": lambda chance: selecting({chance.choice(["workload", "node-role.kubernetes.io/ci"]): "ci"}),
    "the right toleration": lambda chance: tolerating(
        chance.choice([TAINT, {"key": "dedicated", "operator": "Exists"}])
    ),
    "avoiding other pods": lambda chance: Constraint(
        pod_affinity("podAntiAffinity", LEVELS[level(chance)], selector={"matchLabels": {"app": "database"}})
    ),
}
IMPOSSIBLE = {
    "other hardware": lambda chance: selecting(
        chance.choice([{"kubernetes.io/arch": "arm64"}, {hardware("category"): "m"}, {hardware("gpu-name"): "l4"}])
    ),
    "a generation that it lacks": lambda chance: Constraint(
        node_affinity([(hardware("generation"), *chance.choice([("Gt", 7), ("Lt", 7), ("DoesNotExist",)]))])
    ),
    "a selected place without nodes": lambda chance: selecting(chance.choice([{ZONE: "us-east-2c"}, {RACK: "r9"}])),
    "a location without nodes": lambda chance: located(*chance.choice([("zone", "us-east-2c"), ("host", "h9")])),
    "a zone of another region": lambda chance: located("zone", "eu-west-1a"),
    "the wrong toleration": lambda chance: tolerating(TAINT | chance.choice([{"value": "x"}, {"effect": "NoExecute"}])),
    "too large a sidecar": lambda chance: Constraint({"containers": [sized("cache", 1, "30Gi")]}),
    "too large an init container": lambda chance: Constraint({"initContainers": [sized("warm", 16, "1Gi")]}),
}
KINDS = NARROWING | HARMLESS | IMPOSSIBLE


def draft_of(mode, constraint, cap):
    draft = Draft(mode, instance_type="c7i.4xlarge", vcpu=4, memory="4Gi", max_runners=cap)
    taints = {"node_pool": {"spec": {"template": {"spec": {"taints": [TAINT]}}}}} if constraint.is_tainted else {}
    draft.pools = {"c7i": [{"type": "c7i.4xlarge"} | taints], "control": [{"type": "m7i.2xlarge"}]}
    add(draft.cluster, {"inventory": INVENTORY, "arc-runners": {"runner_fleet": "control"}})
    return draft


def spellings(mode, constraint):
    """Those that reach the pod which is placed."""
    draft = Draft(mode)
    if mode == "kubernetes-novolume" and "initContainers" in constraint.piece:  # they would displace the hook's own
        return []
    written = [
        one for one in draft.spellings(draft.placed) if one != "template" or draft.can_template(constraint.piece)
    ]
    return written + ["key"] * bool(constraint.keys)


def drawn(kind, mode):
    chance = Random(f"{kind} {mode}")
    return KINDS[kind](chance), chance.choice(["auto", ALL])


def verdict(root, mode, constraint, cap, spelling):
    draft = draft_of(mode, constraint, cap)
    if spelling == "key":
        add(draft.runner, constraint.keys)
    else:
        draft.write(draft.placed, spelling, constraint.piece)
    built = draft.save(root / spelling).build()
    return sorted({(finding.rule, str(finding.severity)) for finding in built.findings}), prediction(built)[1]


CASES = [(kind, mode) for kind in KINDS for mode in MODES if len(spellings(mode, drawn(kind, mode)[0])) > 1]


@pytest.mark.parametrize(("kind", "mode"), CASES)
def test_every_spelling_of_a_constraint_gets_the_same_verdict(tmp_path, kind, mode):
    constraint, cap = drawn(kind, mode)
    verdicts = {one: verdict(tmp_path, mode, constraint, cap, one) for one in spellings(mode, constraint)}
    findings, holds = first = next(iter(verdicts.values()))
    assert verdicts == dict.fromkeys(verdicts, first)

    errors = {rule for rule, severity in findings if severity == "error"}
    if kind in IMPOSSIBLE:
        assert errors & {"no-pool", "does-not-fit", "unknown-location"}
    elif kind in HARMLESS:
        assert (errors, holds) == (set(), ALL)
    else:
        assert 0 < holds < ALL
        assert errors == (set() if cap == "auto" else {"over-capacity"})


def test_every_kind_is_compared_in_several_modes_and_every_mode_on_most_kinds():
    assert all(sum(kind == one for one, _ in CASES) >= 2 for kind in KINDS)
    assert all(sum(mode == one for _, one in CASES) >= 20 for mode in MODES)
