"""Rebuild the table of Kubernetes schemas from a real API server that has the CRDs installed.

python -m scripts.kubernetes_schemas FOLDER_OF_CRDS
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from fleetgen.schemas.library import KUBERNETES_TABLE, Schema
from fleetgen.schemas.openapi import compact
from scripts.control_plane import ControlPlane, control_plane

KINDS = {
    "v1": ["ConfigMap", "LimitRange", "PodTemplate", "Service"],
    "batch/v1": ["CronJob", "Job"],
    "karpenter.sh/v1": ["NodePool"],
    "karpenter.k8s.aws/v1": ["EC2NodeClass"],
    "ray.io/v1": ["RayCluster"],
    "jobset.x-k8s.io/v1alpha2": ["JobSet"],
    "argoproj.io/v1alpha1": ["Application"],
    "helm.toolkit.fluxcd.io/v2": ["HelmRelease"],
    "source.toolkit.fluxcd.io/v1": ["OCIRepository"],
}


def _served(plane: ControlPlane, version: str) -> dict[str, Any]:
    path = f"/openapi/v3/{'apis' if '/' in version else 'api'}/{version}"
    for _ in range(100):  # a new CRD is published a moment after it is accepted
        try:
            schemas: dict[str, Any] = plane.request("GET", path)["components"]["schemas"]
        except OSError:
            time.sleep(0.2)
        else:
            return schemas
    raise TimeoutError(f"the API server does not publish {version}")


def build_table(plane: ControlPlane) -> dict[str, Schema]:
    """Kinds go by "<apiVersion> <kind>", and the types that they refer to by "k8s.<Type>"."""
    table: dict[str, Schema] = {}
    for version, kinds in KINDS.items():
        served = _served(plane, version)

        def refer(name: str, served: dict[str, Any] = served) -> str:
            short = f"k8s.{name.rpartition('.')[2]}"
            if short not in table:
                table[short] = {}
                table[short] = compact(served[name], refer)
            return short

        for kind in kinds:
            suffix = f".{version.rpartition('/')[2]}.{kind}"
            table[f"{version} {kind}"] = compact(next(s for n, s in served.items() if n.endswith(suffix)), refer)
    return table


def table_text(table: dict[str, Schema]) -> str:
    rows = (f"{json.dumps(name)}:{json.dumps(table[name], separators=(',', ':'))}" for name in sorted(table))
    return "{\n" + ",\n".join(rows) + "\n}\n"


def main(crds: str) -> None:
    with tempfile.TemporaryDirectory() as home, control_plane(Path(home)) as plane:
        plane.kubectl("apply", "--server-side", "-f", crds).check_returncode()
        KUBERNETES_TABLE.write_text(table_text(build_table(plane)), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
