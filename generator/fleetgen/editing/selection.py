"""Which defs a name or a glob means, and where in them a key goes."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.editing.file import BY_HAND, RefusedError
from fleetgen.editing.per_cluster import Key, parse_key, split_key
from fleetgen.editing.section import Section
from fleetgen.errors import UsageError
from fleetgen.model.text import listed, nearest, quoted, suggestion
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.resolve.layers import layered
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.schemas.extras import ExtraKeys, fleet_keys

_LISTS = ("instances", "release")


class Selection(NamedTuple):
    name: str
    """A name or a glob."""
    cluster: str | None = None
    module: str | None = None
    only_fleets: bool = False
    instance_type: str | None = None

    @property
    def is_glob(self) -> bool:
        return any(character in self.name for character in "*?[")


def select(inputs: Inputs, selection: Selection, dotted: str) -> list[Definition]:
    """Returns runners or fleets, never both. With a cluster, it keeps those that the cluster deploys, if any."""
    named = _named(inputs, selection, split_key(dotted)[0])
    modules = listed(sorted({found.module.name for found in named}), "or")
    if not (fitting := [found for found in named if selection.module in (None, found.module.name)]):
        message = f"the module {quoted(selection.module)} has no {named[0].noun} {selection.name}"
        raise UsageError(message, f"it is in {modules}")
    if selection.cluster in inputs.clusters:
        fitting = deployed(inputs, selection.cluster, fitting) or fitting
    if selection.is_glob:
        _refuse_unread(inputs, selection)
    elif len(fitting) > 1:
        apart = len({found.module.name for found in fitting}) == len(fitting)
        hint = f"pick one with --module {modules}" if apart else "give each def in a module its own name"
        raise UsageError(f"{selection.name} is defined in {listed(found.node.at() for found in fitting)}", hint)
    return fitting


def deployed(inputs: Inputs, cluster: str, definitions: list[Definition]) -> list[Definition]:
    modules = layered(YamlNode({}), *inputs.defaults, inputs.clusters[cluster]).get("modules")
    if not isinstance(modules, list):
        return definitions
    return [definition for definition in definitions if definition.module.name in (DEFAULT_MODULE, *modules)]


def _named(inputs: Inputs, selection: Selection, key: str) -> list[Definition]:
    """If both runners and fleets match, the runners are meant, unless only fleets have the key."""
    wants_fleets = selection.only_fleets or selection.instance_type is not None
    nouns = ("fleet",) if wants_fleets else ("runner", "fleet")
    known = [found for found in inputs.definitions if found.noun in nouns and found.name]
    matching = [found for found in known if fnmatchcase(found.name or "", selection.name)]
    runners, fleets = ([found for found in matching if found.noun == noun] for noun in ("runner", "fleet"))
    if fleets and (not runners or _is_only_of_fleets(inputs, key)):
        return fleets
    if runners:
        return runners
    names = {found.name or "" for found in known}
    hint = suggestion(selection.name, names, "list them with `fleetgen show`")
    if not nearest(selection.name, names, 0.9):
        hint = _other_name(selection.name, known) or hint
    if inputs.may_define(selection.name) or (inputs.findings and not known):
        hint = "it may be in a file that cannot be read; see `fleetgen validate`"
    verb = "matches" if selection.is_glob else "is called"
    raise UsageError(f"no {listed(nouns, 'or')} {verb} {quoted(selection.name)}", hint)


def _other_name(name: str, known: list[Definition]) -> str | None:
    """A hint for a name that `explain` and Kubernetes show but no def has: a pool, or a family of nodepools."""
    types = ((found.name, str(found.node.get("instance_type"))) for found in known if found.kind == "nodepool")
    if members := [member for member, instance_type in types if instance_type.partition(".")[0] == name]:
        return f"that fleet is made of nodepool defs: name {listed(members, 'or')}"
    fleets = [found.name or "" for found in known if found.kind == "fleet" and name.startswith(f"{found.name}-")]
    return f"for one pool of the fleet {max(fleets, key=len)}, name the fleet and add --type TYPE" if fleets else None


def _is_only_of_fleets(inputs: Inputs, key: str) -> bool:
    kinds = {kind for kind in ("runner", "fleet", "fleetEntry") if key in inputs.library[kind]["properties"]}
    if "runner" in kinds or ExtraKeys(inputs.settings.extra_keys.get("runner", {})).schema((key,)) is not None:
        return False
    return bool(kinds) or _is_sites_own(inputs, key)


def _is_sites_own(inputs: Inputs, key: str) -> bool:
    return ExtraKeys(fleet_keys(inputs.settings.extra_keys.get("fleet", {}))).schema((key,)) is not None


def _refuse_unread(inputs: Inputs, selection: Selection) -> None:
    if damaged := sorted(module for module in inputs.damaged_modules if selection.module in (None, module)):
        message = f"a def in {listed(damaged)} cannot be read, so {quoted(selection.name)} might miss it"
        raise RefusedError(message, "see `fleetgen validate`, or keep to another module with --module")


def places(inputs: Inputs, kind: str, whole: Section, dotted: str, selection: Selection) -> list[tuple[Section, Key]]:
    """The mappings of one def that take the key: the def itself, or entries of its fleet."""
    steps, library, wanted = split_key(dotted), inputs.library, selection.instance_type
    if not ((node := whole.node()) and node.entries()):
        raise RefusedError(f"{whole.file.name} is laid out too unusually to be edited", BY_HAND)
    if kind == "runner":
        return [(whole, parse_key(steps, library, kind))]
    lists, number = list(_LISTS), None
    if is_aimed := steps[0] in _LISTS and len(steps) > 1:
        lists, steps = steps[:1], steps[1:]
        number = int(steps.pop(0)) if steps[0].isdecimal() and len(steps[0]) < 9 and steps[1:] else None
    if kind == "nodepool":
        is_meant = "instances" in lists and not number and _has_type(whole, "instance_type", wanted)
        return [(whole, parse_key(steps, library, kind))] if is_meant else []
    entries = [
        entry
        for name in lists
        for entry in _entries(whole.below(name), selection.cluster)
        if number in (None, entry.path[-1]) and _has_type(entry, "type", wanted)
    ]
    is_inherited = _is_sites_own(inputs, steps[0]) and not any(entry.node((steps[0],)) for entry in entries)
    is_the_fleets = steps[0] in library[kind]["properties"].keys() - library["fleetEntry"]["properties"].keys()
    if not is_aimed and wanted is None and (is_inherited or is_the_fleets):
        return [(whole, parse_key(steps, library, kind))]
    key = parse_key(steps, library, "fleetEntry")
    if not is_aimed and wanted is None and whole.node((steps[0],)):  # a default, and the entries that override it
        return [(place, key) for place in (whole, *entries) if place.node((steps[0],))]
    return [(entry, key) for entry in entries]


def _entries(written: Section, cluster: str | None) -> Iterator[Section]:
    """The list itself may have the per-cluster form."""
    if (node := written.node()) is None:
        return
    for name in node.entries():
        if cluster is None or name == (cluster if cluster in node.value else "default"):
            yield from _entries(written.below(name), cluster)
    yield from (written.below(index) for index, item in enumerate(node.items()) if item.entries())


def _has_type(section: Section, key: str, wanted: str | None) -> bool:
    node = section.node((key,))
    return wanted is None or (
        node is not None and any(one.value == wanted for _, leaf in node.leaves() for one in (leaf, *leaf.items()))
    )
