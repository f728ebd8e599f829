"""Whether the runner can use the Docker daemon beside it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from fleetgen.engines.arc.chart import RUN
from fleetgen.engines.arc.rules.versions import has_githubs_image
from fleetgen.engines.arc.scale_set import RunnerPod
from fleetgen.kubernetes.pod_template import Container
from fleetgen.model.finding import Finding, Related
from fleetgen.model.machine import AWS_NEURON, GOOGLE_TPU, NVIDIA_GPU
from fleetgen.model.regex import regex
from fleetgen.rules.registry import PEDANTIC, WARNING, finding, rule

_ACCELERATORS = (NVIDIA_GPU, GOOGLE_TPU, AWS_NEURON)
"""A privileged daemon can pass AMD's devices on."""
_DOCKERS_IMAGE = regex(r"(?:.*/)?docker:(?:[^@]*-)?dind(?:-alpine[0-9.]*)?(?:@.*)?")
_DEFAULT_SOCKET = "unix:///var/run/docker.sock"
_WAIT = "RUNNER_WAIT_FOR_DOCKER_IN_SECONDS"


def _daemon(pod: RunnerPod) -> Container | None:
    """The container that runs Docker's dind image with its own entry point. Nothing is known of other daemons."""
    every = (*pod.template.init_containers, *pod.template.containers)
    return next((one for one in every if _DOCKERS_IMAGE.fullmatch(one.image or "") and not one.command), None)


def _has_a_config_file(daemon: Container) -> bool:
    return any(mount.path.startswith("/etc/docker") for mount in daemon.mounts)


@rule("first-job-fails", on=RunnerPod)
def dockerd_is_not_root(pod: RunnerPod) -> Iterator[Finding]:
    if daemon := _daemon(pod):
        user, forbidden = pod.template.user_of(daemon), pod.template.forbids_root(daemon)
        if user.value or (user.value is None and forbidden.value):
            yield finding(
                "this also applies to Docker's daemon, which has to run as root",
                at=user.origin if user.value else forbidden.origin,
                hint="move it to the runner container's securityContext",
            )


@rule("first-job-may-fail", on=RunnerPod)
def dockerd_locks_the_runner_out(pod: RunnerPod) -> Iterator[Finding]:
    daemon, runner = _daemon(pod), pod.runner_container
    host = runner.variable("DOCKER_HOST")
    uses_the_socket = host is None or (host.value or "").startswith("unix:")
    if not (daemon and daemon.arguments and uses_the_socket) or pod.template.user_of(runner).value == 0:
        return
    if not (_has_a_config_file(daemon) or any(word.startswith(("--group", "-G")) for word in daemon.arguments)):
        yield finding(
            "without --group=123, dockerd makes a socket that the runner may not open",
            at=daemon.source.at("args"),
            hint="these replace dockerd's own arguments: add --group=123, or give them as the def's docker.args",
            hint_without_defs="add --group=123, or the docker group of your runner image",
        )


@rule("first-job-may-fail", on=RunnerPod)
def docker_gets_no_accelerators(pod: RunnerPod) -> Iterator[Finding]:
    """GitHub's image has no libraries for them. An image of one's own may use them itself."""
    asked = next(filter(None, map(pod.runner_container.limit, _ACCELERATORS)), None)
    if (daemon := _daemon(pod)) and asked:
        yield finding(
            f"only the runner container gets the accelerators: the containers that {daemon.image} starts get none",
            at=asked.origin,
            related=[Related(pod.scale_set.mode.origin, "the mode")] if pod.mode else [],
            hint="use kubernetes-novolume mode; or accept this with allow if jobs use them outside Docker",
            hint_without_defs="set containerMode.type: kubernetes-novolume, unless jobs use them outside Docker",
            severity=WARNING if pod.scale_set.runner or has_githubs_image(pod.runner_container) else PEDANTIC,
        )


@rule("first-job-fails", on=RunnerPod)
def dockerd_cannot_start(pod: RunnerPod) -> Iterator[Finding]:
    if not (daemon := _daemon(pod)):
        return
    if daemon.arguments and not daemon.arguments[0].startswith(("dockerd", "-")):
        return  # its entry point then runs another program
    if daemon in pod.template.init_containers and daemon.source.get("restartPolicy") != "Always":
        message = "Docker's daemon never ends, so as a plain init container it keeps the runner from starting"
        yield finding(message, at=daemon.source.at("name"), hint="give it restartPolicy: Always")
    is_in_a_sandbox = pod.template.spec["runtimeClassName"] or pod.template.spec.get("hostUsers") is False
    context = daemon.source["securityContext"]
    if not (context.get("privileged") or context.get("capabilities") or is_in_a_sandbox):
        message = "Docker's daemon cannot start in a container that is not privileged"
        yield finding(message, at=daemon.source.at("name"), hint="give it securityContext: {privileged: true}")


def _file_of(container: Container, socket: str) -> tuple[str, PurePosixPath] | None:
    """The volume that holds a socket, and its path in there. In these images /var/run is a link to /run."""

    def real(path: str) -> PurePosixPath:
        return PurePosixPath(re.sub("^/var/run(?=/|$)", "/run", path.removeprefix("unix://")))

    holding = [mount for mount in container.mounts if real(socket).is_relative_to(real(mount.path))]
    if mount := max(holding, key=lambda mount: len(real(mount.path).parts), default=None):
        return mount.volume, PurePosixPath(mount.sub_path or "") / real(socket).relative_to(real(mount.path))
    return None


@rule("leads-nowhere", on=RunnerPod)
def socket_is_not_shared(pod: RunnerPod) -> Iterator[Finding]:
    daemon, runner = _daemon(pod), pod.runner_container
    if not daemon or daemon is runner or _has_a_config_file(daemon) or daemon.variable("DOCKER_HOST"):
        return
    if not (host := runner.variable("DOCKER_HOST")) and runner.has_env_from:
        return
    socket = (host.value or "") if host else _DEFAULT_SOCKET
    served = re.findall(r"unix://\S+", " ".join(daemon.arguments))
    if not served or daemon.arguments[0] != "dockerd":  # the image's entry point then adds its own
        served.append(_DEFAULT_SOCKET)
    if not socket.startswith("unix://") or any("$" in address for address in (socket, *served)):
        return
    if (ours := _file_of(runner, socket)) is None or all(_file_of(daemon, other) != ours for other in served):
        path = socket.removeprefix("unix://")
        yield finding(
            f"the runner looks for Docker at {path}, and the daemon has no socket there on a shared volume",
            at=host.source.at("name") if host else daemon.source.at("name"),
            related=[Related(daemon.source.at("args"), "the daemon")],
            hint=f"mount one emptyDir at {PurePosixPath(path).parent} in both, and give dockerd --host={socket}",
        )


@rule("first-job-may-fail", on=RunnerPod)
def does_not_wait_for_docker(pod: RunnerPod) -> Iterator[Finding]:
    """The daemon is mostly up by the time that the runner has its job."""
    daemon, runner = _daemon(pod), pod.runner_container
    if not daemon or runner.words != RUN or runner.has_env_from or runner.variable(_WAIT):
        return
    is_first = daemon in pod.template.init_containers or pod.template.containers[0] is daemon
    if not (is_first and (daemon.source["startupProbe"] or daemon.source.get("lifecycle", "postStart"))):
        yield finding(
            "the runner does not wait for Docker's daemon, so a job that uses Docker at once may fail",
            at=runner.source.at("name"),
            hint=f'give it the variable {_WAIT}: "120"',
            severity=PEDANTIC,
        )
