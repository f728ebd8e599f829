"""What a def and its cluster say about a scale set."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from fleetgen.documents.node import YamlNode
from fleetgen.engines import require_settings
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.machine import STRICT_POLICIES
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.runner import DerivedName, EngineValues, Runner, slug

HOOK_MODES = ("kubernetes", "kubernetes-novolume")
"""The modes in which a container hook creates a pod for each job."""
LONGEST_NAME = 45
_BY_DEFAULT = YamlNode(True)
_CHART_MODES = {"chart-dind": "dind", **{mode: mode for mode in HOOK_MODES}}


class ScaleSetSettings(Struct, frozen=True):
    name: str
    namespace: str
    release_namespace: str
    url: str
    group: str
    mode: str
    has_job_pod: bool
    """Whether fleetgen renders a template for the hook, so that the def describes the job pod."""
    is_bare: bool
    needs_exclusive_cpus: bool
    """Whether it pins its CPUs, or its nodes must align them with its accelerators."""
    block: YamlNode
    """`arc-runners`, for the def's module."""

    @classmethod
    @lru_cache(maxsize=1024)
    def of(cls, runner: Runner) -> "ScaleSetSettings":
        keys, block = runner.source, runner.settings.entries()["arc-runners"]
        url, mode = keys.get("github_config_url"), keys.get("container_mode")
        group = keys.get("runner_group") + ("-release-runners" if runner.release else "")
        return cls(
            name=keys.get("scale_set_name") or block.get("runner_name_prefix") + runner.name,
            namespace=keys.get("namespace"),
            release_namespace=keys.get("release_namespace") or keys.get("namespace"),
            url=url,
            group="default" if is_repository(url) and not keys.get("bare") else group,  # a repository has no groups
            mode=mode,
            has_job_pod=mode in HOOK_MODES and keys.get("job_pod"),
            is_bare=keys.get("bare"),
            needs_exclusive_cpus=not keys.get("bare") and bool(runner.affinity or _has_strict_nodes(runner)),
            block=block,
        )

    @property
    def chart_mode(self) -> str | None:
        return _CHART_MODES.get(self.mode)

    def wanted(self, key: str) -> YamlNode | None:
        """Returns a setting of `arc-runners` unless it is false. A bare def gets it only if the user set it."""
        node = self.block.child(key)
        return node if node and node.value is not False and (node.place or not self.is_bare) else None

    @property
    def limit_range(self) -> YamlNode | None:
        """The setting, if the def brings a LimitRange. Only one can give limits to the hook's own init container."""
        if not self.has_job_pod:
            return None
        if self.block.child("limit_range"):
            return self.wanted("limit_range")
        return _BY_DEFAULT if self.needs_exclusive_cpus and self.mode == "kubernetes-novolume" else None


def _has_strict_nodes(runner: Runner) -> bool:
    return any(pool.source.get("topology_manager_policy") in STRICT_POLICIES for pool in runner.pools)


def is_repository(url: str) -> bool:
    scope = url.rstrip("/").split("/")[3:]
    return len(scope) == 2 and scope[0] != "enterprises"


def runner_fleet(runner: Runner) -> YamlNode | None:
    """The fleet for runner pods, if they do not run beside their jobs. Without a provisioner there are no fleets."""
    return runner.settings.child("arc-runners", "runner_fleet") if runner.fleet else None


def group_origin(runner: Runner) -> Origin:
    """The line that sets its runner group; its cluster, if none does."""
    return runner.source.entries()["runner_group"].origin or runner.settings.at()


def release_name(runner: Runner) -> str:
    name: str = runner.source.get("release_name") or f"arc-{slug(runner.name)}"
    return name


def values_file(runner: Runner) -> str:
    return f"values/{runner.name}.yaml"


def resolve(runner: Runner) -> EngineValues:
    needs_volume = runner.source.get("container_mode") == "kubernetes" and not _has_own_volume(runner)
    needed = ["github_config_url", "github_secret_name", *["work_volume"] * needs_volume]
    require_settings(
        runner, "ARC runners", "arc.chart_version", *(f"arc-runners.{k}" for k in needed if not runner.sets(k))
    )
    settings = ScaleSetSettings.of(runner)
    volume = runner.source.child("work_volume") if settings.mode == "kubernetes" else None
    if volume and not (volume.get("accessModes") and volume.get("resources", "requests", "storage")):
        hint = "write at least {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}"
        raise FindingError(
            "missing-key/arc-settings", "work_volume needs its access modes and its size", volume.at(), hint
        )
    if runner.source.get("os") == "windows":
        _check_windows(runner, settings)
    naming = (
        {"scale_set_name": settings.name}
        if runner.sets("scale_set_name")
        else {"runner_name_prefix": settings.name.removesuffix(runner.name)}
    )
    templates = blocks("template", *blocks("values", settings.block, runner.written))
    return EngineValues(
        label=settings.name,
        summary=f"Jobs reach it as {settings.name}, in the group {settings.group} of {settings.url}",
        variables={
            "scale_set_name": settings.name,
            "release_name": release_name(runner),
            "runner_group": settings.group,
        },
        identity={**naming, "github_config_url": settings.url.rstrip("/")},
        inherited_pods=(*blocks("pod", settings.block), *(() if settings.has_job_pod else templates)),
        names=(DerivedName("the scale set", settings.name, LONGEST_NAME),),
        unsupported=tuple(_unsupported(runner, settings)),
    )


def _has_own_volume(runner: Runner) -> bool:
    layers = runner.settings.child("arc-runners"), runner.written
    values = blocks("values", *layers)
    runner_pods = [*blocks("template", *values), *([] if runner.source.get("job_pod") else blocks("pod", *layers))]
    volumes = (volume for pod in runner_pods for volume in pod.items("spec", "volumes"))
    return any(one.child("containerMode") for one in values) or any(one.get("name") == "work" for one in volumes)


def _check_windows(runner: Runner, settings: ScaleSetSettings) -> None:
    if settings.mode != "none":
        message = f"container_mode {settings.mode} works only on Linux"
        raise FindingError("unsupported-by-engine", message, runner.at("os"), "set container_mode: none in this def")
    if not runner.sets("image"):
        message = "a Windows runner needs its own image: GitHub publishes one for Linux only"
        raise FindingError("missing-key/arc-settings", message, runner.at("os"), "set image")


def _unsupported(runner: Runner, settings: ScaleSetSettings) -> Iterator[tuple[tuple[str, ...], str, str]]:
    if settings.has_job_pod:
        yield ("image",), f"in {settings.mode} mode the workflow sets the image", "use container: there"
    if settings.mode != "dind":
        yield ("docker",), f"in {settings.mode} mode fleetgen renders no Docker daemon", "set container_mode: dind"
    if settings.mode != "kubernetes":
        yield (
            ("work_volume",),
            f"in {settings.mode} mode there is no claim for the work",
            "set container_mode: kubernetes",
        )
    if runner.hosts > 1:
        reason = f"an ARC runner is one pod, and this slice has {runner.hosts} hosts"
        yield ("tpu_topology",), reason, "choose a topology of one host, or engine: ray"
