"""A runner as a KubeRay worker group."""

import re

from fleetgen.model.resources import Resources
from fleetgen.project.engines import Pod, RayGroup, SidePod
from fleetgen.project.resolve.draft import Draft
from fleetgen.project.resolve.layers import blocks
from fleetgen.project.resolve.placement import located, on_fleet
from fleetgen.project.resolve.pods import build_pod
from fleetgen.project.runner import slug

_AUTOSCALER = Resources.of({"cpu": "500m", "memory": "512Mi"})  # the sidecar that KubeRay adds to the head


def resolve_ray(draft: Draft) -> tuple[RayGroup, Pod, SidePod | None]:
    ray = draft.source.entries()["ray"]
    image = draft.source.get("image", default=ray.get("image"))
    if image is None:
        raise draft.missing(["ray.image"], "Ray runners")
    head_image = draft.settings.get("ray", "image", default=image)
    fleet = ray.get("head", "node_fleet")
    place = on_fleet(draft, fleet)
    size = {"cpu": str(ray.get("head", "vcpu")), "memory": str(ray.get("head", "memory"))}
    head = build_pod("ray-head", size, place, blocks("pod", ray.child("head")))
    tagged = re.search(r":([0-9]+\.[0-9]+\.[0-9]+)[^/]*$", head_image)
    group = RayGroup(
        cluster=slug(draft.module),
        namespace=ray.get("namespace"),
        version=ray.get("version", default=tagged[1] if tagged else None),
        image=image,
        head_image=head_image,
        head=head,
        labels=_labels(draft),
    )
    worker = build_pod("ray-worker", draft.size.as_requests(), located(draft), blocks("pod", draft.written))
    if not place.node_selector:
        return group, worker, None
    with_autoscaler = head._replace(requests=head.requests + _AUTOSCALER)
    return group, worker, SidePod("the Ray head", fleet, with_autoscaler, ray.at("head", "node_fleet"))


def _labels(draft: Draft) -> dict[str, str]:
    """For a task's `label_selector`. A Ray label has one value, so a level with several names gets none."""
    places = {level: names[0] for level, names in draft.location.names.items() if len(names) == 1}
    return {draft.site.label(key): value for key, value in {"runner": draft.name, **places}.items()}
