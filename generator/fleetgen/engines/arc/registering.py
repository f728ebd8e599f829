"""Which jobs a scale set gets, and which of them its runner pod can run."""

import re

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.subjects import RunnerPod, ScaleSet
from fleetgen.kubernetes.pod_template import Container
from fleetgen.model.labels import OS_LABEL
from fleetgen.model.registered_set import RegisteredSet

_DOCKER_VARIABLES = ("DOCKER_HOST", "CONTAINER_HOST", "ACTIONS_RUNNER_CONTAINER_HOOKS")
_MAY_HOLD_A_SOCKET = re.compile(r"(/var)?/run/?|.*(docker|podman).*")


def registered_set(scale_set: ScaleSet, values: Fragment) -> RegisteredSet:
    """Returns what is known about the registration without the runner pod."""
    return RegisteredSet(
        name=scale_set.name.value,
        labels=(scale_set.name.value, *values.get("scaleSetLabels", default=())),
        group=scale_set.group.value or "default",
        is_stopped=values.get("maxRunners") == 0,
        origin=scale_set.runner.owner if scale_set.runner else scale_set.name.origin,
    )


def registered_with_its_pod(pod: RunnerPod, values: Fragment) -> RegisteredSet:
    runner = pod.runner_container
    required = runner.variable("ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER")
    systems = (pod.template.node_selector.get(OS_LABEL), pod.template.spec.get("os", "name"))
    return replace(
        registered_set(pod.scale_set, values),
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
