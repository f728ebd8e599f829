"""Whether the charts of a scale set and of its controller can be fetched and applied as they are named."""

import re
from collections.abc import Iterator

from fleetgen.delivery.release import Release
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.chart import PUBLISHED_AT
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.model.finding import Finding
from fleetgen.model.regex import regex
from fleetgen.model.version import parse_version
from fleetgen.rules.registry import WARNING, finding, rule

_WITHOUT_THEM = regex(r"(?:oci://ghcr\.io/actions|https://actions-runner-controller\.github\.io)(?:/|$)")
_OF_THE_OLDER_CONTROLLER = range(20, 28)


def _releases(scale_set: ScaleSet) -> Iterator[Release]:
    if not scale_set.release.is_rendered:
        yield scale_set.release
    yield from (controller.installed for controller in scale_set.controllers if controller.installed)


@rule("invalid-value", on=ScaleSet)
def chart_is_not_there(scale_set: ScaleSet) -> Iterator[Finding]:
    for release in _releases(scale_set):
        address, right = (release.address or "").rstrip("/"), f"{PUBLISHED_AT}/{release.chart.name}"
        if is_unknown(address):
            continue
        if _WITHOUT_THEM.match(address) and re.split("[:@]", address.removeprefix(right))[0]:
            yield finding(f"there is no chart at {address}", at=release.version.at(), hint=f"take it from {right}")
        elif address == right and release.version and not is_unknown(version := str(release.version.data)):
            yield from _faults_of_a_tag(release, version)


def _faults_of_a_tag(release: Release, version: str) -> Iterator[Finding]:
    number, at = parse_version(version), release.version.at()
    if number and number.major == 0 and number.minor in _OF_THE_OLDER_CONTROLLER:
        message = f"{version} is a version of the older actions-runner-controller, and not of this chart"
        yield finding(message, at=at, hint="choose a version of gha-runner-scale-set", severity=WARNING)
    elif number and (version.startswith("v") or "@" in version) and release.takes_a_tag:
        message = f"the chart has no tag {version}"
        yield finding(message, at=at, hint=f"write {number}; a digest has a field of its own", severity=WARNING)


@rule("controller-mismatch", on=ScaleSet)
def crds_are_too_large(scale_set: ScaleSet) -> Iterator[Finding]:
    """Client-side apply copies an object into an annotation, which holds 256 KiB."""
    for release in (controller.installed for controller in scale_set.controllers if controller.installed):
        if where := release.applies_crds_client_side:
            message = "the controller's CRDs are too large for a client-side apply, so the sync fails"
            yield finding(message, at=where.at(), hint="add ServerSideApply=true to syncPolicy.syncOptions")
