"""Faults that let a scale set deploy, and then fail its first job."""

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath

from fleetgen.engines.arc.chart import RUN
from fleetgen.engines.arc.hook import RUNNER_USER, template_path, uses_the_scheduler
from fleetgen.engines.arc.rules.versions import has_githubs_image
from fleetgen.engines.arc.scale_set import RunnerPod
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.pod_template import Container, Mount
from fleetgen.model.finding import Finding, Related
from fleetgen.model.labels import OS_LABEL
from fleetgen.model.regex import regex
from fleetgen.rules.registry import ERROR, WARNING, finding, rule

_TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
_HOME = PurePosixPath(RUN[0]).parent
_HOME_OR_ABOVE = [str(folder) for folder in (_HOME, *_HOME.parents)]
_ROOT_VARIABLE = "RUNNER_ALLOW_RUNASROOT"
_CLASS = ("ephemeral", "volumeClaimTemplate", "spec", "storageClassName")
_OPEN_TO_ALL = regex("host-?path|local-path|openebs.io/local|nfs|smb|cifs|juicefs|efs|azurefile|filestore")
"""Storage classes and provisioners whose new volumes anyone may write to."""


def _home_mounts(runner: Container) -> list[Mount]:
    return [mount for mount in runner.mounts if posixpath.normpath(mount.path) in _HOME_OR_ABOVE]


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
        and not _is_open_to_all(pod)
    ):
        yield finding(
            "a fresh work volume belongs to root, and without an fsGroup the runner cannot write to it",
            at=pod.scale_set.mode.origin,
            hint=f"give the runner pod securityContext: {{fsGroup: {RUNNER_USER}}}",
        )


def _is_open_to_all(pod: RunnerPod) -> bool:
    work = pod.template.volumes.get("work")
    name = str(work.get(*_CLASS)) if work else ""
    classes = (shown.root for shown in pod.store.shown() if (shown.kind, shown.name.data) == ("StorageClass", name))
    return any(_OPEN_TO_ALL.search(text) for text in (name, *(str(root.get("provisioner")) for root in classes)))


@rule("first-job-fails", on=RunnerPod)
def kubelet_cannot_tell_the_user(pod: RunnerPod) -> Iterator[Finding]:
    """An image that is called like GitHub's is built on it, and mostly keeps its user."""
    template = pod.template
    every = (one for one in (*template.init_containers, *template.containers) if "actions-runner" in (one.image or ""))
    nameless = (one for one in every if template.user_of(one).value is None and template.forbids_root(one).value)
    for origin, container in {template.forbids_root(one).origin: one for one in nameless}.items():
        is_githubs = has_githubs_image(container)
        image, severity = ("GitHub's image", ERROR) if is_githubs else ("an image that is built on GitHub's", WARNING)
        message = f"{image} gives its user by name, so the kubelet cannot tell that it is not root"
        yield finding(message, at=origin, hint=f"add runAsUser: {RUNNER_USER} beside it", severity=severity)


@rule("first-job-may-fail", on=RunnerPod)
def claim_has_no_class(pod: RunnerPod) -> Iterator[Finding]:
    for volume in pod.template.volumes.values():
        if volume.get(*_CLASS) == "":
            message = "an empty storageClassName switches provisioning off, so each new claim waits for a free volume"
            yield finding(message, at=volume.at(*_CLASS), hint="name a class, or remove the key to get the default one")


@rule("first-job-may-fail", on=RunnerPod)
def sidecar_is_in_the_wrong_list(pod: RunnerPod) -> Iterator[Finding]:
    for container in pod.template.containers:
        if container.source.get("restartPolicy") == "Always":
            message = "restartPolicy: Always makes a sidecar only under initContainers, and here the pod is refused"
            yield finding(message, at=container.source.at("name"), hint="move the container there")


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


@rule("first-job-may-fail", on=RunnerPod)
def job_pod_lacks_the_tolerations(pod: RunnerPod) -> Iterator[Finding]:
    """Through the scheduler, the hook gives the job pod an affinity for the runner's node, and nothing else."""
    if pod.mode != "kubernetes" or not uses_the_scheduler(pod.template):
        return
    if any(pod.job.needs.alternatives) if pod.job else template_path(pod.template):
        return  # its own affinity replaces the hook's, or its template is not known
    tolerated = {toleration.key for toleration in pod.job.needs.tolerations} if pod.job else set()
    for toleration in pod.template.spec["tolerations"]:
        key = toleration.get("key", default="")
        is_needed = key and toleration.get("effect") != "PreferNoSchedule" and not key.startswith("node.kubernetes.io/")
        if is_needed and tolerated.isdisjoint((key, "")):
            yield finding(
                f"the job pod goes through the scheduler to the runner's node, and does not tolerate the taint {key}",
                at=toleration.at("key"),
                hint="give the job pod's template the same tolerations",
            )
            return
