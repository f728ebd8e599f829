"""Gives the scalars of a raw tree their types, and reads the per-cluster form.

The schema is only a guide here. What does not fit it is left as it was written, for the validator to refuse.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fleetgen.documents import credentials
from fleetgen.documents.node import FAULT, PATCH, Deletion, PerCluster, YamlNode
from fleetgen.documents.reader import is_null
from fleetgen.errors import BadValueError
from fleetgen.model.text import nearest, quoted, suggestion
from fleetgen.schemas import values
from fleetgen.schemas.extras import GROUP, SHADOWED
from fleetgen.schemas.library import Library, Schema
from fleetgen.schemas.scope import Reference, Scope

Keys = tuple[str, ...]
_ANYTHING: Schema = {}
_COMBINERS = ("anyOf", "oneOf", "allOf")


class Part(NamedTuple):
    """A typed value that is validated by itself: a whole def, a pass-through block, or a site's own key."""

    node: YamlNode
    schema: Schema
    scope: Scope
    path: Keys


class _Forms(NamedTuple):
    """A schema, and its alternatives by the shape of value that they are for."""

    schema: Schema
    mappings: list[Schema]
    lists: list[Schema]
    scalars: list[Schema]
    read: dict[tuple[str, bool], tuple[Any, Schema]]
    """A cache of scalars, by their text and whether it had no quotes. A project repeats most of them."""


class TreeTyper:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._forms: dict[int, _Forms] = {}
        self._held: list[Schema] = []
        self._parts: list[Part] = []
        self._with_nulls: dict[YamlNode, YamlNode] = {}

    def parts(self, node: YamlNode, schema: Schema, scope: Scope, path: Keys) -> list[Part]:
        """Types the tree, and returns the parts to validate: the inner ones first, and the whole tree last."""
        self._parts, self._with_nulls = [], {}
        typed = self._typed(node, schema, scope, path)
        if not self._parts or self._parts[-1].node is not typed:
            self._parts.append(Part(typed, schema, scope, path))
        return self._parts

    def as_written(self, mapping: YamlNode) -> YamlNode:
        """The original of a mapping from the last call of `parts`. It still has the keys whose value is null."""
        return self._with_nulls.get(mapping, mapping)

    def _forms_of(self, written: Schema, in_extra_key: bool) -> _Forms:
        self._held.append(written)  # holding it keeps its id from being reused
        schema = written if in_extra_key else self._library.expand(written)
        forms = list(self._alternatives(schema, in_extra_key))
        kinds = [(form, set(values.types_of(form)) or {"object", "array", "string"}) for form in forms]
        self._forms[id(written)] = _Forms(
            schema,
            [form for form, admitted in kinds if "object" in admitted],
            [form for form, admitted in kinds if "array" in admitted],
            [form for form, admitted in kinds if admitted - {"object", "array"}],
            {},
        )
        return self._forms[id(written)]

    def _alternatives(self, schema: Schema, in_extra_key: bool) -> Iterator[Schema]:
        branches = [branch for keyword in _COMBINERS for branch in schema.get(keyword, ()) if isinstance(branch, dict)]
        if in_extra_key:  # a site's alternatives are left to YAML's guess
            yield from (schema, _ANYTHING) if "anyOf" in schema or "oneOf" in schema else (schema,)
        elif not branches or "type" in schema:
            yield schema
        else:
            yield from (form for branch in branches for form in self._alternatives(self._library.expand(branch), False))

    def _typed(self, node: YamlNode, written: Any, scope: Scope, path: Keys) -> YamlNode:
        written = written if type(written) is dict else _ANYTHING
        forms = self._forms.get(id(written)) or self._forms_of(written, scope.in_extra_key)
        if scope.partial and not scope.in_extra_key and PATCH in node.entries():
            return _deletion(node, scope)
        if "x-pass-through" in forms.schema:
            if scope.per_cluster and "default" in node.entries():
                return self._per_cluster(node, written, scope, path)
            scope = scope._replace(per_cluster=False, partial=True)
            typed = self._any_shape(node, forms, scope, path)
            self._parts.append(Part(typed, written, scope, path))
            return typed
        if type(node.value) is str:
            return _scalar(node, forms, scope)
        if "x-fixed" in forms.schema:
            scope = scope._replace(per_cluster=False)
        return self._any_shape(node, forms, scope, path)

    def _any_shape(self, node: YamlNode, forms: _Forms, scope: Scope, path: Keys) -> YamlNode:
        shape = type(node.value)
        if shape is dict and scope.per_cluster and _is_per_cluster(node, forms, scope):
            return self._per_cluster(node, forms.schema, scope, path)
        if shape is dict and forms.mappings:
            return self._mapping(node, forms.mappings, scope, path)
        if shape is list and forms.lists:
            return self._list(node, forms.lists[0], scope, path)
        return _scalar(node, forms, scope) if shape is str else node.holding(node.value)

    def _list(self, node: YamlNode, schema: Schema, scope: Scope, path: Keys) -> YamlNode:
        inner = schema["items"] if isinstance(schema.get("items"), dict) and "prefixItems" not in schema else None
        items = [
            item.holding(None) if is_null(item) else self._typed(item, inner, scope, path)
            for item in node.value
            if not (inner and is_null(item))
        ]
        if schema.get("uniqueItems") and not scope.in_extra_key:  # a set, in which a repeat does no harm
            items = list({repr(item.value): item for item in items}.values())
        return node.holding(items)

    def _mapping(self, node: YamlNode, forms: list[Schema], scope: Scope, path: Keys) -> YamlNode:
        entries: dict[str, YamlNode] = {}
        for key, child in node.value.items():
            schema = forms[0]
            if len(forms) > 1:
                schema = next((form for form in forms if key in form.get("properties", ())), schema)
            if (typed := self._entry(key, child, schema, scope, (*path, key))) is not None:
                entries[SHADOWED + key if typed.extra and key in schema.get("properties", ()) else key] = typed
        if path[-1:] == ("env",):
            _refuse_secret_variables(entries, scope)
        mapping = node.holding(entries)
        if len(entries) < len(node.value):
            self._with_nulls[mapping] = node
        return mapping

    def _entry(self, key: str, child: YamlNode, schema: Schema, scope: Scope, path: Keys) -> YamlNode | None:
        """Returns None for a key whose value is null, which counts as not set."""
        inner = schema.get("properties", _ANYTHING).get(key)
        if isinstance(inner, dict) and "x-since" in inner and not scope.partial and scope.extras.covers(path):
            scope.report_if_ambiguous(child, path, inner["x-since"])
            return self._extra(child, scope, path)  # the site had a key of this name before fleetgen did
        if inner is None and "patternProperties" not in schema:
            inner = schema.get("additionalProperties")
            if inner is False and not scope.in_extra_key:
                return self._extra(child, scope, path)
        if is_null(child):
            if isinstance(inner, dict) and "x-not-null" in inner:
                return scope.fault(YamlNode(key, child.key, child.key), f"{key} has no value", inner["x-hint"])
            return None
        if key in schema.get("x-refused", ()) and PATCH not in child.entries():
            hint = f"remove it, and set {schema['x-refused'][key]} instead"
            scope.report("invalid-value", f"{key} cannot be set here", child.key or child.at(), hint)
            return child.holding(FAULT)
        return self._typed(child, inner, scope, path)

    def _extra(self, child: YamlNode, scope: Scope, path: Keys) -> YamlNode | None:
        """Types a key from `extra_keys`. A key that is not declared there is left for the validator to refuse."""
        schema = None if scope.partial else scope.extras.schema(path)
        if schema is None:
            return child.holding(child.value)
        if is_null(child):
            return None
        scope = scope._replace(in_extra_key=schema is not GROUP)
        typed = self._typed(child, schema, scope, path)
        typed.extra = True
        if schema:
            self._parts.append(Part(typed, schema, scope, path))
        return typed

    def _per_cluster(self, node: YamlNode, schema: Schema, scope: Scope, path: Keys) -> YamlNode:
        entries: dict[str, YamlNode] = dict(node.value)
        inner = scope if isinstance(schema.get("items"), dict) else scope._replace(per_cluster=False)
        written = entries.pop("default", None)
        if written is None:
            default = _missing_default(node, entries, scope)
        else:
            default = written.holding(None) if is_null(written) else self._typed(written, schema, inner, path)
        unknown_keys = [] if scope.cluster_ids is None else [k for k in entries if k not in scope.cluster_ids]
        for key in unknown_keys:
            _report_unknown_cluster(key, entries.pop(key), node, scope)
        own = {
            key: self._typed(child, schema, inner._replace(clusters=(key,)), path)
            for key, child in entries.items()
            if not is_null(child)
        }
        return node.holding(PerCluster(default.holding(FAULT) if unknown_keys else default, own))


def _deletion(node: YamlNode, scope: Scope) -> YamlNode:
    fields = {key: child.value for key, child in node.value.items() if key != PATCH}
    is_item = node.key is None
    if node.value[PATCH].value != "delete":
        hint = "write $patch: delete; to replace something, delete it in a lower layer"
        return scope.fault(node.value[PATCH], "$patch can only be delete", hint)
    if is_item != bool(fields) or not all(isinstance(value, str) for value in fields.values()):
        hint = "write {name: NAME, $patch: delete}" if is_item else "write {$patch: delete} as the key's whole value"
        return scope.fault(node.value[PATCH], "this $patch does not say what to delete", hint)
    return node.holding(Deletion(tuple(fields.items())))


def _scalar(node: YamlNode, forms: _Forms, scope: Scope) -> YamlNode:
    text = node.value, node.plain
    if text not in forms.read:
        if credentials.is_credential(node.value):
            return scope.fault(node, "this looks like a credential", credentials.HINT, credentials.RULE)
        try:
            forms.read[text] = values.first_typed(node, forms.scalars, in_extra_key=scope.in_extra_key)
        except BadValueError as error:
            return scope.fault(node, error.message, error.hint or "", error.rule)
    value, schema = forms.read[text]
    typed = node.holding(value)
    if "x-refers" in schema:
        scope.log.references.append(Reference(schema["x-refers"], typed, scope.clusters))
    return typed


def _is_per_cluster(node: YamlNode, forms: _Forms, scope: Scope) -> bool:
    if not forms.lists and not forms.scalars:
        return False
    if "default" in node.value or not forms.mappings:
        return True
    return not scope.in_extra_key and any(key in (scope.cluster_ids or ()) for key in node.value)


def _missing_default(node: YamlNode, entries: dict[str, YamlNode], scope: Scope) -> YamlNode:
    unknown_keys = [key for key in entries if key not in (scope.cluster_ids or ())]
    origin, hint = node.at(), "add default: with the value for all other clusters"
    if misspelt := nearest("default", unknown_keys):
        origin, hint = entries.pop(misspelt).key or origin, f"rename {misspelt} to default"
    scope.report("missing-key", 'a value per cluster needs a "default"', origin, hint)
    return node.holding(FAULT)


def _report_unknown_cluster(key: str, child: YamlNode, parent: YamlNode, scope: Scope) -> None:
    scope.log.unknown_clusters.setdefault(key, []).append(child.key or child.at())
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
        if isinstance(name, str) and credentials.is_credential(node.value, name):
            entries[key] = scope.fault(node, f"{name} looks like a credential", credentials.HINT, credentials.RULE)
