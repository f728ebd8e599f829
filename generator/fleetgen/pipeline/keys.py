"""The key under which a cluster's verdict is cached: all that it depends on, with the lines that findings point to."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha256

from fleetgen.cache import is_on, key_of
from fleetgen.cache.values import encoded
from fleetgen.documents.credentials import masked
from fleetgen.project.cluster import Cluster
from fleetgen.project.load.inputs import Inputs
from fleetgen.render.templates import site_templates, uses_clusters


class _UnfitError(Exception):
    """A value cannot be encoded."""


def verdict_keys(inputs: Inputs, clusters: Sequence[Cluster]) -> dict[str, str]:
    """By cluster. It is empty if anything could not be read, or if a site's template may render a credential."""
    is_whole = all(cluster.is_resolved for cluster in clusters) and not any(one.is_error for one in inputs.findings)
    if not (is_on() and is_whole) or any(masked(text) != text for text in site_templates(inputs).values()):
        return {}
    try:
        keys = _keys(inputs, clusters)
    except _UnfitError:
        return {}
    return {name: key_of(key, *keys.values()) for name, key in keys.items()} if uses_clusters(inputs) else keys


def _digest(*values: object) -> bytes:
    if (content := encoded(values)) is None:
        raise _UnfitError
    return sha256(content).digest()


def _keys(inputs: Inputs, clusters: Sequence[Cluster]) -> dict[str, str]:
    library, definitions = inputs.library, inputs.definitions
    common = _digest(
        inputs.settings.source,
        inputs.defaults,
        inputs.templates,
        list(inputs.scripts.items()),
        {name: library[name] for name in sorted(library.own_names)},
        [(module.name, module.folder) for module in inputs.modules],
        [definition.node for definition in definitions if definition.kind == "machine"],
    )
    varies = [definition.node.varies() for definition in definitions]

    @cache
    def of_a_def(index: int, cluster: str) -> bytes:
        kind, module, node = definitions[index].kind, definitions[index].module, definitions[index].node
        return _digest(kind, module.name, node.for_cluster(cluster) if cluster else node)

    keys = {}
    for cluster in clusters:
        deployed = (
            of_a_def(index, cluster.id if varies[index] else "")
            for index, definition in enumerate(definitions)
            if definition.module.name in cluster.modules
        )
        existing = (inputs.existing_digests[glob] for glob in cluster.source.get("existing", default=()))
        keys[cluster.id] = key_of(
            "verdict", cluster.id, common, _digest(inputs.clusters[cluster.id]), *deployed, *existing
        )
    return keys
