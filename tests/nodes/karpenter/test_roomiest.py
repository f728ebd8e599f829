"""`lint` says the same of a wide pool's roomiest types as of all of them."""

import random
from pathlib import Path

import pytest
import yaml

from fleetgen.foreign.repository import Repository
from fleetgen.nodes.karpenter.roomiest import Roomiest
from fleetgen.pipeline.linting import lint, read_files
from tests.support.objects import ec2_node_class, kubernetes_object, node_pool

AWS = "karpenter.k8s.aws/instance-"
REQUIREMENTS = [
    {"key": f"{AWS}category", "operator": "In", "values": ["c", "g"]},
    {"key": f"{AWS}generation", "operator": "Gt", "values": ["6"]},
    {"key": f"{AWS}cpu", "operator": "Lt", "values": ["33"]},
    {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]},
    {"key": f"{AWS}family", "operator": "Exists", "minValues": 12},
]
SELECTORS = [{}, {}, {"kubernetes.io/arch": "arm64"}, {f"{AWS}family": "c7i"}, {f"{AWS}size": "2xlarge"}]


def pod(chance, requests):
    runner = {"name": "runner", "image": "runner", "command": ["run"], "resources": {"requests": requests}}
    runner["resources"]["limits"] = {name: count for name, count in requests.items() if "/" in name}
    return {"containers": [runner], "nodeSelector": chance.choice(SELECTORS)}


def files(chance):
    pool = node_pool("p", [], requirements=chance.sample(REQUIREMENTS, 2))
    pool["spec"] |= chance.choice([{}, {"limits": {"cpu": chance.choice([40, 100, 1000])}}])
    spec = pod(chance, {"cpu": "1", "memory": chance.choice(["1Gi", "20Gi"])})
    template = {"metadata": {"labels": {"a": "b"}}, "spec": spec}
    agent = kubernetes_object(
        "DaemonSet", "agent", spec={"selector": {"matchLabels": {"a": "b"}}, "template": template}
    )
    yield "nodes.yaml", [pool, ec2_node_class(), agent | {"apiVersion": "apps/v1"}]
    for number in range(6):
        requests = {"cpu": chance.choice([1, 7, 31, 95, 400]), "memory": f"{chance.choice([1, 14, 58, 240, 900])}Gi"}
        requests |= chance.choice([{}, {}, {"nvidia.com/gpu": 1}, {"nvidia.com/gpu": 8}, {"ephemeral-storage": "30Gi"}])
        values = {
            "githubConfigUrl": "https://github.com/a",
            "githubConfigSecret": "a",
            "maxRunners": chance.choice([2, 30]),
        }
        yield f"set{number}.yaml", [values | {"template": {"spec": pod(chance, requests)}}]


def said():
    linted = lint(Repository(read_files([Path()], {})))
    return [(finding.name, finding.origin) for finding in (*linted.findings, *linted.unchecked)], linted.unplaced


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_the_findings_are_those_of_all_types(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    for name, documents in files(random.Random(seed)):
        Path(name).write_text(yaml.safe_dump_all(documents))
    with_the_roomiest = said()
    monkeypatch.setattr(Roomiest, "of", lambda *_: None)
    assert with_the_roomiest == said()
