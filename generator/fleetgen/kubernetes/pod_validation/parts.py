"""Access to all the containers of a pod, for the rules that compare them with the rest of it."""

from collections.abc import Iterator

from fleetgen.kubernetes.field_rules import Data, Rule, each, fields
from fleetgen.model.finding import Path


def containers_of(spec: Data) -> Iterator[tuple[Path, Data]]:
    for key in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(key, ())):
            yield (key, index), container


def every_container(*of_the_whole: Rule, **of_a_field: Rule) -> Rule:
    """Returns a rule for a pod's spec, which applies these rules to each of its containers."""
    rule = each(fields(*of_the_whole, **of_a_field))
    return fields(containers=rule, initContainers=rule)
