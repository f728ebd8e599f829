"""What teams deploy, and importing it."""

import yaml

from tests.support.sandbox import Sandbox

VALUES = """\
githubConfigUrl: https://github.com/acme
githubConfigSecret: app
controllerServiceAccount: {name: arc, namespace: arc-systems}
maxRunners: 8
template:
  spec:
    nodeSelector: {pool: ci}
    containers:
      - name: runner
        image: a.io/runner:1
        command: [/home/runner/run.sh]
        env: [{name: CACHE, value: east}]
        resources: {requests: {cpu: 2, memory: 4Gi}, limits: {memory: 4Gi, nvidia.com/gpu: 1}}
"""
TOKEN = "ghp_" + "a1B2" * 9
REGISTRY = "ghcr.io/actions/actions-runner-controller-charts"
CHART = "gha-runner-scale-set"


def run_import(repository, *paths, cluster="east", status=0):
    return repository.call("import", *paths, "--cluster", cluster, "-C", "fleet", status=status)


def fleet(repository):
    return Sandbox(repository.root / "fleet")


def runner(repository, name, module="runners"):
    return yaml.safe_load(repository.read(f"fleet/defs/{module}/{name}.yaml"))["runner"]


def write_objects(repository, name, *objects):
    repository.write(name, yaml.safe_dump_all(objects, sort_keys=False).encode())


def application(**source):
    helm = {"releaseName": "build", "valuesObject": yaml.safe_load(VALUES)}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "runners-build", "namespace": "gitops", "annotations": {"a.io/wave": "2"}},
        "spec": {
            "project": "ci",
            "destination": {"name": "prod", "namespace": "ci"},
            "syncPolicy": {"automated": {"selfHeal": True}},
            "source": {"repoURL": REGISTRY, "chart": CHART, "targetRevision": "0.14.1", "helm": helm} | source,
        },
    }


def helm_release(**spec):
    metadata = {"name": "build", "namespace": "flux-system"}
    spec = {"interval": "1h", "targetNamespace": "ci", "values": yaml.safe_load(VALUES), **spec}
    return {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": metadata, "spec": spec}


def imported(repository, *flags):
    """The project, which has to be the same as the repository's files."""
    run_import(repository, ".", *flags)
    repository.call("diff", "--against", ".", "-C", "fleet", "--fail-on", "any", *flags)
    return fleet(repository)
