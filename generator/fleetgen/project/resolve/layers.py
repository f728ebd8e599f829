"""Later layers win: mappings merge by key, and everything else is replaced."""

from fleetgen.documents.node import FAULT, YamlNode


def layered(lowest: YamlNode, *layers: YamlNode | None) -> YamlNode:
    for layer in layers:
        if layer is not None:
            lowest = _over(lowest, layer)
    return lowest


def _over(base: YamlNode, top: YamlNode) -> YamlNode:
    if base.value is FAULT and isinstance(top.value, dict):  # what is to be merged with is unknown
        return base
    if not (isinstance(base.value, dict) and isinstance(top.value, dict)):
        return _overriding(top, base)
    entries = dict(base.value)
    for key, node in top.value.items():
        entries[key] = _over(entries[key], node) if key in entries else node
    return top.holding(entries)


def _overriding(top: YamlNode, base: YamlNode) -> YamlNode:
    """A copy of `top` with `base` at the end of its chain of overridden values."""
    node = top.holding(top.value)
    node.overrode = base if top.overrode is None else _overriding(top.overrode, base)
    return node


def only(node: YamlNode | None, *keys: str) -> YamlNode:
    """A layer with just these keys of a mapping."""
    entries = node.entries() if node else {}
    return YamlNode({key: entries[key] for key in keys if key in entries})


def blocks(key: str, *holders: YamlNode | None) -> tuple[YamlNode, ...]:
    """The pass-through blocks called `key`, which are applied in turn instead of being layered."""
    return tuple([block for holder in holders if holder and (block := holder.child(key))])
