"""A project of one cluster whose nodes something else provides."""

import yaml

from tests.support.sandbox import CLUSTERS, Sandbox

RUNNERS = "defs/ci/runners.yaml"


def managed(root, *runners, objects=(), **settings):
    """Each runner is the keys of a def; the first is called r. `objects` are what the cluster has already."""
    cluster = {
        "nodepools": {"provisioner": "none"},
        "arc": {"chart_version": "0.14.2"},
        "arc-runners": {"github_config_url": "https://github.com/acme", "github_secret_name": "app"},
    }
    files = {RUNNERS: yaml.safe_dump_all({"runner": {"name": "r"} | keys} for keys in runners)}
    if objects:
        cluster["existing"], files["cluster/all.yaml"] = ["cluster/*"], yaml.safe_dump_all(objects)
    return Sandbox(root, files | {CLUSTERS: yaml.safe_dump({"clusters": {"main": cluster | settings}})})


def on_boxes(root, *runners, nodes=2, machine=(), **settings):
    """A box offers 16 CPUs and 96Gi of its 100Gi. A runner takes 4 CPUs, so each box holds four."""
    box = {"name": "box", "vcpu": 17, "memory": "100Gi", "reserved": {"cpu": 1, "memory": "4Gi"}, **dict(machine)}
    inventory = {"inventory": [{"instance_type": "box", "nodes": nodes}]} if nodes is not None else {}
    size = {"instance_type": "box", "vcpu": 4, "memory": "1Gi", "max_runners": 1}
    defs = ({key: value for key, value in (size | keys).items() if value is not None} for keys in runners)
    return managed(root, *defs, **inventory | settings).write("defs/ci/box.yaml", yaml.safe_dump({"machine": box}))
