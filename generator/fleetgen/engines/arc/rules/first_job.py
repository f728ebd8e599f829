"""Faults that let a scale set deploy, and then fail its first job."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from fleetgen.engines.arc.chart import RUN
from fleetgen.engines.arc.hook import RUNNER_USER
from fleetgen.engines.arc.rules.versions import has_githubs_image
from fleetgen.engines.arc.scale_set import RunnerPod
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.pod_template import Container, Mount
from fleetgen.model.finding import Finding, Related
from fleetgen.model.labels import OS_LABEL
from fleetgen.model.machine import AMD_GPU, AWS_NEURON, GOOGLE_TPU, NVIDIA_GPU
from fleetgen.rules.registry import finding, rule

_TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
_HOME = PurePosixPath(RUN[0]).parent
_ROOT_VARIABLE = "RUNNER_ALLOW_RUNASROOT"
_ACCELERATORS = (NVIDIA_GPU, AMD_GPU, GOOGLE_TPU, AWS_NEURON)
_DOCKERS_IMAGE = re.compile(r"(?:.*/)?docker:(?:[^@]*-)?dind(?:-alpine[0-9.]*)?(?:@.*)?")


def _daemon(pod: RunnerPod) -> Container | None:
    """The container that runs Docker's dind image with its own entry point. Nothing is known of other daemons."""
    every = (*pod.template.init_containers, *pod.template.containers)
    return next((one for one in every if _DOCKERS_IMAGE.fullmatch(one.image or "") and not one.command), None)


@rule("first-job-fails", on=RunnerPod)
def starts_no_runner(pod: RunnerPod) -> Iterator[Finding]:
    """A list of containers replaces the chart's default, with its command."""
    runner = pod.runner_container
    if has_githubs_image(runner) and not (runner.command or runner.arguments):
        message = "GitHub's image does not start the runner by itself, so without a command the pod ends at once"
        yield finding(message, at=runner.source.at("image"), hint=f"give the runner container command: [{RUN[0]}]")


def _home_mounts(runner: Container) -> list[Mount]:
    return [mount for mount in runner.mounts if _HOME.is_relative_to(mount.path)]


@rule("first-job-fails", on=RunnerPod)
def runner_cannot_write_its_home(pod: RunnerPod) -> Iterator[Finding]:
    runner = pod.runner_container
    if runner.command == RUN and runner.is_read_only.value and has_githubs_image(runner) and not _home_mounts(runner):
        yield finding(
            f"the runner writes to {_HOME} as it starts, and cannot if the root file system is read-only",
            at=runner.is_read_only.origin,
            hint=f"remove it; or mount an emptyDir at {_HOME}, and copy that folder into it in an init container",
        )


@rule("first-job-fails", on=RunnerPod)
def volume_hides_the_runner(pod: RunnerPod) -> Iterator[Finding]:
    template, runner = pod.template, pod.runner_container
    for mount in _home_mounts(runner) if runner.command == RUN else ():
        volume = template.volumes.get(mount.volume)
        others = (one for one in (*template.init_containers, *template.containers) if one is not runner)
        is_filled = any(theirs.volume == mount.volume for one in others for theirs in one.mounts)
        if volume and volume["emptyDir"] and not is_filled:
            yield finding(
                f"the empty volume {mount.volume} hides {RUN[0]}, so the runner cannot start",
                at=mount.source.at("mountPath"),
                hint=f"mount it at {_HOME}/_work; or copy {_HOME} into it in an init container",
            )


@rule("first-job-fails", on=RunnerPod)
def hook_has_no_token(pod: RunnerPod) -> Iterator[Finding]:
    has_own_token = any(mount.path.rstrip("/") == _TOKEN_FOLDER for mount in pod.runner_container.mounts)
    if pod.mode in HOOK_MODES and (mounting := pod.template.mounts_token).value is False and not has_own_token:
        message = "without a token, the hook cannot create the job pod"
        yield finding(message, at=mounting.origin, hint="remove it here; you can set it on the job pod")


@rule("first-job-may-fail", on=RunnerPod)
def hook_has_no_role(pod: RunnerPod) -> Iterator[Finding]:
    if pod.mode in HOOK_MODES and (account := pod.custom_account):
        yield finding(
            f"the chart gives {account.value} no Role, and without one the hook cannot create the job pod",
            at=account.origin,
            hint="name the account on the job pod instead; or give it a Role of your own, and accept this with allow",
            hint_without_defs="remove serviceAccountName, or give this account a Role like the chart's own",
        )


@rule("first-job-fails", on=RunnerPod)
def job_pod_cannot_mount_the_work(pod: RunnerPod) -> Iterator[Finding]:
    volume = pod.template.volumes.get("work")
    if pod.mode != "kubernetes" or not volume or pod.runner_container.variable("ACTIONS_RUNNER_CLAIM_NAME"):
        return
    if (modes := pod.template.claimed_modes("work")) is None:
        message = "the job pod mounts the claim of the volume work, which only an ephemeral volume has"
        yield finding(
            message,
            at=volume.at("name"),
            hint="remove this volume, and set work_volume",
            hint_without_defs="remove this volume, and set containerMode.kubernetesModeWorkVolumeClaim",
        )
    elif "ReadWriteOncePod" in modes.value:
        message = "both the runner pod and the job pod mount the work volume, and ReadWriteOncePod admits one"
        yield finding(message, at=modes.source.at(modes.value.index("ReadWriteOncePod")), hint="write ReadWriteOnce")


@rule("first-job-may-fail", on=RunnerPod)
def runner_cannot_write_the_work(pod: RunnerPod) -> Iterator[Finding]:
    template = pod.template
    is_prepared = any(mount.volume == "work" for one in template.init_containers for mount in one.mounts)
    if (
        pod.mode == "kubernetes"
        and template.fs_group is None
        and not (is_prepared or pod.scale_set.may_be_incomplete)
        and template.user_of(pod.runner_container).value != 0
    ):
        yield finding(
            "a fresh work volume belongs to root, and without an fsGroup the runner cannot write to it",
            at=pod.scale_set.mode.origin,
            hint=f"give the runner pod securityContext: {{fsGroup: {RUNNER_USER}}}",
        )


@rule("first-job-fails", on=RunnerPod)
def kubelet_cannot_tell_the_user(pod: RunnerPod) -> Iterator[Finding]:
    template = pod.template
    every = filter(has_githubs_image, (*template.init_containers, *template.containers))
    settings = (template.forbids_root(one) for one in every if template.user_of(one).value is None)
    for origin in dict.fromkeys(forbidden.origin for forbidden in settings if forbidden.value):
        message = "GitHub's image gives its user by name, so the kubelet cannot tell that it is not root"
        yield finding(message, at=origin, hint=f"add runAsUser: {RUNNER_USER} beside it")


@rule("first-job-fails", on=RunnerPod)
def root_is_forbidden(pod: RunnerPod) -> Iterator[Finding]:
    template = pod.template
    for container in (*template.init_containers, *template.containers):
        user, forbidden = template.user_of(container), template.forbids_root(container)
        if user.value == 0 and forbidden.value:
            yield finding(
                f"the container {container.name} is to run as root, which runAsNonRoot forbids",
                at=user.origin,
                related=[Related(forbidden.origin, "runAsNonRoot")],
                hint="give that container runAsNonRoot: false, or another user",
            )


def _as_root(pod: RunnerPod) -> Iterator[Finding]:
    runner = pod.runner_container
    user, permission = pod.template.user_of(runner), runner.variable(_ROOT_VARIABLE)
    if user.value == 0 and (permission is None or permission.value == ""):
        message = f"the runner refuses to start as root unless {_ROOT_VARIABLE} is set"
        yield finding(message, at=user.origin, hint=f'give the runner container the variable {_ROOT_VARIABLE}: "1"')


def _may_have_other_variables(runner: Container) -> bool:
    return runner.has_env_from or not has_githubs_image(runner)


@rule("first-job-fails", on=RunnerPod)
def runs_as_root(pod: RunnerPod) -> Iterator[Finding]:
    yield from () if _may_have_other_variables(pod.runner_container) else _as_root(pod)


@rule("first-job-may-fail", on=RunnerPod)
def runs_as_root_unless_its_image_allows_it(pod: RunnerPod) -> Iterator[Finding]:
    yield from _as_root(pod) if _may_have_other_variables(pod.runner_container) else ()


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
    if daemon and daemon.arguments and uses_the_socket and pod.template.user_of(runner).value != 0:
        is_configured = any(mount.path.startswith("/etc/docker") for mount in daemon.mounts)
        if not (is_configured or any(word.startswith(("--group", "-G")) for word in daemon.arguments)):
            yield finding(
                "without --group=123, dockerd makes a socket that the runner may not open",
                at=daemon.source.at("args"),
                hint="these replace dockerd's own arguments: add --group=123, or give them as the def's docker.args",
                hint_without_defs="add --group=123, or the docker group of your runner image",
            )


@rule("first-job-may-fail", on=RunnerPod)
def docker_gets_no_accelerators(pod: RunnerPod) -> Iterator[Finding]:
    asked = next(filter(None, map(pod.runner_container.limit, _ACCELERATORS)), None)
    if (daemon := _daemon(pod)) and asked:
        yield finding(
            f"only the runner container gets the accelerators: the containers that {daemon.image} starts get none",
            at=asked.origin,
            related=[Related(pod.scale_set.mode.origin, "the mode")] if pod.mode else [],
            hint="use kubernetes-novolume mode; or accept this with allow if jobs use them outside Docker",
            hint_without_defs="set containerMode.type: kubernetes-novolume, unless jobs use them outside Docker",
        )


@rule("first-job-fails", on=RunnerPod)
def runs_linux_on_windows(pod: RunnerPod) -> Iterator[Finding]:
    runner = pod.runner_container
    is_for_linux = has_githubs_image(runner) or "".join(runner.command[:1]).endswith("/run.sh")
    if pod.template.node_selector.get(OS_LABEL) == "windows" and is_for_linux:
        yield finding(
            "the pod goes to Windows nodes, with an image or a command for Linux",
            at=pod.template.spec.at("nodeSelector", OS_LABEL),
            hint="set os: windows and your own image; command: [] drops a command that the cluster sets",
            hint_without_defs="give the runner container a Windows image, and a command such as [run.cmd]",
        )
