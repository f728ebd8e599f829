"""A project with nodes enough, for tests that write one def as text."""

from textwrap import dedent, indent

from tests.support.sandbox import CLUSTERS, Sandbox

DEF = "defs/ci/r.yaml"
EXISTING = "cluster/all.yaml"
CLAIM = "work_volume: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
LIMITED = "arc-runners: {limit_range: true}"
SIZE = "vcpu: 2\nmemory: 4Gi"
_CLUSTERS = """\
defaults:
  nodepools: {provisioner: none}
  arc: {chart_version: 0.14.2}
  arc-runners: {github_config_url: "https://github.com/acme", github_secret_name: app}
  inventory:
    - {instance_type: m7i.8xlarge, nodes: 2}
    - {instance_type: p5.48xlarge, nodes: 2}
    - {instance_type: m7i.4xlarge, nodes: 2, labels: {kubernetes.io/os: windows}}
clusters:
  main:
    region: us-east-2
"""


def fleet(root, *keys, cluster="", existing=""):
    """`keys` are lines of the def r, `cluster` of the cluster main, and `existing` objects that it has."""
    project = Sandbox(root, {CLUSTERS: _CLUSTERS}).append(CLUSTERS, cluster, indent=4)
    if existing:
        project.write(EXISTING, existing).append(CLUSTERS, "existing: [cluster/*]", indent=4)
    return define(project, "r", *keys)


def define(project, name, *keys, module="ci"):
    lines = "".join(indent(dedent(one).strip("\n"), "  ") + "\n" for one in keys)
    return project.write(f"defs/{module}/{name}.yaml", f"runner:\n  name: {name}\n  max_runners: 1\n{lines}")


def pod(spec):
    return f"pod: {{spec: {{{spec}}}}}"


def runner_pod(spec):
    return f"values: {{template: {{spec: {{{spec}}}}}}}"


def main(fields, name="runner"):
    return f"containers: [{{name: {name}, {fields}}}]"
