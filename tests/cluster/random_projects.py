"""Seeded projects that mix placement constraints, and whose count does not depend on the scheduler's scoring.

That takes some care:

- At most two constraints relate a runner's pods to each other. With two, racks nest in zones, and of two spreads the
  finer has a skew of 1. Otherwise rack names repeat from zone to zone.
- A Ray head that shares the workers' nodes is tied to one host, unless the nodes are interchangeable.
- In `kubernetes-novolume` mode, runner pods that share the jobs' nodes compete with them. The count is still exact on
  one node, or where GPUs run out long before CPUs. For the remaining projects `is_exact` is false.
"""

from random import Random

from tests.support.deployment import TYPE, published_figures, published_labels
from tests.support.drafts import (
    HOST,
    ITSELF,
    MODES,
    RACK,
    RUNNER,
    ZONE,
    Draft,
    add,
    node_affinity,
    pod_affinity,
    sized,
    spread,
)

LEVELS = {"zone": ZONE, "rack": RACK, "host": HOST}
_CPU_TYPES = ["c7i.4xlarge", "m8g.4xlarge", "m6id.4xlarge", "c6a.8xlarge"]
_GPU_TYPES = ["g5.12xlarge", "g6.12xlarge", "p4d.24xlarge"]
_BOX = {"name": "box", "vcpu": 16, "memory": "64Gi", "disk": "200Gi", "reserved": {"cpu": "1", "memory": "4Gi"}}
_NOBODY = {"matchLabels": {"app": "database"}}
_ALSO_ITSELF = {"matchExpressions": [{"key": "fleetgen/runner", "operator": "In", "values": ["other", RUNNER]}]}


class RandomProject(Draft):
    """Each constraint has dice of its own, so `without` leaves one out and changes nothing else."""

    def __init__(self, seed, without=None):
        super().__init__(MODES[seed % len(MODES)], node_fleet="main")
        chance = Random(seed)
        self.kinds = self._choose_kinds(chance, seed // len(MODES))
        self.covers = {self.mode}
        """What the project exercises, in the words of the coverage test."""
        self._free_levels = list(LEVELS)
        self._choose_nodes(chance)
        self._choose_size(chance)
        self._choose_side(chance)
        self._choose_types(Random(f"{seed} types"))
        self._choose_floor(Random(f"{seed} floor"))
        for kind in self.kinds:
            if kind != without:
                CONSTRAINTS[kind](self, Random(f"{seed} {kind}"))

    def _choose_kinds(self, chance, turn):
        possible = [kind for kind in CONSTRAINTS if self.mode in ONLY_IN.get(kind, MODES)]
        kinds = [possible[turn % len(possible)]]
        often = [kind for kind in ONLY_IN if kind in possible and chance.random() < 0.35]
        for kind in often + chance.sample(possible, chance.randint(1, 3)):
            crowded = kind in _RELATING and len(_RELATING.intersection(kinds)) == 2
            if not (kind in kinds or crowded or any(pair <= {kind, *kinds} for pair in _APART)):
                kinds.append(kind)
        return kinds

    def _choose_nodes(self, chance):
        self.is_managed = not _NEED_POOLS.intersection(self.kinds) and chance.random() < 0.2
        self.has_inventory = bool(_NEED_PLACES.intersection(self.kinds)) or chance.random() < 0.7
        sized_kinds = _RESIZING.intersection(self.kinds)
        self.limit = chance.choice(["cpu", "memory"] if sized_kinds else ["cpu", "memory", "disk", "gpu", "gpu"])
        if self.is_managed:
            self.limit = self.limit.replace("gpu", "pods")
            self.type, self.labels = "box", {TYPE: "box", "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"}
            self.files["defs/ci/box.yaml"] = {"machine": _BOX | {"max_pods": 4 if self.limit == "pods" else 110}}
            self.cluster["nodepools"] = {"provisioner": "none"}
            del self.runner["node_fleet"]
        else:
            self.type = chance.choice(_GPU_TYPES if self.limit == "gpu" else _CPU_TYPES)
            declared = {"acme.dev/team": "infra", "acme.dev/tier": "2"}
            self.labels = published_labels(self.type) | declared | {"karpenter.sh/capacity-type": "on-demand"}
            self.pools["main"] = [{"type": self.type, "node_disk_size": 200, "extra_labels": declared}]
        self.runner["instance_type"] = self.type
        self.places = self._choose_places(chance) if self.has_inventory else []
        self.covers.add("managed nodes" if self.is_managed else "pools")
        self.covers.add("inventory" if self.has_inventory else "no inventory")
        self.runner["max_runners"] = chance.choice(["auto", chance.randint(1, 6)]) if self.has_inventory else 1

    def _choose_places(self, chance):
        nested = len(_RELATING.intersection(self.kinds)) > 1 or "two spreads" in self.kinds
        racks = chance.sample([(zone, rack) for zone in (1, 2, 3) for rack in (1, 2)], chance.randint(2, 4))
        places = []
        for zone, rack in sorted(racks):
            location = {"zone": f"us-east-2{' abc'[zone]}", "rack": str(10 * zone + rack if nested else rack)}
            hosts = [f"h{len(places) + number}" for number in range(chance.choice([1, 1, 2, 3][: 7 - len(racks)]))]
            add(self.cluster, {"inventory": [{"instance_type": self.type, "hosts": hosts, "location": location}]})
            places += [location | {"host": host} for host in hosts]
        return places

    def _choose_size(self, chance):
        """Just under a half or a third of a node, so that what a constraint adds often costs a runner."""
        if self.is_managed:
            self.cpu, self.memory = 15_000, 60 * 1024
        else:
            row = published_figures(self.type)
            self.cpu, self.memory = int(row["allocatable_cpu_m"]), int(row["allocatable_memory_mib"])
        share = chance.choice([2, 3] * 10 + [1])
        cpu_beside = 750 if self.mode == "kubernetes" else 0
        self.job_cpu, self.job_memory = 1000, 2048
        if self.limit == "cpu":
            self.job_cpu = self.cpu // share - cpu_beside - chance.randrange(250)
        elif self.limit == "memory":
            self.job_memory = self.memory // share - 1024 * bool(cpu_beside) - chance.randrange(350)
        elif self.limit == "disk":
            self.runner["disk_size"] = 179 // share - chance.randrange(3)
        elif self.limit == "gpu":
            self.runner["gpu"] = max(1, int(row["gpu_count"]) // share)
        self.runner |= {"vcpu": f"{self.job_cpu}m", "memory": f"{self.job_memory}Mi"}

    def _choose_side(self, chance):
        """Where the runner pods or the Ray head go: to a fleet without an inventory, or wherever they would."""
        self.side_fleet = None
        has_side_pods = self.mode in ("ray", "kubernetes-novolume") and not self.is_managed
        if has_side_pods and ("side pods" in self.kinds or chance.random() < 0.6):
            self.send_side_pods("control")
            self.pools["control"] = [{"type": chance.choice(["m7i.large", "m7i.xlarge"])}]

    def _choose_types(self, chance):
        """Without an inventory, the pool may launch other types too, and each is tried."""
        self.types = [self.type]
        if not (self.is_managed or self.has_inventory):
            others = [name for name in (_GPU_TYPES if self.limit == "gpu" else _CPU_TYPES) if name != self.type]
            self.types += chance.sample(others, chance.randint(1, 2))
            self.pools["main"][0]["type"] = chance.sample(self.types, len(self.types))
            self.covers.add("several types")

    def _choose_floor(self, chance):
        """Without a cap, it is the floor that the nodes must hold."""
        cap = self.runner["max_runners"]
        if self.has_inventory and cap != "auto" and self.mode in ("none", "dind") and chance.random() < 0.6:
            self.runner |= {"min_runners": cap, "max_runners": "unlimited"}
            self.covers.add("a floor")

    def send_side_pods(self, fleet):
        self.side_fleet = fleet
        if self.mode == "ray":
            add(self.cluster, {"ray": {"head": {"node_fleet": fleet}}})
        else:
            self.cluster["arc-runners"]["runner_fleet"] = fleet

    @property
    def pods_compete(self):
        return self.mode == "kubernetes-novolume" and self.side_fleet != "control"

    @property
    def bare_nodes(self):
        """How many nodes to try a project on that has no inventory."""
        return 1 if self.pods_compete else 2

    @property
    def is_exact(self):
        roomy = self.limit == "gpu" and "a constrained runner pod" not in self.covers
        return not (self.pods_compete and self.has_inventory) or roomy

    def names(self, level):
        return sorted({place[level] for place in self.places})

    def some(self, chance, level):
        names = self.names(level)
        return chance.sample(names, chance.randint(1, max(1, len(names) - 1)))

    def put(self, chance, piece, *, pod=None, keys=None):
        """Writes a piece in any way that reaches the pod. `keys` says the same in the def's own keys."""
        pod = pod or self.placed
        spellings = [one for one in self.spellings(pod) if one != "template" or self.can_template(piece)]
        spelling = chance.choice(spellings + ["key"] * 2 * bool(keys))
        if spelling == "key":
            add(self.runner, keys)
        else:
            self.write(pod, spelling, piece)
        self.covers |= {f"{spelling} in {self.mode}"}
        if pod == "runner" and self.mode == "kubernetes-novolume":
            self.covers.add("a constrained runner pod")

    def as_location(self, key, level):
        """Some pairs of `within` and `spread` are refused as keys, so only the first may be one."""
        return None if {"within", "spread"} & self.runner.get("location", {}).keys() else {"location": {key: level}}

    def any_pod(self, chance):
        return chance.choice(["work", "work", "runner"]) if self.has_two_pods else "work"

    def take_level(self, chance, *wanted):
        """Each relating constraint has a level of its own."""
        level = chance.choice([one for one in wanted or LEVELS if one in self._free_levels])
        self._free_levels.remove(level)
        return level


def _expression(project, chance, holds):
    """A requirement that all nodes meet, or that none does."""
    if not project.is_managed and chance.random() < 0.25:
        lacked = "karpenter.k8s.aws/instance-accelerator-name"
        return chance.choice([(lacked, "DoesNotExist"), (lacked, "NotIn", "x")] if holds else [(lacked, "Exists")])
    key, value = chance.choice(sorted(project.labels.items()))
    other = {"kubernetes.io/arch": {"amd64": "arm64", "arm64": "amd64"}.get(value), "kubernetes.io/os": "windows"}
    other = (other | {"karpenter.sh/capacity-type": "spot"}).get(key, "1" if value.isdigit() else "other")
    if value.isdigit() and chance.random() < 0.7:
        return chance.choice([(key, "Gt", int(value) - holds), (key, "Lt", int(value) + holds)])
    if holds:
        return chance.choice([(key, "In", other, value), (key, "NotIn", other), (key, "Exists")])
    return chance.choice([(key, "NotIn", other, value), (key, "DoesNotExist")])


def _place_expression(project, chance):
    level = chance.choice(list(LEVELS))
    if level == "rack" and chance.random() < 0.6:
        racks = project.names("rack")
        return chance.choice([(RACK, "Gt", racks[0]), (RACK, "Lt", racks[-1])])
    return (LEVELS[level], chance.choice(["In", "NotIn"]), *project.some(chance, level))


def _node_selector(project, chance):
    if project.places and chance.random() < 0.7:
        level = chance.choice(list(LEVELS))
        selector = {LEVELS[level]: chance.choice(project.names(level))}
    elif chance.random() < 0.7:
        selector = dict(chance.sample(sorted(project.labels.items()), 2))
    else:
        selector = {"kubernetes.io/arch": "arm64" if project.labels["kubernetes.io/arch"] == "amd64" else "amd64"}
    project.put(chance, {"nodeSelector": selector}, keys={"node_selector": selector})


def _node_affinity(project, chance):
    terms = []
    for _ in range(chance.choice([1, 1, 2, 3])):
        term = [_expression(project, chance, chance.random() < 0.85) for _ in range(chance.randint(1, 2))]
        terms.append(term + ([_place_expression(project, chance)] if project.places and chance.random() < 0.8 else []))
    project.put(chance, node_affinity(*terms))
    project.covers |= {expression[1] for term in terms for expression in term}
    project.covers |= {"several terms"} if len(terms) > 1 else set()
    project.covers |= {"Karpenter's labels" for term in terms for key, *_ in term if key.startswith("karpenter.k8s")}


def _location(project, chance):
    level = chance.choice(list(LEVELS))
    add(project.runner, {"location": {level: project.some(chance, level)}})


def _taints(project, chance):
    effect = chance.choice(["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"])
    taint = {"key": "dedicated", "value": "ci", "effect": effect}
    if chance.random() < 0.7:
        add(project.pools["main"][0], {"node_pool": {"spec": {"template": {"spec": {"taints": [taint]}}}}})
    else:
        project.extend("karpenter/node-pool.yaml.j2", "taints", 8, f"- {taint}")
    right = [taint | {"operator": "Equal"}, {"key": "dedicated", "operator": "Exists"}, taint]
    wrong = [taint | {"value": "other"}, taint | {"effect": "NoSchedule" if effect == "NoExecute" else "NoExecute"}]
    tolerations = {"tolerations": [chance.choice(right + wrong)]}
    project.put(chance, tolerations, keys=tolerations)
    if project.has_two_pods and chance.random() < 0.6:
        project.write(*chance.choice([("runner", "values"), ("work", "pod")]), {"tolerations": [right[1]]})
    project.covers.add(effect)


def _pod_affinity(project, chance):
    level = project.take_level(chance)
    piece = pod_affinity("podAffinity", LEVELS[level], selector=chance.choice([ITSELF, _ALSO_ITSELF]))
    project.put(chance, piece, keys=project.as_location("within", level))
    project.covers.add(f"affinity by {level}")


def _anti_affinity(project, chance):
    level = project.take_level(chance)
    selector = chance.choice([ITSELF, ITSELF, _ALSO_ITSELF, _NOBODY])
    project.put(chance, pod_affinity("podAntiAffinity", LEVELS[level], selector=selector))
    project.covers.add(f"anti-affinity by {level}")


def _spread(project, chance, **more):
    level = project.take_level(chance, *more.pop("levels", ()))
    if not more and chance.random() < 0.7:
        more = {"maxSkew": chance.choice([1, 2, 3])} | chance.choice(
            [{}, {"minDomains": chance.randint(2, 5)}, {"minDomains": 7}, {"whenUnsatisfiable": "ScheduleAnyway"}]
        )
        if "whenUnsatisfiable" in more and (project.mode == "kubernetes" or "pod affinity" in project.kinds):
            del more["whenUnsatisfiable"]  # its score would outweigh the steering
    project.put(chance, spread(LEVELS[level], **more), keys=None if more else project.as_location("spread", level))
    project.covers |= {f"spread by {level}", *(key for key, value in more.items() if value != 1)}


def _two_spreads(project, chance):
    _spread(project, chance, levels=["zone"], maxSkew=chance.choice([1, 2]))
    _spread(project, chance, maxSkew=1)


def _repelling_nodes(project, chance):
    """The fleet has further nodes, which the pod selects but does not tolerate."""
    taints = [{"key": "reserved-for", "value": "others", "effect": "NoSchedule"}]
    twin = {"type": "c7a.4xlarge", "node_pool": {"spec": {"template": {"spec": {"taints": taints}}}}}
    project.pools["main"].append(twin)
    location = {"zone": chance.choice([*project.names("zone"), "us-east-2d", "us-east-2d"]), "rack": "99"}
    add(project.cluster, {"inventory": [{"instance_type": twin["type"], "hosts": ["twin"], "location": location}]})
    policy = chance.choice([{"nodeTaintsPolicy": "Honor"}, {"nodeTaintsPolicy": "Ignore"}, {"maxSkew": 1}])
    _spread(project, chance, **policy)


def _host_port(project, chance):
    port = {"containerPort": 9000, "hostPort": 9000} | chance.choice([{}, {"protocol": "UDP"}])
    pod = project.any_pod(chance)
    pieces = [{"main": {"ports": [port]}}] * 2 + [{"main": {"ports": [{"containerPort": 9000}]}}]
    pieces.append({"containers": [sized("metrics", "10m", "16Mi", ports=[port])]})
    if (project.mode, pod) != ("kubernetes-novolume", "work"):  # there they would displace the hook's
        lasting = chance.choice([{}, {"restartPolicy": "Always"}])
        pieces.append({"initContainers": [sized("agent", "10m", "16Mi", ports=[port], **lasting)]})
    project.put(chance, chance.choice(pieces), pod=pod)


def _host_network(project, chance):
    is_declared = project.mode == "ray" or chance.random() < 0.7  # the port that KubeRay adds has a test of its own
    ports = {"main": {"ports": [{"containerPort": 9100}]}} if is_declared else {}
    project.put(chance, {"hostNetwork": True} | ports, pod=project.any_pod(chance))


def _amounts(chance):
    return f"{chance.randrange(200, 900)}m", f"{chance.randrange(300, 1200)}Mi"


def _sidecars(project, chance):
    cpu, memory = _amounts(chance)
    only = {chance.choice(["requests", "limits"]): {"cpu": cpu, "memory": memory}}
    sidecar = sized("cache", cpu, memory) | chance.choice([{}, {"resources": only}])
    project.put(chance, {"containers": [sidecar]}, pod=project.any_pod(chance))


def _init_containers(project, chance):
    """A plain one counts as a maximum, together with the lasting ones before it."""
    large = (f"{project.job_cpu + chance.randrange(1500)}m", f"{project.job_memory + chance.randrange(2000)}Mi")
    options = [sized("proxy", *_amounts(chance), restartPolicy="Always"), sized("small", *_amounts(chance))]
    pod = "runner" if project.mode == "kubernetes-novolume" else project.any_pod(chance)
    options += [sized("warm", *large)] if pod == "work" else []
    project.put(chance, {"initContainers": chance.sample(options, 2)}, pod=pod)


def _limit_range(project, chance):
    cpu, memory = _amounts(chance)
    amounts, over = {"cpu": cpu, "memory": memory}, chance.choice([-1, 0, 500, 5000])
    limits = {
        "LimitRange default": {"default": amounts, "defaultRequest": amounts},
        "LimitRange default limit": {"default": amounts},
        "LimitRange max": {"default": amounts, "max": {"memory": f"{max(project.job_memory, 4096) + over}Mi"}},
        "LimitRange max as default": {"max": {"cpu": f"{project.job_cpu + over}m"}},
        "LimitRange min": {"default": amounts, "min": {"cpu": chance.choice(["10m", "50m", "51m", "150m"])}},
        "LimitRange pod max": {"type": "Pod", "max": {"cpu": f"{project.job_cpu + over}m"}},
    }
    name = chance.choice(sorted(limits))
    limit = {"type": "Container"} | limits[name]
    metadata = {"name": "site", "namespace": "ray" if project.mode == "ray" else "arc-runners"}
    document = {"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": {"limits": [limit]}}
    project.cluster["arc-runners"]["limit_range"] = True
    if not project.has_two_pods:  # fleetgen renders none of its own there
        project.files["templates/limits.yaml.j2"] = document
        output = {"template": "limits.yaml.j2", "each": "cluster", "path": "manifests/site/limits.yaml"}
        project.files["fleetgen.yaml"] = {"outputs": [output]}
    elif limit["type"] == "Pod":
        project.extend("arc/limit-range.yaml.j2", "limits", 4, f"- {limit}")
    else:
        project.files["templates/arc/limit-range.yaml.j2"] = document
    if limit["type"] == "Container":
        small = sized("tiny", "50m", "64Mi")
        sidecar = small if name == "LimitRange min" else {key: small[key] for key in ("name", "image")}
        project.put(chance, {"containers": [sidecar]}, pod="work")
    project.covers.add(name)


def _daemonsets(project, chance):
    cpu, memory = _amounts(chance)
    add(project.cluster, {"nodepools": {"daemonsets": {"cpu": cpu, "memory": memory, "pods": chance.randint(1, 2)}}})
    if project.limit == "gpu":
        add(project.cluster, {"nodepools": {"accelerator_daemonsets": {"cpu": "100m", "memory": "256Mi", "pods": 1}}})


def _kubelet_reserve(project, chance):
    kubelet = {"systemReserved": dict(zip(["cpu", "memory"], _amounts(chance), strict=True))}
    if chance.random() < 0.5:
        project.pools["main"][0]["node_class"] = {"spec": {"kubelet": kubelet}}
    else:
        project.extend("karpenter/node-class.yaml.j2", "spec", 2, f"kubelet: {kubelet}")


def _side_pods(project, chance):
    """They take room on an inventory: their own fleet's, or the runner's."""
    if chance.random() < (0.75 if project.mode == "ray" else 0.25):
        project.send_side_pods("main")
    else:
        location = {"zone": "us-east-2a", "rack": "77"}
        entry = {"instance_type": project.pools["control"][0]["type"], "nodes": chance.randint(1, 2)}
        add(project.cluster, {"inventory": [entry | {"location": location}]})
    if project.mode == "ray":
        _ray_head(project, chance)
    project.covers.add(f"{'head' if project.mode == 'ray' else 'runner pods'} on {project.side_fleet}")


def _ray_head(project, chance):
    """About as large as what one worker leaves of a node, so that the autoscaler decides."""
    head = project.cluster["ray"]["head"]
    if project.side_fleet == "control":
        head["vcpu"] = chance.choice(["1", "1500m", "3500m"])
    else:
        head["vcpu"] = f"{max(300, project.cpu - project.job_cpu - chance.choice([100, 400, 600, 4000]))}m"
        if (_NEED_PLACES | {"node selector", "node affinity"}).intersection(project.kinds) != {"side pods"}:
            _tie_the_head(project, chance)
    if chance.random() < 0.3:
        resources = sized("", "50m", "64Mi")["resources"]
        project.extend("ray/cluster.yaml.j2", "spec", 2, f"autoscalerOptions: {{resources: {resources} }}")


def _tie_the_head(project, chance):
    project.send_side_pods("main")
    project.cluster["ray"]["head"]["pod"] = {"spec": {"nodeSelector": {HOST: chance.choice(project.names("host"))}}}


def _relation_to_the_head(project, chance):
    """The workers' selector matches the head, with or without the workers themselves."""
    _tie_the_head(project, chance)
    selector = {"matchLabels": chance.choice([{"fleetgen/module": "ci"}, {"ray.io/node-type": "head"}])}
    name = chance.choice(["podAffinity", "podAntiAffinity", "spread"])
    key = LEVELS[project.take_level(chance)]
    if name == "spread":
        project.put(chance, spread(key, labelSelector={"matchLabels": {"ray.io/cluster": "ci"}}))
    else:
        project.put(chance, pod_affinity(name, key, selector=selector))
    project.covers.add(f"{name} with the head")


CONSTRAINTS = {
    "node selector": _node_selector,
    "node affinity": _node_affinity,
    "location": _location,
    "taints": _taints,
    "pod affinity": _pod_affinity,
    "anti-affinity": _anti_affinity,
    "spread": _spread,
    "two spreads": _two_spreads,
    "repelling nodes": _repelling_nodes,
    "host port": _host_port,
    "host network": _host_network,
    "sidecars": _sidecars,
    "init containers": _init_containers,
    "LimitRange": _limit_range,
    "DaemonSets": _daemonsets,
    "kubelet reserve": _kubelet_reserve,
    "side pods": _side_pods,
    "the head": _relation_to_the_head,
}
ONLY_IN = {"side pods": ("ray", "kubernetes-novolume"), "the head": ("ray",)}
_RELATING = {"pod affinity", "anti-affinity", "spread", "two spreads", "repelling nodes", "the head"}
_APART = [{alone, kind} for alone in ("two spreads", "the head") for kind in _RELATING - {alone}]
_APART += [{"spread", "repelling nodes"}, {"the head", "side pods"}]
_NEED_PLACES = _RELATING | {"location", "side pods"}
_NEED_POOLS = {"taints", "repelling nodes", "kubelet reserve", "side pods", "the head"}
_RESIZING = {"sidecars", "init containers", "LimitRange", "DaemonSets", "kubelet reserve"}
