"""What a cluster says about Ray, and which version of it an image has."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from fleetgen.model.finding import Finding, Origin, Related, Sourced, Subject
from fleetgen.model.version import Version, parse_version
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import finding, rule

FIRST_WITH_LABELS = Version(2, 45, 0)
"""Before this version, `ray start` takes labels only as JSON, and aborts on those that KubeRay passes."""
_RAYS_IMAGE = re.compile(r"(?:.*/)?(?:rayproject|anyscale)/ray(?:-\w+)?:(?P<tag>[^@]*)(?:@.*)?")


class WorkerGroup(Subject, Struct, frozen=True, kw_only=True, eq=False):
    image: Sourced[str | None]
    head_image: Sourced[str | None]
    labels: Sourced[dict[str, str]]
    owner: Origin | None


def ray_version(image: str | None) -> Version | None:
    found = _RAYS_IMAGE.fullmatch(image or "")
    return parse_version(found["tag"]) if found else None


def _python_version(image: str | None) -> str | None:
    found = _RAYS_IMAGE.fullmatch(image or "") and re.search(r"-py3([0-9]+)", image or "")
    return f"3.{found[1]}" if found else None


@rule("first-job-fails", on=WorkerGroup)
def differs_from_its_head(group: WorkerGroup) -> Iterator[Finding]:
    for what, version in (("Ray", ray_version), ("Python", _python_version)):
        ours, theirs = version(group.image.value), version(group.head_image.value)
        if ours and theirs and ours != theirs:
            yield finding(
                f"the workers have {what} {ours}, and cannot join a head with {theirs}",
                at=group.image.origin,
                related=[Related(group.head_image.origin, "the head's image")],
                hint="give both images the same version, or set ray.image in the defs, with a module for each version",
            )


@rule("first-job-fails", on=WorkerGroup)
def is_too_old_for_labels(group: WorkerGroup) -> Iterator[Finding]:
    if group.labels.value and (version := ray_version(group.image.value)) and version < FIRST_WITH_LABELS:
        message = f"Ray {version} aborts on the labels of its group"
        yield finding(message, at=group.image.origin, hint=f"use Ray {FIRST_WITH_LABELS} or later")


class RayClusterSettings(NamedTuple):
    """Each field has the name of its key under `ray`."""

    namespace: str
    version: str | None
    """None leaves it to the image's tag."""
    head: Mapping[str, object]

    @classmethod
    def of(cls, runner: Runner) -> "RayClusterSettings":
        block = runner.source.entries()["ray"]
        return cls(block.get("namespace"), block.get("version"), block.get("head"))
