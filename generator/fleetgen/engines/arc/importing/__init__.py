"""Turns the scale sets of other tools' files into defs and settings."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fleetgen.delivery import ways, writable
from fleetgen.delivery.release import Release
from fleetgen.engines.arc.importing.drafts import drafts_of
from fleetgen.engines.arc.importing.planning import plan
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.engines.arc.settings import ScaleSetSettings
from fleetgen.engines.importing import ImportPlan, Target
from fleetgen.foreign.repository import Repository
from fleetgen.model.mappings import grouped
from fleetgen.model.text import listed
from fleetgen.project.runner import slug

_CHARTS_OBJECTS = ("manager", "no-permission", "kube-mode", "github-secret")
_BESIDE = ("ServiceAccount", "Role", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret")


def plan_import(target: Target, releases: Sequence[Release], repository: Repository) -> ImportPlan:
    own = [ScaleSetSettings.of(runner) for runner in target.runners if runner.engine.name == "arc"]
    present = {(settings.name, namespace) for settings in own for namespace in (settings.namespace, None)}
    new = [found for found in map(ScaleSet, releases) if (found.name, found.namespace) not in present]
    if not new:
        return ImportPlan()
    objects, releases = [document.root for document in repository.source.objects], _with_distinct_names(new)
    for way in ways():
        releases = way.claim(releases, objects)
    drafts = drafts_of(list(map(ScaleSet, releases)), repository, (runner.name for runner in target.runners))
    made = plan(target, drafts, objects)
    names: dict[str, list[str]] = {}
    for draft in drafts:
        made.literals += draft.literals
        made.joined += draft.known is not None
        for remark in draft.remarks:
            names.setdefault(remark, []).append(draft.name)
    made.notes += (f"{listed(some, limit=3)}: {remark}" for remark, some in names.items())
    made.notes += _notes(repository, new, made.tool)
    return made


def _with_distinct_names(scale_sets: Sequence[ScaleSet]) -> Sequence[Release]:
    """Values files with one name in several folders are different releases, so they get their scale sets' names."""
    uses = Counter(found.release.name for found in scale_sets)
    return [
        found.release
        if found.release.named_at or uses[found.release.name] == 1
        else replace(found.release, name=slug(found.name))
        for found in scale_sets
    ]


def _notes(repository: Repository, scale_sets: Sequence[ScaleSet], tool: str) -> Iterator[str]:
    way, rendered = writable(tool), [found for found in scale_sets if found.release.is_rendered]
    if rendered and way.runs_helm:
        yield "Where Helm did not install a scale set's objects, its first run needs --take-ownership."
    if left := listed(dict.fromkeys(_left_behind(repository, rendered)), limit=4):
        yield f"The chart does not render these objects beside the scale sets. Keep those in use: {left}."
    if kept := [found.release for found in scale_sets if isinstance(found.release, way)]:
        yield from way.import_notes(kept)
    for advice, names in grouped((found.release.letting_go, found.name) for found in scale_sets).items():
        if advice:
            yield advice.format(listed(names, limit=4))
    if wrapped := listed(dict.fromkeys(found.name for found in scale_sets if found.release.parent), limit=4):
        yield f"A chart of your own installs {wrapped}. Its templates are not imported: deploy them first."


def _left_behind(repository: Repository, rendered: Sequence[ScaleSet]) -> Iterator[str]:
    """Objects beside rendered scale sets that the chart does not make. It makes fewer if the pod names an account."""
    held = {found.release.file for found in rendered}
    made = {
        f"{found.name.replace('_', '-')}-gha-rs-{suffix}"
        for found in rendered
        for suffix in _CHARTS_OBJECTS[: 1 if found.values["template"]["spec"]["serviceAccountName"] else None]
    }
    for root in (document.root for document in repository.source.objects if document.fallback.file in held):
        if root.get("kind") in _BESIDE and str(root.get("metadata", "name")).replace("_", "-") not in made:
            yield f"{root.get('kind')} {root.get('metadata', 'name')}"
