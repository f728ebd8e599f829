"""Rebuild the table of Kubernetes schemas from a real API server that has the CRDs installed.

python -m scripts.kubernetes_schemas FOLDER_OF_CRDS
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml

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

# Go cannot tell an absent field from its zero value, unless the field is a pointer. The published schemas do not say
# which are, so they demand some fields that may be absent, and leave "" out of some choices.
_MAY_BE_ABSENT = {
    "k8s.HTTPHeader": "value",
    "k8s.ISCSIVolumeSource": "lun",
    "k8s.PreferredSchedulingTerm": "preference",
    "k8s.SleepAction": "seconds",
    "k8s.Sysctl": "value",
}
_MAY_BE_EMPTY = {
    "k8s.Container": ("imagePullPolicy", "terminationMessagePolicy"),
    "k8s.ContainerPort": ("protocol",),
    "k8s.CronJobSpec": ("concurrencyPolicy",),
    "k8s.HTTPGetAction": ("scheme",),
    "k8s.PodSpec": ("dnsPolicy", "restartPolicy"),
    "k8s.ServicePort": ("protocol",),
    "k8s.ServiceSpec": ("externalTrafficPolicy", "sessionAffinity", "type"),
    "k8s.Toleration": ("effect", "operator"),
}
_WORDING = Path(__file__).with_name("crd_wording.yaml")


def served_schemas(plane: ControlPlane, version: str) -> dict[str, Any]:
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
    wording = yaml.safe_load(_WORDING.read_text(encoding="utf-8"))
    for version, kinds in KINDS.items():
        served = served_schemas(plane, version)

        def refer(name: str, served: dict[str, Any] = served) -> str:
            short = f"k8s.{name.rpartition('.')[2]}"
            if short not in table:
                table[short] = {}
                table[short] = compact(served[name], refer, core=True)
            return short

        for kind in kinds:
            suffix = f".{version.rpartition('/')[2]}.{kind}"
            published = next(schema for name, schema in served.items() if name.endswith(suffix))
            table[f"{version} {kind}"] = compact(published, refer, core="." not in version)
            _reword(table[f"{version} {kind}"], wording.get(kind, {}))
    for name, field in _MAY_BE_ABSENT.items():
        table[name]["required"].remove(field)
    for name, fields in _MAY_BE_EMPTY.items():
        for field in fields:
            table[name]["properties"][field]["enum"].append("")
    return table


def _reword(schema: Schema, wording: dict[str, dict[str, Any]], place: str = "") -> None:
    """Gives each CEL rule a message of fleetgen's own and a hint, and some patterns a hint."""
    for rule in schema.get("x-rules", ()):
        fitting = [words for piece, words in wording.get(place, {}).items() if piece in rule["rule"]]
        if not fitting:
            raise LookupError(f"{_WORDING.name} has no words for this rule at {place}: {rule['rule']}")
        rule["message"], rule["hint"] = fitting[0]
    if "pattern" in schema and "pattern" in wording.get(place, ()):
        schema["x-hint"] = wording[place]["pattern"]
    for name, field in schema.get("properties", {}).items():
        _reword(field, wording, f"{place}.{name}".lstrip("."))
    if "items" in schema:
        _reword(schema["items"], wording, place)


def table_text(table: dict[str, Schema]) -> str:
    rows = (f"{json.dumps(name)}:{json.dumps(table[name], separators=(',', ':'))}" for name in sorted(table))
    return "{\n" + ",\n".join(rows) + "\n}\n"


def main(crds: str) -> None:
    with tempfile.TemporaryDirectory() as home, control_plane(Path(home)) as plane:
        plane.kubectl("apply", "--server-side", "-f", crds).check_returncode()
        KUBERNETES_TABLE.write_text(table_text(build_table(plane)), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
