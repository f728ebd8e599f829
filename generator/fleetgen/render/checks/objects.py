"""One rendered document against its schema, and then against what no schema can say."""

import re
from collections.abc import Iterator
from typing import Any

from fleetgen.model.finding import Path
from fleetgen.model.text import listed, quoted, suggestion
from fleetgen.render.checks.karpenter import node_class_violations, node_pool_violations
from fleetgen.render.checks.pods import pod_violations
from fleetgen.schemas.explain import Validator, Violation
from fleetgen.schemas.library import Library

VALUES = "chartValues"
JOB_POD = "k8s.PodTemplateSpec"
_OBJECT_NAME = re.compile(r"[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?")


def without_nulls(data: Any) -> Any:
    """Kubernetes takes a null field for one that is not there."""
    if isinstance(data, dict):
        return {key: without_nulls(value) for key, value in data.items() if value is not None}
    return [without_nulls(item) for item in data] if isinstance(data, list) else data


def pod_specs(data: Any, path: Path = ()) -> Iterator[tuple[dict[str, Any], Path]]:
    """Every pod spec in an object, however deep its kind nests them."""
    if isinstance(data, dict) and "containers" in data and path[-1:] == ("spec",):
        yield data, path
    elif isinstance(data, dict | list):
        for step, inner in data.items() if isinstance(data, dict) else enumerate(data):
            if isinstance(inner, dict | list):
                yield from pod_specs(inner, (*path, step))


class ObjectChecker:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._validators: dict[str, Validator] = {}

    def violations(self, data: Any, schema: str | None = None) -> list[Violation]:
        """Without `schema`, the document is a Kubernetes object. A kind that has no schema here passes."""
        if not isinstance(data, dict):
            return [Violation((), "the document is not a mapping", "render a mapping")]
        if schema is None:
            if problems := list(self._header(data)):
                return problems
            schema = f"{data['apiVersion']} {data['kind']}"
            if schema not in self._library:
                return []
        if schema not in self._validators:
            self._validators[schema] = Validator(self._library.bundle(schema))
        if not self._validators[schema].accepts(data):
            return list(self._validators[schema].violations(data))
        return list(_beyond_the_schema(data, schema))

    def _header(self, data: dict[str, Any]) -> Iterator[Violation]:
        metadata = data.get("metadata")
        name = metadata.get("name") if isinstance(metadata, dict) else None
        given = {"apiVersion": data.get("apiVersion"), "kind": data.get("kind"), "metadata.name": name}
        if missing := [key for key, value in given.items() if not isinstance(value, str)]:
            yield Violation((), f"an object needs {listed(missing)}, as text", "add that", "missing-key")
        elif (schema := f"{data['apiVersion']} {data['kind']}") in self._library:
            if not _OBJECT_NAME.fullmatch(str(name)):
                yield Violation(("metadata", "name"), f"{quoted(name)} is not a valid name", "use lower case and -")
        elif versions := self._library.versions_like(schema):
            message = f"{data['kind']} has no version {data['apiVersion']}"
            yield Violation(("apiVersion",), message, suggestion("", versions) + ", or name its CRD under crds")


def _beyond_the_schema(data: dict[str, Any], schema: str) -> Iterator[Violation]:
    if schema == "karpenter.sh/v1 NodePool":
        yield from node_pool_violations(data["spec"])
    elif schema == "karpenter.k8s.aws/v1 EC2NodeClass":
        yield from node_class_violations(data.get("spec") or {"amiSelectorTerms": []})
    elif schema == JOB_POD:
        given = ("work", "externals", "github")
        yield from pod_violations(data.get("spec", {}), ("spec",), given=given, completed="$job")
    elif schema == VALUES:
        yield from _chart_pods(data)
    elif data["kind"] in ("RayCluster", "Job", "CronJob", "JobSet"):
        for spec, path in pod_specs(data):
            yield from pod_violations(spec, path)


def _chart_pods(values: dict[str, Any]) -> Iterator[Violation]:
    mode = values.get("containerMode", {}).get("type")
    given = {"kubernetes": ("work",), "dind": ("work", "dind-sock", "dind-externals")}.get(mode, ())
    yield from pod_violations(values["template"].get("spec", {}), ("template", "spec"), given=given)
    if listener := values.get("listenerTemplate", {}).get("spec"):
        yield from pod_violations(listener, ("listenerTemplate", "spec"), completed="listener")
