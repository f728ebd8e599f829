"""Helm by itself: values files that nothing names, and a chart that is a dependency of the team's own."""

import os
import re
from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from fleetgen.delivery.release import LONGEST_RELEASE_NAME, Declared, Release, address_of
from fleetgen.delivery.values import as_one
from fleetgen.documents.document import Fragment, without_nulls
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding, Origin, Severity, Unknown
from fleetgen.model.text import nearest, quoted

Some = TypeVar("Some", bound=Release)
_SUFFIXES = re.compile(r"(?i)(\.(ya?ml|json|tpl|tftpl|tmpl|gotmpl|j2|template))+$")


class ValuesFile(Release, frozen=True):
    tool, noun = "values", "values file"
    is_guessed = is_last_resort = True

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        for file, documents, is_named in store.unclaimed():
            whole = as_one(documents)
            root = Fragment(whole.document, (), without_nulls(whole.data))
            for release in _releases_in(store, chart, file, root, is_named=is_named):
                yield Declared(chart.name, release.version, partial(replace, release))

    def refusals(self, store: ObjectStore) -> Iterator[Finding]:
        if not store.is_in_utf8(self.file):
            message = "Helm 4 reads a values file only in UTF-8, and this one is not"
            yield Finding("yaml-syntax/encoding", message, Origin(self.file), "save it as UTF-8", Severity.WARNING)


WAYS = (ValuesFile,)


def _releases_in(store: ObjectStore, chart: Chart, file: str, root: Fragment, *, is_named: bool) -> Iterator[Release]:
    """Beside another chart's Chart.yaml, only the values that it passes on count."""
    unstated = Fragment(root.document, (), None)
    whole = ValuesFile(
        chart=chart,
        name=_release_name(file),
        named_at=None,
        namespace=unstated,
        version=unstated,
        values=root,
        holder=root,
        unknown=[Unknown("the values that `helm --set` or another file may add", Origin(file), is_a_layer=False)],
    )
    parent = store.chart_in(root, "")
    needed = dependencies(parent, chart.name) if parent else []
    if parent:
        for finding in _misspelt_aliases(root, parent, chart):
            store.report_unread(finding)
    for dependency in needed or [unstated]:
        inner = as_a_dependency(whole, parent, dependency)
        if inner.values.entries().keys() & {*chart.typical_keys, "template"}:
            yield replace(inner, name=_as_a_release(dependency.get("alias") or whole.name), holder=inner.values)
    if parent is None and chart.are_its_values(root, is_named):
        yield whole
    elif parent and root.get(chart.telling_key) and (needed or parent.get("name") == chart.name):  # a copy of it
        yield replace(whole, version=[parent, *needed][-1]["version"], parent=parent)


def dependencies(parent: Fragment, chart: str) -> list[Fragment]:
    return [dependency for dependency in parent["dependencies"] if dependency.get("name") == chart]


def as_a_dependency(whole: Some, parent: Fragment | None, dependency: Fragment) -> Some:
    """The part of a release of the parent chart that one dependency gets."""
    condition = reduce(Fragment.__getitem__, str(dependency.get("condition")).split("."), whole.values)
    repository = str(dependency.get("repository"))
    return replace(
        whole,
        values=whole.values[str(dependency.get("alias", default=whole.chart.name))],
        version=dependency["version"],
        address=address_of(repository, whole.chart.name) if repository.startswith("oci://") else None,
        switched_off=condition if condition.data is False else None,
        parent=parent,
    )


def _misspelt_aliases(values: Fragment, parent: Fragment, chart: Chart) -> Iterator[Finding]:
    """Only a warning, because the parent chart's own templates may read the key."""
    taken = {str(one.get("alias", default=one.get("name"))) for one in parent["dependencies"]}
    aliases = (str(one.get("alias", default=chart.name)) for one in dependencies(parent, chart.name))
    if not (unset := [alias for alias in aliases if not values[alias]]):
        return
    for key, inner in values.entries().items():
        is_for_the_chart = key not in taken and not chart.typical_keys.isdisjoint(inner.entries())
        if is_for_the_chart and (meant := unset[0] if key == chart.name else nearest(key, unset[:100])):
            message = f"no dependency in Chart.yaml is called {quoted(key)}, so Helm does not pass these values on"
            hint = f"did you mean {quoted(meant)}?"
            yield Finding("chart-ignores/not-passed-on", message, values.key_at(key), hint, Severity.WARNING)


def _release_name(file: str) -> str:
    path = Path(os.path.abspath(file))
    stem = _SUFFIXES.sub("", path.name)
    return _as_a_release(path.parent.name if stem == "values" else stem)


def _as_a_release(name: object) -> str:
    """Returns a name that Helm accepts."""
    return re.sub("[^a-z0-9.]+", "-", str(name).lower())[:LONGEST_RELEASE_NAME].strip("-.") or "values"
