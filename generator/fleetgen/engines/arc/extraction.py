"""Scale sets, their pods and the jobs that they get, from the releases that install them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from fleetgen.delivery import writable
from fleetgen.delivery.release import ConfigMaps, config_maps_among
from fleetgen.documents.plain_credentials import plain_credentials
from fleetgen.documents.unknowns import is_unknown, unknown_parts
from fleetgen.engines.arc import workloads
from fleetgen.engines.arc.access import access_of, needs_a_container
from fleetgen.engines.arc.controller import find_controllers, nearest_to
from fleetgen.engines.arc.scale_set import RunnerPod, ScaleSet, ScaleSets
from fleetgen.engines.arc.search import CHART, find_scale_sets
from fleetgen.engines.arc.settings import HOOK_MODES, ScaleSetSettings, release_name, values_file
from fleetgen.engines.arc.values import completed_values
from fleetgen.kubernetes.pod_template import Container
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.access import Access
from fleetgen.model.finding import Finding, Severity, Subject, not_checked
from fleetgen.model.labels import OS_LABEL
from fleetgen.model.lockstep import Steps, in_lockstep
from fleetgen.model.mappings import grouped
from fleetgen.model.regex import regex
from fleetgen.model.workload import RegisteredSet
from fleetgen.project.cluster import Cluster
from fleetgen.project.runner import Runner

_DECIDING = ("containerMode", "scaleSetLabels")
_DOCKER_VARIABLES = ("DOCKER_HOST", "CONTAINER_HOST", "ACTIONS_RUNNER_CONTAINER_HOOKS")
_MAY_HOLD_A_SOCKET = regex(r"(/var)?/run/?|.*(docker|podman).*")


def extract(store: ObjectStore, cluster: Cluster, runners: Sequence[Runner]) -> Iterator[Subject]:
    waiting = grouped((release_name(runner), runner) for runner in runners if values_file(runner) in store.files)
    installed: list[ScaleSet] = []
    ours: list[ScaleSet] = []
    all_found = list(find_scale_sets(store))
    controllers = find_controllers(store, CHART, cluster) if all_found else []
    for controller in controllers:
        if controller.installed:
            store.report(controller.installed.refusals(store), ())
    config_maps = config_maps_among(stored.root for stored in store.written("ConfigMap"))
    for found in all_found:
        release, own = found.release, _take(waiting.get(found.release.name, []), found)
        is_ours = own or found.url or CHART.is_at(release.address or "") or not store.is_whole  # a site may add others
        refusals = list(release.refusals(store))
        if is_ours and release.post_renderers:
            from fleetgen.engines.arc.post_rendering import post_rendered  # it loads kustomize's machinery

            release, failing = post_rendered(release)
            refusals += failing
        if is_ours and not own and not release.switched_off:
            store.unknowns.note(release.values)
        is_refused = any(refusal.is_error for refusal in refusals)
        store.report(refusals if is_ours or is_refused else (), own.owners if own else ())
        if own or (is_ours and not release.switched_off):
            if own and (release.unread or is_refused) and not found.url:  # the def's own values may be among those
                release = replace(release, values=store.files[values_file(own)][0].root)
            installed.append(ScaleSet(release, own, nearest_to(release, controllers)))
        if is_ours:
            ours.append(replace(found, runner=own))
    yield from chain.from_iterable(in_lockstep(_subjects(store, scale_set) for scale_set in installed))
    for scale_set in ours:
        store.report(_credentials(store, scale_set, config_maps), ())
    yield ScaleSets(installed, store)
    settings = cluster.source.entries()["arc"]
    for runner in [] if store.has_errors else chain.from_iterable(waiting.values()):
        for document in store.files.get(writable(settings.get("delivery")).file_of(settings, runner), []):
            message, hint = f"it lacks the release {release_name(runner)}", "render each release, under its name"
            store.report([Finding("invalid-value/lacks-a-release", message, document.fallback, hint)], runner.owners)


def _take(runners: list[Runner], found: ScaleSet) -> Runner | None:
    """Removes and returns the def in the release's namespace, or else any, since a template may have moved it."""
    runners.sort(key=lambda runner: ScaleSetSettings.of(runner).release_namespace != found.release.namespace.data)
    return runners.pop(0) if runners and not found.release.is_guessed else None


def _subjects(store: ObjectStore, scale_set: ScaleSet) -> Steps[list[Subject]]:
    found: list[Subject] = [scale_set]
    with store.reading(scale_set.owners):
        values = completed_values(store, scale_set)
        if scale_set.runner or not is_unknown(scale_set.values.get("containerMode", "type")):
            yield
            found += yield from workloads.runners(store, values, scale_set)
            yield
            found += workloads.listener(store, values, scale_set)
    yield
    pod = next((subject for subject in found if isinstance(subject, RunnerPod)), None)
    found.append(registered_set(scale_set, pod))  # a fault in its pod does not change which jobs it gets
    if pod is None and scale_set.runner is None:
        message, origin = "the pods of values that have an error or are incomplete", scale_set.values.at("template")
        unchecked = not_checked("incomplete-pod", message, origin, "complete them")
        store.report([replace(unchecked, severity=Severity.PEDANTIC)], ())
    return found


def _credentials(store: ObjectStore, scale_set: ScaleSet, config_maps: ConfigMaps) -> Iterator[Finding]:
    """A def's were refused when it was read, which leaves those that a site's template adds."""
    release, runner = scale_set.release, scale_set.runner
    parts = [release.values, release.holder, *scale_set.mounted(config_maps)]
    if runner and not any(part.document.is_a_sites for part in (*parts, store.files[values_file(runner)][0].root)):
        return iter(())
    return iter({finding.origin[:2]: finding for part in parts for finding in plain_credentials(part)}.values())


def registered_set(scale_set: ScaleSet, pod: RunnerPod | None) -> RegisteredSet:
    """A label with a placeholder is left out. Without `pod`, nothing is known of which jobs it can run."""
    runner, values, name = scale_set.runner, scale_set.values, scale_set.stated_name
    labels = (scale_set.name, *scale_set.labels)
    is_vague = scale_set.may_be_incomplete or any(any(unknown_parts(values[key])) for key in _DECIDING)
    registered = RegisteredSet(
        name=scale_set.name,
        labels=tuple(label for label in labels if runner or not is_unknown(label)),
        group=scale_set.group,
        runner=runner.name if runner else "",
        is_stopped=values.get("maxRunners") == 0,
        is_fully_known=bool(runner or (pod and not is_vague)),
        access=access_of(pod) if pod else Access(),
        origin=runner.owner if runner else name.origin if name else scale_set.release.holder.at(),
    )
    return _with_its_pod(registered, pod) if pod and registered.is_fully_known else registered


def _with_its_pod(registered: RegisteredSet, pod: RunnerPod) -> RegisteredSet:
    runner = pod.runner_container
    systems = (pod.template.node_selector.get(OS_LABEL), pod.template.spec.get("os", "name"))
    return replace(
        registered,
        has_a_hook=pod.mode in HOOK_MODES,
        needs_container=needs_a_container(pod),
        lacks_docker=not (pod.mode or _may_have_docker(pod, runner)),
        is_windows="windows" in systems,
    )


def _may_have_docker(pod: RunnerPod, runner: Container) -> bool:
    """A site's own image and command may do anything, such as start the runner in a virtual machine."""
    is_own_program = "actions/actions-runner" not in (runner.image or "") and not any(
        re.search(r"\brun\.(sh|cmd)\b", word) for word in (*runner.command, *runner.arguments)
    )
    return bool(
        is_own_program
        or runner.has_env_from
        or any(map(runner.variable, _DOCKER_VARIABLES))
        or any(_MAY_HOLD_A_SOCKET.fullmatch(mount.path) for mount in runner.mounts)
        or runner.source.get("securityContext", "privileged")
        or pod.template.spec.get("runtimeClassName", default="nvidia") != "nvidia"  # such as Sysbox or Kata
    )
