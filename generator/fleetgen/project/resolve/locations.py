"""Where a runner asks to be."""

from collections.abc import Mapping

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import FindingError
from fleetgen.model.location import LEVELS, Location
from fleetgen.project.resolve.layers import layered


def with_selected_places(source: YamlNode, settings: YamlNode) -> YamlNode:
    """Treats a `node_selector` on a location's label, such as the zone's, as that `location`."""
    selector = source.entries("node_selector")
    labels = settings.get("location_labels").items() if selector else ()
    places = {level: selector[label] for level, label in labels if label in selector}
    if places := {level: node for level, node in places.items() if not source.child("location", level)}:
        return layered(source, source.holding({"location": source.value["node_selector"].holding(places)}))
    return source


def resolve_location(source: YamlNode, labels: Mapping[str, str] | None) -> Location:
    """`labels` has the node label of each level. It is None if the runner has no pods."""
    given = source.get("location", default={})
    names = {
        level: tuple(given[level]) if isinstance(given[level], list) else (given[level],)
        for level in LEVELS
        if level in given
    }
    location = Location(names, given.get("within"), given.get("spread"))
    if location.within and location.spread and LEVELS.index(location.spread) <= LEVELS.index(location.within):
        message = f"runners within one {location.within} cannot be spread by {location.spread}"
        hint = f"spread by a level below {location.within}, or remove one of the two"
        raise FindingError("invalid-value/location", message, source.at("location", "spread"), hint)
    for key, level in location.uses.items():
        if labels is not None and level not in labels:
            message = f"no node label is known for the level {level}"
            hint = f"set location_labels.{level} in clusters.yaml"
            raise FindingError("missing-key/location", message, source.at("location", key), hint)
    return location
