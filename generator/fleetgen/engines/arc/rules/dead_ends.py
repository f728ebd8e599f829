"""What is written in a scale set, and has no effect or not the one that it seems to have."""

import re
from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.documents.plain_credentials import scalars
from fleetgen.documents.unknowns import is_vague
from fleetgen.engines.arc.scale_set import ScaleSet, WrittenPod
from fleetgen.engines.arc.settings import is_repository
from fleetgen.model.finding import Finding
from fleetgen.model.regex import regex
from fleetgen.rules.registry import PEDANTIC, WARNING, finding, rule

_SHELLS_FORM = regex(r"(?<!\$)\$(?:\{(\w+)\}|(\w+))")
_KUBERNETES_FORM = regex(r"(?<!\$)\$\((\w+)\)")
_OF_A_WORKFLOW = regex(r"\$\{\{ *(?:secrets|vars|env|github|inputs)\.")
_OF_A_CHART = regex(r"\{\{-? *(?:\$?\.(?:Values|Release|Chart)\b|include\b)")
_IS_EXPANDED = regex(r"(?:^|/)(?:templates|\.github)/|helmfile|(?<!\.yaml)(?<!\.yml)$")
"""The names of files whose tool expands what is in them."""


@rule("leads-nowhere", on=WrittenPod)
def volume_is_not_mounted(pod: WrittenPod) -> Iterator[Finding]:
    """In a mode, the chart mounts some volumes by their names."""
    template = pod.template
    containers = [container.source for container in (*template.init_containers, *template.containers)]
    lists = (container[key] for container in containers for key in ("volumeMounts", "volumeDevices"))
    used = {name for mounts in lists for name in mounts.column("name")}
    if pod.mode and not pod.runner_pod:
        used |= {"work", "dind-sock", "dind-externals"}
    if any(map(is_vague, used)):
        return
    for name, volume in template.volumes.items():
        if name not in used and not (volume["emptyDir"] or volume["csi"]):
            hint = f"add it to the volumeMounts of the container {pod.main}, or remove it"
            severity = PEDANTIC if volume["configMap"] else WARNING  # a lost hook template has its own finding
            yield finding(f"no container mounts the volume {name}", at=volume.at("name"), hint=hint, severity=severity)


def _unexpanded(spec: Fragment) -> Iterator[Finding]:
    """It points to the variable's name, since a value with a dollar sign counts as not known."""
    for container in (container for key in ("initContainers", "containers") for container in spec[key]):
        names = container["env"].column("name")
        for index, value in enumerate(container["env"].column("value")):
            if not isinstance(value, str) or "$" not in value or "\n" in value:
                continue
            used = [braced or bare for braced, bare in _SHELLS_FORM.findall(value)]
            later = [name for name in _KUBERNETES_FORM.findall(value) if name in names[index + 1 :]]
            if name := next((name for name in used if name in names[:index]), None):
                message, hint = f"Kubernetes does not expand ${name} in a variable", f"write $({name})"
            elif names[index] == "PATH" and re.search(r"\$[({]?PATH\b", value) and not container["envFrom"]:
                message, hint = "nothing expands the image's PATH here, so this replaces it", "write out the whole path"
            elif later and later[0] not in names[:index]:
                message, hint = f"$({later[0]}) is not expanded, as it is defined further down", "move it up"
            else:
                continue
            yield finding(message, at=container.at("env", index, "name"), hint=hint)


@rule("leads-nowhere", on=ScaleSet)
def variable_is_not_expanded(scale_set: ScaleSet) -> Iterator[Finding]:
    return _unexpanded(scale_set.values["template"]["spec"])


@rule("leads-nowhere", on=WrittenPod)
def variable_of_a_job_is_not_expanded(pod: WrittenPod) -> Iterator[Finding]:
    return _unexpanded(pod.template.spec) if pod.runner_pod else iter(())


@rule("leads-nowhere", on=ScaleSet)
def nothing_expands_it(scale_set: ScaleSet) -> Iterator[Finding]:
    """The chart passes no value through `tpl`. It points to the key, since such a value counts as not known."""
    release = scale_set.release
    if scale_set.runner or release.is_a_template or release.is_last_resort or release.unread or release.is_rendered:
        return
    if "{{" not in repr(release.values.data):
        return
    is_as_written = release.applied_with or release.parent
    for _, part in scalars(release.values):
        text, file = str(part.data), part.at().file
        if _IS_EXPANDED.search(file) or part.key_at() == part.at() or "\n" in text:
            continue
        if _OF_A_WORKFLOW.search(text) or (is_as_written and _OF_A_CHART.search(text)):
            message = "nothing expands this expression, so the chart gets it as it is written"
            yield finding(message, at=part.key_at(), hint="write the value, or pass it with --set")


@rule("leads-nowhere", on=ScaleSet)
def repository_has_no_groups(scale_set: ScaleSet) -> Iterator[Finding]:
    if is_repository(scale_set.url) and scale_set.group.lower() != "default":
        yield finding(
            "a repository has no runner groups, so the controller cannot register the scale set in this runnerGroup",
            at=scale_set.values.at("runnerGroup"),
            hint="remove it, or register the runners with the organisation",
        )
