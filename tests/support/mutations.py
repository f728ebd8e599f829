"""One-field changes to Kubernetes objects, guided only by the schemas that the API server publishes."""

import copy
import random
from typing import Any, NamedTuple

from tests.support.verdicts import RICH_OBJECTS

TEXTS = (
    *("", " ", "a", "x-1", "Name", "UPPER_CASE", "under_score", "with space", "a.b", "a..b", "-a", "a-", "é", "a\n"),
    *("a=b", "a,b", "a:b", "a/b", "a/b/c", "/a", "../a", "a/../b", "..a", ".", "*", "$(A)", "Example.com/a", "a@b"),
    *("0", "1", "-1", "80", "1.5", "010", "1e3", "1e-3", "100n", "500m", "3Mi", "2Gi", "1 Gi", "1GB", "10%", "200%"),
    *("30s", "1h", "3d", "true", "None", "Always", "Never", "10.0.0.1", "10.0.0.0/8", "https://example.com/a"),
    *(
        "a" * 16,
        "a" * 63,
        "a" * 64,
        "a" * 253,
        "a" * 254,
        "kubernetes.io/a",
        "kubernetes.io/hostname",
        "karpenter.sh/a",
    ),
)
NUMBERS = (-1, 0, 1, 2, 3, 50, 100, 101, 255, 256, 511, 512, 599, 600, 8080, 65535, 65536, 2**31 - 1, 2**31, 2**32 + 1)
EDITS = (str.upper, str.lower, str.title, lambda t: t[:-1], lambda t: t[1:], lambda t: f"{t}x", lambda t: f"/{t}")
# What the server itself fills in, or what says which object this is.
LEFT_ALONE = {"status", "managedFields", "resourceVersion", "namespace"}


class Mutation(NamedTuple):
    path: tuple
    change: str
    object: dict


class Place(NamedTuple):
    path: tuple
    value: Any
    schema: dict


class Mutator:
    def __init__(self, schemas, seed):
        """`schemas` are the components of the server's OpenAPI documents."""
        self._schemas = schemas
        self._random = random.Random(seed)
        self._places = [
            (rich, place)
            for rich in RICH_OBJECTS
            for place in self._walk((), rich, self._schema_of(rich))
            if place.path
        ]
        self._texts = sorted({place.value for _, place in self._places if isinstance(place.value, str)})
        self._keys = sorted({place.path[-1] for _, place in self._places if "/" in str(place.path[-1])})

    def mutations(self, count):
        """That many, all different."""
        found = {}
        while len(found) < count:
            rich, place = self._random.choice(self._places)
            mutated = copy.deepcopy(rich)
            parent = mutated
            for step in place.path[:-1]:
                parent = parent[step]
            change = self._change(parent, place)
            if mutated != rich:
                found.setdefault(repr(mutated), Mutation(place.path, change, mutated))
        return list(found.values())

    def _change(self, parent, place):
        path, value, schema = place
        step, roll = path[-1], self._random.random()
        if roll < 0.12 and len(path) > 1:
            del parent[step]
            return "removed"
        if roll < 0.14 and len(path) > 1:
            parent[step] = self._random.choice([True, 7, "text", [], {}])
            return f"became {parent[step]!r}"
        if isinstance(value, dict):
            return self._change_mapping(parent[step], schema)
        if isinstance(value, list):
            new = self._random.choice([[], value + value[-1:], [*value, self._new(step, schema["items"])]])
        else:
            new = self._scalar(step, value, schema)
        parent[step] = new
        return f"became {new!r}"

    def _change_mapping(self, mapping, schema):
        if absent := sorted(schema.get("properties", {}).keys() - mapping.keys() - LEFT_ALONE):
            key = self._random.choice(absent)
            mapping[key] = self._new(key, schema["properties"][key])
        elif "properties" in schema:
            mapping[key := "unknown"] = "a"
        else:
            old = self._random.choice(sorted(mapping) or ["a"])
            key = self._random.choice([self._random.choice(choices) for choices in (TEXTS, self._keys, self._texts)])
            key = self._random.choice([key, key, self._random.choice(EDITS)(old)])
            mapping[key] = mapping.get(old, "a")
        return f"gained {key!r}: {mapping[key]!r}"

    def _new(self, name, schema):
        """A value of the right type, which is often a plausible one: one that another field of that name has."""
        schema = self._resolved(schema)
        alike = [p.value for _, p in self._places if p.path[-1] == name and p.schema == schema]
        if alike and self._random.random() < 0.6:
            return copy.deepcopy(self._random.choice(alike))
        if schema.get("type") == "array":
            return [self._new(name, schema["items"])]
        if schema.get("type") != "object":
            return self._scalar(name, None, schema)
        if "properties" not in schema:
            return {
                self._random.choice(["a", "cpu", *self._keys]): self._new(name, schema.get("additionalProperties", {}))
            }
        optional = sorted(schema["properties"].keys() - LEFT_ALONE)
        keys = [*schema.get("required", ()), *self._random.sample(optional, self._random.randint(0, 1))]
        return {key: self._new(key, schema["properties"][key]) for key in keys}

    def _scalar(self, name, value, schema):
        pick = self._random.choice
        if schema.get("type") == "boolean":
            return pick([True, False]) if value is None else not value
        if schema.get("type") == "integer" or (schema.get("type") != "string" and self._random.random() < 0.3):
            return pick(
                [
                    *NUMBERS,
                    *(schema[bound] + by for bound in ("minimum", "maximum") if bound in schema for by in (-1, 0, 1)),
                ]
            )
        same_name = [p.value for _, p in self._places if p.path[-1] == name and isinstance(p.value, str)]
        edited = [edit(value) for edit in EDITS] if isinstance(value, str) else TEXTS
        return pick(pick([TEXTS, TEXTS, edited, same_name or self._texts, *[schema.get("enum") or self._texts] * 2]))

    def _schema_of(self, rich):
        return next(schema for name, schema in self._schemas.items() if name.endswith(f".v1.{rich['kind']}"))

    def _resolved(self, schema):
        target = schema.get("$ref") or schema.get("allOf", [{}])[0].get("$ref")
        return self._schemas[target.rpartition("/")[2]] if target else schema

    def _walk(self, path, value, schema):
        schema = self._resolved(schema)
        if path in (("apiVersion",), ("kind",)):
            return
        # A mapping is chosen more often the more fields it could gain.
        yield from [Place(path, value, schema)] * (1 + len(schema.get("properties", ())) // 5)
        if isinstance(value, dict):
            for key, inner in value.items():
                inner_schema = schema.get("properties", {}).get(key) or schema["additionalProperties"]
                yield from self._walk((*path, key), inner, inner_schema)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._walk((*path, index), item, schema["items"])
