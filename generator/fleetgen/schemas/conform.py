"""Checks raw nodes against a schema, and returns them typed.

A wrong value is reported and replaced by FAULT, so that one run finds every problem and none twice.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.model.finding import Origin
from fleetgen.model.text import folded, listed, quoted
from fleetgen.schemas import wording
from fleetgen.schemas.cluster_views import DEFAULT, View, data_by_cluster
from fleetgen.schemas.library import Library, Schema
from fleetgen.schemas.scope import Scope
from fleetgen.schemas.standard import standard
from fleetgen.schemas.typed_tree import Keys, Part, TreeTyper
from fleetgen.schemas.validator import Validator

if TYPE_CHECKING:
    from jsonschema import ValidationError

_WHATEVER_IS_INSIDE = ("type", "minItems", "maxItems", "maxProperties")
"""The keywords whose verdict on a list or mapping does not depend on the values in it."""
_MOST_KEYS_TO_LIST = 11
_PLACES = {
    "runner": "in a runner's def",
    "fleet": "in a fleet's def",
    "fleetEntry": "in an entry of a fleet's instances",
    "machine": "in a machine def",
    "cluster": "under a cluster, or under defaults, in clusters.yaml",
    "settings": "in fleetgen.yaml",
}
_HOLDERS = {"runner": "in a runner's def", "cluster": "in clusters.yaml", "machine": "in a machine def"}
_PASSED_THROUGH = {
    "k8s.PodSpec": "under pod.spec in a runner's def",
    "k8s.Container": "in a container under pod.spec.containers in a runner's def",
    "chartValues": "under values in a runner's def",
}


class Conformer:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._typer = TreeTyper(library)
        self._validators: dict[tuple[int, frozenset[str] | None], Validator] = {}

    def conform(self, node: YamlNode, schema: Schema, scope: Scope, path: Keys = ()) -> YamlNode:
        """Validators are cached by the identity of `schema`, so pass the same object each time."""
        parts = self._typer.parts(node, schema, scope, path)
        for part in parts:
            validator = self._validator(part)
            refused = {c: data for c, data in data_by_cluster(part.node).items() if not validator.accepts(data)}
            for cluster, data in refused.items():
                self._report(validator.errors(data), part, cluster)
        return parts[-1].node

    def _validator(self, part: Part) -> Validator:
        schema, scope = part.schema, part.scope
        keys = frozenset(_keys_in(part.node)) if scope.partial else None
        key = id(schema), keys  # the typer holds every schema that it has seen, so no id is reused
        if key not in self._validators:
            self._validators[key] = Validator(
                schema if scope.in_extra_key else standard(self.library, schema, partial=scope.partial, keys=keys)
            )
        return self._validators[key]

    def _report(self, errors: list["ValidationError"], part: Part, cluster: str) -> None:
        view = View(part.node, cluster)
        if cluster != DEFAULT:
            part = part._replace(scope=part.scope._replace(clusters=(cluster,)))
        for error in _not_caused_by_faults(errors, part.node, view):
            path = tuple(error.absolute_path)
            trail = view.trail(path)
            if wording.is_unknown(error):
                self._unknown_key(error, part, view)
            elif trail[-1].value is FAULT:
                continue
            elif wording.is_missing(error):
                holder, key = trail[len(path) - 1], str(path[-1])
                _report_error(error, part, view, self._typer.as_written(holder).at(key))
                holder.value[key] = holder.holding(FAULT)
            elif error.validator in _WHATEVER_IS_INSIDE or not view.has_fault(trail[-1]):
                _report_error(error, part, view)
                trail[-1].value = FAULT

    def _unknown_key(self, error: "ValidationError", part: Part, view: View) -> None:
        """Reports and removes the key. The key that was probably meant becomes a fault, so it is not also missing."""
        path, scope = tuple(error.absolute_path), part.scope
        trail, key = view.trail(path), str(path[-1])
        if len(trail) <= len(path):  # it was reported for another cluster
            return
        holder, origin = trail[-2], view.key_at(*path)
        parent = (*part.path, *(step for step in path[:-1] if isinstance(step, str)))
        declarable = not scope.partial and not scope.in_extra_key
        others = [*scope.extras.names(parent), *(() if parent else scope.blocks)] if declarable else []
        meant = None
        if not scope.log.is_full(origin.file):  # looking for the nearest key is slow
            found, meant = wording.finding(error, view, part.path, others), wording.meant_key(error, others)
            hint = self._where_it_goes(key, error, meant, others) if declarable else None
            scope.report(found.rule, found.message, origin, hint or _with_source(found.hint, part))
        child = holder.value.pop(key)
        if meant and meant not in holder.value:
            holder.value[meant] = child.holding(FAULT)

    def _where_it_goes(self, key: str, error: wording.Error, meant: str | None, others: list[str]) -> str | None:
        """Declaring a misplaced key under `extra_keys` would silence the error, and still have no effect."""
        if meant and (folded(meant) == folded(key) or key in error.schema.get("x-meant", ())):
            return None
        if home := home_of(key, self.library, is_in_a_fleet="node_pool" in error.schema.get("properties", ())):
            return f"did you mean {quoted(meant)}? Otherwise {home}" if meant else home
        if not meant and ":" not in key and len(error.schema.get("properties", ())) + len(others) > _MOST_KEYS_TO_LIST:
            return "check its indentation, or declare a key of your own under extra_keys in fleetgen.yaml"
        return None


def _not_caused_by_faults(errors: list["ValidationError"], root: YamlNode, view: View) -> Iterator["ValidationError"]:
    """Leaves out errors that follow from a wrong value, which can select the wrong `anyOf` branch or decide an `if`."""
    ruled_out = {
        (cause.parent, cause.schema_path[0])
        for parent in {error.parent for error in errors if error.parent}
        for cause in parent.context or ()
        if cause.schema_path and view.trail(tuple(cause.absolute_path))[-1].value is FAULT
    }
    for error in errors:
        if not wording.is_conditional(error) and not any(
            parent is error.parent and index != error.schema_path[0] for parent, index in ruled_out
        ):
            yield error
    if not view.has_fault(root):  # by now the caller has marked the faults above
        yield from filter(wording.is_conditional, errors)


def _keys_in(node: YamlNode) -> Iterator[str]:
    yield from node.entries()
    for inner in node.inner():
        yield from _keys_in(inner)


def _report_error(error: "ValidationError", part: Part, view: View, origin: Origin | None = None) -> None:
    found = wording.finding(error, view, part.path)
    part.scope.report(found.rule, found.message, origin or found.origin, _with_source(found.hint, part))


def _with_source(hint: str, part: Part) -> str:
    source = f" (the schema of {'.'.join(part.path)} is under extra_keys in fleetgen.yaml)"
    return hint + source if part.scope.in_extra_key else hint


def home_of(key: str, library: Library, *, is_in_a_fleet: bool) -> str | None:
    """A hint that names the places which have this key, or None if there are none."""
    of_karpenter = [f"under {'.'.join(path)} in a fleet's def" for path in _paths_in_karpenter(key, library)][:1]
    is_fleetgens = any(key in library[name]["properties"] for name in ("fleet", "fleetEntry"))
    if is_in_a_fleet and of_karpenter and not is_fleetgens:
        return f"it goes {of_karpenter[0]}"
    places = [words for name, words in _PLACES.items() if key in library[name]["properties"]]
    if _PLACES["fleet"] in places and _PLACES["fleetEntry"] in places:
        places.remove(_PLACES["fleetEntry"])
    for name, words in _HOLDERS.items():
        blocks = [block for block, schema in library[name]["properties"].items() if key in _keys(schema, library)]
        places += [f"under {listed((f'{block}:' for block in blocks), 'or')} {words}"] if blocks else []
    places = places or [words for name, words in _PASSED_THROUGH.items() if key in library[name]["properties"]][:1]
    places = places or of_karpenter
    return f"it goes {', or '.join(places[:3])}" if places else None


def _paths_in_karpenter(key: str, library: Library) -> Iterator[tuple[str, ...]]:
    """Where the objects of a pool have this field, the shallowest first."""
    waiting: list[tuple[tuple[str, ...], Schema]] = [
        ((block, "spec"), library[block]["properties"]["spec"]) for block in ("node_pool", "node_class")
    ]
    for path, written in waiting:
        schema = library.expand(written)
        fields = library.expand(schema.get("items", schema)).get("properties", {})
        if key in fields:
            yield path
        waiting += (((*path, name), inner) for name, inner in fields.items() if not name.endswith(("Terms", "Ref")))


def _keys(written: dict[str, object], library: Library) -> set[str]:
    schema = library.expand(written)
    if "x-pass-through" in schema:
        return set()
    forms = [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    return {*schema.get("properties", ()), *(key for form in forms for key in _keys(form, library))}
