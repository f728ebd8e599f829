"""On mixed nodes with DaemonSets, the real scheduler binds as many runners as `auto` counts, on the same nodes."""

import random
from collections import Counter

import pytest

from tests.support.managed import managed
from tests.support.objects import TYPE, daemonset, node
from tests.support.scheduling import pinned, trial_on

pytestmark = pytest.mark.slow

TAINT = {"key": "ci", "effect": "NoSchedule"}
TOLERATIONS = [[], [{"key": "ci", "operator": "Exists"}], [{"operator": "Exists"}]]


def random_nodes(chance):
    kinds = chance.sample(["m7i.2xlarge", "m7i.4xlarge", "c7i.4xlarge", "r7i.2xlarge", "m7g.4xlarge"], 4)
    for kind in kinds:
        labels = {TYPE: kind, "pool": chance.choice(["ci", "ci", "web"])} | chance.choice([{}, {"disk": "ssd"}])
        size = f"{chance.randrange(5000, 12000)}m", f"{chance.randrange(12000, 30000)}Mi"
        taints = chance.choice([[], [TAINT]])
        if kind == kinds[0]:  # so that some node admits every runner
            labels["pool"], taints = "ci", []
        yield from (node(f"{kind}-{number}", *size, labels, taints) for number in range(chance.randint(1, 2)))


def random_daemonset(chance, name, hosts):
    wanted = chance.choice(
        [
            {"key": "disk", "operator": chance.choice(["Exists", "DoesNotExist"])},
            {"key": "pool", "operator": chance.choice(["In", "NotIn"]), "values": ["ci"]},
            {"key": "kubernetes.io/hostname", "operator": "In", "values": chance.sample(hosts, 2)},
            {"key": "kubernetes.io/os", "operator": "In", "values": [chance.choice(["linux", "windows"])]},
        ]
    )
    required = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [wanted]}]}
    }
    requests = {"cpu": f"{chance.randrange(400, 1200)}m", "memory": f"{chance.randrange(1000, 3000)}Mi"}
    return daemonset(name, requests, affinity={"nodeAffinity": required}, tolerations=chance.choice(TOLERATIONS))


@pytest.mark.parametrize("seed", range(4))
def test_the_scheduler_agrees_on_mixed_nodes_with_daemonsets(plane, tmp_path, seed):
    chance = random.Random(seed)
    nodes = list(random_nodes(chance))
    labels = {one["metadata"]["name"]: one["metadata"]["labels"] for one in nodes}
    daemonsets = [random_daemonset(chance, f"d{number}", list(labels)) for number in range(4)]
    runner = {"vcpu": "1500m", "memory": "4Gi", "max_runners": "auto", "tolerations": TOLERATIONS[seed % 3 > 0]}
    runner["node_selector"] = {"pool": "ci"} if seed % 2 else {}
    inventory = [{"instance_type": has[TYPE], "hosts": name} for name, has in labels.items()]
    project = managed(tmp_path, runner, objects=[*nodes, *daemonsets], inventory=inventory)
    values = project.values("main", "r")
    predicted = Counter({host.place.host: host.seats for host in project.build().placement("r", "main").hosts})

    with trial_on(plane) as trial:
        for one in nodes:
            name = trial.add_node(one["metadata"]["labels"], one["spec"]["taints"], one["status"]["allocatable"])
            for each in daemonsets:  # as the controller does, which leaves the rest to the scheduler
                trial.schedule(pinned(each["spec"]["template"], name))
        pods = iter(lambda: trial.schedule(values["template"]), None)
        bound = Counter(trial.nodes[pod.node]["kubernetes.io/hostname"] for pod in pods)
    assert bound == predicted
    assert bound.total() == values["maxRunners"] > 0
