"""The schemas as standard JSON Schema for whole files, for editors and other validators.

Those tools type a scalar by YAML's guess, where fleetgen types it by the schema. So the export admits every
guess for a value that fleetgen would read, and stays strict about keys.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fleetgen.documents.node import PATCH
from fleetgen.documents.reader import ANCHORS_PREFIX
from fleetgen.model.text import folded, listed
from fleetgen.schemas.extras import GROUP, ExtraKeys, fleet_keys
from fleetgen.schemas.library import Library, Schema, reference, references
from fleetgen.schemas.values import types_of

MARK = "Written by fleetgen. `fleetgen init` refreshes it."

_DIALECT = "http://json-schema.org/draft-07/schema#"  # the newest that every editor reads
_DEF_KEYS = {
    "def": ("runner", "fleet", "fleets", "nodepool", "machine"),
    "runner": ("runner",),
    "fleet": ("fleet", "fleets"),
    "nodepool": ("nodepool",),
    "machine": ("machine",),
}
_ANNOTATIONS = ("description", "default")
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "pattern", "minItems", "maxItems")
_NUMBER = r"^\s*[-+]?[0-9.][-+0-9.eE]*\s*$"
_DELETION: Schema = {
    "description": "Removes an inherited or built-in key, or the item that the other keys name.",
    "type": "object",
    "required": [PATCH],
    "properties": {PATCH: {"const": "delete"}},
    "additionalProperties": {"type": ["string", "number", "boolean"]},
}


class _Context(NamedTuple):
    """Where a value is in its file, and which forms are allowed there."""

    extra_keys: ExtraKeys = ExtraKeys({})
    path: tuple[str, ...] = ()
    per_cluster: bool = False
    partial: bool = False


def export(kind: str, library: Library, extra_keys: Mapping[str, Any], modules: Sequence[str] | None) -> Schema:
    """`modules` is None outside a project, where any key of a cluster could be the block of a module."""
    exporter = _Exporter(library, extra_keys, modules)
    if kind == "clusters":
        body = exporter.clusters_file()
    elif kind == "settings":
        body = exporter.settings_file()
    else:
        body = _closed({key: exporter.definition(key) for key in _DEF_KEYS[kind]})
    header = {"$schema": _DIALECT, "$comment": MARK, "title": f"fleetgen {kind} file"}
    anchors = {"patternProperties": {f"^{ANCHORS_PREFIX}": {"description": "Any value, for YAML anchors."}}}
    return header | body | anchors | {"definitions": dict(sorted(exporter.definitions.items()))}


class _Exporter:
    def __init__(self, library: Library, extra_keys: Mapping[str, Any], modules: Sequence[str] | None) -> None:
        self._library = library
        self._extra_keys = extra_keys
        self._modules = modules
        self.definitions: dict[str, Schema] = {}

    def clusters_file(self) -> Schema:
        layer = self._layer()
        clusters = {
            "description": "Each cluster, by its id.",
            "type": "object",
            "minProperties": 1,
            "propertyNames": _scalar(self._library["clusterId"]) | {"not": {"const": "default"}},
            "additionalProperties": layer,
        }
        defaults = layer | {"description": "What every cluster starts from."}
        return _closed({"defaults": defaults, "clusters": clusters}) | {"required": ["clusters"]}

    def settings_file(self) -> Schema:
        built_in = self._library["settings"]
        settings = self._value(built_in, _Context())
        settings["properties"]["defaults"] = self._layer() | _only(built_in["properties"]["defaults"], _ANNOTATIONS)
        return settings

    def definition(self, key: str) -> Schema:
        if key == "fleets":
            return {"description": "Several fleets.", "type": "array", "items": self.definition("fleet")}
        declared = self._extra_keys.get("fleet" if key == "nodepool" else key, {})
        if key != "runner":
            declared = fleet_keys(declared)
        schema = self._value(self._library[key], _Context(ExtraKeys(declared), per_cluster=key != "machine"))
        if key == "runner":
            scan_only = {"properties": {"engine": {"const": "none"}}, "required": ["engine"]}
            schema |= {"if": scan_only, "else": {"dependencies": {"instance_type": ["vcpu", "memory"]}}}
        return self._define(key, schema)

    def _define(self, name: str, schema: Schema) -> Schema:
        self.definitions[name] = schema
        return {"$ref": f"#/definitions/{name}"}

    def _layer(self) -> Schema:
        """A cluster or a `defaults`."""
        layer = self._value(self._library["cluster"], _Context(ExtraKeys(self._extra_keys.get("cluster", {}))))
        names = self._library.module_blocks
        blocks = [layer["properties"][name] for name in names]
        merged = {
            part: {key: schema for block in blocks for key, schema in block.get(part, {}).items()}
            for part in ("properties", "patternProperties")
        }
        about = {"description": f"Keys of {listed(f'`{name}`' for name in names)}, for the defs of this module."}
        block = self._define("module", _closed({}) | merged | about)
        if self._modules is None:
            layer["additionalProperties"] = block
        built_in = self._library["cluster"]["properties"]
        layer["properties"] |= {module: block for module in self._modules or () if module not in built_in}
        return self._define("cluster", layer)

    def _value(self, written: Schema, context: _Context) -> Schema:
        schema = self._library.expand(written)
        notes = _only(schema, _ANNOTATIONS)
        if context.per_cluster and "x-pass-through" in schema:
            block = self._value(written, context._replace(per_cluster=False))
            return notes | _or_per_cluster(self._define(".".join(("block", *context.path)), block))
        if context.partial or "x-pass-through" in schema:
            context = _Context(partial=True)
            if "$ref" in written and "x-refused" not in written:
                return self._fragment(next(references(written))) | notes
        elif "x-fixed" in schema:
            context = context._replace(per_cluster=False)
        branches = [self._library.expand(branch) for branch in schema.get("anyOf", [schema])]
        forms = [self._branch(branch, context) for branch in branches]
        value = forms[0] if len(forms) == 1 else {"anyOf": forms}
        varies = context.per_cluster and any(types_of(branch) != ["object"] for branch in branches)
        if varies and value.get("items"):  # or the per-cluster form would repeat all that is in it
            value = self._define(".".join(("list", *context.path)), value)
        return notes | (_or_per_cluster(value) if varies else value)

    def _inner(self, written: Schema, context: _Context) -> Schema:
        """A value in a mapping or a list."""
        value = self._value(written, context)
        if not (context.partial and value):
            return value
        return _only(value, _ANNOTATIONS) | {"anyOf": [value, self._define("deletion", _DELETION)]}

    def _fragment(self, name: str) -> Schema:
        """Kubernetes' schemas are large and used in many places, so each is written once."""
        key = re.sub(r"[^\w.]+", "-", name)
        if key not in self.definitions:
            self.definitions[key] = {}  # it may refer to itself
            self.definitions[key] = self._value(self._library.expand(reference(name)), _Context(partial=True))
        return {"$ref": f"#/definitions/{key}"}

    def _branch(self, schema: Schema, context: _Context) -> Schema:
        kinds = types_of(schema)
        if kinds == ["object"]:
            return self._mapping(schema, context)
        if kinds == ["array"]:
            items = self._inner(schema.get("items") or {}, context)
            return {"type": ["array", "null"], "items": items, **_only(schema, _BOUNDS)}
        return _scalar(schema)

    def _mapping(self, schema: Schema, context: _Context) -> Schema:
        properties: dict[str, Any] = {
            key: self._inner(inner, context._replace(path=(*context.path, key)))
            for key, inner in schema.get("properties", {}).items()
            if not ("x-since" in inner and context.extra_keys.covers((*context.path, key)))
        }
        for key in schema.get("x-refused", ()):
            properties[key] = self._define("deletion", _DELETION) if context.partial else False
        others = schema.get("additionalProperties", True)
        mapping: Schema = {
            "type": ["object", "null"],
            "properties": properties,
            "additionalProperties": self._inner(others, context) if isinstance(others, dict) else others,
        }
        if "propertyNames" in schema:
            mapping["propertyNames"] = _scalar(self._library.expand(schema["propertyNames"]))
        if "required" in schema and not context.partial:
            mapping["required"] = schema["required"]
        if others is False:
            _add_extra_keys(mapping, context)
        return mapping


def _only(schema: Schema, keywords: Sequence[str]) -> Schema:
    return {keyword: schema[keyword] for keyword in keywords if keyword in schema}


def _closed(properties: Schema) -> Schema:
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}


def _or_per_cluster(value: Schema) -> Schema:
    per_cluster = {
        "description": "A value for each cluster that is named, and a default for the others.",
        "type": "object",
        "required": ["default"],
        "properties": {"default": value},
        "additionalProperties": value,
    }
    return {"anyOf": [value, per_cluster]}


def _any_spelling(words: Sequence[str]) -> str:
    """A pattern that ignores case and separators, as `folded` does. A pattern in JSON Schema has no flags."""
    spellings = (
        "[-_ ]*".join(f"[{c}{c.upper()}]" if c.isalpha() else re.escape(c) for c in folded(word)) for word in words
    )
    return f"^({'|'.join(spellings)})$"


def _scalar(schema: Schema) -> Schema:
    kinds = types_of(schema)
    if "enum" in schema:
        words = [*map(str, schema["enum"]), *schema.get("x-aliases", ())]
        guesses = [None, False] if "off" in words else [None]
        return {"anyOf": [{"enum": [*schema["enum"], *guesses]}, {"type": "string", "pattern": _any_spelling(words)}]}
    if not kinds:
        return {}
    if schema.get("format") == "file-mode":  # to YAML 1.2, 0777 is 777
        return {"type": ["integer", "string", "null"], "pattern": "^(0o)?[0-9]+$", "minimum": 0, "maximum": 777}
    bounds = _only(schema, _BOUNDS) | ({"maximum": schema["x-limit"]} if "x-limit" in schema else {})
    if "string" in kinds:
        guessed = ["number", "null"] if "format" in schema else ["number", "boolean", "null"]
        return {"type": list(dict.fromkeys([*kinds, *guessed])), **bounds}
    quoted = _any_spelling(["true", "false", "yes", "no", "on", "off", "y", "n"]) if kinds == ["boolean"] else _NUMBER
    return {"type": list(dict.fromkeys([*kinds, "string", "null"])), "pattern": quoted, **bounds}


def _add_extra_keys(mapping: Schema, context: _Context) -> None:
    steps = [step for step in context.extra_keys.declared_under(context.path) if step not in mapping["properties"]]
    wildcards = [step for step in steps if re.search(r"[*?]", step)]
    mapping["properties"] |= {step: _extra(step, context) for step in steps if step not in wildcards}
    named = "|".join(map(_regex, mapping["properties"]))  # a key that is named beats a pattern
    for step in wildcards:
        mapping.setdefault("patternProperties", {})[f"^(?!({named})$){_regex(step)}$"] = _extra(step, context)


def _regex(step: str) -> str:
    """Python's re.escape also escapes characters that JavaScript refuses to see escaped."""
    return re.sub(r"[$()+.\[\\\]^{|}]", r"\\\g<0>", step).replace("?", ".").replace("*", ".*")


def _extra(step: str, context: _Context) -> Schema:
    context = context._replace(path=(*context.path, step))
    declared = context.extra_keys.schema(context.path)
    if declared is GROUP:
        group = _closed({})
        _add_extra_keys(group, context)
        return group
    if not declared or any(references(declared)):  # its references would lead elsewhere in this document
        return _only(declared or {}, _ANNOTATIONS)
    is_scalar = "type" in declared and not {"object", "array"} & set(types_of(declared))
    value = declared | _scalar(declared) if is_scalar else {"anyOf": [declared, {"type": "null"}]}
    return _only(declared, _ANNOTATIONS) | (_or_per_cluster(value) if context.per_cluster else value)
