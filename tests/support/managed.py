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
