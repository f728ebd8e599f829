"""A repository for `lint`. At scale 1 it has 16 scale sets, as the largest public fleet that was tried, and 4 pools."""

import json
from pathlib import Path
from typing import Any

import yaml

_SCALE_SETS, _FAMILIES = 16, ("c7i", "m7i", "r7i", "m7g")
Data = dict[str, Any]


def write_repository(root: Path, scale: int, unrelated: int) -> None:
    files: dict[str, list[Data]] = {}
    for team in range(scale):
        pools = [f"team{team}-{family}" for family in _FAMILIES]
        files |= {f"nodes/{name}.yaml": _pool(name, family) for name, family in zip(pools, _FAMILIES, strict=True)}
        for number in range(_SCALE_SETS):
            name = f"team{team}-set{number}"
            files[f"runners/{name}/values.yaml"] = [_values(pools[number % len(pools)], number + 1)]
            files[f"runners/{name}/app.yaml"] = [_application(name)]
    for number in range(unrelated):
        files[f"apps/app{number // 8}/{number}.yaml"] = [_unrelated(number)]
    _write(root, files)


def _write(root: Path, files: dict[str, list[Data]]) -> None:
    for name, documents in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(yaml.dump_all(documents, Dumper=yaml.CSafeDumper), encoding="utf-8")


def _object(version: str, kind: str, name: str, **fields: Any) -> Data:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def _pool(name: str, family: str) -> list[Data]:
    node = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": name},
        "taints": [{"key": "ci", "effect": "NoSchedule"}],
        "requirements": [{"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": [family]}],
    }
    node_class: Data = {f"{what}SelectorTerms": [{"tags": {"cluster": "ci"}}] for what in ("subnet", "securityGroup")}
    node_class |= {"role": "nodes", "amiSelectorTerms": [{"alias": "al2023@latest"}]}
    template = {"metadata": {"labels": {"pool": name}}, "spec": node}
    return [
        _object("karpenter.sh/v1", "NodePool", name, spec={"template": template}),
        _object("karpenter.k8s.aws/v1", "EC2NodeClass", name, spec=node_class),
    ]


def _values(pool: str, size: int) -> Data:
    runner = {
        "name": "runner",
        "image": "ghcr.io/actions/actions-runner:latest",
        "command": ["/home/runner/run.sh"],
        "resources": {"requests": {"cpu": size, "memory": f"{2 * size}Gi"}},
    }
    pod = {"nodeSelector": {"pool": pool}, "tolerations": [{"key": "ci", "operator": "Exists"}], "containers": [runner]}
    return {
        "githubConfigUrl": "https://github.com/example-org",
        "githubConfigSecret": "github-app",
        "controllerServiceAccount": {"name": "arc", "namespace": "arc-systems"},
        "maxRunners": 10 * size,
        "containerMode": {"type": "dind"},
        "template": {"spec": pod},
    }


def _application(name: str) -> Data:
    chart = {
        "repoURL": "ghcr.io/actions/actions-runner-controller-charts",
        "chart": "gha-runner-scale-set",
        "targetRevision": "0.14.2",
        "helm": {"valueFiles": [f"$values/runners/{name}/values.yaml"]},
    }
    sources = [chart, {"repoURL": "https://git.example.com/infra.git", "ref": "values"}]
    spec = {"project": "default", "destination": {"name": "in-cluster", "namespace": "ci"}, "sources": sources}
    return _object("argoproj.io/v1alpha1", "Application", name, spec=spec)


def _unrelated(number: int) -> Data:
    """Of about 2 kB, and of the kinds that come closest to those that matter."""
    name, settings = f"app{number}", {f"SETTING_{n}": f"value-{number}-{n}" for n in range(40)}
    container = {"name": "app", "image": name, "env": [{"name": key, "value": text} for key, text in settings.items()]}
    return [
        _object("apps/v1", "Deployment", name, spec={"template": {"spec": {"containers": [container]}}}),
        _object("v1", "ConfigMap", name, data=settings),
        _object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec={"values": container}),
        container,
    ][number % 4]


def write_wide_pools(root: Path, scale_sets: int) -> None:
    """20 pools that allow any type, 15 DaemonSets, and scale sets that every pool admits."""
    files: dict[str, list[Data]] = {}
    for number in range(20):
        pool, node_class = files[f"nodes/{number}.yaml"] = _pool(f"pool{number}", "")
        capacity = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand", "spot"]}
        pool["spec"]["template"]["spec"]["requirements"] = [capacity]
        disk = {"deviceName": "/dev/xvda", "ebs": {"volumeSize": f"{100 + number}Gi"}}
        node_class["spec"]["blockDeviceMappings"] = [disk]
    for number in range(15):
        labels, selectors = {"app": f"agent{number}"}, [{}, {"kubernetes.io/arch": "amd64"}, {"pool": f"pool{number}"}]
        container = {"name": "agent", "image": "agent", "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}}}
        pod = {
            "containers": [container],
            "tolerations": [{"operator": "Exists"}],
            "nodeSelector": selectors[number % 3],
        }
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": dict(labels)}, "spec": pod}}
        files[f"agents/{number}.yaml"] = [_object("apps/v1", "DaemonSet", f"agent{number}", spec=spec)]
    for number in range(scale_sets):
        values = _values("", number % 60 + 1)
        del values["template"]["spec"]["nodeSelector"]
        files[f"runners/set{number}/values.yaml"] = [values]
    _write(root, files)


def write_workflows(folder: Path, count: int, labels: list[str]) -> None:
    """Each has four jobs of twelve steps: a plain one, two with a matrix, and a call of a workflow that all share."""
    steps = [
        {"name": f"Step {n}", "run": f"make target{n} V=${{{{ github.sha }}}}", "env": {"N": n}} for n in range(12)
    ]
    on_call = {"workflow_call": {"inputs": {"runner": {"type": "string", "required": True}}}}
    files: dict[str, list[Data]] = {
        "shared.yml": [{"on": on_call, "jobs": {"run": {"runs-on": "${{ inputs.runner }}", "steps": steps}}}]
    }
    for number in range(count):
        first, second = labels[number % len(labels)], labels[(number + 1) % len(labels)]
        matrix = {"runner": [first, second], "python": ["3.11", "3.12", "3.13", "3.14"], "shard": [1, 2, 3, 4, 5, 6]}
        job = {"container": "ubuntu:24.04", "steps": steps}
        jobs = {
            "lint": {"runs-on": "ubuntu-latest", "steps": steps},
            "build": job | {"runs-on": first, "strategy": {"matrix": {"python": ["3.11", "3.12"]}}},
            "test": job | {"runs-on": "${{ matrix.runner }}", "strategy": {"matrix": matrix}},
            "shared": {"uses": "./.github/workflows/shared.yml", "with": {"runner": "ubuntu-24.04"}},
        }
        files[f"ci{number}.yml"] = [json.loads(json.dumps({"on": ["push", "pull_request"], "jobs": jobs}))]
    _write(folder, files)
