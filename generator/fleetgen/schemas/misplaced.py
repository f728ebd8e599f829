"""Where a key belongs, if it is written at another level than its own."""

from collections.abc import Iterator

from fleetgen.model.text import listed
from fleetgen.schemas.library import Library, Schema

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
