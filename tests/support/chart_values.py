"""Seeded random values for the scale-set chart, as teams write them: alike within a fleet, but not the same."""

import copy
from random import Random

RUN = ["/home/runner/run.sh"]
TEXTS = [
    "1",
    "no",
    "a: b",
    "two\nlines\n",
    "",
    "0x1F",
    "é #1",
    "$HOME/x",
    "{{ x }}",
    "089",
    " padded ",
    "1e3",
    "default",
]


def some(random, items, chance=0.5):
    return [item for item in items if random.random() < chance]


def entries(random, mapping, chance=0.5):
    return dict(some(random, mapping.items(), chance))


def resources(random):
    requests = entries(random, {"cpu": random.choice([1, "2", "500m", "0.5"]), "memory": random.choice(["1Gi", "2G"])})
    limits = entries(random, {"cpu": random.choice([2, "4"]), "memory": "2Gi"})
    limits = dict(requests) if random.random() < 0.3 else limits
    for name, amount in some(random, [("nvidia.com/gpu", 1), ("ephemeral-storage", "10Gi"), ("a.io/b", "1")], 0.15):
        for side in random.choice([[limits], [requests, limits]]):
            side[name] = amount
    return {side: amounts for side, amounts in (("requests", requests), ("limits", limits)) if amounts}


def variables(random):
    plain = [{"name": name, "value": random.choice(TEXTS)} for name in ("A", "b.c", "default", "east")]
    odd = [{"name": "EMPTY"}]
    node = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
    found = some(random, [*plain, node]) + some(random, odd, 0.08)
    return random.sample(found, len(found))


def runner(random, volumes):
    return {"name": "runner", "image": random.choice(["a.io/r:1", "a.io/r:2"])} | entries(
        random,
        {
            "command": random.choice([RUN, RUN, ["/start", "--now"]]),
            "args": some(random, TEXTS),
            "env": variables(random),
            "resources": resources(random),
            "imagePullPolicy": "Always",
            "securityContext": entries(random, {"runAsUser": 1001, "allowPrivilegeEscalation": False}),
            "volumeMounts": [{"name": one["name"], "mountPath": f"/{one['name']}"} for one in volumes],
        },
        0.6,
    )


def pod(random):
    sources = {"cache": {"emptyDir": {}}, "ca": {"configMap": {"name": "ca", "defaultMode": 420}}}
    volumes = [{"name": name, **source} for name, source in some(random, sources.items())]
    containers = [
        runner(random, volumes),
        *some(random, [{"name": "proxy", "image": "a.io/p:1", "env": variables(random)}], 0.3),
    ]
    zone = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": [random.choice("ab")]}
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}}
    optional = {
        "initContainers": [{"name": "init", "image": "busybox:1", "resources": resources(random)}],
        "nodeSelector": entries(random, {"pool": random.choice(["ci", "1"]), "kubernetes.io/arch": "arm64"}),
        "tolerations": some(random, [{"key": "ci", "operator": "Exists"}, {"key": "a", "value": "no"}]),
        "affinity": {"nodeAffinity": affinity},
        "securityContext": {"fsGroup": 1001},
        "serviceAccountName": random.choice(["one", "two"]),
        "schedulerName": "packing",
        "imagePullSecrets": [{"name": name} for name in some(random, ["x", "y"])],
        "restartPolicy": "Never",
    }
    spec = {"containers": random.sample(containers, len(containers)), **({"volumes": volumes} if volumes else {})}
    metadata = entries(random, {"labels": {"team": "ml"}, "annotations": {"karpenter.sh/do-not-disrupt": "true"}}, 0.3)
    return ({"metadata": metadata} if metadata else {}) | {"spec": spec | entries(random, optional, 0.35)}


def values(random):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": random.choice(["1Gi", "5Gi"])}}}
    modes = [
        {"type": "dind"},
        {"type": "kubernetes-novolume"},
        {"type": "kubernetes", "kubernetesModeWorkVolumeClaim": claim},
    ]
    certificate = {"certificateFrom": {"configMapKeyRef": {"name": "ca", "key": "ca.crt"}}}
    listener = {"spec": {"containers": [{"name": "listener", "resources": resources(random)}]}}
    optional = {
        "runnerGroup": random.choice(["default", "GPU team"]),
        "scaleSetLabels": some(random, ["linux", "x64"], 0.8) or ["arm"],
        "minRunners": random.choice([0, 1]),
        "maxRunners": random.choice([1, 8, 50]),
        "containerMode": random.choice(modes),
        "controllerServiceAccount": {"name": random.choice(["arc", "other"]), "namespace": "arc-systems"},
        "listenerTemplate": listener,
        "listenerMetrics": {"histograms": {"gha_job_startup_duration_seconds": {"labels": ["a"], "buckets": [0.5, 2]}}},
        "githubServerTLS": certificate | entries(random, {"runnerMountPath": "/usr/local/share/ca-certificates/"}),
        "proxy": {"https": {"url": "http://proxy:3128"}, "noProxy": ["a.io"]},
        "labels": {"team": random.choice(["ml", "1"])},
        "annotations": {"note": random.choice(TEXTS)},
        "resourceMeta": {"ephemeralRunner": {"labels": {"a": "b"}}},
    }
    return {
        "githubConfigUrl": random.choice(["https://github.com/acme", "https://github.com/enterprises/acme"]),
        "githubConfigSecret": random.choice(["app", "token"]),
        **entries(random, optional, 0.4),
        **entries(random, {"template": pod(random)}, 0.9),
    }


def variant(random, base, other, chance):
    """`base`, in which some parts are `other`'s or are gone. Volumes and their mounts stay in step."""
    if isinstance(base, list):
        others = {one["name"]: one for one in other}
        return [variant(random, one, others.get(one["name"], one), chance) for one in base]
    result = {}
    for key in base | other:
        if key in ("template", "spec", "containers") and key in base and key in other:
            result[key] = variant(random, base[key], other[key], chance)
        elif key in (chosen := other if random.random() < chance and not key.startswith("volume") else base):
            result[key] = copy.deepcopy(chosen[key])
    return result


def fleet(seed):
    """The values of each release, by its name, for three clusters that have much in common."""
    random = Random(seed)
    base = values(random)
    first = {}
    for name in random.sample(["build", "test", "gpu", "arm", "docs"], random.randint(1, 5)):
        first[name] = variant(random, base, values(random), random.choice([0, 0.1, 0.3, 1]))
        first[name] |= entries(random, {"runnerScaleSetName": random.choice([name, f"{name}_big"])}, 0.3)
    clusters = {"east": first}
    for cluster in ("west", "lab"):
        chance = random.choice([0, 0.05, 0.3])
        kept = {name: variant(random, one, values(random), chance) for name, one in some(random, first.items(), 0.8)}
        clusters[cluster] = kept | entries(random, {"extra": values(random)}, 0.4 if kept else 1)
    return clusters
