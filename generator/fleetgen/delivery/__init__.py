"""The ways to install a Helm release. A module that has `WAYS` adds some. Nothing here knows a particular chart."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

from msgspec.structs import replace

from fleetgen.delivery.helm import dependencies
from fleetgen.delivery.limits import within_limits
from fleetgen.delivery.release import Installation, Release
from fleetgen.delivery.writable import Writable
from fleetgen.documents.document import Document, Fragment
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart, names_chart
from fleetgen.model.finding import FindingError, RefusedError

Some = TypeVar("Some", bound=Installation)


@cache
def ways() -> list[type[Release]]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return [way for module in modules for way in getattr(module, "WAYS", ())]


def writable(tool: str) -> type[Writable]:
    return next(way for way in ways() if way.tool == tool and issubclass(way, Writable))


def find_releases(store: ObjectStore, chart: Chart, *own_ways: type[Release]) -> Iterator[Release]:
    """The chart's releases. In a project's output, where the chart may have any name, it is all releases."""
    found = _read(store, chart, sorted([*ways(), *own_ways], key=lambda way: way.is_last_resort))
    for release in found if store.is_whole else within_limits(store, found):
        store.found_values.append(release.values)
        given = {key: value for key, value in store.given.items() if value and not getattr(release, key)}
        yield replace(release, **{key: Document(value, release.holder.at()).root for key, value in given.items()})


def _read(store: ObjectStore, chart: Chart, in_order: Iterable[type[Release]]) -> Iterator[Release]:
    for declared in (declared for way in in_order for declared in way.declared(store, chart)):
        try:
            if store.is_whole or chart.is_at(declared.address):
                yield declared.read()
        except RefusedError:
            continue
        except FindingError as error:
            store.report_unread(error.finding, declared.version.document.owners)
            if error.finding.rule == "input-limit":
                return


def versions_of(store: ObjectStore, chart: Chart, other: str) -> list[Fragment]:
    """The version of each release of another chart, which `chart` needs."""
    declared = (declared for way in ways() if not way.is_last_resort for declared in way.declared(store, chart))
    parents = (root for file, root in store.documents() if file.rpartition("/")[2] == "Chart.yaml")
    versions = [release.version for release in declared if names_chart(release.address, other)]
    versions += (dependency["version"] for parent in parents for dependency in dependencies(parent, other))
    return list(filter(None, versions))


def live(found: Sequence[Some]) -> list[Some]:
    """Leaves out templates, what is switched off, and objects that another of the releases renders."""
    declared = {(one.name, one.namespace) for one in found if not one.release.is_rendered}
    return [
        one
        for one in found
        if not (one.release.switched_off or one.release.is_a_template)
        and not (one.release.is_rendered and (one.name, one.namespace) in declared)
    ]
