"""The built-in defaults, which the schemas state."""

from fleetgen.documents.node import YamlNode
from fleetgen.schemas import values
from fleetgen.schemas.library import Library, Schema


def defaults(library: Library, schema: Schema) -> YamlNode:
    """The lowest layer: a mapping of every default under `schema`, with no origins."""
    entries = {}
    for key, reference in schema.get("properties", {}).items():
        inner = library.expand(reference)
        if "default" in inner:
            given = inner["default"]
            entries[key] = YamlNode(given if "anyOf" in inner else values.typed(YamlNode(str(given)), inner))
        elif "x-pass-through" not in inner and (below := defaults(library, inner)).value:
            entries[key] = below
    return YamlNode(entries)
