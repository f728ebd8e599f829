"""With `argocd.server`, each folder is whole for one cluster."""

import re

import pytest

from tests.support.needs import ROOT
from tests.support.pods import dry_run, load_all
from tests.support.sandbox import CLUSTERS

pytestmark = pytest.mark.slow


def test_argo_cds_cluster_takes_one_folder_and_the_runners_cluster_the_other(plane, live, project, namespace):
    """`live` has no Argo CD, and `plane` lacks the runners' namespace."""
    central = "0.14.2, delivery: argocd, argocd: {server: 'https://east.example.com'}}"
    project.replace(CLUSTERS, "0.14.2}", central).run("generate")
    [example] = re.findall(r"```yaml\n(apiVersion: argo.*?)```", (ROOT / "docs/deploying.md").read_text(), re.DOTALL)
    assert dry_run(plane, example).returncode == 0
    servers = {"https://kubernetes.default.svc": plane, "https://east.example.com": live.plane}
    for parent in load_all(example):
        folder = project.root / parent["spec"]["source"]["path"]
        takers = [
            url
            for url, one in servers.items()
            if not one.kubectl("apply", "--dry-run=server", "-Rf", folder).returncode
        ]
        assert takers == [parent["spec"]["destination"]["server"]]
    project.run(
        "validate", "--cluster=east", "--context=test", "--strict", env={"KUBECONFIG": str(live.plane.kubeconfig)}
    )
