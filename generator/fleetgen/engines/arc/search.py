"""Finds the scale sets in a store, however they are delivered."""

from collections.abc import Iterator

from fleetgen.delivery import find_releases
from fleetgen.delivery.release import Release
from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.manifests import RunnerSet
from fleetgen.engines.arc.scale_set import REQUIRED, ScaleSet
from fleetgen.engines.arc.values import VALUES_SCHEMA, known_keys
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart

_TYPICAL_KEYS = frozenset(
    {*REQUIRED, "runnerScaleSetName", "containerMode", "listenerTemplate", "maxRunners", "minRunners"}
)


def _are_values(root: Fragment, is_named: bool) -> bool:
    """Another tool's settings may have one of these keys among many of its own."""
    keys = root.entries().keys()
    is_mostly_known = 2 * len(keys & known_keys(VALUES_SCHEMA)) >= len(keys)
    has_a_runner = any(container.get("name") == "runner" for container in root["template"]["spec"]["containers"])
    return bool(keys & _TYPICAL_KEYS or has_a_runner) and (is_mostly_known or is_named or keys >= {*REQUIRED})


CHART = Chart(
    name="gha-runner-scale-set",
    kinds=RunnerSet.kinds,
    telling_key="githubConfigUrl",
    credential_key="githubConfigSecret",
    typical_keys=_TYPICAL_KEYS,
    words=(
        "githubConfig",
        "runnerScaleSetName",
        "containerMode",
        "axRunners",
        "inRunners",
        "/home/runner/run.sh",
        "$job",
        "gha-rs-",
    ),
    older_group="actions.summerwind.dev",
    older_kinds=("RunnerDeployment", "RunnerSet"),
    are_its_values=_are_values,
)


def find_scale_sets(store: ObjectStore) -> Iterator[ScaleSet]:
    """In a project's output, these include the releases of other charts that a site adds. They have no `url`."""
    declared: list[Release] = []
    names_by_values: dict[str, list[str]] = {}
    for release in find_releases(store, CHART, RunnerSet):
        if release.is_last_resort:
            while declared:
                names_by_values.setdefault(repr(declared[-1].values.data), []).append(declared.pop().name)
            if any(_is_a_copy(release, name) for name in names_by_values.get(repr(release.values.data), ())):
                continue
        else:
            declared.append(release)
        if release.values.data or not release.is_a_template:
            yield ScaleSet(release)


def _is_a_copy(bare: Release, name: str) -> bool:
    """fleetgen's own output has a values file beside each Application. Under another name, it is another scale set."""
    return bool(bare.values["runnerScaleSetName"]) or name in (bare.name, f"arc-{bare.name}")
