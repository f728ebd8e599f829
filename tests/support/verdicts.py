"""Kubernetes objects for tests, and what fleetgen says of one."""

from pathlib import Path

import yaml

from fleetgen.documents.document import Document
from fleetgen.kubernetes.objects import POD_TEMPLATE, ObjectChecker
from fleetgen.kubernetes.pod_validation import pod_findings
from fleetgen.model.finding import Origin
from fleetgen.schemas.library import Library
from fleetgen.schemas.openapi import crd_schemas


def _read(name):
    return list(yaml.load_all(Path(__file__).with_name(name).read_text(encoding="utf-8"), yaml.CSafeLoader))


def pod(container=(), spec=(), metadata=(), at=None):
    containers = [{"name": "main", "image": "busybox", **dict(container)}]
    header = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod", **dict(metadata)}}
    return header | {"spec": {"containers": containers, **dict(spec)}}


def widget(spec, name="widget", at=None):
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec}


RICH_OBJECTS = _read("rich_objects.yaml")
POD_CASES = [(pod(**case), case.get("at")) for case in _read("pod_cases.yaml")[0]]
[_WIDGETS] = _read("widgets.yaml")
WIDGET_CRD = _WIDGETS["crd"]
WIDGET_CASES = [(widget(**case), case.get("at")) for case in _WIDGETS["cases"]]
[CEL] = _read("cel_cases.yaml")
CEL_CASES = [(rule, kind == "hold") for kind in ("hold", "fail") for rule in CEL[kind].splitlines()]

_CHECKER = ObjectChecker(Library(crd_schemas(WIDGET_CRD["spec"])))


def fragment(data):
    """The origins of its findings have the path in `data`."""
    return Document(data, Origin("object.yaml"), template="").root


def findings_of(data):
    """All that fleetgen knows of the API server, as it applies that to an object, or to a pod that gets created."""
    found = _CHECKER.object_findings(fragment(data))
    if found or data["kind"] != "Pod":
        return found
    template = fragment({key: data[key] for key in ("metadata", "spec")})
    return _CHECKER.schema_findings(template, POD_TEMPLATE) or list(pod_findings(template))
