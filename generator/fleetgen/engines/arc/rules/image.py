"""What the runner's image needs, whatever it is called: a command that starts it, its own files, and its variables."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath

from fleetgen.documents.unknowns import is_vague
from fleetgen.engines.arc.chart import RUN
from fleetgen.engines.arc.hook import JOB
from fleetgen.engines.arc.rules.versions import has_githubs_image
from fleetgen.engines.arc.scale_set import RunnerPod, WrittenPod
from fleetgen.kubernetes.pod_template import Container
from fleetgen.model.finding import Finding
from fleetgen.model.labels import OS_LABEL
from fleetgen.model.regex import regex
from fleetgen.model.text import nearest
from fleetgen.rules.registry import finding, rule

_HOME = PurePosixPath(RUN[0]).parent
_STOCK_IMAGE = regex(
    r"(?:(?:[^/]+/)?library/|docker\.io/)?(busybox|alpine|ubuntu|debian|docker|bash|fedora|python|node|golang)(?:[:@].*)?"
)
_COPIED_FROM = regex(rf"\b(?:cp|rsync)(?: +-[-\w=]+)* +[\"']?({_HOME}(?:/[\w./-]*)?)")
_STARTS_A_RUNNER = regex(r"\brun(?:-helper)?\.(?:sh|cmd)\b|Runner\.Listener")
_OF_THE_HOOK = ("CLAIM_NAME", "CONTAINER_HOOK_TEMPLATE", "IMAGE", "KUBERNETES_NAMESPACE", "POD_NAME")
_VARIABLES = {
    *(f"ACTIONS_RUNNER_{name}" for name in (*_OF_THE_HOOK, "PREPARE_JOB_TIMEOUT_SECONDS", "USE_KUBE_SCHEDULER")),
    *(f"ACTIONS_RUNNER_{name}" for name in ("CONTAINER_HOOKS", "REQUIRE_JOB_CONTAINER", "ACTION_ARCHIVE_CACHE")),
    *(f"ACTIONS_RUNNER_{name}" for name in ("HOOK_JOB_STARTED", "HOOK_JOB_COMPLETED", "PRINT_LOG_TO_STDOUT")),
    *("RUNNER_ALLOW_RUNASROOT", "RUNNER_MANUALLY_TRAP_SIG", "RUNNER_UPDATE_CA_CERTS"),
    "RUNNER_WAIT_FOR_DOCKER_IN_SECONDS",
}
"""Those that the runner and its hook read in their own container."""
_OF_JOBS_TOO = ("RUNNER_ALLOW_RUNASROOT", "RUNNER_UPDATE_CA_CERTS")
_A_TYPO = 0.9


def _is_mounted(container: Container, path: str) -> bool:
    return any(PurePosixPath(path).is_relative_to(mount.path) for mount in container.mounts)


@rule("first-job-fails", on=RunnerPod)
def starts_no_runner(pod: RunnerPod) -> Iterator[Finding]:
    """A list of containers replaces the chart's default, with its command."""
    runner = pod.runner_container
    if has_githubs_image(runner) and not runner.words:
        message = "GitHub's image does not start the runner by itself, so without a command the pod ends at once"
        yield finding(message, at=runner.source.at("image"), hint=f"give the runner container command: [{RUN[0]}]")


@rule("first-job-may-fail", on=RunnerPod)
def own_image_has_no_command(pod: RunnerPod) -> Iterator[Finding]:
    runner = pod.runner_container
    if runner.words or has_githubs_image(runner) or pod.template.node_selector.get(OS_LABEL) == "windows":
        return
    if not pod.store.builds_an_entry_point():
        yield finding(
            "the runner container has no command, and an image that is built on GitHub's starts no runner by itself",
            at=runner.source.at("name"),
            hint=f"give it command: [{RUN[0]}], or the image's own entry point",
        )


@rule("first-job-may-fail", on=RunnerPod)
def command_starts_no_runner(pod: RunnerPod) -> Iterator[Finding]:
    """A script in a volume may do anything."""
    runner = pod.runner_container
    script = " ".join(runner.words)
    if runner.words in ([], RUN) or not has_githubs_image(runner) or "$" in script or is_vague(script):
        return
    if any(_is_mounted(runner, path) for path in re.findall(r"/[\w./-]+", script) if _looks_like_a_program(path)):
        return
    program, given = PurePosixPath(runner.words[0]), runner.source["command" if runner.command else "args"]
    if not _STARTS_A_RUNNER.search(script):
        yield finding("this command never starts the runner", at=given.at(), hint=f"end it with {RUN[0]}")
    elif program.is_absolute() and program.name == "run.sh" and program.parent != _HOME:
        yield finding(f"GitHub's image has no {program}", at=given.at(), hint=f"write {RUN[0]}")


def _looks_like_a_program(path: str) -> bool:
    return PurePosixPath(path).suffix in ("", ".sh", ".bash", ".py")


@rule("first-job-fails", on=RunnerPod)
def image_lacks_the_runners_files(pod: RunnerPod) -> Iterator[Finding]:
    for container in (*pod.template.init_containers, *pod.template.containers):
        if stock := _STOCK_IMAGE.fullmatch(container.image or ""):
            paths = RUN if container.words[:1] == RUN else _COPIED_FROM.findall(" ".join(container.words))
            if path := next((path for path in paths if not _is_mounted(container, path)), None):
                yield finding(
                    f"the image {stock[1]} has no {path.rstrip('/.')}, so the container {container.name} fails",
                    at=container.source.at("image"),
                    hint="use an image that is built on GitHub's actions-runner",
                )


@cache
def _misspelt(name: str) -> str | None:
    return None if name in _VARIABLES else nearest(name, _VARIABLES, _A_TYPO)


@rule("leads-nowhere", on=WrittenPod)
def variable_is_not_the_runners(pod: WrittenPod) -> Iterator[Finding]:
    if not (main := pod.template.container(pod.main)):
        return
    for name in (item["name"] for item in main.source["env"] if "RUNNER" in item.get("name")):
        if pod.main == JOB and name.data in _VARIABLES and name.data not in _OF_JOBS_TOO:
            yield finding(
                f"{name.data} is read in the runner container, and here it reaches only the job's",
                at=name.at(),
                hint="set it under values.template.spec, in the container runner",
                hint_without_defs="move it to the container runner, in the chart's values",
            )
        elif (meant := _misspelt(name.data)) and not main.variable(meant):
            yield finding(f"the runner reads {meant}, and not {name.data}", at=name.at(), hint=f"write {meant}")


@rule("first-job-may-fail", on=RunnerPod)
def image_is_not_a_scale_sets(pod: RunnerPod) -> Iterator[Finding]:
    image, at = pod.runner_container.image or "", pod.runner_container.source.at
    if re.match(r"ghcr\.io/actions/actions-runner:v[0-9]", image):
        yield finding("the tags of GitHub's image have no v", at=at("image"), hint=f"write {image.replace(':v', ':')}")
    elif re.search(r"(?:summerwind|actions-runner-controller)/actions-runner(?:-dind[-\w]*)?(?:[:@]|$)", image):
        message = "this image is for the older actions-runner-controller, and cannot register with a scale set"
        hint = "use ghcr.io/actions/actions-runner, or an image that is built on it"
        yield finding(message, at=at("image"), hint=hint)
