"""Argo CD's ApplicationSet: an Application for each set of parameters that its generators give."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any, ClassVar

from fleetgen.delivery.argocd import Application
from fleetgen.delivery.release import Declared
from fleetgen.documents.changed import changed
from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.regex import regex

Parameters = Mapping[str, str]
_PARAMETER = regex(r"\{\{ *(?:\.?([\w.\[\]]+)|index \.path\.segments ([0-9]+)) *\}\}")
_MOST_APPLICATIONS = 1001
"""One more than there may be scale sets, so that the limit on those reports it."""


class GeneratedApplication(Application, frozen=True):
    letting_go = "An ApplicationSet still makes {}. Take them out of it, with preserveResourcesOnDeletion set."

    @property
    def is_shared(self) -> bool:
        return True


class ApplicationTemplate(Application, frozen=True):
    """A parameter that is in no list and not in git stays as it is written, and is not known."""

    kinds: ClassVar = {"ApplicationSet": "argoproj.io/v1alpha1"}
    is_a_template = True

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        for root in (stored.root for stored in store.written("argoproj.io/ApplicationSet")):
            spec = root["spec"]
            every = (parameters for generator in spec["generators"] for parameters in _generated(store, generator))
            for parameters in list(islice(every, _MOST_APPLICATIONS)) or [{}]:
                application = _filled_in(spec["template"], parameters)
                if not parameters or "{{" in repr(application.data) or spec["templatePatch"] or store.unrendered(root):
                    yield from cls._declared_in(store, chart, application)
                else:
                    yield from GeneratedApplication._declared_in(store, chart, _as_an_object(application, root))


WAYS = (ApplicationTemplate,)


def _as_an_object(template: Fragment, owner: Fragment) -> Fragment:
    metadata = {"namespace": owner.get("metadata", "namespace", default="argocd")} | template["metadata"].get(
        default={}
    )
    return changed(
        template, template.data | {"apiVersion": owner.get("apiVersion"), "kind": "Application", "metadata": metadata}
    )


def _generated(store: ObjectStore, generator: Fragment) -> Iterator[Parameters]:
    if generator["selector"]:  # it may leave any of them out
        yield {}
    elif generator["list"]["elements"]:
        yield from (dict(_flattened(element.data, "")) for element in generator["list"]["elements"])
    elif generator["git"]:
        yield from list(_from_git(store, generator["git"])) or [{}]
    elif factors := [
        list(islice(_generated(store, one), _MOST_APPLICATIONS)) for one in generator["matrix"]["generators"]
    ]:
        yield from ({key: text for one in each for key, text in one.items()} for each in product(*factors[:2]))
    else:
        yield {}


def _from_git(store: ObjectStore, git: Fragment) -> Iterator[Parameters]:
    """The repository is taken to be this one."""
    stated = dict(_flattened(git.get("values", default={}), "values"))
    for key in ("directories", "files"):
        matching = {item: store.paths_matching(item["path"], are_files=key == "files") for item in git[key]}
        excluded = {path for item, paths in matching.items() if item.get("exclude") for path in paths}
        for path in sorted({path for paths in matching.values() for path in paths} - excluded):
            if key == "directories":
                yield _of_a_folder(path) | stated
            for root in store.data_file(git, path) if key == "files" else ():
                place = _of_a_folder(posixpath.dirname(path)) | {"path.filename": posixpath.basename(path)}
                yield from (place | stated | dict(_flattened(one.data, "")) for one in list(root) or [root])


def _of_a_folder(path: str) -> dict[str, str]:
    steps = path.split("/")
    names = {"path.basename": steps[-1], "path.basenameNormalized": re.sub("[^-a-z0-9.]", "-", steps[-1].lower())}
    return {"path": path, "path.path": path} | names | {f"path[{index}]": step for index, step in enumerate(steps)}


def _flattened(data: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        for key, inner in data.items():
            yield from _flattened(inner, f"{name}.{key}" if name else key)
    elif not isinstance(data, list) and len(text := str(data)) <= 1000:
        yield name, text.lower() if isinstance(data, bool) else text


def _filled_in(template: Fragment, parameters: Parameters) -> Fragment:
    def value_for(found: re.Match[str]) -> str:
        return parameters.get(found[1] or f"path[{found[2]}]", found[0])

    def filled(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: filled(inner) for key, inner in data.items()}
        if isinstance(data, list):
            return list(map(filled, data))
        return _PARAMETER.sub(value_for, data, 200) if type(data) is str else data

    return changed(template, filled(template.data))
