"""Helm by itself: values files that nothing names, and a chart that is a dependency of the team's own."""

import os
import re
from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from fleetgen.delivery.release import LONGEST_RELEASE_NAME, Declared, Release, address_of
from fleetgen.delivery.values import Layers, as_one
from fleetgen.documents.document import Fragment, without_nulls
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding, Origin, Severity, Unknown
from fleetgen.model.regex import regex
from fleetgen.model.text import nearest, quoted

Some = TypeVar("Some", bound=Release)
_MAY_BE_ADDED = "the values that `helm --set` or another file may add"
_SUFFIXES = regex(r"(?i)(\.(ya?ml|json|tpl|tftpl|tmpl|gotmpl|j2|template))+$")


class ValuesFile(Release, frozen=True):
    tool, noun = "values", "values file"
    is_guessed = is_last_resort = may_be_unused = True
    assumption = "no other -f, --set or Terraform adds to the values of these"

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        for file, documents, is_named in store.unclaimed():
            for release in _releases_in(store, chart, file, as_one(documents), is_named=is_named):
                yield Declared(chart.name, release.version, partial(replace, release))

    def refusals(self, store: ObjectStore) -> Iterator[Finding]:
        if not store.is_in_utf8(self.file):
            message = "Helm 4 reads a values file only in UTF-8, and this one is not"
            yield Finding("yaml-syntax/encoding", message, Origin(self.file), "save it as UTF-8", Severity.WARNING)


WAYS = (ValuesFile,)


def _releases_in(store: ObjectStore, chart: Chart, file: str, own: Fragment, *, is_named: bool) -> Iterator[Release]:
    """Beside another chart's Chart.yaml, only the values that it passes on count. They go over its values.yaml."""
    unstated, parent, layers = Fragment(own.document, (), None), store.chart_in(own, ""), Layers(store)
    needed = dependencies(parent, chart.name) if parent else []
    is_a_variant = needed and re.fullmatch(r"values.+\.ya?ml", os.path.basename(file))
    defaults = store.defaults_of(parent) if parent and is_a_variant else []
    layers.add(own)
    whole = ValuesFile(
        chart=chart,
        name=_release_name(file),
        named_at=None,
        namespace=unstated,
        version=unstated,
        values=layers.merged(own, as_one(defaults) if defaults else None),
        holder=Fragment(own.document, (), without_nulls(own.data)),
        unknown=[Unknown(_MAY_BE_ADDED, Origin(file), is_a_layer=False), *layers.unknown],
    )
    misspelt = list(_misspelt_aliases(whole.values, parent, chart)) if parent else []
    for finding in misspelt:
        store.report_unread(finding)
    for dependency in needed or [unstated]:
        inner, alias = as_a_dependency(whole, parent, dependency), dependency.get("alias")
        condition = str(dependency.get("condition")).partition(".")[0]
        is_concerned = not defaults or own[str(alias or chart.name)] or own[condition]
        if is_concerned and inner.values.entries().keys() & {*chart.typical_keys, "template"}:
            holder = own[str(alias or chart.name)] or inner.values
            yield replace(inner, name=_as_a_release(alias or whole.name), holder=holder)
        elif dependency and os.path.basename(file) == "values.yaml" and not (inner.switched_off or misspelt):
            _require_values(store, chart, dependency)
    if parent is None and chart.are_its_values(whole.values, is_named):
        yield whole
    elif parent and own.get(chart.telling_key) and (needed or parent.get("name") == chart.name):  # a copy of it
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
        assigned=frozenset(),
        switched_off=condition if condition.data is False else None,
        parent=parent,
    )


def _require_values(store: ObjectStore, chart: Chart, dependency: Fragment) -> None:
    """Only a warning, because its values may be outside the files. A condition that is not set leaves it on."""
    key = str(dependency.get("alias", default=chart.name))
    folder = os.path.dirname(dependency.document.fallback.file)
    has_values = any(
        root[key].entries().keys() - {"enabled"} or (root[chart.telling_key] and os.path.dirname(file) == folder)
        for file, root in store.documents()
    )
    if not has_values:
        message = f"no file has values under {quoted(key)}, and Helm cannot install that dependency without them"
        hint = "add them, or remove the dependency"
        store.report_unread(Finding("missing-key/dependency", message, dependency.at("name"), hint, Severity.WARNING))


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
