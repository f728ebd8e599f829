"""A repository for `lint`. At scale 1 it has 16 scale sets, as the largest public fleet that was tried, and 4 pools."""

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
