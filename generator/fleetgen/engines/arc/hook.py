"""The container hook of the Kubernetes modes: where it finds its template, and the pod that it makes from that."""

import posixpath
import re
from functools import partial
from typing import Any

from msgspec import Struct

from fleetgen.documents.dialects import CORE
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.documents.piece import embedded_yaml
from fleetgen.documents.tracing import source
from fleetgen.engines.arc.chart import RUN
from fleetgen.kubernetes.pod_template import Container, Mount, PodTemplate, Variable
from fleetgen.kubernetes.store import STAND_IN_IMAGE, ObjectStore
from fleetgen.model.finding import Origin

TEMPLATE_VARIABLE = "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE"
JOB = "$job"
"""What a template calls the container that does the work. In the pod it is `job`."""
RUNNER_USER = 1001
"""The user and the group of GitHub's image."""
_APPENDED = ("env", "volumeMounts", "ports")


class HookAdditions(Struct, frozen=True):
    """What the hook puts in every job pod."""

    mounts: dict[str, str]
    """The volume at each path."""
    init_container: str | None
    fs_group: int | None


HOOK_ADDITIONS = {
    "kubernetes": HookAdditions(
        dict.fromkeys(("/__w", "/__e", "/github/home", "/github/workflow"), "work"), None, None
    ),
    "kubernetes-novolume": HookAdditions(
        {"/__e": "externals", "/__w": "work", "/github": "github"}, "fs-init", RUNNER_USER
    ),
}


class LostTemplateError(Exception):
    def __init__(self, reason: str, origin: Origin, *, is_certain: bool = False) -> None:
        """If `is_certain` is false, the file may be somewhere that fleetgen cannot see."""
        super().__init__(reason)
        self.reason, self.origin, self.is_certain = reason, origin, is_certain


def template_path(runner_pod: PodTemplate) -> Variable | None:
    runner = runner_pod.container("runner")
    return runner.variable(TEMPLATE_VARIABLE) if runner else None


def binds_the_job(runner_pod: PodTemplate, *, has_affinity: bool) -> bool:
    """Whether the hook keeps the job pod on the runner's node, in `kubernetes` mode.

    If it uses the scheduler, it does that with an affinity, which a template's own affinity replaces.
    """
    return not (has_affinity and uses_the_scheduler(runner_pod))


def uses_the_scheduler(runner_pod: PodTemplate) -> bool:
    runner = runner_pod.container("runner")
    variable = runner.variable("ACTIONS_RUNNER_USE_KUBE_SCHEDULER") if runner else None
    return variable is not None and variable.value == "true"


def job_template(store: ObjectStore, runner_pod: PodTemplate, namespace: str | None) -> Fragment:
    """Finds the hook's template by following the runner's variable to a mount, its volume and the ConfigMap."""
    runner, variable = runner_pod.container("runner"), template_path(runner_pod)
    if not (runner and variable and variable.value):
        where = variable.source if variable else runner_pod.spec
        raise LostTemplateError(f"the runner container has no {TEMPLATE_VARIABLE} with a path", where.at())
    path = posixpath.normpath(variable.value)
    holding = [one for one in runner.mounts if f"{path}/".startswith(one.path.rstrip("/") + "/")]
    mount = max(holding, key=lambda one: len(one.path), default=None)
    if mount is None or mount.volume not in runner_pod.volumes:
        is_certain = mount is None and "$(" not in path and _adds_no_files(runner)
        reason = f"no volume is mounted at {variable.value}"
        raise LostTemplateError(reason, variable.source.at("name"), is_certain=is_certain)
    return embedded_yaml(_file(store, runner_pod.volumes[mount.volume], mount, variable, namespace), dialect=CORE)


def _adds_no_files(runner: Container) -> bool:
    is_as_published = re.match("ghcr.io/actions/actions-runner($|[:@])", runner.image or "") is not None
    return is_as_published and [*runner.command, *runner.arguments] == RUN and not runner.source["lifecycle"]


def _file(store: ObjectStore, volume: Fragment, mount: Mount, variable: Variable, namespace: str | None) -> Fragment:
    below_the_mount = posixpath.normpath(variable.value or "").removeprefix(mount.path.rstrip("/"))
    inside = posixpath.normpath(f"./{mount.sub_path or ''}/{below_the_mount}")
    references = [*filter(None, [volume["configMap"], *(one["configMap"] for one in volume["projected"]["sources"])])]
    for reference in references:
        keys = {item.get("path"): item.get("key") for item in reference["items"]} or {inside: inside}
        config_map = store.find_near(reference, "ConfigMap", reference.get("name"), namespace)
        if config_map and (text := config_map.root["data"][keys.get(inside, "")]):
            return text
        if not config_map and len(references) == 1:
            raise _without_config_map(store, reference["name"], namespace)
    reason = f"the volume {mount.volume} has no ConfigMap with the file {inside}"
    raise LostTemplateError(
        reason, variable.source.at("name"), is_certain=bool(volume["configMap"]) and "$(" not in inside
    )


def _without_config_map(store: ObjectStore, name: Fragment, namespace: str | None) -> LostTemplateError:
    """If the user did not name the ConfigMap, the error points to what renamed or moved the def's own."""
    reason = f"the runner pod mounts the ConfigMap {name.data}, which is not in {namespace or 'these files'}"
    origin, owners = name.at(), name.document.owners
    for other in store.of_kind("ConfigMap") if origin in owners else ():
        if other.name == name.data or other.owners == owners:
            store.missed.add(("ConfigMap", name.data))
        if other.name == name.data:
            return LostTemplateError(f"{reason}, but in {other.namespace}", origin)
        if other.owners == owners:
            return LostTemplateError(f"{reason}: it is rendered as {other.name}", other.root.at("metadata", "name"))
    return LostTemplateError(reason, origin)


def job_pod(template: Fragment, mode: str) -> Fragment:
    """Builds the job pod as the hook does.

    Containers, volumes, variables, mounts and ports are added to the hook's own. Every other field replaces the hook's.
    """
    added, given = HOOK_ADDITIONS[mode], template.get("spec", default={})
    mounts = [{"name": volume, "mountPath": path} for path, volume in added.mounts.items()]
    job: dict[str, Any] = {"name": "job", "image": STAND_IN_IMAGE, "volumeMounts": mounts}
    containers = given.get("containers", [])
    for key, value in next((one for one in containers if one["name"] == JOB), {}).items():
        if key not in ("name", "image"):
            job[key] = job.get(key, []) + value if key in _APPENDED else value
    spec: dict[str, Any] = {"restartPolicy": "Never"}
    if added.init_container:
        spec["initContainers"] = [{"name": added.init_container, "image": STAND_IN_IMAGE}]
        spec["securityContext"] = {"fsGroup": added.fs_group}
    spec |= given | {
        "containers": [job, *(one for one in containers if not one["name"].startswith("$"))],
        "volumes": [{"name": name, "emptyDir": {}} for name in dict.fromkeys(added.mounts.values())]
        + given.get("volumes", []),
    }
    document = template.document
    data = {"metadata": template.get("metadata", default={}), "spec": spec}
    return Document(data, document.fallback, partial(_sources, template), owners=document.owners).root


def _sources(template: Fragment) -> list[YamlNode]:
    named = (one.tree for one in template["spec"]["containers"] if one.get("name") == JOB)
    renamed = [tree.holding(tree.value | {"name": YamlNode("job")}) for tree in named]
    return [template.tree, source({"spec": {"containers": renamed}})]
