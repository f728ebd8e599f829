"""What a def and its cluster say about a scale set."""

from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.engines import require_settings
from fleetgen.model.finding import FindingError
from fleetgen.project.runner import DerivedName, EngineValues, Runner, slug

HOOK_MODES = ("kubernetes", "kubernetes-novolume")
"""Those in which a container hook creates a pod for each job."""
LONGEST_NAME = 45
_REQUIRED = ("arc.chart_version", "arc-runners.github_config_url", "arc-runners.github_secret_name")


class ScaleSetSettings(NamedTuple):
    name: str
    namespace: str
    url: str
    group: str
    mode: str
    block: YamlNode
    """`arc-runners`, for the def's module."""

    @classmethod
    def of(cls, runner: Runner) -> "ScaleSetSettings":
        block = runner.settings.entries()["arc-runners"]
        url = block.get("github_config_url")
        group = runner.source.get("runner_group") + ("-release-runners" if runner.release else "")
        name = block.get("runner_name_prefix") + runner.name
        group = "default" if is_repository(url) else group  # a repository has no runner groups
        return cls(name, block.get("namespace"), url, group, runner.source.get("container_mode"), block)

    @property
    def has_job_pods(self) -> bool:
        return self.mode in HOOK_MODES


def is_repository(url: str) -> bool:
    scope = url.rstrip("/").split("/")[3:]
    return len(scope) == 2 and scope[0] != "enterprises"


def runner_fleet(runner: Runner) -> YamlNode | None:
    """Where the runner pods go, if not beside their jobs. Without a provisioner there are no fleets."""
    return runner.settings.child("arc-runners", "runner_fleet") if runner.fleet else None


def release_name(runner: Runner) -> str:
    return f"arc-{slug(runner.name)}"


def values_file(runner: Runner) -> str:
    return f"values/{runner.name}.yaml"


def resolve(runner: Runner) -> EngineValues:
    needs_volume = runner.source.get("container_mode") == "kubernetes"
    require_settings(runner, "ARC runners", *_REQUIRED, *["arc-runners.work_volume"] * needs_volume)
    own = ScaleSetSettings.of(runner)
    volume = own.block.child("work_volume") if needs_volume else None
    if volume and not (volume.get("accessModes") and volume.get("resources", "requests", "storage")):
        hint = "write at least {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}"
        raise FindingError("missing-key", "work_volume needs its access modes and its size", volume.at(), hint)
    unsupported = []
    if own.has_job_pods:
        unsupported.append((("image",), f"in {own.mode} mode the workflow sets the image", "use container: there"))
    if runner.hosts > 1:
        reason = f"an ARC runner is one pod, and this slice has {runner.hosts} hosts"
        unsupported.append((("tpu_topology",), reason, "choose a topology of one host, or engine: ray"))
    prefix = own.name.removesuffix(runner.name)
    return EngineValues(
        label=own.name,
        summary=f"Jobs reach it as {own.name}, in the group {own.group} of {own.url}",
        variables={"scale_set_name": own.name, "runner_group": own.group},
        identity={"runner_name_prefix": prefix, "runner_group": own.group, "github_config_url": own.url.rstrip("/")},
        names=(DerivedName("the scale set", own.name, LONGEST_NAME),),
        unsupported=tuple(unsupported),
    )
