"""Checks raw nodes against a schema, and returns them typed.

A wrong value is reported and replaced by FAULT, so that one run finds every problem and none twice.
"""

from fleetgen.documents.node import FAULT, PerCluster, YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.errors import BadValueError
from fleetgen.model.text import listed, nearest, quoted, suggestion
from fleetgen.schemas import credentials, values
from fleetgen.schemas.extras import GROUP
from fleetgen.schemas.library import Library, Schema
from fleetgen.schemas.scope import Reference, Scope

Path = tuple[str, ...]
_SHAPES: dict[type, str] = {dict: "object", list: "array"}


class Conformer:
    def __init__(self, library: Library) -> None:
        self.library = library

    def conform(self, node: YamlNode, schema: Schema, scope: Scope, path: Path = ()) -> YamlNode:
        if node.value is FAULT:
            return node
        schema = schema if scope.foreign else self.library.expand(schema)
        if "x-pass-through" in schema:
            scope = scope.but(per_cluster=False, partial=True)
        elif "x-fixed" in schema:
            scope = scope.but(per_cluster=False)
        branches = self._branches(schema, scope)
        if scope.per_cluster and _is_per_cluster(node, branches, scope):
            return self._per_cluster(node, schema, scope, path)
        shape = _SHAPES.get(type(node.value))
        fitting = [branch for branch in branches if _admits(branch, shape)]
        if not fitting:
            return self._misshapen(node, branches, scope, path)
        if shape == "object":
            return self._mapping(node, fitting[0], scope, path)
        if shape == "array":
            return self._list(node, fitting[0], scope, path)
        return self._scalar(node, fitting, scope)

    def _branches(self, schema: Schema, scope: Scope) -> list[Schema]:
        if scope.foreign:
            return [{} if "anyOf" in schema or "oneOf" in schema else schema]
        return [self.library.expand(branch) for branch in schema["anyOf"]] if "anyOf" in schema else [schema]

    def _misshapen(self, node: YamlNode, branches: list[Schema], scope: Scope, path: Path) -> YamlNode:
        found = values.wanted({"type": shape}) if (shape := _SHAPES.get(type(node.value))) else quoted(node.value)
        wanted = values.wanted(*branches)
        hint = f"write {wanted}"
        if "default" in node.entries() and not scope.per_cluster:
            hint += "; this key has no per-cluster form"
        elif isinstance(node.value, str) and wanted == "a list":
            hint = f"write it as a list: [{node.value[:40]}]"
        elif isinstance(node.value, str) and wanted == "a mapping":
            hint = 'write "key: value" entries, indented, with a space after each colon'
        return scope.fault(node, f"{path[-1] if path else 'this'} must be {wanted}, not {found}", hint)

    def _scalar(self, node: YamlNode, branches: list[Schema], scope: Scope) -> YamlNode:
        if credentials.is_credential(node.value):
            return scope.fault(node, "this looks like a credential", credentials.HINT)
        errors = []
        for schema in branches:
            try:
                typed = node.holding((values.typed if scope.foreign else values.checked)(node, schema))
            except BadValueError as error:
                errors.append(error)
                continue
            if "x-refers" in schema:
                scope.log.references.append(Reference(schema["x-refers"], typed, scope.clusters))
            return typed
        hint = f"write {values.wanted(*branches)}" if len(branches) > 1 else ""
        specific = not hint or node.value.lstrip("+-").isdigit()
        return scope.fault(node, errors[0].message, errors[0].hint or hint if specific else hint, errors[0].rule)

    def _list(self, node: YamlNode, schema: Schema, scope: Scope, path: Path) -> YamlNode:
        inner = schema.get("items") if isinstance(schema.get("items"), dict) else {}
        items = []
        for item in node.value:
            if not is_null(item):
                items.append(self.conform(item, inner or {}, scope, path))
            elif not inner:
                items.append(item.holding(None))
        if scope.foreign:
            return node.holding(items)
        if len(items) < schema.get("minItems", 0):
            return scope.fault(node, "the list is too short", "add an item, or remove the key")
        if len(items) > schema.get("maxItems", len(items)):
            return scope.fault(node, "the list is too long", f"keep to {schema['maxItems']} items")
        if schema.get("uniqueItems"):
            items = list({repr(item.value): item for item in items}.values())
        return node.holding(items)

    def _mapping(self, node: YamlNode, schema: Schema, scope: Scope, path: Path) -> YamlNode:
        entries: dict[str, YamlNode] = {}
        unknown_keys = []
        for key, child in node.value.items():
            conformed = self._entry(key, child, schema, scope, (*path, key))
            if conformed is None:
                unknown_keys.append(key)
            elif conformed.value is not None:
                entries[key] = conformed
        for key in unknown_keys:
            meant = self._unknown(key, node, schema, scope, path)
            if meant and meant not in entries:
                entries[meant] = node.value[key].holding(FAULT)
        if not scope.foreign and not scope.partial:
            require(schema.get("required", ()), node, entries, scope)
        if path[-1:] == ("env",):
            _refuse_secret_variables(entries, scope)
        return node.holding(entries)

    def _entry(self, key: str, child: YamlNode, schema: Schema, scope: Scope, path: Path) -> YamlNode | None:
        """None if the key is unknown; a node that holds None if it is not set."""
        inner = schema.get("properties", {}).get(key, schema.get("additionalProperties", True))
        if inner is False and not scope.foreign:
            return None if scope.partial else self._extra(child, scope, path)
        if is_null(child):
            if isinstance(inner, dict) and "x-not-null" in inner:
                return scope.fault(YamlNode(key, child.key, child.key), f"{key} has no value", inner["x-hint"])
            return child.holding(None)
        if key in schema.get("x-refused", ()):
            hint = f"remove it, and set {schema['x-refused'][key]}"
            scope.report("invalid-value", f"{key} has a key of its own", child.key or child.at(), hint)
            return child.holding(FAULT)
        if "propertyNames" in schema and not scope.foreign:
            try:
                values.checked(YamlNode(key), self.library.expand(schema["propertyNames"]))
            except BadValueError as error:
                return scope.fault(YamlNode(key, child.key, child.key), error.message, error.hint or "rename it")
        return self.conform(child, inner if isinstance(inner, dict) else {}, scope, path)

    def _extra(self, child: YamlNode, scope: Scope, path: Path) -> YamlNode | None:
        schema = scope.extras.schema(path)
        if schema is None:
            return None
        if is_null(child):
            return child.holding(None)
        conformed = self.conform(child, schema, scope.but(foreign=schema is not GROUP), path)
        if schema and schema is not GROUP and not conformed.has_fault():
            conformed = _validated(conformed, schema, scope, path)
        conformed.extra = True
        return conformed

    def _unknown(self, key: str, parent: YamlNode, schema: Schema, scope: Scope, path: Path) -> str | None:
        """Reports a key, and returns the one that was probably meant."""
        origin = parent.value[key].key
        if scope.log.is_full(origin.file):
            return None
        known = [*schema.get("properties", ()), *([] if scope.partial else scope.extras.names(path))]
        meant = nearest(key, known)
        if meant:
            hint = f"did you mean {quoted(meant)}?"
        elif not path and not scope.partial and (block := self._block_of(key)):
            hint = f"it goes under {block}: in clusters.yaml"
        elif ":" in key:
            hint = "put a space after the colon"
        elif scope.partial or len(known) < 12:
            hint = f"check its indentation; the keys here are {listed(sorted(known), limit=30)}"
        else:
            hint = "check its indentation, or declare a key of your own under extra_keys in fleetgen.yaml"
        scope.report("unknown-key", f"unknown key {quoted(key)}{f' in {path[-1]}' if path else ''}", origin, hint)
        return meant

    def _block_of(self, key: str) -> str | None:
        return next((block for block in ("arc-runners", "nodepools") if key in self.library[block]["properties"]), None)

    def _per_cluster(self, node: YamlNode, schema: Schema, scope: Scope, path: Path) -> YamlNode:
        entries: dict[str, YamlNode] = dict(node.value)
        inner = scope if isinstance(schema.get("items"), dict) else scope.but(per_cluster=False)
        written = entries.pop("default", None)
        if written is None:
            default = _missing_default(node, entries, scope)
        else:
            default = written.holding(None) if is_null(written) else self.conform(written, schema, inner, path)
        unknown_keys = [] if scope.cluster_ids is None else [k for k in entries if k not in scope.cluster_ids]
        for key in unknown_keys:
            _report_unknown_cluster(key, entries.pop(key), node, scope)
        own = {
            key: self.conform(child, schema, inner.but(clusters=(key,)), path)
            for key, child in entries.items()
            if not is_null(child)
        }
        return node.holding(PerCluster(default.holding(FAULT) if unknown_keys else default, own))


def require(keys: list[str], node: YamlNode, entries: dict[str, YamlNode], scope: Scope) -> None:
    """Reports each of `keys` that `entries` lacks, and marks it as a fault there."""
    for key in keys:
        value = entries[key].value if key in entries else None
        if value is None or (isinstance(value, PerCluster) and value.default.value is None):
            scope.report("missing-key", f"{quoted(key)} is missing", node.at(key), f"set {key}")
            entries[key] = node.holding(FAULT)


def _admits(schema: Schema, shape: str | None) -> bool:
    kinds = values.types_of(schema)
    return not kinds or (shape in kinds if shape else any(k not in ("object", "array") for k in kinds))


def _is_per_cluster(node: YamlNode, branches: list[Schema], scope: Scope) -> bool:
    if not isinstance(node.value, dict) or all(values.types_of(b) == ["object"] for b in branches):
        return False
    if "default" in node.value or not any(_admits(branch, "object") for branch in branches):
        return True
    return not scope.foreign and any(key in (scope.cluster_ids or ()) for key in node.value)


def _missing_default(node: YamlNode, entries: dict[str, YamlNode], scope: Scope) -> YamlNode:
    unknown_keys = [key for key in entries if key not in (scope.cluster_ids or ())]
    if slip := nearest("default", unknown_keys):
        origin = entries.pop(slip).key or node.at()
        scope.report("missing-key", 'a value per cluster needs a "default"', origin, f"rename {slip} to default")
        return node.holding(FAULT)
    hint = "add default: with the value for all other clusters"
    return scope.fault(node, 'a value per cluster needs a "default"', hint, "missing-key")


def _report_unknown_cluster(key: str, child: YamlNode, parent: YamlNode, scope: Scope) -> None:
    if scope.log.is_full(child.at().file):
        return
    ids = scope.cluster_ids or ()
    unnamed = [cluster for cluster in ids if cluster not in parent.value]
    meant, default = nearest(key, unnamed), parent.child("default")
    label = ""
    if meant and default is not None and isinstance(default.value, str):
        label = f"{meant} would get the default, {default.value[:40]}"
    hint = suggestion(key, [meant] if meant else ids)
    scope.report("unknown-cluster", f"no cluster is called {quoted(key)}", child.key or child.at(), hint, label)


def _refuse_secret_variables(entries: dict[str, YamlNode], scope: Scope) -> None:
    """`entries` is a def's `env`, or one item of a container's."""
    for key, node in entries.items():
        name = entries["name"].value if key == "value" and "name" in entries else key
        if isinstance(name, str) and credentials.is_secret_variable(name, node.value):
            entries[key] = scope.fault(node, f"{name} looks like a credential", credentials.HINT)


def _validated(node: YamlNode, schema: Schema, scope: Scope, path: Path) -> YamlNode:
    """Enforces a site's schema on each value that some cluster gets."""
    valid = True
    for cluster in ["default", *sorted(node.clusters_named())]:
        picked = node.for_cluster(cluster)
        for violation in scope.extras.validator(schema).violations(picked.data()) if picked else ():
            hint = f"see the schema of {'.'.join(path)} under extra_keys in fleetgen.yaml"
            scope.report(violation.rule, violation.message, (picked or node).at(*violation.path), hint)
            valid = False
    return node if valid else node.holding(FAULT)
