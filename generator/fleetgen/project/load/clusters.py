"""Reads clusters.yaml."""

from collections.abc import Collection

from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.documents.reader import Reader, is_null, only_document, without_anchors
from fleetgen.model.finding import FindingError
from fleetgen.model.text import nearest, quoted, suggestion
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.resolve.layers import layered
from fleetgen.project.settings import CLUSTERS_FILE, COMMAND_LINE
from fleetgen.schemas.conform import Conformer
from fleetgen.schemas.scope import Scope

MAX_CLUSTERS = 1000
_TOP_KEYS = ("defaults", "clusters")


def site_defaults(inputs: Inputs, conformer: Conformer, scope: Scope) -> list[YamlNode]:
    layer = inputs.settings.source.child("defaults")
    return [] if layer is None else [_layer(layer, "defaults", inputs, conformer, scope)]


def override_clusters(inputs: Inputs, overrides: YamlNode, conformer: Conformer, scope: Scope) -> None:
    layer = _layer(overrides, COMMAND_LINE, inputs, conformer, scope)
    for name, cluster in inputs.clusters.items():
        inputs.clusters[name] = cluster.holding(layered(cluster, layer).value)


def read_clusters(
    inputs: Inputs, folder: Folder, reader: Reader, conformer: Conformer, scope: Scope
) -> Collection[str] | None:
    """Fills in the clusters and their defaults. Returns their ids, or None if those cannot be known."""
    try:
        top = without_anchors(only_document(reader, folder.text(CLUSTERS_FILE), CLUSTERS_FILE))
        clusters = _cluster_entries(top, scope)
    except FindingError as error:
        scope.log.findings.append(error.finding)
        return None
    if layer := top.child("defaults"):
        inputs.defaults.append(_layer(layer, "defaults", inputs, conformer, scope))
    folders: dict[str, str] = {}
    for name, node in clusters.items():
        in_cluster = scope._replace(clusters=(name,))
        usable = _check_id(name, node, folders, conformer, in_cluster)
        layer = _layer(node, name, inputs, conformer, in_cluster)
        inputs.clusters[name] = layer if usable else layer.holding(FAULT)
    return clusters.keys() or None


def _cluster_entries(top: YamlNode, scope: Scope) -> dict[str, YamlNode]:
    hint = "list them under clusters:, each with its id as the key"
    for key in (key for key in top.entries() if key not in _TOP_KEYS):
        advice = suggestion(key, _TOP_KEYS, "settings go under defaults: or under a cluster")
        scope.report("unknown-key", f"unknown key {quoted(key)}", top.value[key].key, advice)
        if nearest(key, _TOP_KEYS):
            return {}
    node = top.child("clusters")
    if node is None or is_null(node) or node.value == {}:
        raise FindingError("missing-key/clusters-file", "there are no clusters", top.at("clusters"), hint)
    if not isinstance(node.value, dict) and node.value is not FAULT:
        raise FindingError("invalid-value/clusters-file", "clusters must be a mapping", node.at(), hint)
    if len(node.entries()) > MAX_CLUSTERS:
        message = f"there are more than {MAX_CLUSTERS:,} clusters"
        raise FindingError("input-limit", message, node.at(), "split the project")
    return node.entries()


def _check_id(name: str, node: YamlNode, folders: dict[str, str], conformer: Conformer, scope: Scope) -> bool:
    key = node.key or node.at()
    if conformer.conform(YamlNode(name, key), conformer.library["clusterId"], scope, ("a cluster's id",)).has_fault():
        return False
    if name == "default":
        hint = "rename it; settings for all clusters go under defaults:, at the top"
        scope.report("invalid-value", 'no cluster may be called "default"', key, hint)
        return False
    if (twin := folders.setdefault(name.lower(), name)) != name:
        message = f"{name} and {twin} are one folder on macOS and Windows"
        scope.report("duplicate-name", message, key, "rename one of them")
    return twin == name


def _layer(node: YamlNode, name: str, inputs: Inputs, conformer: Conformer, scope: Scope) -> YamlNode:
    """Checks a cluster or a `defaults`. A module's block is split into the built-in blocks that its keys belong to."""
    if is_null(node):
        return node.holding({})
    schema = conformer.library["cluster"]
    if not isinstance(node.value, dict):
        return conformer.conform(node, schema, scope, (name,))
    modules = [module.name for module in inputs.modules if module.name not in schema["properties"]]
    blocks = {key: node.value[key] for key in modules if key in node.value}
    rest = node.holding({key: child for key, child in node.value.items() if key not in blocks})
    layer = conformer.conform(rest, schema, scope._replace(blocks=modules))
    for module, block in blocks.items():
        if not is_null(block) and layer.value is not FAULT:
            layer.value[module] = _module_block(module, block, conformer, scope)
    return layer


def _module_block(module: str, block: YamlNode, conformer: Conformer, scope: Scope) -> YamlNode:
    if not isinstance(block.value, dict):
        return conformer.conform(block, {"type": "object"}, scope, (module,))
    names = conformer.library.module_blocks
    block_of = {key: name for name in names for key in conformer.library[name]["properties"]}
    split: dict[str, dict[str, YamlNode]] = {}
    for key, child in block.value.items():
        declared = (name for name in names if scope.extras.schema((name, key)) is not None)
        target = block_of.get(key) or next(declared, None) or block_of.get(nearest(key, block_of) or "", names[0])
        since = conformer.library[target]["properties"].get(key, {}).get("x-since")
        if since and (sites := next((name for name in names if scope.extras.covers((name, key))), target)) != target:
            scope.report_if_ambiguous(child, (target := sites, key), since)
        split.setdefault(target, {})[key] = child
    checked = {
        name: conformer.conform(block.holding(entries), conformer.library[name], scope, (name,))
        for name, entries in split.items()
    }
    return block.holding(checked)
