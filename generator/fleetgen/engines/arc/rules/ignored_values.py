"""Values that the chart or the container hook accepts, and then drops or misreads."""

from collections.abc import Iterator

from fleetgen.documents.document import KeyOf
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.hook import HOOK_ADDITIONS, JOB, RUNNER_USER, uses_the_scheduler
from fleetgen.engines.arc.scale_set import ScaleSet, WrittenPod
from fleetgen.engines.arc.values import WRITTEN_WITH_AN_EXPONENT, idle_settings
from fleetgen.model.finding import Finding, Sourced
from fleetgen.model.text import quoted
from fleetgen.model.yaml_words import survives_unquoted_in_go
from fleetgen.rules.registry import PEDANTIC, finding, rule

_UNQUOTED = (
    *(
        "runnerScaleSetName",
        "runnerGroup",
        "githubConfigSecret",
        "controllerServiceAccount",
        "proxy",
        "githubServerTLS",
    ),
    "keyVault",
)


def _unquoted(scale_set: ScaleSet) -> Iterator[Sourced[str]]:
    """The texts that the chart's templates write without quotes."""
    values = scale_set.values
    parts = [scale_set.release.namespace, *(values[key] for key in _UNQUOTED if values.get(key))]
    while parts:
        part = parts.pop()
        parts += part.entries().values() if part.path[-1:] != ("githubConfigSecret",) else ()
        if isinstance(part.data, str) and part.data and not (is_unknown(part.data) and not scale_set.runner):
            yield part.sourced()
    for key in ("labels", "annotations"):
        yield from (Sourced(name, KeyOf(entry)) for name, entry in values[key].entries().items())
    if not values.get("runnerScaleSetName") and scale_set.stated_name:
        yield scale_set.stated_name


@rule("chart-ignores", on=ScaleSet)
def has_no_effect(scale_set: ScaleSet) -> Iterator[Finding]:
    for key in idle_settings(scale_set):
        message, origin = f"this {key} has no effect", scale_set.values.key_at("containerMode", key)
        yield finding(message, at=origin, hint="remove it", severity=PEDANTIC)


@rule("chart-ignores", on=ScaleSet)
def written_with_an_exponent(scale_set: ScaleSet) -> Iterator[Finding]:
    """Helm reads a number in YAML as a float, but one from `--set` as an integer. No message may quote the value."""
    secret = scale_set.values["githubConfigSecret"]
    for part in secret.entries().values() if isinstance(secret.data, dict) else [secret]:
        if type(part.data) is int and part.data >= WRITTEN_WITH_AN_EXPONENT and part.at().steps[-1:] == part.path[-1:]:
            message = f"Helm writes this {part.path[-1]} with an exponent, as in 1.2e+06, and GitHub refuses that"
            yield finding(message, at=part.at(), hint="put it in quotes")


@rule("chart-ignores", on=ScaleSet)
def garbled_by_the_chart(scale_set: ScaleSet) -> Iterator[Finding]:
    for text in () if scale_set.release.is_rendered else _unquoted(scale_set):
        if not survives_unquoted_in_go(text.value):
            yield finding(
                f"the chart writes {quoted(text.value)} without quotes, and it is then read as something else",
                at=text.origin,
                hint='choose one that is not a number or a boolean, and has no " #" or ": "',
            )


@rule("chart-ignores", on=WrittenPod)
def container_is_dropped_or_misnamed(pod: WrittenPod) -> Iterator[Finding]:
    template = pod.template
    for container in template.containers:
        name, at = container.name, container.source.at
        if pod.runner_pod and name.startswith("$"):
            if container.image:
                hint = "set it with container: in the workflow"
                yield finding(f"the hook ignores the image of {name}", at=at("image"), hint=hint)
        elif name == "dind" and pod.mode == "dind":
            message = "in its own dind mode the chart drops this container, and adds one that cannot be changed"
            hint = "remove it; to change the daemon, write the whole pod without containerMode, as the mode dind does"
            yield finding(
                message,
                at=at("name"),
                hint=hint,
                hint_without_defs="remove it; to change the daemon, remove containerMode and write the whole pod",
            )
        elif name == "dind" and any(one.name == "dind" for one in template.init_containers):
            message = "dind is a native sidecar of this pod, so this would be a second container of that name"
            yield finding(message, at=at("name"), hint="list it under initContainers")
        elif name != pod.main and not container.image:
            message = f"{quoted(name)} is not the container that does the work, so it would be a new one"
            yield finding(message, at=at("name"), hint=f"call it {pod.main}, or give a sidecar its image")
    if not (pod.runner_pod or template.container("runner")):
        hint = "keep that name: the controller looks for it"
        yield finding("the pod has no container called runner", at=template.spec.at("containers"), hint=hint)
    for key, value in template.other_metadata.items():
        hint = "remove it: only labels and annotations are passed on"
        yield finding(f"a pod's metadata.{key} is dropped", at=value.at(), hint=hint)


@rule("chart-ignores", on=WrittenPod)
def takes_the_hooks_names(pod: WrittenPod) -> Iterator[Finding]:
    if not (pod.runner_pod and pod.mode):
        return
    added, job = HOOK_ADDITIONS[pod.mode], pod.template.container(JOB)
    for name, volume in pod.template.volumes.items():
        if name in added.mounts.values():
            yield finding(f"the hook adds a volume called {name} too", at=volume.at("name"), hint="choose another name")
    for container in pod.template.containers:
        if container.name in ("job", added.init_container) and container.image:
            message = f"the hook adds a container called {container.name} too"
            yield finding(message, at=container.source.at("name"), hint="choose another name")
    for mount in job.mounts if job else ():
        if mount.path in added.mounts:
            yield finding(
                f"the hook mounts {mount.path} too", at=mount.source.at("mountPath"), hint="choose another path"
            )


@rule("chart-ignores", on=WrittenPod)
def replaces_what_the_hook_sets(pod: WrittenPod) -> Iterator[Finding]:
    if not pod.runner_pod or pod.mode != "kubernetes-novolume":
        return
    for _, field in pod.template.fields("initContainers"):
        message = "initContainers would replace the hook's fs-init, without which no job starts"
        yield finding(message, at=field.at(), hint="do that work in a sidecar under containers, or a step")
    for _, field in pod.template.fields("securityContext") if pod.template.fs_group is None else ():
        message = "securityContext would replace the hook's, and drop its fsGroup"
        yield finding(message, at=field.at(), hint=f"add fsGroup: {RUNNER_USER}")


@rule("chart-ignores", on=WrittenPod)
def places_a_pod_that_is_bound(pod: WrittenPod) -> Iterator[Finding]:
    if not pod.runner_pod or pod.mode != "kubernetes":
        return
    if uses_the_scheduler(pod.runner_pod):
        return
    moving = dict(pod.template.fields("affinity", "topologySpreadConstraints", "schedulerName"))
    if not pod.template.node_selector.items() <= pod.runner_pod.node_selector.items():
        moving |= pod.template.fields("nodeSelector")
    for key, field in moving.items():
        message = f"the hook binds the job pod to the runner's node, so its {key} has no effect"
        yield finding(
            message,
            at=field.at(),
            hint="use node_selector, location or values.template.spec",
            hint_without_defs="move it to template.spec in the values, which places both pods",
        )


@rule("chart-ignores", on=ScaleSet)
def listener_has_another_name(scale_set: ScaleSet) -> Iterator[Finding]:
    for container in scale_set.values["listenerTemplate"]["spec"]["containers"]:
        if isinstance(name := container.get("name"), str) and name != "listener" and not container["image"]:
            message = f"{quoted(name)} is not the listener's container, so it would be a new one"
            yield finding(message, at=container.at("name"), hint="call it listener, or give a sidecar its image")
