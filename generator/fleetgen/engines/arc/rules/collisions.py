"""Scale sets that cannot both exist: as one release, in one namespace, or in one runner group."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.scale_set import ScaleSet, ScaleSets
from fleetgen.model.finding import Finding, Locator, Related
from fleetgen.project.runner import slug
from fleetgen.rules.registry import ERROR, WARNING, finding, rule


class _Claim(NamedTuple):
    """What only one scale set can have."""

    key: tuple[str | None, ...]
    words: str
    source: Locator
    def_key: str = "scale_set_name"
    value_key: str = "runnerScaleSetName"


@rule("duplicate-name", on=ScaleSets)
def shares_a_name(scale_sets: ScaleSets) -> Iterator[Finding]:
    """One label may serve two organisations or groups, from two namespaces."""

    def folder_of(scale_set: ScaleSet) -> str:
        release = scale_set.release
        return "" if scale_sets.are_all_installed else release.applied_with or os.path.dirname(release.file)

    taken: dict[object, tuple[ScaleSet, _Claim]] = {}
    for ours in scale_sets.each:
        for claim in _claims(ours, scale_sets.store.synced_from(ours.release.holder) or folder_of(ours)):
            first, theirs = taken.setdefault(claim.key, (ours, claim))
            is_its_rendering = first.release.is_rendered != ours.release.is_rendered
            is_one_def = first.runner and ours.runner and slug(first.runner.name) == slug(ours.runner.name)
            is_a_variant = _are_variants(first, ours)
            if first is not ours and not (is_its_rendering or is_one_def or is_a_variant):
                is_sure = folder_of(first) == folder_of(ours) and not any(
                    one.release.may_be_unused or one.release.is_left_out for one in (first, ours)
                )
                condition = "" if is_sure else ", if both are installed"
                yield finding(
                    f"two {claim.words}, and only one of them can run",
                    at=claim.source.at(),
                    related=[Related(theirs.source.at(), "the other")],
                    hint=f"give one of them another {claim.def_key}",
                    hint_without_defs=f"give one of them another {claim.value_key}{condition}",
                    severity=ERROR if is_sure else WARNING,
                    about=[first, ours],
                )
                break


def _are_variants(first: ScaleSet, second: ScaleSet) -> bool:
    """One release that two commands install, or one dependency of a team's own chart with two of its values files."""
    ours, theirs = first.release, second.release
    if not (ours.may_be_unused and theirs.may_be_unused):
        return False
    if ours.parent and theirs.parent:
        return ours.version.at() == theirs.version.at()
    return bool(ours.named_at and theirs.named_at) and ours.id == theirs.id


def _claims(scale_set: ScaleSet, folder: str) -> Iterator[_Claim]:
    release, name, namespace = scale_set.release, scale_set.stated_name, scale_set.namespace
    if name is None:
        return
    place, called = (folder, release.cluster), f"scale sets are called {name.value}"
    if release.named_at and release.namespace and not (release.is_guessed or is_unknown(release.name)):
        words = f"releases are called {release.name} in the namespace {release.namespace.data}"
        yield _Claim(
            ("release", release.name, release.id.namespace, *place), words, release.named_at, "release_name", "name"
        )
    url, group = scale_set.values.get("githubConfigUrl"), scale_set.group
    if url and not (is_unknown(url) or is_unknown(group)):
        yield _Claim((name.value, scale_set.url, group.lower()), f"{called} in the group {group} at {url}", name.source)
    if namespace and not release.is_last_resort:
        key = (name.value.replace("_", "-"), namespace, *place)
        yield _Claim(key, f"{called} in the namespace {namespace}", name.source)
