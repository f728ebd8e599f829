"""Kubernetes' OpenAPI schemas, cut down to JSON Schemas that check as a strict apply does."""

from collections.abc import Callable
from typing import Any

from fleetgen.schemas.library import Schema, reference

_KEPT = ("type", "enum", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
# Mappings whose rules the API server enforces in code, not in its published schemas.
_STRICTER = {
    "labels": "labels",
    "nodeSelector": "labels",
    "matchLabels": "labels",
    "annotations": "annotations",
    "limits": "resourceList",
    "requests": "resourceList",
}
_FILE_MODE = {"type": "integer", "format": "file-mode", "minimum": 0, "maximum": 0o777}


def compact(schema: dict[str, Any], refer: Callable[[str], str] = str) -> Schema:
    """Field names, types and bounds, without prose. `refer` gives the table's name for a referenced type."""
    if target := schema.get("$ref") or (schema.get("allOf") or [{}])[0].get("$ref"):
        name = target.rpartition("/")[2]
        if name.endswith(".Quantity"):
            return {"type": ["string", "number"], "format": "quantity"}
        return reference(refer(name))
    if schema.get("x-kubernetes-int-or-string") or schema.get("format") == "int-or-string":
        return {"type": ["integer", "string"]}
    fields = schema.get("properties", {})
    if "containers" in fields and "nodeSelector" in fields and "$ref" not in str(fields["containers"]):
        return reference("k8s.PodSpec")  # a CRD's copy, which ends up in a real pod
    kept: Schema = {key: schema[key] for key in _KEPT if key in schema}
    if schema.get("format") == "int32":
        kept.setdefault("maximum", 2**31 - 1)
    if "items" in schema:
        kept["items"] = compact(schema["items"], refer)
    if isinstance(schema.get("additionalProperties"), dict):
        kept["additionalProperties"] = compact(schema["additionalProperties"], refer)
    return kept | _fields(schema, refer) if fields else kept


def _fields(schema: dict[str, Any], refer: Callable[[str], str]) -> Schema:
    fields = {name: field for name, field in schema["properties"].items() if name != "status"}
    kept: Schema = {"properties": {name: compact(field, refer) for name, field in fields.items()}}
    for name in fields.keys() & _STRICTER.keys():
        if "additionalProperties" in fields[name] and (name != "limits" or "requests" in fields):
            kept["properties"][name] = reference(_STRICTER[name])
    for name in ("defaultMode", "mode") if "path" in fields else ("defaultMode",):
        if fields.get(name, {}).get("type") == "integer":
            kept["properties"][name] = _FILE_MODE
    if not schema.get("x-kubernetes-preserve-unknown-fields"):
        kept["additionalProperties"] = False
    # A custom resource's own default fills a required field; a core type's "default" is only Go's zero value.
    required = [name for name in schema.get("required", ()) if name in fields and not fields[name].get("default")]
    return kept | {"required": required} if required else kept
