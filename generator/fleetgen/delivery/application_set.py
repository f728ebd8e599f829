"""Argo CD's ApplicationSet: an Application for each set of parameters that its generators give."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice, product
from typing import Any, ClassVar

from fleetgen.delivery.argocd import Application
from fleetgen.delivery.release import Declared
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.node import YamlNode
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart

Parameters = Mapping[str, str]
_PARAMETER = re.compile(r"\{\{ *\.?([\w.]+) *\}\}")
_MOST_APPLICATIONS = 1001
"""One more than there may be scale sets, so that the limit on those reports it."""


class ApplicationTemplate(Application, frozen=True):
    """A parameter of any other generator than a list stays as it is written, and is not known."""

    kinds: ClassVar = {"ApplicationSet": "argoproj.io/v1alpha1"}
    is_a_template = True

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        for spec in (stored.root["spec"] for stored in store.written("argoproj.io/ApplicationSet")):
            every = (parameters for generator in spec["generators"] for parameters in _generated(generator))
            for parameters in list(islice(every, _MOST_APPLICATIONS)) or [{}]:
                yield from cls._declared_in(store, chart, _filled_in(spec["template"], parameters))


WAYS = (ApplicationTemplate,)


def _generated(generator: Fragment) -> Iterator[Parameters]:
    if generator["selector"]:  # it may leave any of them out
        yield {}
    elif generator["list"]["elements"]:
        yield from (dict(_flattened(element.data, "")) for element in generator["list"]["elements"])
    elif factors := [
        list(islice(_generated(inner), _MOST_APPLICATIONS)) for inner in generator["matrix"]["generators"]
    ]:
        yield from ({key: text for one in each for key, text in one.items()} for each in product(*factors[:2]))
    else:
        yield {}


def _flattened(data: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        for key, inner in data.items():
            yield from _flattened(inner, f"{name}.{key}" if name else key)
    elif not isinstance(data, list) and len(text := str(data)) <= 1000:
        yield name, text.lower() if isinstance(data, bool) else text


def _filled_in(template: Fragment, parameters: Parameters) -> Fragment:
    def filled(data: Any) -> Any:
        if isinstance(data, YamlNode):
            return data.holding(filled(data.value))
        if isinstance(data, dict):
            return {key: filled(inner) for key, inner in data.items()}
        if isinstance(data, list):
            return list(map(filled, data))
        return (
            _PARAMETER.sub(lambda found: parameters.get(found[1], found[0]), data, 200) if type(data) is str else data
        )

    if not parameters:
        return template
    return Document(filled(template.data), template.at(), partial(list, [filled(template.tree)])).root
