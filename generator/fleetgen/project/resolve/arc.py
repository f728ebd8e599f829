"""A runner as a GitHub Actions scale set."""

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import FindingError
from fleetgen.model.machine import Demand
from fleetgen.model.resources import PODS, Resources
from fleetgen.project.engines import DIND_RESOURCES, RUNNER_RESOURCES, SMALL_RESOURCES, Pod, ScaleSet, SidePod
from fleetgen.project.load.inputs import Definition
from fleetgen.project.resolve.context import ClusterContext
from fleetgen.project.resolve.draft import Draft
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.resolve.placement import located, on_fleet, on_own_nodes
from fleetgen.project.resolve.pods import build_pod, container, demand_of
from fleetgen.project.runner import slug

_REQUIRED = (("arc", "chart_version"), ("arc-runners", "github_config_url"), ("arc-runners", "github_secret_name"))


def limited_namespace(site: ClusterContext, definition: Definition) -> str | None:
    """The namespace that this def brings a LimitRange to. Its defaults then apply to every pod there."""
    written, settings = site.shared.pick(definition, site.id), site.module_sources[definition.module.name]
    mode = written.get("container_mode", default=settings.get("arc-runners", "container_mode"))
    wanted = written.get("engine", default="arc") == "arc" and settings.get("arc-runners", "limit_range")
    return settings.get("arc-runners", "namespace") if wanted and str(mode).startswith("kubernetes") else None


def resolve_scale_set(draft: Draft) -> tuple[ScaleSet, Demand, SidePod | None]:
    block = draft.settings.entries()["arc-runners"]
    mode = draft.source.get("container_mode")
    needed = [*_REQUIRED, ("arc-runners", "work_volume")] if mode == "kubernetes" else _REQUIRED
    if missing := [".".join(path) for path in needed if not draft.settings.child(*path)]:
        raise draft.missing(missing, "ARC runners")
    namespace = block.get("namespace")
    limited = namespace in draft.site.limited_namespaces
    defaults = Resources.of(SMALL_RESOURCES if limited else {})
    runner_pod, job_pod, side_pod = _pods(draft, block, mode, defaults)

    beside = {"job overhead": Resources.of(block.get("job_overhead", default={}))}
    if job_pod and not side_pod:
        beside["the runner pod"] = runner_pod.requests + {PODS: 1}
    # The hook adds an init container without resources, and only a LimitRange makes up for that.
    guaranteed = True if limited or mode != "kubernetes-novolume" else None
    demand = demand_of(draft.size, job_pod or runner_pod, beside, guaranteed=guaranteed)

    scope = block.get("github_config_url").rstrip("/").split("/")[3:]
    per_repository = len(scope) == 2 and scope[0] != "enterprises"
    group = draft.source.get("runner_group") + ("-release-runners" if draft.release else "")
    volume = block.child("work_volume") if mode == "kubernetes" else None
    if volume and not (volume.get("accessModes") and volume.get("resources", "requests", "storage")):
        hint = "write at least {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}"
        raise FindingError("missing-key", "work_volume needs its access modes and its size", volume.at(), hint)
    scale_set = ScaleSet(
        name=block.get("runner_name_prefix") + draft.name,
        release=f"arc-{slug(draft.name)}",
        namespace=namespace,
        url=block.get("github_config_url"),
        secret=block.get("github_secret_name"),
        per_repository=per_repository,
        group="default" if per_repository else group,  # a repository has no runner groups
        mode=mode,
        image=block.get("runner_image") if job_pod else draft.source.get("image", default=block.get("runner_image")),
        limit_range=limited,
        work_volume=volume.data() if volume else None,
        values=blocks("values", block, draft.written),
        runner_pod=runner_pod,
        job_pod=job_pod,
    )
    return scale_set, demand, side_pod


def _pods(draft: Draft, block: YamlNode, mode: str, defaults: Resources) -> tuple[Pod, Pod | None, SidePod | None]:
    """The runner pod, the job pod if there is one, and the runner pod again if it goes to other nodes."""
    over_work = blocks("pod", block, draft.written)
    over_runner = blocks("template", *blocks("values", block, draft.written))
    requests, place = draft.size.as_requests(), located(draft)
    if mode in ("none", "dind"):
        dind = [
            container("init-dind-externals", SMALL_RESOURCES),
            container("dind", DIND_RESOURCES, restartPolicy="Always"),
        ]
        inits = dind if mode == "dind" else []
        pod = build_pod("runner", requests, place, over_work + over_runner, init_containers=inits, defaults=defaults)
        return pod, None, None
    if mode == "kubernetes":  # the hook binds the job pod to the runner's node, so that pod is the one placed
        job_pod = build_pod("$job", requests, on_own_nodes(draft), over_work, defaults=defaults)
        return build_pod("runner", RUNNER_RESOURCES, place, over_runner, defaults=defaults), job_pod, None
    job_pod = build_pod("$job", requests, place, over_work, defaults=defaults)
    fleet = block.get("runner_fleet")
    elsewhere = on_fleet(draft, fleet)
    if not elsewhere.node_selector:
        beside_job = located(draft, as_group=False)
        return build_pod("runner", RUNNER_RESOURCES, beside_job, over_runner, defaults=defaults), job_pod, None
    runner_pod = build_pod("runner", RUNNER_RESOURCES, elsewhere, over_runner, defaults=defaults)
    return runner_pod, job_pod, SidePod("the runner pods", fleet, runner_pod, block.at("runner_fleet"))
