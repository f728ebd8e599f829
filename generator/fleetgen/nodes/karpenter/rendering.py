"""The NodePool and the EC2NodeClass of each pool."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

from msgspec import Struct

from fleetgen.documents.document import Document
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.model.finding import Origin
from fleetgen.model.lockstep import Steps
from fleetgen.model.machine import Machine
from fleetgen.model.quantity import GIB, Quantity, parse_memory
from fleetgen.model.regex import regex
from fleetgen.nodes.karpenter.images import family_of
from fleetgen.nodes.karpenter.labels import CAPACITY_TYPE_LABEL
from fleetgen.project.pool import Pool
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.runner import Runner
from fleetgen.render.output import ClusterOutput, Overlay
from fleetgen.render.views import View, gib

NAME = "karpenter"
_NODE_POOL = "karpenter/node-pool.yaml.j2"
_USER_DATA = "karpenter/user-data.txt.j2"
_BOTTLEROCKET = "karpenter/bottlerocket.toml.j2"
_NODE_CONFIG = "karpenter/node-config.yaml.j2"
_UserData = tuple[str, str | None, list[Document]]
"""The text in the form that the image reads, with the template that rendered it and the documents inside it."""
_KUBERNETES_TABLE = regex(r"(?m)^[ \t]*\[settings\.kubernetes\].*\n?")
_MAY_BE_RESTRICTED = regex("karpenter|hostname")
_FOR_IMAGES, _FOR_LARGE_IMAGES = 30 * GIB, 100 * GIB
"""The images for GPUs and for Windows have tens of gigabytes."""
_FOR_EACH_CPU = 4 * GIB
"""For the work of runners that state no `disk_size`."""
_USABLE = 0.85
"""Above this share of the disk, the kubelet starts to delete images."""
_STEP_GIB, _LARGEST_GIB = 50, 16_000
"""A new size replaces the pool's nodes, so it moves in large steps."""


class PoolSettings(Struct, frozen=True):
    capacity_types: list[str]
    has_nvme: bool
    disk_size: Quantity
    node_pool: tuple[YamlNode, ...]
    node_class: tuple[YamlNode, ...]
    """The pass-through blocks, lowest layer first."""

    @classmethod
    @lru_cache(maxsize=1024)
    def of(cls, pool: Pool) -> "PoolSettings":
        keys, layers = pool.source, dict.fromkeys((pool.settings.child("nodepools"), pool.fleet_source, pool.written))
        capacity_type = keys.get("capacity_type")
        return cls(
            capacity_types=[capacity_type] if isinstance(capacity_type, str) else capacity_type,
            has_nvme=bool(keys.get("has_nvme")),
            disk_size=keys.get("node_disk_size"),
            node_pool=blocks("node_pool", *layers),
            node_class=blocks("node_class", *layers),
        )


def pool_file(pool: Pool) -> str:
    return f"manifests/{pool.module}/pool-{pool.name}.yaml"


def pool_variables(pool: Pool) -> View:
    keys, settings, nodepools = pool.source, PoolSettings.of(pool), pool.settings.entries()["nodepools"]
    kind = "gpu" if pool.has_accelerators else "cpu"
    baremetal = keys.get("baremetal") and nodepools.get("baremetal_consolidate_after")
    capacity_types = settings.capacity_types
    inherited = nodepools.get("capacity_reservation_ids", default=[]) if "reserved" in capacity_types else []
    return {
        "image_family": family_of(pool).name,
        "device": family_of(pool).device,
        "capacity_type": capacity_types[0],
        "capacity_types": capacity_types,
        "node_disk_size": gib(settings.disk_size),
        "root_volume_size": f"{-(-settings.disk_size.whole // GIB)}Gi",
        "capacity_reservation_ids": keys.get("capacity_reservation_ids", default=inherited),
        "consolidate_after": baremetal or nodepools.get(f"{kind}_consolidate_after"),
        "disruption_budget": nodepools.get(f"{kind}_disruption_budget"),
    }


def render(output: ClusterOutput, pools: Sequence[Pool]) -> None:
    output.attempt_each((pool.owner, _render_pool(output, pool)) for pool in pools)


def _render_pool(output: ClusterOutput, pool: Pool) -> Steps[None]:
    views, templates, owners, settings = output.views, output.templates, pool.owners, PoolSettings.of(pool)
    variables = {
        "pool": views.pool(pool),
        "machine": views.machine(pool.machine),
        "fleet": views.fleet(pool.fleet),
        "cluster": views.cluster(pool.module),
        "labels": output.labels(pool.module),
    }
    yield
    node_pool = yield from output.once(
        (pool.source, settings.node_pool), (_NODE_POOL,), _node_pool(output, pool, variables)
    )
    user_data, template, embedded = yield from output.once(
        pool.source, (_NODE_CONFIG, _USER_DATA, _BOTTLEROCKET), _user_data(output, pool, variables)
    )
    yield
    own_template = templates.origin(template) if template and templates.is_override(template) else None
    if template and own_template:
        embedded = [*embedded, output.traced(template, {"userData": user_data}, owners)]
    node_class = yield from output.making(
        "karpenter/node-class.yaml.j2",
        variables | {"user_data": user_data},
        owners,
        overlays=[Overlay(settings.node_class)],
        sources=partial(_node_class_sources, pool, user_data, own_template),
        embedded=embedded,
    )
    node_class.is_built_in = node_class.is_built_in and "" not in pool.source.entries("ami_selector_tags")
    output.add_objects(pool_file(pool), node_pool, node_class)


def _node_pool(output: ClusterOutput, pool: Pool, variables: View) -> Steps[Document]:
    overlays, sources = [Overlay(PoolSettings.of(pool).node_pool)], partial(_node_pool_sources, pool)
    node_pool = yield from output.making(_NODE_POOL, variables, pool.owners, overlays=overlays, sources=sources)
    # Of all that a def gives these templates, only the keys of labels and tags can break a CEL rule.
    labels = node_pool.root.get("spec", "template", "metadata", "labels", default=())
    node_pool.is_built_in = node_pool.is_built_in and not any(map(_MAY_BE_RESTRICTED.search, labels))
    return node_pool


def _user_data(output: ClusterOutput, pool: Pool, variables: View) -> Steps[_UserData]:
    script, family = (pool.script or "").rstrip("\n"), family_of(pool)
    if not family.sets_managers:  # Karpenter wraps the script itself
        return script and f"{script}\n", None, []
    if family.name == "Bottlerocket":  # TOML has each table once, so the script's own keys go under ours
        before, after, *_ = *_KUBERNETES_TABLE.split(script, maxsplit=1), ""
        parts = {"settings_before": before.strip("\n"), "settings_after": after.strip("\n")}
        return output.templates.render(_BOTTLEROCKET, variables | parts), _BOTTLEROCKET, []
    boundary = "==BOUNDARY=="
    while boundary in script:
        boundary += "="
    node_config = yield from output.making(
        _NODE_CONFIG, variables, pool.owners, sources=partial(_node_config_sources, pool)
    )
    parts = {"node_config": node_config.text, "script": script, "boundary": boundary}
    return output.templates.render(_USER_DATA, variables | parts), _USER_DATA, [node_config]


def _node_pool_sources(pool: Pool) -> list[YamlNode]:
    wanted = {"key": CAPACITY_TYPE_LABEL, "values": PoolSettings.of(pool).capacity_types}
    template = {
        "metadata": {"labels": pool.source.child("extra_labels")},
        "spec": {"requirements": [source(wanted, pool.at("capacity_type"))]},
    }
    return [source({"metadata": {"name": source(pool.name, pool.type_origin)}, "spec": {"template": template}})]


def _node_config_sources(pool: Pool) -> list[YamlNode]:
    keys = {"topologyManagerPolicy": "topology_manager_policy", "topologyManagerScope": "topology_manager_scope"}
    return [source({"spec": {"kubelet": {"config": {field: pool.source.child(key) for field, key in keys.items()}}}})]


def _node_class_sources(pool: Pool, user_data: str, template: Origin | None) -> list[YamlNode]:
    """`template` is the origin of the site's template for user data, if it has one."""
    size = source(pool.variables["root_volume_size"], pool.at("node_disk_size"))
    key = "capacity_reservation_ids"
    reservations = pool.source.items(key) or pool.settings.items("nodepools", key)
    spec = {
        "capacityReservationSelectorTerms": [{"id": one} for one in reservations],
        "amiSelectorTerms": [
            {"tags": pool.source.child("ami_selector_tags"), "alias": pool.source.child("node_image")}
        ],
        "blockDeviceMappings": [{"ebs": {"volumeSize": size}}],
        "userData": source(user_data, template or (pool.at("user_data_script") if pool.script else pool.owner)),
    }
    return [source({"spec": spec})]


def default_disk(pool: Pool, runners: Sequence[Runner]) -> Quantity:
    """With `has_nvme`, images and pods are on the local disks, and the volume has only the system."""
    if pool.source.get("has_nvme"):
        return parse_memory(f"{family_of(pool).least_gib}Gi")
    images = _FOR_LARGE_IMAGES if pool.has_accelerators or pool.os == "windows" else _FOR_IMAGES
    work = max(_work(machine, runners) for machine in pool.machines)
    steps = math.ceil((images + work) / _USABLE / GIB / _STEP_GIB)
    return parse_memory(f"{min(steps * _STEP_GIB, _LARGEST_GIB)}Gi")


def _work(machine: Machine, runners: Sequence[Runner]) -> int:
    """What the node needs when it is full of the runner that asks for most."""
    stated = (runner.size.disk.whole * _most_on(machine, runner) for runner in runners if runner.size.disk)
    return max(machine.vcpu * _FOR_EACH_CPU, *stated, 0)


def _most_on(machine: Machine, runner: Runner) -> int:
    size, counts = runner.size, [machine.max_pods]
    if size.vcpu:
        counts.append(machine.vcpu * 1000 // size.vcpu.milli)
    if size.memory:
        counts.append(machine.memory // size.memory.whole)
    if size.accelerators and not machine.uncounted:
        counts.append(machine.accelerators // size.accelerators)
    return min(counts)
