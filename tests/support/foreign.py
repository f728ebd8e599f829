"""Files as a team writes them for other tools."""

from pathlib import Path
from textwrap import dedent, indent

from fleetgen.engines.arc.search import find_scale_sets
from fleetgen.foreign.repository import Repository
from fleetgen.pipeline.linting import lint, read_files

CHART = "oci://ghcr.io/actions/actions-runner-controller-charts/gha-runner-scale-set"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
VALUES = """\
githubConfigUrl: https://github.com/example-org
githubConfigSecret: github-app
controllerServiceAccount: {name: arc-gha-rs-controller, namespace: arc-systems}
maxRunners: 8
"""


def write(files):
    """Into the current folder."""
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(dedent(text))


def application(helm, name="build", chart="gha-runner-scale-set", version="0.14.2"):
    head = f"""\
        apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {{name: {name}, namespace: argocd}}
        spec:
          project: default
          destination: {{namespace: ci}}
          source:
            repoURL: ghcr.io/actions/actions-runner-controller-charts
            chart: {chart}
            targetRevision: {version}
            helm:
        """
    return dedent(head) + indent(dedent(helm), " " * 6)


def flux_release(spec, name="build", chart="gha-runner-scale-set", version="0.14.2"):
    head = f"""\
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {{name: {name}}}
        spec:
          interval: 1h
          chart: {{spec: {{chart: {chart}, version: {version}, sourceRef: {{kind: HelmRepository, name: arc}}}}}}
        """
    return dedent(head) + indent(dedent(spec), "  ")


def under(key, text):
    return f"{key}\n{indent(dedent(text), '  ')}"


def found_releases(files, namespace=None, chart_version=None):
    return [found.release for found in find_scale_sets(Repository(files, namespace, chart_version))]


def linted(files, *paths, **variables):
    write(files)
    return lint(Repository(read_files([Path(path) for path in paths or "."], variables)))


def releases(files, **variables):
    return [found.release for found in linted(files, **variables).installed]


def faults(files, *paths):
    """Each finding as its name, its file and the text of its line."""
    places = ((found.name, found.origin) for found in linted(files, *paths).findings)
    return [(name, at.file, Path(at.file).read_text().split("\n")[at.line - 1].strip()) for name, at in places]
