"""Whether a cluster's region has a type at all, whoever provides the nodes."""

from collections.abc import Iterator

from fleetgen.hardware import catalogue
from fleetgen.model.finding import Finding
from fleetgen.model.text import listed
from fleetgen.project.pool import Pool
from fleetgen.project.runner import Runner
from fleetgen.rules.registry import WARNING, finding, rule

_IF_NEWER = "if the region has it by now, accept this with allow"


@rule("not-offered", WARNING, on=Pool)
def not_offered(pool: Pool) -> Iterator[Finding]:
    """By the catalogue, the cluster's region does not offer the instance type, so no node of it comes.

    Add the region to the fleet's `exclude_regions`, or choose another type. Regions gain types over time: if this one
    has, accept the warning with `allow`.
    """
    if _lacks_all(region := pool.region, pool.instance_types):
        hint = f"choose another type, or add {region} to the fleet's exclude_regions; {_IF_NEWER}"
        yield finding(f"{region} does not offer {listed(pool.instance_types, 'or')}", at=pool.type_origin, hint=hint)


def _lacks_all(region: str | None, names: list[str]) -> bool:
    return all(catalogue.is_missing_from(region, name) for name in names)


@rule("not-offered", on=Runner)
def runners_type_is_not_offered(runner: Runner) -> Iterator[Finding]:
    region, name = runner.region, runner.instance_type
    is_reported = any(name in pool.instance_types and _lacks_all(region, pool.instance_types) for pool in runner.pools)
    if name and (runner.pools or not runner.fleet) and not is_reported and catalogue.is_missing_from(region, name):
        hint = f"choose another type for this cluster, or take {runner.module} out of its modules; {_IF_NEWER}"
        yield finding(f"{region} does not offer {name}", at=runner.at("instance_type"), hint=hint)
