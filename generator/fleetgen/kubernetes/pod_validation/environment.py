"""Environment variables, and the facts about itself that a pod can read."""

import re
from collections.abc import Iterable, Iterator

from fleetgen.kubernetes.field_rules import (
    Data,
    Problem,
    Rule,
    at_most_one,
    choice,
    exactly_one,
    fields,
    gated,
    matches,
    not_empty,
    required,
)
from fleetgen.kubernetes.formats import DATA_KEY, LABEL_KEY, SUBDOMAIN, milli, quantity
from fleetgen.model.text import listed

_SIZE_DIVISORS = ("1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")
_RESOURCE = choice(
    *(f"{side}.{name}" for side in ("limits", "requests") for name in ("cpu", "memory", "ephemeral-storage")),
    what="a resource that a container can read",
)


def field_reference(*paths: str) -> Rule:
    whole_field = choice(
        "metadata.name", "metadata.namespace", "metadata.uid", *paths, what="a field that the pod can read here"
    )

    def field_path(path: str) -> Iterable[Problem]:
        if one := re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path):
            return LABEL_KEY(one[2] if one[1] == "labels" else one[2].lower())
        return whole_field("spec.nodeName" if path == "spec.host" else path)  # its name in the first releases

    return fields(required("fieldPath"), apiVersion=choice("v1"), fieldPath=field_path)


def _divisor(reference: Data) -> Iterator[Problem]:
    given = reference.get("divisor", 0)
    allowed = ("1", "1m") if reference["resource"].endswith(".cpu") else _SIZE_DIVISORS
    # The server shortens each text within its kind of unit and then compares: 1024Ki is 1Mi, but 1024 is not 1Ki.
    alike = [one for one in allowed if one.endswith("i") == str(given).endswith("i") or one == "1"]
    exponent = re.search("[eE][-+]?[0-9]", str(given)) and milli(given) != 1000
    if milli(given) and (exponent or milli(given) not in map(milli, alike)):
        yield Problem(f"{given} is not a divisor of this resource", f"write {listed(allowed, 'or', 13)}", ("divisor",))


RESOURCE_REFERENCE = fields(
    required("resource"),
    not_empty("divisor"),
    _divisor,
    resource=lambda name: () if name.startswith(("limits.hugepages-", "requests.hugepages-")) else _RESOURCE(name),
    divisor=quantity,
)

_PRINTABLE = matches("[ -~]+", "a valid name for a variable", "use printable ASCII characters other than =")


def _name(text: str) -> Iterable[Problem]:
    """What follows an = is the value, which may be a credential."""
    if "=" in text:
        return [Problem("the name of a variable may not have an =", "write what follows it under value:")]
    return _PRINTABLE(text)


_KEY_REFERENCE = fields(required("name", "key"), name=SUBDOMAIN, key=DATA_KEY)
_SOURCE = fields(
    exactly_one("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"),
    fieldRef=field_reference(
        *("spec.nodeName", "spec.serviceAccountName"),
        *("status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"),
    ),
    resourceFieldRef=RESOURCE_REFERENCE,
    configMapKeyRef=_KEY_REFERENCE,
    secretKeyRef=_KEY_REFERENCE,
    fileKeyRef=gated("EnvFiles", "fileKeyRef"),
)
VARIABLE = fields(required("name"), at_most_one("value", "valueFrom"), name=_name, valueFrom=_SOURCE)

_WHOLE_OBJECT = fields(required("name"), name=SUBDOMAIN)
VARIABLES_FROM = fields(
    exactly_one("configMapRef", "secretRef"), prefix=_name, configMapRef=_WHOLE_OBJECT, secretRef=_WHOLE_OBJECT
)
