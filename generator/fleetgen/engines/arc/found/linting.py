"""Checks the scale sets in other tools' files, with the same extraction and rules as those of defs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.engines.arc.collisions import collisions
from fleetgen.engines.arc.extraction import scale_set_of
from fleetgen.engines.arc.found.holders import holder_findings
from fleetgen.engines.arc.found.search import found_controllers
from fleetgen.engines.arc.found.values import FoundValues
from fleetgen.engines.arc.hook import template_path
from fleetgen.engines.arc.releases import HelmRelease, name_of, namespace_of, stated_name
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.engines.arc.subjects import RunnerPod, ScaleSet
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.unknowns import Unknowns, is_unknown, unknown_parts
from fleetgen.foreign.walking import nearness
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, Subject, not_checked
from fleetgen.model.registered_set import RegisteredSet
from fleetgen.model.resources import Resources
from fleetgen.model.version import parse_version
from fleetgen.model.workload import Caps, Intent, Role, Workload
from fleetgen.rules.registry import judge

_PLACING = ("nodeSelector", "affinity", "tolerations")


class FoundScaleSets(NamedTuple):
    scale_sets: list[ScaleSet]
    workloads: list[Workload]
    """Only those whose selectors, affinity and tolerations are known."""
    registered: list[RegisteredSet]


def extract_found(
    store: ObjectStore, files: ForeignFiles, releases: Sequence[HelmRelease], unknowns: Unknowns
) -> FoundScaleSets:
    """Findings go to the store."""
    found = FoundScaleSets([], [], [])
    controllers = found_controllers(files)
    bindings = (one.root for one in files.objects if one.root.get("kind") in ("RoleBinding", "ClusterRoleBinding"))
    bound = {str(subject.get("name")) for binding in bindings for subject in binding["subjects"]}
    for release in releases:
        start = len(store.findings)
        values = FoundValues(release, files, unknowns, store.checker)
        subjects: list[Subject] = []
        with store.reading(()):
            whole = _with_known_names(replace(release, values=values.completed()), unknowns)
            _offer_config_maps(store, whole)
            for subject in scale_set_of(store, whole, _controller_of(release, controllers)):
                subjects.append(_as_found(subject, release, bound))  # kept if a later one raises
        store.findings[start:] = _certain([*store.findings[start:], *judge(*subjects), *values.findings], release)
        store.report([*_unread(release), *_unseen_pods(release, subjects)], ())
        store.report(holder_findings(release, files, unknowns, store.checker), ())
        found.scale_sets.extend(one for one in subjects if isinstance(one, ScaleSet))
        found.registered.append(_registered(release, files, subjects))
        found.workloads.extend(one for one in subjects if isinstance(one, Workload) and _can_be_placed(release))
    store.report(collisions(releases, are_all_installed=False), ())
    return found


def _with_known_names(release: HelmRelease, unknowns: Unknowns) -> HelmRelease:
    """A release name that is guessed from a file's name gets a stand-in, so that no rule complains about it."""
    is_sure = release.tool != "values" and not is_unknown(release.name)
    namespace = release.namespace.derived(None) if is_unknown(release.namespace.data) else release.namespace
    return replace(release, name=release.name if is_sure else unknowns.stand_in_for(release.name), namespace=namespace)


def _offer_config_maps(store: ObjectStore, release: HelmRelease) -> None:
    """If the release or a ConfigMap that it mounts states no namespace, the two are taken to share one."""
    namespace = namespace_of(release)
    volumes = list(release.values["template"]["spec"]["volumes"])
    sources = [*volumes, *(one for volume in volumes for one in volume["projected"]["sources"])]
    mounted = {one.get("configMap", "name") for one in sources}
    for stored in (one for one in store.of_kind("ConfigMap") if one.name in mounted) if any(mounted) else ():
        if not (namespace and stored.root.get("metadata", "namespace")):
            metadata = stored.root.data["metadata"] | {"namespace": namespace}
            moved = replace(stored.root.document, data=stored.root.data | {"metadata": metadata})
            if not store.has_one_like(moved.root):
                store.add_existing(moved, is_valid=True)


def _controller_of(release: HelmRelease, controllers: Sequence[Fragment]) -> YamlNode | None:
    """The controller's version. Of several, the nearest in the folder tree wins, and then one that suits the chart."""
    file, ours = release.holder.document.fallback.file, parse_version(str(release.version.data))

    def rank(version: Fragment) -> tuple[int, bool]:
        theirs = parse_version(str(version.data))
        return nearness(file, version.document.fallback.file), not (ours and theirs) or ours[:2] == theirs[:2]

    nearest = max(controllers, key=rank, default=None)
    return YamlNode(str(nearest.data), nearest.at()) if nearest else None


def _as_found(subject: Subject, release: HelmRelease, bound: set[str]) -> Subject:
    """Fills in what a def would have said. `bound` has the ServiceAccounts that a binding in the files names."""
    if isinstance(subject, ScaleSet) and release.tool == "manifests":  # no chart will read these values
        return replace(subject, features={}, unquoted=[])
    if (
        isinstance(subject, ScaleSet)
        and not release.values.get("runnerScaleSetName")
        and (name := stated_name(release))
    ):
        return replace(subject, name=name, unquoted=[*subject.unquoted, name])
    if isinstance(subject, RunnerPod) and subject.custom_account and subject.custom_account.value in bound:
        return replace(subject, custom_account=None)
    if isinstance(subject, Workload) and subject.role is Role.RUNNERS:
        floor, cap, written = subject.floor.value, subject.cap.value, release.values["maxRunners"]
        is_known = written.data == cap and not is_unknown(release.values.get("minRunners"))
        caps = Caps(floor, cap, "unlimited" if cap is None else cap) if is_known else None
        subject = subject if is_known else replace(subject, cap=replace(subject.cap, value=None))
        return replace(subject, intent=Intent(None, None, False, Resources(), 1, caps, subject.pod.source))
    return subject


def _registered(release: HelmRelease, files: ForeignFiles, subjects: list[Subject]) -> RegisteredSet:
    """A scale set with a fault still has its labels. A label with a placeholder is left out."""
    values, holder = release.values, release.holder
    name, group = name_of(release), str(values.get("runnerGroup") or "default")
    labels = tuple(one for one in (name, *(str(one.data) for one in values["scaleSetLabels"])) if not is_unknown(one))
    is_vague = any(next(unknown_parts(values[key]), None) for key in ("containerMode", "scaleSetLabels"))
    read = next((one for one in subjects if isinstance(one, RegisteredSet)), None)
    if read and not (is_vague or _is_unsure(release) or holder.document.fallback.file in files.kustomized):
        return replace(read, name=name, labels=labels, group=group)
    return RegisteredSet(name=name, labels=labels, group=group, is_fully_known=False, origin=holder.at())


def _is_unsure(release: HelmRelease) -> bool:
    values = release.values
    is_a_part = release.unread or (release.tool == "values" and "githubConfigUrl" not in (values.data or ()))
    return bool(is_a_part) or any(is_unknown(one.data) for one in values["template"]["spec"].entries().values())


def _can_be_placed(release: HelmRelease) -> bool:
    spec = release.values["template"]["spec"]
    return not (release.unread or any(next(unknown_parts(spec[key]), None) for key in _PLACING))


def _certain(findings: list[Finding], release: HelmRelease) -> list[Finding]:
    """What seems to be missing may be in a layer of values that was not read. Helm never merges lists, though."""
    is_unsure = _is_unsure(release)
    if is_unknown(release.values.get("containerMode", "type")):
        return [one for one in findings if one.rule == "unknown-key"]

    def may_be_elsewhere(one: Finding) -> bool:
        is_in_a_list = "containers" in one.origin.steps
        return one.rule in ("missing-key", "first-job-may-fail") and not is_in_a_list

    return [one for one in findings if not (is_unsure and may_be_elsewhere(one))]


def _unread(release: HelmRelease) -> Iterator[Finding]:
    for part in release.unread:
        yield not_checked(f"{part.value} cannot be read", part.origin, "")


def _unseen_pods(release: HelmRelease, subjects: list[Subject]) -> Iterator[Finding]:
    if not (pods := [one for one in subjects if isinstance(one, RunnerPod)]):
        yield not_checked("the pods of values that have an error or are incomplete", release.values.at("template"), "")
    for pod in (one for one in pods if one.mode not in HOOK_MODES):  # then the hook may be any program
        if variable := template_path(pod.template):
            what = "the job pod of a hook that is set up without containerMode"
            yield not_checked(what, variable.source.at("name"), "")
