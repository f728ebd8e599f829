"""Which jobs a scale set gets, and which of them its runner pod can run."""

import re

from msgspec.structs import replace

from fleetgen.documents.unknowns import is_unknown, unknown_parts
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.engines.arc.subjects import RunnerPod
from fleetgen.kubernetes.pod_template import Container
from fleetgen.model.labels import OS_LABEL
from fleetgen.model.workload import RegisteredSet

_DECIDING = ("containerMode", "scaleSetLabels")
_DOCKER_VARIABLES = ("DOCKER_HOST", "CONTAINER_HOST", "ACTIONS_RUNNER_CONTAINER_HOOKS")
_MAY_HOLD_A_SOCKET = re.compile(r"(/var)?/run/?|.*(docker|podman).*")


def registered_set(scale_set: ScaleSet, pod: RunnerPod | None) -> RegisteredSet:
    """A label with a placeholder is left out. Without `pod`, nothing is known of which jobs it can run."""
    runner, values, name = scale_set.runner, scale_set.values, scale_set.stated_name
    labels = (scale_set.name, *scale_set.labels)
    is_vague = scale_set.may_be_incomplete or any(any(unknown_parts(values[key])) for key in _DECIDING)
    is_patched = any(unknown.is_a_patch for unknown in scale_set.release.unknown)
    registered = RegisteredSet(
        name=scale_set.name,
        labels=tuple(label for label in labels if runner or not is_unknown(label)),
        group=scale_set.group,
        is_stopped=values.get("maxRunners") == 0,
        is_fully_known=bool(runner or (pod and not is_vague and not is_patched)),
        origin=runner.owner if runner else name.origin if name else scale_set.release.holder.at(),
    )
    return _with_its_pod(registered, pod) if pod and registered.is_fully_known else registered


def _with_its_pod(registered: RegisteredSet, pod: RunnerPod) -> RegisteredSet:
    runner = pod.runner_container
    required = runner.variable("ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER")
    systems = (pod.template.node_selector.get(OS_LABEL), pod.template.spec.get("os", "name"))
    return replace(
        registered,
        needs_container=required is not None and str(required.value).lower() in ("true", "1"),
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
