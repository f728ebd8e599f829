"""Small fleets of made-up hardware, and jobs for them."""

import tempfile

import yaml

from fleetgen.pipeline import build
from fleetgen.project.folder import Folder
from fleetgen.simulation.replay import replay
from fleetgen.simulation.scheduler import Conditions
from fleetgen.simulation.traces.job import Job
from tests.support.sandbox import Sandbox

BOX = {"name": "box", "vcpu": 64, "memory": "512Gi", "accelerators": {"count": 8}, "numa": 2}
SETTINGS = {
    "region": "us-east-1",
    "arc": {"chart_version": "0.14.2"},
    "arc-runners": {"github_config_url": "https://github.com/acme", "github_secret_name": "app"},
    "ray": {"image": "rayproject/ray:2.61.0"},
    "parsl": {"provider": "slurm", "provider_args": {"walltime": "48:00:00"}},
    "nodepools": {"provisioner": "none"},
    "location_labels": {"dc": "acme.dev/dc", "rack": "acme.dev/rack"},
}


def shape(name, gpu=1, **keys):
    return {"name": name, "instance_type": "box", "vcpu": 4, "memory": "16Gi", "gpu": gpu} | keys


def boxes(nodes, **location):
    return {"instance_type": "box", "nodes": nodes, "location": location}


def cluster_of(*runners, defs=(), **settings):
    documents = [{"machine": BOX}, *({"runner": runner} for runner in runners), *defs]
    files = {
        "clusters.yaml": yaml.safe_dump({"clusters": {"site": SETTINGS | settings}}),
        "defs/all.yaml": yaml.safe_dump_all(documents),
    }
    with tempfile.TemporaryDirectory() as root:
        project = build(Folder(Sandbox(root, files).root), inspect=True)
    assert project.is_placed, project.findings
    return project.deployments["site"]


def job(submit, runner, duration, runners=1, messages=0):
    return Job(submit, (runner,), duration, runners, messages)


def replayed(cluster, *jobs, seed=0, node_startup=0, block_startup=0, **options):
    numbered = [one._replace(line=line) for line, one in enumerate(sorted(jobs, key=lambda one: one.submit))]
    return replay(numbered, cluster, Conditions(seed, node_startup, block_startup), **options)


def in_order(result):
    return sorted(result.runs, key=lambda run: run.job.line)


def starts(result):
    return [run.start for run in in_order(result)]


def node_seconds(result):
    return sum(usage.held for usage in result.usage.values())
