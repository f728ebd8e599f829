"""AutoscalingRunnerSets that are written out, each as the release from whose values the chart would render it."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, ClassVar

from fleetgen.delivery.release import Declared, Release
from fleetgen.documents.document import Document, Fragment, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.documents.tracing import source
from fleetgen.engines.arc import chart
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.applied import applied_metadata
from fleetgen.kubernetes.store import RBAC, ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding

_VALUES = {"runnerScaleSetLabels": "scaleSetLabels", "vaultConfig": "keyVault"}
"""The fields of its spec that have another name among the values."""
_METADATA = {
    "autoscalingListener": "autoscalingListener",
    **{f"{name}Metadata": name for name in chart.OF_LISTENERS_AND_RUNNERS[1:]},
}
"""The fields of its spec that come from `resourceMeta`, each with its key there."""
_NAMED_ALIKE = (
    *("githubConfigUrl", "githubConfigSecret", "runnerGroup", "runnerScaleSetName", "githubServerTLS", "proxy"),
    *("minRunners", "maxRunners", "listenerTemplate", "listenerMetrics"),
)
FIELDS_OF_VALUES = {
    **{field: (field,) for field in _NAMED_ALIKE},
    **{field: (key,) for field, key in _VALUES.items()},
    **{field: ("resourceMeta", key) for field, key in _METADATA.items()},
}
"""The fields of its spec that the chart copies from the values, each with its path there."""
_CHARTS_LABELS = {
    "helm.sh/chart",
    *(f"app.kubernetes.io/{key}" for key in ("name", "instance", "version", "managed-by", "part-of", "component")),
}
_ARCS_KEYS = ("actions.github.com/", "runner-scale-set-id")
"""The prefixes of the labels and annotations that the chart and the controller set."""
_CONTAINER_LISTS = ("env", "volumeMounts")
HOOK_ROLE = "actions.github.com/cleanup-kubernetes-mode-role-name"
_CHARTS_RESOURCES = (["pods"], ["pods/exec"], ["pods/log"], ["jobs"], ["secrets"])
_ONLY_IN_VALUES = {
    "scaleSetLabels": "write runnerScaleSetLabels",
    "keyVault": "write vaultConfig",
    "containerMode": "remove it, and write the whole pod as `helm template` renders it for that mode",
    **dict.fromkeys(("labels", "annotations"), "move it to metadata"),
    **dict.fromkeys(("controllerServiceAccount", "nameOverride", "namespaceOverride", "resourceMeta"), "remove it"),
}


class RunnerSet(Release, frozen=True):
    tool, noun = "manifests", "AutoscalingRunnerSet"
    kinds: ClassVar = {noun: "actions.github.com/v1alpha1"}
    is_guessed = is_rendered = True

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        roles: dict[str, list[Fragment]] = {}
        for stored in (one for kind in ("Role", "RoleBinding") for one in store.written(f"{RBAC}/{kind}")):
            roles.setdefault(str(stored.name).rpartition("-gha-rs-")[0].replace("_", "-"), []).append(stored.root)
        for stored in store.written(f"actions.github.com/{cls.noun}"):
            yield Declared(
                chart.name, stored.root, partial(unrendered, chart, stored.root, roles.get(str(stored.name), ()))
            )

    def refusals(self, store: ObjectStore) -> Iterator[Finding]:
        for key in self.holder["spec"].entries().keys() & _ONLY_IN_VALUES:
            message = f"{key} is a value of the chart, and not a field of an AutoscalingRunnerSet"
            yield Finding(
                "unknown-key/value-as-a-field", message, self.holder.key_at("spec", key), _ONLY_IN_VALUES[key]
            )


def unrendered(of_chart: Chart, runner_set: Fragment, others: Iterable[Fragment]) -> RunnerSet:
    """`others` are Kubernetes objects, among which the Roles and RoleBindings of its release may be."""
    metadata, spec = runner_set["metadata"], runner_set["spec"]
    name = str(metadata.get("name"))
    siblings = {
        (one.get("kind"), str(one.get("metadata", "name")).replace("_", "-")): one
        for one in others
        if one.get("kind") in ("Role", "RoleBinding") and one.get("metadata", "namespace") == metadata.get("namespace")
    }
    parts = _parts(runner_set, siblings)
    values = without_nulls(_plain(parts))
    release = metadata.get("annotations", "meta.helm.sh/release-name", default=name)
    if release != name:
        values.setdefault("runnerScaleSetName", name)
    pod = spec["template"]["spec"]
    if chart.is_well_formed(spec) and any(one.get("name") == "runner" for one in pod["containers"]):
        values = _without_the_charts_work(values, pod, name, has_hook_role=bool(metadata["annotations"][HOOK_ROLE]))
    role = siblings.get(("Role", f"{name}-gha-rs-kube-mode"))
    if role and "containerMode" in values and (rules := _added_rules(role)):
        values["containerMode"]["kubernetesModeAdditionalRoleRules"] = rules
    return RunnerSet(
        chart=of_chart,
        name=str(release),
        named_at=metadata["name"],
        holder=runner_set,
        namespace=metadata["namespace"],
        version=metadata["labels"]["app.kubernetes.io/version"],
        values=Document(values, runner_set.at("spec"), partial(_sources, parts, spec)).root,
    )


def _parts(runner_set: Fragment, siblings: dict[tuple[str, str], Fragment]) -> Data:
    """The values as fragments of the objects, so that each can point to its line."""
    metadata, fields = runner_set["metadata"], runner_set["spec"].entries()
    parts: Data = {_VALUES.get(key, key): part for key, part in fields.items() if key not in _METADATA}
    parts["resourceMeta"] = {value: fields[key] for key, value in _METADATA.items() if key in fields}
    for key in ("labels", "annotations"):
        names = applied_metadata(runner_set).get(key, ())
        parts[key] = {k: metadata[key][k] for k in names if k not in _CHARTS_LABELS and not k.startswith(_ARCS_KEYS)}
    if binding := siblings.get(("RoleBinding", f"{metadata.get('name')}-gha-rs-manager")):
        for subject in binding["subjects"]:
            parts["controllerServiceAccount"] = {"name": subject["name"], "namespace": subject["namespace"]}
    return {key: part for key, part in parts.items() if part}


def _plain(parts: Any) -> Any:
    return {key: _plain(part) for key, part in parts.items()} if isinstance(parts, dict) else parts.data


def _sources(parts: Data, spec: Fragment) -> list[YamlNode]:
    def traced(part: Any) -> Any:
        return {key: traced(inner) for key, inner in part.items()} if isinstance(part, dict) else part.tree

    work = (one for one in spec["template"]["spec"]["volumes"] if one.get("name") == "work")
    claims = [one["ephemeral"]["volumeClaimTemplate"]["spec"].tree for one in work]
    return [source(traced(parts)), *(source({"containerMode": {"kubernetesModeWorkVolumeClaim": c}}) for c in claims)]


def _without_the_charts_work(values: Data, pod: Fragment, name: str, *, has_hook_role: bool) -> Data:
    """Replaces what the chart added to the pod with the settings that add it, if those render the same pod."""

    def trying(settings: Data) -> tuple[Data, bool]:
        has_hooks = settings.get("containerMode", {}).get("type") in HOOK_MODES
        is_the_charts = (
            pod.get("serviceAccountName") == f"{name}-gha-rs-{'kube-mode' if has_hooks else 'no-permission'}"
        )
        rendered = {key: value for key, value in pod.data.items() if key != "serviceAccountName" or not is_the_charts}
        tried = settings | {"template": values["template"] | {"spec": _without_additions(rendered, settings)}}
        return values | tried, _is_same(chart.runner_spec(tried), rendered)

    mode, certificate = _mode(pod), _certificate(values, pod)
    is_needed = has_hook_role and mode.get("containerMode", {}).get("type") in HOOK_MODES  # or the hook loses its Role
    for settings in (mode | certificate, mode, *([] if is_needed else [certificate])):
        tried, is_exact = trying(settings)
        if is_exact:
            return tried
    return trying(mode if is_needed else {})[0]


def _is_same(rendered: Data, pod: Data) -> bool:
    def tidy(spec: Data) -> Data:
        containers = [{key: value for key, value in one.items() if value != []} for one in spec["containers"]]
        return {"restartPolicy": "Never"} | {k: v for k, v in spec.items() if v != []} | {"containers": containers}

    return tidy(rendered) == tidy(pod)


def _mode(pod: Fragment) -> Data:
    """Guesses `containerMode` from the pod's variables and volumes."""
    variables = {one["name"] for one in _runner(pod.data).get("env", ())}
    work = next((one for one in pod["volumes"] if one.get("name") == "work"), None)
    if "ACTIONS_RUNNER_CONTAINER_HOOKS" not in variables:
        return {"containerMode": {"type": "dind"}} if "DOCKER_HOST" in variables else {}
    if "ACTIONS_RUNNER_IMAGE" in variables or work is None:
        return {"containerMode": {"type": "kubernetes-novolume"}}
    claim = work.get("ephemeral", "volumeClaimTemplate", "spec")
    return {"containerMode": {"type": "kubernetes", **({"kubernetesModeWorkVolumeClaim": claim} if claim else {})}}


def _certificate(values: Data, pod: Fragment) -> Data:
    """The object does not say where the certificate is mounted, but its pod does."""
    mounts = (one for one in _runner(pod.data).get("volumeMounts", ()) if one["name"] == chart.TLS_VOLUME)
    folder = next((posixpath.dirname(str(one.get("mountPath"))) for one in mounts), None)
    tls = values.get("githubServerTLS")
    settings = {"githubServerTLS": tls | {"runnerMountPath": folder}} if folder and isinstance(tls, dict) else {}
    return settings if chart.is_well_formed(pod.derived(settings)) else {}


def _runner(pod: Data) -> Data:
    runner: Data = next(one for one in pod["containers"] if one.get("name") == "runner")
    return runner


def _without_additions(pod: Data, settings: Data) -> Data:
    runner = _runner(pod)
    added = chart.additions(settings, runner.get("image"))
    as_written = _less(
        runner,
        {key: _at_the_end(runner.get(key, []), more) for key, more in zip(_CONTAINER_LISTS, added, strict=False)},
    )
    spec = _less(pod, {"initContainers": added.init_containers, "volumes": added.volumes})
    if spec.get("restartPolicy") == "Never":
        del spec["restartPolicy"]
    return spec | {"containers": [as_written if one is runner else one for one in pod["containers"]]}


def _at_the_end(items: list[Data], added: list[Data]) -> list[Data]:
    """The items of `added` that end the list in that order. The chart appends, so any earlier one is the user's."""
    found: list[Data] = []
    for item in reversed(added):
        if items[: len(items) - len(found)][-1:] == [item]:
            found.append(item)
    return found


def _less(holder: Data, taken: dict[str, list[Data]]) -> Data:
    left = {key: [item for item in holder.get(key, ()) if item not in items] for key, items in taken.items()}
    return {key: left.get(key, value) for key, value in holder.items() if left.get(key, True)}


def _added_rules(role: Fragment) -> list[Any]:
    """The rules after the chart's own, which come first, one for each resource."""
    rules, waiting = list(role["rules"]), list(_CHARTS_RESOURCES)
    while rules and (resources := rules[0].get("resources")) in waiting:
        del rules[0], waiting[: waiting.index(resources) + 1]
    return [rule.data for rule in rules]
