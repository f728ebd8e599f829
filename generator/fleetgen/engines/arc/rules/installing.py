"""What Helm, Argo CD or the API server would refuse or drop in a release, whoever wrote it."""

import re
from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.documents.redaction import is_redacted
from fleetgen.engines.arc.releases import LONGEST_RELEASE_NAME, HelmRelease, name_source, stated_name
from fleetgen.engines.arc.settings import LONGEST_NAME
from fleetgen.errors import BadValueError
from fleetgen.foreign.unknowns import is_unknown
from fleetgen.kubernetes.field_rules import findings
from fleetgen.kubernetes.formats import DNS_LABEL, SUBDOMAIN
from fleetgen.model.finding import Finding, Related
from fleetgen.model.quantity import parse_memory
from fleetgen.model.text import quoted
from fleetgen.model.version import Version, parse_version
from fleetgen.rules.registry import WARNING, finding, rule

_FIRST_WITH_MAP_LISTS = Version(0, 11, 0)


def _pods(release: HelmRelease) -> list[Fragment]:
    return [release.values[key]["spec"] for key in ("template", "listenerTemplate")]


def _containers(release: HelmRelease) -> list[Fragment]:
    return [container for pod in _pods(release) for key in ("containers", "initContainers") for container in pod[key]]


@rule("invalid-value", on=HelmRelease)
def amount_has_the_wrong_form(release: HelmRelease) -> Iterator[Finding]:
    """`memory: 512m` is half a byte. A fraction is refused by the scale set's CRD, although a Pod may have one."""
    sides = (container["resources"][side] for container in _containers(release) for side in ("requests", "limits"))
    for name, amount in (entry for side in sides for entry in side.entries().items()):
        if name == "memory" and re.fullmatch("[0-9.]+m?", str(amount.data)):
            try:
                parse_memory(str(amount.data))
            except BadValueError as error:
                yield finding(str(error), at=amount.at(), hint=error.hint or "")
        elif type(amount.data) is float and amount.data % 1:
            message = f"in a scale set, the API server takes only a whole number or text as {name}"
            yield finding(message, at=amount.at(), hint=f'write "{amount.data}", in quotes')


@rule("invalid-value", on=HelmRelease)
def list_repeats_a_key(release: HelmRelease) -> Iterator[Finding]:
    """A Pod may repeat these. The scale set's CRD makes each list a map, which may not."""
    if (version := parse_version(str(release.version.data))) and version < _FIRST_WITH_MAP_LISTS:
        return
    lists = [(container["env"], "variable", "name") for container in _containers(release)]
    for pod in _pods(release):
        lists += [(pod["imagePullSecrets"], "Secret", "name"), (pod["hostAliases"], "address", "ip")]
    for items, what, key in lists:
        first: dict[str, Fragment] = {}
        for item in items:
            name = item[key]
            if isinstance(name.data, str) and (earlier := first.setdefault(name.data, name)) is not name:
                yield finding(
                    f"the {what} {quoted(name.data)} is listed twice, and the API server refuses the scale set",
                    at=name.at(),
                    related=[Related(earlier.at(), "first listed here")],
                    hint="keep one of them",
                )


@rule("invalid-value", on=HelmRelease)
def names_what_cannot_exist(release: HelmRelease) -> Iterator[Finding]:
    """With a vault, the secret's name is that of one of its entries."""
    values = release.values
    names = [(values["namespaceOverride"], DNS_LABEL)]
    if release.tool != "values":
        names.append((release.namespace, DNS_LABEL))
    if not values["keyVault"]:
        names.append((values["githubConfigSecret"], SUBDOMAIN))
    for name, form in names:
        if isinstance(name.data, str) and name.data and not (is_unknown(name.data) or is_redacted(name.data)):
            yield from findings(form, name)


@rule("invalid-value", on=HelmRelease)
def helm_refuses_its_name(release: HelmRelease) -> Iterator[Finding]:
    """Without a runnerScaleSetName, the scale set has the same name, and its stricter rules report it instead."""
    name = release.name
    is_valid = len(name) <= LONGEST_RELEASE_NAME and not any(SUBDOMAIN(name))
    is_the_scale_sets = not release.values.get("runnerScaleSetName") and "_" not in name
    if release.tool in ("argocd", "helmfile") and not (is_valid or is_the_scale_sets or is_unknown(name)):
        key = "helm.releaseName" if release.tool == "argocd" else "name"
        hint = f"give {key} up to {LONGEST_RELEASE_NAME} lower-case letters and digits, with - or . between them"
        yield finding(f"Helm refuses {quoted(name)} as a release's name", at=name_source(release).at(), hint=hint)


@rule("name-too-long", on=HelmRelease)
def chart_refuses_its_name(release: HelmRelease) -> Iterator[Finding]:
    if (name := stated_name(release)) and len(name.value) > LONGEST_NAME:
        size = f"{len(name.value)} characters, and the chart refuses more than {LONGEST_NAME}"
        yield finding(f"the scale set {name.value} has {size}", at=name.origin, hint="set a shorter runnerScaleSetName")


@rule("chart-ignores", on=HelmRelease)
def values_are_hidden(release: HelmRelease) -> Iterator[Finding]:
    spec = release.holder["spec"]
    for helm in (source["helm"] for source in [*spec["sources"]] or [spec["source"]]):
        if helm.get("values") and helm.get("valuesObject"):
            yield finding(
                "Argo CD ignores values when valuesObject is set too",
                at=helm.key_at("values"),
                related=[Related(helm.key_at("valuesObject"), "this is used instead")],
                hint="move these values into valuesObject",
                severity=WARNING,
            )
