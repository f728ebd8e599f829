"""Small projects whose nodes have a price."""

import json

import yaml

from tests.support.sandbox import CLUSTERS, Sandbox

DEFAULTS = {
    "arc": {"chart_version": "0.14.2"},
    "arc-runners": {"github_config_url": "https://github.com/acme", "github_secret_name": "app"},
}
RUNNER = {"instance_type": "c7i.4xlarge", "vcpu": 4, "memory": "8Gi", "max_runners": 4}
POOL = {"type": "c7i.4xlarge", "node_disk_size": 200}
MANAGED = {"nodepools": {"provisioner": "none"}}


def priced(root, *runners, pool=POOL, **cluster):
    """The runners are called r, s, t and so on. `pool` is the one entry of the fleet c7i."""
    project = Sandbox(root)
    project.write(
        CLUSTERS, yaml.safe_dump({"defaults": DEFAULTS, "clusters": {"east": {"region": "us-east-1"} | cluster}})
    )
    for name, keys in zip("rstuvwxyz", runners or [{}], strict=False):
        keys = {key: value for key, value in (RUNNER | keys).items() if value is not None}
        project.write(f"defs/ci/{name}.yaml", yaml.safe_dump({"runner": {"name": name} | keys}, sort_keys=False))
    if "nodepools" not in cluster:
        project.write("defs/ci/pool.yaml", yaml.safe_dump({"fleet": {"name": "c7i", "instances": [pool]}}))
    return project


def answer(project, *arguments, status=0):
    return json.loads(project.call(*arguments, "--format", "json", status=status).stdout)


def with_trace(project, jobs):
    """Each job is its submission, runner and duration."""
    return project.write("jobs.csv", "submit,runner,duration\n" + "".join(f"{a},{b},{c}\n" for a, b, c in jobs))
