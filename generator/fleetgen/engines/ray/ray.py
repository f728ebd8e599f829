"""What Ray itself is like: its images, and what it calls each kind of accelerator."""

import re

from fleetgen.model.regex import regex
from fleetgen.model.version import Version, parse_version

FIRST_WITH_LABELS = Version(2, 45, 0)
"""Before this version, `ray start` takes labels only as JSON, and aborts on those that KubeRay passes."""
CPUS, GPUS, RESOURCES = "num-cpus", "num-gpus", "resources"
GPU, TPU = "GPU", "TPU"
PRELOADED = "RAY_preload_python_modules"

_RAYS_IMAGE = regex(r"(?:.*/)?(?:rayproject|anyscale)/ray(?:-\w+)?:(?P<tag>[^@]*)(?:@.*)?")
_ACCELERATORS = {
    GPU: r".*gpu|nvidia\.com/(?:mig-.*|gpu\.shared)|gpu\.intel\.com/(?:i915|xe)",
    TPU: r"google\.com/tpu",
    "neuron_cores": r"aws\.amazon\.com/neuron(?:core|device)?",
    "HPU": r"habana\.ai/gaudi",
    "NPU": r"huawei\.com/Ascend.*",
    "MLU": r"cambricon\.com/mlu.*",
    "RBLN": r"rebellions\.ai/.*",
    "FURIOSA": r"furiosa\.ai/.*",
    "MBLT": r"mobilint\.com/.*",
    "TTNPU": r"tenstorrent\.com/.*",
}


def ray_version(image: str | None) -> Version | None:
    """The tag of any other image is its team's own version."""
    found = _RAYS_IMAGE.fullmatch(image or "")
    return parse_version(found["tag"]) if found else None


def python_version(image: str | None) -> str | None:
    found = _RAYS_IMAGE.fullmatch(image or "") and re.search(r"-py3([0-9]+)", image or "")
    return f"3.{found[1]}" if found else None


def rays_name(resource: str) -> str | None:
    """For a resource of Kubernetes. None if Ray assigns no such accelerator."""
    return next((name for name, pattern in _ACCELERATORS.items() if re.fullmatch(pattern, resource)), None)


def is_seen_by_the_autoscaler(resource: str) -> bool:
    """It has to be told of any other, or no task that asks for one starts a worker."""
    return resource.endswith("gpu") or rays_name(resource) == TPU


def declaration(name: str, count: int) -> dict[str, str]:
    """The start parameter for an accelerator. The shell and the autoscaler both take the outer quotes off."""
    return {GPUS: str(count)} if name == GPU else {RESOURCES: f"""'{{"{name}": {count}}}'"""}
