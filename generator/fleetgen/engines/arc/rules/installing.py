"""What Helm or the API server would refuse in a release, whoever wrote it."""

import re
from collections.abc import Iterator

from fleetgen.delivery.release import LONGEST_RELEASE_NAME
from fleetgen.documents.document import Fragment
from fleetgen.documents.reader import is_null
from fleetgen.documents.redaction import is_redacted
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.scale_set import APP_KEYS, REQUIRED, ScaleSet
from fleetgen.engines.arc.settings import LONGEST_NAME, ScaleSetSettings
from fleetgen.engines.arc.values import NEWEST_CHART
from fleetgen.errors import BadValueError
from fleetgen.kubernetes.field_rules import findings
from fleetgen.kubernetes.formats import DNS_LABEL, SUBDOMAIN
from fleetgen.model.finding import Finding, Related
from fleetgen.model.quantity import parse_memory
from fleetgen.model.text import listed, quoted
from fleetgen.model.version import Version
from fleetgen.rules.registry import WARNING, finding, rule

_FIRST_WITH_MAP_LISTS, _FIRST_WITH_VAULTS = Version(0, 11, 0), Version(0, 12, 0)


def _pods(scale_set: ScaleSet) -> list[Fragment]:
    return [scale_set.values[key]["spec"] for key in ("template", "listenerTemplate")]


def _containers(scale_set: ScaleSet) -> list[Fragment]:
    return [container for pod in _pods(scale_set) for key in ("containers", "initContainers") for container in pod[key]]


@rule("invalid-value", on=ScaleSet)
def amount_has_the_wrong_form(scale_set: ScaleSet) -> Iterator[Finding]:
    """`memory: 512m` is half a byte. A fraction is refused by the scale set's CRD, although a Pod may have one."""
    sides = (container["resources"][side] for container in _containers(scale_set) for side in ("requests", "limits"))
    for name, amount in (entry for side in sides for entry in side.entries().items()):
        if name == "memory" and re.fullmatch("[0-9.]+m?", str(amount.data)):
            try:
                parse_memory(str(amount.data))
            except BadValueError as error:
                yield finding(str(error), at=amount.at(), hint=error.hint or "")
        elif type(amount.data) is float and amount.data % 1:
            message = f"in a scale set, the API server takes only a whole number or text as {name}"
            yield finding(message, at=amount.at(), hint=f'write "{amount.data}", in quotes')


@rule("invalid-value", on=ScaleSet)
def list_repeats_a_key(scale_set: ScaleSet) -> Iterator[Finding]:
    """A Pod may repeat these. The scale set's CRD makes each list a map, which may not."""
    if (version := scale_set.chart_version) and version < _FIRST_WITH_MAP_LISTS:
        return
    lists = [(container["env"], "variable", "name") for container in _containers(scale_set)]
    for pod in _pods(scale_set):
        lists += [(pod["imagePullSecrets"], "Secret", "name"), (pod["hostAliases"], "address", "ip")]
    for items, what, key in lists:
        first: dict[str, int] = {}
        for index, name in enumerate(items.column(key)):
            if isinstance(name, str) and (earlier := first.setdefault(name, index)) != index:
                yield finding(
                    f"the {what} {quoted(name)} is listed twice, and the API server refuses the scale set",
                    at=items.at(index, key),
                    related=[Related(items.at(earlier, key), "first listed here")],
                    hint="keep one of them",
                )


@rule("invalid-value", on=ScaleSet)
def names_what_cannot_exist(scale_set: ScaleSet) -> Iterator[Finding]:
    """With a vault, the secret's name is that of one of its entries."""
    values = scale_set.values
    names = [(values["namespaceOverride"], DNS_LABEL)]
    if not scale_set.release.is_last_resort:
        names.append((scale_set.release.namespace, DNS_LABEL))
    if not values["keyVault"]:
        names.append((values["githubConfigSecret"], SUBDOMAIN))
    for name, form in names:
        if isinstance(name.data, str) and name.data and not (is_unknown(name.data) or is_redacted(name.data)):
            yield from findings(form, name)
    if isinstance((namespace := scale_set.release.namespace).data, dict | list):
        yield finding("the namespace must be one name", at=namespace.at(), hint="write it as text")


@rule("invalid-value", on=ScaleSet)
def helm_refuses_its_name(scale_set: ScaleSet) -> Iterator[Finding]:
    """Without a runnerScaleSetName, the scale set has the same name, and its stricter rules report it instead."""
    release, name = scale_set.release, scale_set.release.name
    is_valid = len(name) <= LONGEST_RELEASE_NAME and not any(SUBDOMAIN(name))
    is_the_scale_sets = not scale_set.values.get("runnerScaleSetName") and "_" not in name
    if release.named_at and not (release.is_guessed or is_valid or is_the_scale_sets or is_unknown(name)):
        hint = f"write up to {LONGEST_RELEASE_NAME} lower-case letters and digits, with - or . between them"
        yield finding(f"Helm refuses {quoted(name)} as a release's name", at=release.named_at.at(), hint=hint)


@rule("name-too-long", on=ScaleSet)
def chart_refuses_its_name(scale_set: ScaleSet) -> Iterator[Finding]:
    """The name that a def gives is checked with the def."""
    name, runner = scale_set.stated_name, scale_set.runner
    if name and len(name.value) > LONGEST_NAME and not (runner and runner.values.label == name.value):
        size = f"{len(name.value)} characters, and the chart refuses more than {LONGEST_NAME}"
        yield finding(f"the scale set {name.value} has {size}", at=name.origin, hint="set a shorter runnerScaleSetName")


@rule("invalid-value", on=ScaleSet)
def floor_and_cap_differ_in_type(scale_set: ScaleSet) -> Iterator[Finding]:
    """The chart compares the two with Go's `gt`, which refuses an integer beside a float."""
    values, keys = scale_set.values, ("minRunners", "maxRunners")
    assigned, others = ([key for key in keys if (key in scale_set.release.assigned) == side] for side in (True, False))
    if assigned and others and all(type(values.get(key)) is int for key in keys):
        yield finding(
            f"{assigned[0]} is set as with --set and {others[0]} as YAML, and the chart then fails to compare them",
            at=values.at(assigned[0]),
            related=[Related(values.at(others[0]), "this one is YAML")],
            hint="set both in the same way",
        )


@rule("missing-key", on=ScaleSet)
def lacks_a_required_value(scale_set: ScaleSet) -> Iterator[Finding]:
    values, secret = scale_set.values, scale_set.values["githubConfigSecret"]
    if not isinstance(values.data, dict):
        return
    for key in REQUIRED:
        if not (values.get(key) or scale_set.release.may_get(key)):
            yield finding(f"the chart needs {key}", at=values.at(key), hint=f"set {key}")
    missing = [key for key in APP_KEYS if not (secret.get(key) or scale_set.release.may_get("githubConfigSecret"))]
    if secret.entries() and missing and (secret.get(APP_KEYS[0]) or not secret.get("github_token")):
        hint = "add that, or give githubConfigSecret the name of a Secret"
        yield finding(f"githubConfigSecret lacks {listed(missing)}", at=secret.at(), hint=hint)


@rule("missing-key", on=ScaleSet)
def cannot_find_the_controller(scale_set: ScaleSet) -> Iterator[Finding]:
    """Helm can look up the controller only in a live cluster, and of defs only a bare one may rely on that."""
    release, runner, account = scale_set.release, scale_set.runner, scale_set.values["controllerServiceAccount"]
    if release.may_get("controllerServiceAccount") or (account.get("name") and account.get("namespace")):
        return
    if not release.runs_helm:
        yield finding(
            f"in this {release.noun} the chart cannot look up the controller, so it needs controllerServiceAccount",
            at=account.at(),
            hint="set controllerServiceAccount: {name: RELEASE-gha-rs-controller, namespace: NAMESPACE}, "
            "with the controller's release and namespace",
        )
    elif runner and not ScaleSetSettings.of(runner).is_bare:
        yield finding('"controllerServiceAccount" is missing', at=account.at(), hint="add it, with name and namespace")


@rule("invalid-value", on=ScaleSet)
def removes_the_charts_default(scale_set: ScaleSet) -> Iterator[Finding]:
    """A key is null when all that is under it is commented out."""
    values = scale_set.values
    for path in (("template",), ("template", "spec"), ("template", "spec", "containers")):
        if values.get(*path) is None and (node := values.tree.child(*path)) and is_null(node):
            message = f"an empty {path[-1]} removes the chart's default, and Helm then fails to install it"
            yield finding(message, at=values.key_at(*path), hint="remove the key, or fill it in")


@rule("invalid-value", on=ScaleSet)
def is_not_installed(scale_set: ScaleSet) -> Iterator[Finding]:
    release = scale_set.release
    if release.switched_off and scale_set.runner and scale_set.runner.caps.cap != 0:
        hint = "set max_runners: 0 first, so that its jobs can finish, or remove installed"
        yield finding(f"{release.name} is not installed", at=release.switched_off.at(), hint=hint)


@rule("invalid-value", on=ScaleSet)
def credential_is_not_text(scale_set: ScaleSet) -> Iterator[Finding]:
    for key, part in scale_set.values["githubConfigSecret"].entries().items():
        if part.entries() and key in ("github_token", *APP_KEYS):
            message = f"the chart takes {key} for the credential itself, and turns this into the text map[...]"
            yield finding(message, at=part.at(), hint="give githubConfigSecret only the name of a Secret with that key")


@rule("invalid-value", on=ScaleSet)
def mode_is_empty_text(scale_set: ScaleSet) -> Iterator[Finding]:
    if (mode := scale_set.values["containerMode"]).data in ("", []):
        yield finding("the chart fails on a containerMode that is no mapping", at=mode.at(), hint="remove it")


@rule("invalid-value", on=ScaleSet)
def vault_has_a_field_too_many(scale_set: ScaleSet) -> Iterator[Finding]:
    release, version = scale_set.release, scale_set.chart_version
    is_known = version is None or _FIRST_WITH_VAULTS <= version <= NEWEST_CHART
    if scale_set.values.get("keyVault", "type") and release.runs_helm and is_known and not release.is_rendered:
        yield finding(
            "for a keyVault the chart writes a field that its CRD lacks, so Helm 4 and current Flux cannot install it",
            at=scale_set.values.key_at("keyVault"),
            hint="install it with --server-side=false, or copy the credential into a Secret and remove keyVault",
            severity=WARNING,
        )


@rule("missing-key", on=ScaleSet)
def is_set_at_the_wrong_path(scale_set: ScaleSet) -> Iterator[Finding]:
    """A value from a Secret is not known, but its path is."""
    unknown, keys = scale_set.release.unknown, ("github_token", *APP_KEYS)
    paths = {one.path.removeprefix("githubConfigSecret."): one for one in unknown if one.key == "githubConfigSecret"}
    stated = paths.keys() | scale_set.values["githubConfigSecret"].entries().keys()
    is_whole = paths and "githubConfigSecret" not in paths and all(one.path for one in unknown)
    if is_whole and "github_token" not in stated and (missing := [key for key in APP_KEYS if key not in stated]):
        odd = next((one for name, one in paths.items() if name not in keys), next(iter(paths.values())))
        wanted = f"{listed(missing)}" if len(missing) < len(APP_KEYS) else f"github_token, or {listed(missing)}"
        yield finding(f"githubConfigSecret lacks {wanted}", at=odd.origin, hint="give each its own targetPath")
