"""A project with one runner, in which a piece of a pod can be written in each of the ways that a user may write it."""

import json
from collections import defaultdict

import yaml

from fleetgen.reports.capacity import capacity_data
from tests.support.sandbox import Sandbox

MODES = ("none", "dind", "kubernetes", "kubernetes-novolume", "ray")
CLUSTER, RUNNER = "east", "ci"
ZONE, RACK, HOST = "topology.kubernetes.io/zone", "acme.dev/rack", "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
ITSELF = {"matchLabels": {"fleetgen/runner": RUNNER}}

# For each template: the blocks of a pod's spec and main container, their indents, and the variable with the pod.
_BLOCKS = {
    "arc/values.yaml.j2": (("spec", 4), ("container", 8), "pod"),
    "arc/job-pod.yaml.j2": (("spec", 2), ("container", 6), "pod"),
    "ray/cluster.yaml.j2": (("worker_spec", 10), ("worker_container", 14), "group.pod"),
}


def sized(name, cpu, memory, **more):
    amounts = {"cpu": cpu, "memory": memory}
    return {"name": name, "image": "example.com/side:1", "resources": {"requests": amounts, "limits": amounts}, **more}


def node_affinity(*terms):
    """Each term is a list of (key, operator, *values)."""

    def expression(key, operator, *values):
        return {"key": key, "operator": operator} | ({"values": list(map(str, values))} if values else {})

    alternatives = [{"matchExpressions": [expression(*one) for one in term]} for term in terms]
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": alternatives}}}}


def pod_affinity(kind, *keys, selector=ITSELF):
    return {"affinity": {kind: {REQUIRED: [{"topologyKey": key, "labelSelector": selector} for key in keys]}}}


def spread(key, **more):
    constraint = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": ITSELF}
    return {"topologySpreadConstraints": [constraint | more]}


def add(target, more):
    """Mappings merge, and lists grow."""
    for key, value in more.items():
        if isinstance(value, dict):
            add(target.setdefault(key, {}), value)
        else:
            target[key] = [*target.get(key, ()), *value] if isinstance(value, list) else value


class Draft:
    """In the Kubernetes container modes a runner has a "runner" pod and a "work" pod. Otherwise both are one pod."""

    def __init__(self, mode, **runner):
        self.mode = mode
        engine = {"engine": "ray"} if mode == "ray" else {"container_mode": mode}
        self.runner = {"name": RUNNER, **engine, **runner}
        volume = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}}
        self.cluster = {
            "region": "us-east-2",
            "arc": {"chart_version": "0.14.2"},
            "arc-runners": {
                "github_config_url": "https://github.com/acme",
                "github_secret_name": "github-app",
                "work_volume": volume,
            },
            "ray": {"image": "rayproject/ray:2.61.0"},
            "location_labels": {"rack": RACK},
        }
        self.pools = {}
        """The entries of each fleet, by its name."""
        self.files = {}
        self.blocks = defaultdict(dict)
        """The lines of each block that a site template overrides."""
        self._pieces = defaultdict(dict)

    @property
    def has_two_pods(self):
        return self.mode.startswith("kubernetes")

    @property
    def placed(self):
        """The pod that decides where the work is done."""
        return "runner" if self.mode == "kubernetes" else "work"

    def spellings(self, pod):
        if self.has_two_pods:
            return ["values" if pod == "runner" else "pod", "template"]
        return ["pod", "template"] if self.mode == "ray" else ["pod", "values", "template"]

    def write(self, pod, spelling, piece):
        """`piece` is part of a pod's spec. Its key `main` is part of the main container."""
        assert spelling in self.spellings(pod)
        is_job = self.has_two_pods and pod == "work"
        template = "ray/cluster" if self.mode == "ray" else "arc/job-pod" if is_job else "arc/values"
        add(self._pieces[f"{template}.yaml.j2" if spelling == "template" else spelling], piece)

    def can_template(self, piece):
        """No block takes further containers, nor init containers where the built-in template has its own."""
        return "containers" not in piece and not (self.mode == "dind" and "initContainers" in piece)

    def extend(self, template, block, indent, *lines):
        self.blocks[template][block] = ["{{ super() }}", *(" " * indent + line for line in lines)]

    def save(self, root):
        runner, blocks = dict(self.runner), {name: dict(lines) for name, lines in self.blocks.items()}
        for where, piece in self._pieces.items():
            spec = {key: value for key, value in piece.items() if key != "main"}
            if where in _BLOCKS:
                blocks[where] = _as_blocks(spec, piece.get("main"), *_BLOCKS[where]) | blocks.get(where, {})
                continue
            if "main" in piece:
                job = "$job" if self.has_two_pods and where == "pod" else "runner"
                main = {"name": "ray-worker" if self.mode == "ray" else job} | piece["main"]
                spec["containers"] = [main, *spec.get("containers", ())]
            runner[where] = {"spec": spec} if where == "pod" else {"template": {"spec": spec}}
        fleets = [{"name": name, "instances": entries} for name, entries in self.pools.items()]
        data = {"clusters.yaml": {"clusters": {CLUSTER: self.cluster}}, "defs/ci/runner.yaml": {"runner": runner}}
        data |= ({"defs/ci/fleets.yaml": {"fleets": fleets}} if fleets else {}) | self.files
        texts = {name: one if isinstance(one, str) else _as_yaml(one) for name, one in data.items()}
        return Sandbox(root, texts | {f"templates/{name}": _extension(name, one) for name, one in blocks.items()})


def _as_yaml(data):
    return yaml.dump(json.loads(json.dumps(data)), Dumper=yaml.CSafeDumper, sort_keys=False)  # without aliases


def _as_blocks(spec, main, spec_block, container_block, pod):
    """The template keeps the built-in placement, and adds to it."""

    def joined(key, value):
        text, given = json.dumps(value), f"{pod}.placement.get('{key}', {type(value)()})"
        if isinstance(value, dict | list):
            text = f"dict({given}, **{text})" if isinstance(value, dict) else f"{given} + {text}"
        return f"{key}={text}"

    (name, indent), blocks = spec_block, {}
    if spec:
        arguments = ", ".join(joined(key, value) for key, value in spec.items())
        blocks[name] = [" " * indent + f"{{{{ dict({pod}.placement, {arguments}) }}}}"]
    if main:
        name, indent = container_block
        blocks[name] = [" " * indent + line for line in _as_yaml(main).splitlines()]
    return blocks


def _extension(template, blocks):
    lines = [f'{{% extends "fleetgen/{template}" %}}']
    for name, body in blocks.items():
        lines += [f"{{% block {name} %}}", *body, "{% endblock %}"]
    return "\n".join(lines) + "\n"


def prediction(built, runner=RUNNER, cluster=CLUSTER):
    """`per_node` by instance type, and `holds`, as `capacity` reports them. `holds` is None without an inventory."""
    data = capacity_data(built)
    fits = [fit for fit in data["fits"] if (fit["cluster"], fit["runner"]) == (cluster, runner)]
    claims = (one for entry in data["inventory"] if entry["cluster"] == cluster for one in entry["runners"])
    holds = next((one["holds"] for one in claims if one["runner"] == runner), None)
    return {fit["instance_type"]: fit["per_node"] for fit in fits}, holds
