"""Finds what scale sets share, so that it is written once: for the cluster, or for a module of similar sets."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from itertools import count, takewhile
from typing import Any

from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.importing.drafts import Draft
from fleetgen.model.mappings import grouped, without_none
from fleetgen.model.regex import regex
from fleetgen.project import blocks

OF_A_CLUSTER = ("github_config_url", "github_secret_name", "namespace", "runner_group", "runner_name_prefix", "bare")
"""These keys go to the cluster even if it has only one scale set."""
_REPLACED = (*OF_A_CLUSTER, "container_mode", "job_pod", "image", "command", "scheduler_name", "tolerations")
"""For these keys, a def's own value replaces the shared one."""
BY_ENTRY = ("node_selector", "env")
BLOCKS = ("pod", "values", "release_fields")
_NEVER_SHARED: Data = {"spec": {"nodeSelector": {}, "tolerations": []}}
"""If a cluster deleted these from the shared pod, it would also delete what its defs' own keys put there."""
_MODULE_NAME = regex("[a-z][-a-z0-9]{1,40}[a-z0-9]")
_MODE_WORDS = {"none": "plain", "chart-dind": "docker"}
_WORTH_A_MODULE = 400
"""How many characters a module of its own has to save."""


def written(draft: Draft, cluster: str) -> Data:
    """What the project's existing def for this scale set gives the cluster. Empty if there is no such def."""
    node = draft.known and draft.known.node.for_cluster(cluster)
    return node.data() if node else {}


def shared_keys(drafts: Sequence[Draft], inherited: Data, cluster: str) -> Data:
    """The values to set once for all these scale sets.

    A single new set shares only what it inherits already. A key that an existing def sets stays in that def.
    """
    owns = [written(draft, cluster) for draft in drafts]
    is_alone = len(drafts) == 1 and not owns[0]
    members, modules = [draft.keys for draft in drafts], {draft.module for draft in drafts}
    shared: Data = {}
    for key in (one for one in _REPLACED if all(one in keys for keys in members)):
        votes = [keys[key] for keys, own in zip(members, owns, strict=True) if key not in own]
        value = blocks.commonest(votes)
        users = {draft.module for draft in drafts if draft.keys[key] == value}
        is_usual = 2 * votes.count(value) > len(votes) and len(users) >= min(2, len(modules))  # or it is one module's
        if votes and (key in OF_A_CLUSTER or (is_usual and not is_alone)):
            shared[key] = value
    members += [inherited] * is_alone
    for key in (one for one in (*BY_ENTRY, "work_volume", *BLOCKS) if all(one in keys for keys in members)):
        values = [keys[key] for keys in members]
        part = _common_start(values) if key == "env" else blocks.common(values)
        part = blocks.apart_from(part, _NEVER_SHARED) if key == "pod" else part
        if key != "work_volume" or all(one == part for one in values):
            shared[key] = reduce(blocks.apart_from, (own.get(key) for own in owns), part)
    return without_none(shared)


def _common_start(mappings: Sequence[Data]) -> Data | None:
    """The entries that all the mappings start with. A variable may use earlier ones, so the order has to stay."""
    rows = zip(*(one.items() for one in mappings), strict=False)
    return dict(row[0] for row in takewhile(lambda row: all(item == row[0] for item in row), rows)) or None


def settings_layer(inherited: Data, shared: Data) -> Data:
    """What a cluster's or a module's block has to set, so that its scale sets inherit `shared`."""
    layer = {key: value for key, value in shared.items() if key not in BLOCKS and value != inherited.get(key)}
    for key in (one for one in BY_ENTRY if one in layer):
        layer[key] = _beyond(layer[key], inherited.get(key, {}))
    lower, wanted = (
        {key: block for key in BLOCKS if (block := _tidy(key, one.get(key)))} for one in (inherited, shared)
    )
    return blocks.without_empty_mappings(layer) | blocks.overriding(lower, wanted)


def own_keys(draft: Draft, inherited: Data, shared: Data) -> Data:
    """The keys that are left for the def. `inherited` is all that its module gives it, with the blocks of `shared`."""
    own = {}
    for key, value in draft.keys.items():
        if key in BLOCKS:
            own[key] = _tidy(key, blocks.rest(value, shared.get(key)))
        elif key in BY_ENTRY:
            own[key] = _beyond(value, inherited.get(key, {})) or None
        elif value != inherited.get(key) and key != "runner_name_prefix":
            own[key] = value
    if unwanted := _unwanted(draft, inherited):
        own["pod"] = blocks.with_deletions(own.get("pod") or {}, unwanted)
    return without_none(own)


def _unwanted(draft: Draft, inherited: Data) -> Data:
    """A pod spec that deletes what this set would inherit and does not have. No key of a def can remove those."""
    names = {key: [name for name in inherited.get(key, ()) if name not in draft.keys.get(key, ())] for key in BY_ENTRY}
    variables = [{"name": name, **blocks.DELETE} for name in names["env"]]
    spec = {
        "schedulerName": "scheduler_name" in inherited.keys() - draft.keys.keys() and blocks.DELETE,
        "nodeSelector": dict.fromkeys(names["node_selector"], blocks.DELETE),
        "containers": variables and [{"name": "runner", "env": variables}],
    }
    return {key: value for key, value in spec.items() if value}


def _tidy(key: str, block: Any) -> Any:
    return blocks.without_empty_runner(block) if key == "pod" else block


def _beyond(entries: Data, inherited: Data) -> Data:
    return {name: value for name, value in entries.items() if inherited.get(name) != value}


def assign_modules(drafts: Sequence[Draft], taken: Collection[str], cluster: str) -> None:
    """Sets with the same containers and volumes get a module, if that saves enough or the project has one for them."""
    groups = grouped((_parts(draft), draft) for draft in drafts)
    used, others = set(taken), []
    size = len(repr(shared_keys(drafts, {}, cluster)))
    for group in groups.values():
        known = next((one.known.module.name for one in group if one.known), None)
        saved = (len(group) - 1) * (len(repr(shared_keys(group, {}, cluster))) - size)
        if known is None and saved < _WORTH_A_MODULE:
            others += group
            continue
        name = known or next(one for one in _names(group, drafts, cluster) if one not in used)
        used.add(name)
        for draft in group:
            draft.module = draft.known.module.name if draft.known else name
    name = next(one for one in _names([], drafts, cluster) if one not in used)
    for draft in others:
        draft.module = name


def _parts(draft: Draft) -> str:
    spec = draft.release.values["template"]["spec"]
    names = [[one.get("name") for one in spec[key]] for key in ("containers", "initContainers", "volumes")]
    return repr((draft.keys["container_mode"], names))


def _names(group: Sequence[Draft], drafts: Sequence[Draft], cluster: str) -> Iterator[str]:
    """Names for a module, best first: the folder with only these sets, or what sets them apart from the others."""
    others = [draft for draft in drafts if draft not in group]
    files = {draft: os.path.abspath(draft.release.values.at().file) for draft in drafts}
    found = ["runners"]
    if group and others:
        folder = os.path.commonpath([os.path.dirname(files[draft]) for draft in group])
        is_theirs = not any(files[draft].startswith(f"{folder}/") for draft in others)
        shared = [word for word in _traits(group[0]) if all(word in _traits(draft) for draft in group)]
        apart = (word for word in shared if not any(word in _traits(draft) for draft in others))
        found = [*([os.path.basename(folder)] if is_theirs else []), *apart]
        found += (f"{word}-runners" for word in _traits(group[0])[:2] if word in shared)
    yield from (name for name in (*found, f"{cluster.lower()}-runners") if _MODULE_NAME.fullmatch(name))
    yield from (f"runners-{number}" for number in count(2))


def _traits(draft: Draft) -> list[str]:
    """Words that describe a scale set. Of its name, only whole words count, and no abbreviations such as `ak`."""
    mode = _MODE_WORDS.get(draft.keys["container_mode"], "kubernetes")
    words = (word for word in draft.name.split("-") if re.fullmatch("(?=.*[aeiouy])[a-z]{4,}|arm64|amd64|gpu", word))
    return ["gpu" if draft.keys.get("gpu") else mode, mode, *(word for word in words if not word.startswith("runner"))]
