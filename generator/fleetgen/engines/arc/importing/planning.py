"""Works out what an import adds to a project: settings in layers, new defs, and values for defs that it has."""

from collections.abc import Iterator, Sequence
from typing import Any

from fleetgen.delivery import writable
from fleetgen.delivery.writable import Writable
from fleetgen.documents.document import Fragment
from fleetgen.documents.plain_credentials import literals_in, refuse_credentials
from fleetgen.engines.arc.chart import RUN, Data
from fleetgen.engines.arc.importing import sharing
from fleetgen.engines.arc.importing.drafts import DEFAULT_NAMESPACE, Draft
from fleetgen.engines.arc.values import NEWEST_CHART
from fleetgen.engines.importing import ImportPlan, Keys, NewDef, Target
from fleetgen.kubernetes.merge import overlaid
from fleetgen.model.mappings import without_none
from fleetgen.project import blocks
from fleetgen.project.blocks import commonest, overriding
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.schemas.validator import built_in_validator
from fleetgen.schemas.values import defaults

_BLOCK = "arc-runners"
DEF_KEYS = (
    *("name", "deployed", "scale_set_name", "labels", "release_name", "namespace", "release_namespace"),
    *("github_config_url", "github_secret_name", "runner_group", "controller_service_account", "bare"),
    *("min_runners", "max_runners", "vcpu", "memory", "gpu", "disk_size", "limits"),
    *("container_mode", "job_pod", "work_volume", "image", "command", "env"),
    *("node_selector", "tolerations", "scheduler_name", *sharing.BLOCKS),
)
"""All the keys that an import writes, in the order in which it writes them."""
_NOT_FOR_DEFAULTS = (*sharing.BY_ENTRY, "runner_group", "scheduler_name", "work_volume", "release_fields")
"""These stay out of `defaults`, because a later cluster could not unset them."""
_NOTHING: Data = {"max_runners": "unlimited", "vcpu": "none", "memory": "none", "gpu": 0}
_NOTHING |= {key: {} for key in sharing.BLOCKS}


def plan(target: Target, drafts: Sequence[Draft], objects: Sequence[Fragment]) -> ImportPlan:
    """An existing cluster keeps its settings, so what its new scale sets share goes into the blocks of new modules."""
    made, cluster = ImportPlan(), target.cluster
    if target.is_new_cluster:
        _find_known(target.inputs, drafts)
    _plan_delivery(made, target, drafts, objects)
    _assign_modules(target.inputs, cluster, drafts)
    inherited = _inherited(target)
    if target.is_new_cluster:
        shared = sharing.shared_keys(drafts, inherited, cluster)
        if any(draft.known for draft in drafts):  # the rest is with their modules
            shared = inherited | {key: shared[key] for key in sharing.OF_A_CLUSTER if key in shared}
        inherited = _add_layer(made, _BLOCK, inherited, shared)
    modules = list(dict.fromkeys(draft.module for draft in drafts))
    for module in modules:
        members = [draft for draft in drafts if draft.module == module]
        given = blocks.layered(inherited, _as_def_keys(_written(target, module, _BLOCK)))
        shared = sharing.shared_keys(members, given, cluster)
        if target.is_new_cluster or module != DEFAULT_MODULE:
            given = _add_layer(made, module, given, shared)
        for draft in members:
            if "runner_group" in given:  # which the project sets for others
                draft.keys.setdefault("runner_group", "default")
            _plan_def(made, target, draft, sharing.own_keys(draft, given, shared), given)
    _plan_modules(made, target, modules, drafts)
    if target.is_new_project:
        _move_to_defaults(made, [_BLOCK, *modules])
    return made


def _written(target: Target, *path: str) -> Data:
    block = target.settings.child(*path)
    return block.data() if block else {}


def _find_known(inputs: Inputs, drafts: Sequence[Draft]) -> None:
    """Reuses a def only if it has no keys but those that an import writes. Any other would render differently."""
    with_nodes = {one.module.name for one in inputs.definitions if one.kind != "runner"}
    known = {
        one.name: one
        for one in reversed(inputs.definitions)
        if one.module.name not in with_nodes and one.node.entries().keys() <= {*DEF_KEYS, "allow"}
    }
    for draft in drafts:
        draft.known = known.get(draft.name)


def _plan_delivery(made: ImportPlan, target: Target, drafts: Sequence[Draft], objects: Sequence[Fragment]) -> None:
    library, written = target.inputs.library, _written(target, "arc")
    built_in = defaults(library, library["arc"]).data()
    del built_in["controller_service_account"]
    inherited, wanted = blocks.layered(built_in, written), arc_settings(drafts, built_in["delivery"])
    if not target.is_new_cluster and "chart_version" in written:
        wanted = {}
    elif "chart_version" not in inherited | wanted:
        wanted["chart_version"] = str(NEWEST_CHART)
    arc = blocks.layered(inherited, wanted)
    arc = blocks.layered(arc, writable(arc["delivery"]).imported_sources(arc, objects) if wanted else {})
    made.cluster["arc"], made.tool = blocks.overriding(inherited, arc), arc["delivery"]
    for draft in drafts:
        add_release_fields(draft, arc, target.cluster)


def _assign_modules(inputs: Inputs, cluster: str, drafts: Sequence[Draft]) -> None:
    taken = {DEFAULT_MODULE, *(one.name for one in inputs.modules), *inputs.settings.external_modules}
    taken.update(inputs.library["cluster"]["properties"], *(one.entries() for one in inputs.clusters.values()))
    sharing.assign_modules(drafts, taken, cluster)
    for draft in drafts if "*" not in inputs.settings.defs else ():
        draft.module = DEFAULT_MODULE


def _inherited(target: Target) -> Data:
    """What the cluster gives its defs. A bare def renders `runner_group` only if it is set, so it gets no default."""
    library = target.inputs.library
    built_in = defaults(library, library[_BLOCK]).data() | {"command": RUN, "tolerations": []}
    del built_in["runner_group"]
    return _as_def_keys(built_in | _written(target, _BLOCK))


def _as_def_keys(block: Data) -> Data:
    return {"image" if key == "runner_image" else key: value for key, value in block.items()}


def _add_layer(made: ImportPlan, name: str, inherited: Data, shared: Data) -> Data:
    """Adds the block `name` to the cluster, and returns what its defs then inherit."""
    layer = sharing.settings_layer(inherited, shared)
    order = ("runner_name_prefix", *DEF_KEYS)
    made.cluster[name] = {"runner_image" if key == "image" else key: layer[key] for key in order if key in layer}
    plain = {key: value for key, value in blocks.layered(inherited, layer).items() if key not in sharing.BLOCKS}
    return plain | {key: shared[key] for key in sharing.BLOCKS if key in shared}


def _plan_def(made: ImportPlan, target: Target, draft: Draft, own: Data, inherited: Data) -> None:
    if draft.known:
        made.values += ((draft.known, *change) for change in _changes(draft, target.cluster, own, inherited))
        return
    own["name"] = draft.name
    if target.is_deployed_elsewhere(draft.module):
        own["deployed"] = {"default": False, target.cluster: True}
    made.defs.append(NewDef(draft.module, {key: own[key] for key in DEF_KEYS if key in own}, draft.remarks))


def _changes(draft: Draft, cluster: str, own: Data, inherited: Data) -> Iterator[tuple[Keys, Any]]:
    """The keys in which an existing def differs from the original, each with the value that this cluster needs."""
    written = sharing.written(draft, cluster)
    if written.get("deployed") is False:
        yield ("deployed",), True
    for key in (one for one in DEF_KEYS[2:] if one in own or one in written):
        has, wanted = written.get(key), draft.keys.get(key)
        if key in sharing.BY_ENTRY:
            names = (
                name for name in (has or {}) | own.get(key, {}) if (has or {}).get(name) != (wanted or {}).get(name)
            )
            yield from (((key, name), (wanted or {}).get(name)) for name in names)
        elif key in sharing.BLOCKS:
            if has != own.get(key) and overlaid(inherited.get(key, {}), has or {}) != wanted:
                yield (key,), own.get(key, {})
        elif has != wanted:
            yield (key,), _NOTHING.get(key) if wanted is None else wanted


def _plan_modules(made: ImportPlan, target: Target, modules: list[str], drafts: Sequence[Draft]) -> None:
    named = [one for one in modules if one != DEFAULT_MODULE]
    if not target.is_new_cluster:
        listed = target.settings.get("modules")
        made.cluster = ({} if listed is None else {"modules": [*listed, *named]}) | made.cluster
        return
    made.cluster = {"modules": named} | made.cluster
    known = {draft.known for draft in drafts}
    for one in (one for one in target.inputs.definitions if one.kind == "runner" and one not in known):
        if one.module.name in (DEFAULT_MODULE, *modules) and one.is_deployed_in(target.cluster):
            made.values.append((one, ("deployed",), False))


def _move_to_defaults(made: ImportPlan, names: Sequence[str]) -> None:
    """Moves a new project's settings to `defaults`, so that the next cluster only says how it differs.

    A key that stays in one block stays in all, since a module's block in `defaults` would beat the cluster's key.
    """
    staying = {key for name in names for key in _NOT_FOR_DEFAULTS if key in made.cluster[name]}
    for name in names:
        block = made.cluster[name]
        made.defaults[name] = {key: block.pop(key) for key in list(block) if key not in staying}


def arc_settings(drafts: Sequence[Draft], default_tool: str) -> Data:
    """The cluster's `arc` block, with the value that most releases have for each key."""
    releases = [draft.release for draft in drafts]
    way = writable(commonest(release.tool for release in releases if isinstance(release, Writable)) or default_tool)
    accounts = [draft.keys.get("controller_service_account") for draft in drafts]
    versions = (str(release.version.data) for release in releases)
    settings = {
        "chart_version": commonest(filter(built_in_validator("version").accepts, versions)),  # not a range or a branch
        "chart": commonest(release.registry_address for release in releases),
        "controller_service_account": commonest(accounts) if all(accounts) else None,
        "delivery": way.tool,
        **way.imported_settings([release for release in releases if isinstance(release, way)], DEFAULT_NAMESPACE),
    }
    refuse_credentials(settings, releases[0].holder)
    return without_none(settings)


def add_release_fields(draft: Draft, arc: Data, cluster: str) -> None:
    """Sets the draft's `release_fields`. `arc` has the cluster's settings, with their defaults."""
    release, way = draft.release, writable(arc["delivery"])
    if draft.keys.get("controller_service_account") == arc.get("controller_service_account"):
        draft.keys.pop("controller_service_account", None)
    version = release.version.data and str(release.version.data)
    rendered = way.rendered_fields(release.name, arc, cluster)
    wanted = way.rendered_fields(release.name, arc | ({"chart_version": version} if version else {}), cluster)
    if isinstance(release, way):
        wanted = release.imported_fields(wanted, arc["chart_version"])
    elif isinstance(release, Writable):
        draft.remarks.append(f"It moves from {release.title} to {way.title}: a cluster has one delivery tool.")
    if fields := overriding(rendered, wanted):
        refuse_credentials(fields, release.holder)
        draft.keys["release_fields"] = fields
        draft.literals += literals_in(fields)
