"""The ways to install a Helm release. A module that has `WAYS` adds some. Nothing here knows a particular chart."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

from msgspec.structs import replace

from fleetgen.delivery.helm import dependencies
from fleetgen.delivery.release import Installation, Release
from fleetgen.delivery.writable import Writable
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding, FindingError, Origin, RefusedError
from fleetgen.model.mappings import grouped

Some = TypeVar("Some", bound=Installation)
MOST_SCALE_SETS = 1000
MOST_VALUES_IN_ONE = 20_000
MOST_VALUES_IN_ALL = 400_000
_MOST_ENTRIES = {"templates": 100, "dependencies": 1000}
"""The keys of a helmfile and of a Chart.yaml that are searched once for each release."""


@cache
def ways() -> list[type[Release]]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return [way for module in modules for way in getattr(module, "WAYS", ())]


def writable(tool: str) -> type[Writable]:
    return next(way for way in ways() if way.tool == tool and issubclass(way, Writable) and not way.is_a_template)


def find_releases(store: ObjectStore, chart: Chart, *own_ways: type[Release]) -> Iterator[Release]:
    """The chart's releases. In a project's output, where the chart may have any name, it is all releases."""
    found = _read(store, chart, sorted([*ways(), *own_ways], key=lambda way: way.is_last_resort))
    for release in found if store.is_whole else within_limits(store, found):
        store.found_values.append(release.values)
        given = {key: value for key, value in store.given.items() if value and not getattr(release, key)}
        place = {"applied_with": store.applied_with(release.holder), "is_left_out": store.is_left_out(release.holder)}
        release = replace(release, deployed_from=store.name, **place)
        yield replace(release, **{key: Document(value, release.holder.at()).root for key, value in given.items()})


def _read(store: ObjectStore, chart: Chart, in_order: Iterable[type[Release]]) -> Iterator[Release]:
    for declared in (declared for way in in_order for declared in way.declared(store, chart)):
        try:
            if store.is_whole or chart.is_at(declared.address):
                yield declared.read()
            elif chart.name in declared.address:  # the controller's values may look like the chart's
                store.set_aside(declared.values_files)
        except RefusedError:
            continue
        except FindingError as error:
            store.report_unread(error.finding, declared.version.document.owners)
            if error.finding.rule == "input-limit":
                return


def releases_of(store: ObjectStore, chart: Chart) -> Iterator[Release]:
    """For a chart that the runners only rely on. One that cannot be read is left out."""
    for declared in (declared for way in ways() if not way.is_last_resort for declared in way.declared(store, chart)):
        with suppress(RefusedError, FindingError):
            if chart.is_at(declared.address):
                yield declared.read()


def versions_needed(store: ObjectStore, chart: Chart) -> list[Fragment]:
    """Those of a chart on which the team's own charts depend."""
    parents = (root for file, root in store.documents() if file.rpartition("/")[2] == "Chart.yaml")
    return [needed["version"] for parent in parents for needed in dependencies(parent, chart.name) if needed["version"]]


def live(found: Sequence[Some]) -> list[Some]:
    """Leaves out templates, what is switched off or not listed, and objects that another of the releases renders."""
    found = [one for one in found if not one.release.is_left_out] or found
    # A script and a workflow may run the same command.
    alike = grouped((_as_installed(one.release), one) for one in found)
    found = [max(same, key=lambda one: not is_unknown(one.release.version.data)) for same in alike.values()]
    declared = {(one.name, one.namespace) for one in found if not one.release.is_rendered}
    return [
        one
        for one in found
        if not (one.release.switched_off or one.release.is_a_template or one.release.is_unrendered)
        and not (one.release.is_rendered and (one.name, one.namespace) in declared)
    ]


def _as_installed(release: Release) -> object:
    is_a_command = release.may_be_unused and not release.is_last_resort
    return (release.id, release.cluster, repr(release.values.data)) if is_a_command else release


def within_limits(store: ObjectStore, releases: Iterable[Release]) -> Iterator[Release]:
    """Stops at the first release that is past a limit. Those for files are not enough: many releases can use one."""

    def refuse(message: str, origin: Origin, hint: str = "name the files of one cluster at a time") -> None:
        store.report_unread(Finding("input-limit", message, origin, hint))

    for root in (root for _, root in store.documents() if root["releases"] or root["dependencies"]):
        for key, most in _MOST_ENTRIES.items():
            if isinstance(entries := root.get(key), dict | list) and len(entries) > most:
                refuse(f"there are more than {most:,} {key}", root.key_at(key), "split the file up")
                return
    in_all = 0
    for count, release in enumerate(releases, 1):
        in_all += (values := _count(release.values.data))
        if values > MOST_VALUES_IN_ONE:
            refuse(f"the release has more than {MOST_VALUES_IN_ONE:,} values", release.values.at(), "remove some")
        elif count > MOST_SCALE_SETS:
            refuse(f"there are more than {MOST_SCALE_SETS:,} scale sets", release.holder.at())
        elif in_all > MOST_VALUES_IN_ALL:
            refuse(f"the releases have more than {MOST_VALUES_IN_ALL:,} values together", release.holder.at())
        else:
            yield release
            continue
        return


def _count(data: Any) -> int:
    inner = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return 1 + sum(map(_count, inner))
