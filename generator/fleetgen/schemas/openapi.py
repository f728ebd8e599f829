"""Converts Kubernetes' OpenAPI schemas to JSON Schemas that refuse what `kubectl apply --validate=strict` refuses.

What JSON Schema cannot express is kept in these keywords, which kubernetes/custom_resources checks:

    x-rules      its CEL rules, each with a `rule` and perhaps a `message` and a `hint`
    x-default    what the server fills in before it runs them
    x-unique-by  the keys in which a list's items must differ; none if they must differ as a whole
    x-format     the OpenAPI `format` of a string
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from fleetgen.schemas.library import Schema, reference

_KEPT = (
    *("type", "enum", "pattern", "minimum", "maximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)
_BITS = {"int32": 31, "int64": 63}
# Mappings whose rules the API server enforces in code, not in its published schemas.
_SELECTORS = {"nodeSelector": "labels", "matchLabels": "labels"}
_METADATA = {"labels": "labels", "annotations": "annotations"}
_RESOURCES = {"limits": "resourceList", "requests": "resourceList"}
_FILE_MODE = {"type": "integer", "format": "file-mode", "minimum": 0, "maximum": 0o777}
_NOT_TEXT_IN_CEL = ("byte", "date", "date-time", "duration")


def crd_schemas(spec: dict[str, Any]) -> dict[str, Schema]:
    """From the spec of a CustomResourceDefinition, by "<apiVersion> <kind>"."""
    header = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": reference("k8s.ObjectMeta")}
    schemas = {}
    for version in spec["versions"]:
        if version.get("served", True):
            schema = compact(version["schema"]["openAPIV3Schema"])
            schema.setdefault("properties", {}).update(header)
            schemas[f"{spec['group']}/{version['name']} {spec['names']['kind']}"] = schema
    return schemas


def compact(schema: dict[str, Any], refer: Callable[[str], str] = str, *, core: bool = False) -> Schema:
    """Field names, types and bounds, without prose.

    `refer` gives the table's name for a referenced type. A `core` type is built into the server, which checks it
    in code: its defaults are only Go's zero values, and its lists may have repeats.
    """

    def convert(schema: dict[str, Any], name: str = "") -> Schema:
        if target := schema.get("$ref") or (schema.get("allOf") or [{}])[0].get("$ref"):
            if target.endswith(".Quantity"):
                return {"type": ["string", "number"], "format": "quantity"}
            return reference(refer(target.rpartition("/")[2]))
        fields = {key: field for key, field in schema.get("properties", {}).items() if name or key != "status"}
        if not core and fields.keys() >= {"containers", "ephemeralContainers", "nodeSelector"}:
            return reference("k8s.PodSpec")  # a CRD's copy, which ends up in a real pod
        kept = _bounds(schema) | ({} if core else _extensions(schema))
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                kept[key] = convert(schema[key], key)
        if fields:
            kept["properties"] = {key: convert(field, key) for key, field in fields.items()}
            _use_stricter_mappings(kept["properties"], of_metadata=core or name.lower().endswith("metadata"))
            _use_own_formats(kept["properties"])
            if not schema.get("x-kubernetes-preserve-unknown-fields"):
                kept["additionalProperties"] = False
            required = (key for key in schema.get("required", ()) if key in fields)
            if needed := [key for key in required if "x-default" not in kept["properties"][key]]:
                kept["required"] = needed
        return kept

    return convert(schema)


def _bounds(schema: dict[str, Any]) -> Schema:
    kept: Schema = {key: schema[key] for key in _KEPT if key in schema}
    if schema.get("x-kubernetes-int-or-string") or schema.get("format") == "int-or-string":
        kept["type"] = ["integer", "string"]
    if bits := _BITS.get(schema.get("format", "")):
        kept.setdefault("maximum", 2**bits - 1)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if schema.get(exclusive) and bound in schema:  # a switch in OpenAPI, and a number in JSON Schema
            kept[exclusive] = schema[bound]
    return kept


def _extensions(schema: dict[str, Any]) -> Schema:
    kept: Schema = {}
    rules = []
    for given in schema.get("x-kubernetes-validations", ()):
        # A rule that compares with the stored object does not run when one is created, unless it asks to.
        rule, compares = re.subn(r"\boldSelf\b", "optional.none()", given["rule"])
        needs_types = not set(_typed_fields(schema, "self")).isdisjoint(re.findall(r"\w+", rule))
        if (not compares or given.get("optionalOldSelf")) and not needs_types:
            rules.append({"rule": rule} | ({"message": str(given["message"])} if "message" in given else {}))
    if rules:
        kept["x-rules"] = rules
    if schema.get("default") is not None:
        kept["x-default"] = schema["default"]
    if schema.get("type") == "array" and schema.get("x-kubernetes-list-type") in ("set", "map"):
        kept["x-unique-by"] = list(schema.get("x-kubernetes-list-map-keys", ()))
    if schema.get("type") == "string" and "format" in schema:
        kept["x-format"] = str(schema["format"])
    return kept


def _typed_fields(schema: dict[str, Any], name: str) -> Iterator[str]:
    """The fields that hold times or bytes. The CEL library cannot be given those, and would compare them as text."""
    if schema.get("format") in _NOT_TEXT_IN_CEL:
        yield name
    for key, field in schema.get("properties", {}).items():
        yield from _typed_fields(field, key)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from _typed_fields(schema[key], name)


def _use_own_formats(fields: dict[str, Schema]) -> None:
    """Gives a `format` to the fields that YAML's own typing gets wrong, such as the file mode 0644 or the port "80"."""
    for name in ("defaultMode", "mode") if "path" in fields else ("defaultMode",):
        if fields.get(name, {}).get("type") == "integer":
            fields[name] = _FILE_MODE
    for name in ("port", "targetPort"):
        if fields.get(name) == reference("k8s.IntOrString"):
            fields[name] = {"type": ["integer", "string"], "format": "port"}
    if "pattern" in fields.get("volumeSize", ()):
        fields["volumeSize"]["format"] = "volume-size"


def _use_stricter_mappings(fields: dict[str, Schema], *, of_metadata: bool) -> None:
    stricter = _SELECTORS | (_METADATA if of_metadata else {}) | (_RESOURCES if "requests" in fields else {})
    for name in fields.keys() & stricter.keys():
        if fields[name].get("additionalProperties"):
            own = {key: value for key, value in fields[name].items() if key.startswith("x-") or key == "maxProperties"}
            fields[name] = reference(stricter[name]) | own
