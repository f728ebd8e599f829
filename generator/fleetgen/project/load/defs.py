"""Reads the defs."""

from collections.abc import Iterator
from functools import cache

from fleetgen.documents.node import FAULT, PerCluster, YamlNode
from fleetgen.documents.reader import Reader, is_null, without_anchors
from fleetgen.hardware import catalogue
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.text import printable, quoted, suggestion
from fleetgen.project.folder import Folder
from fleetgen.project.layout import Module, empty_file
from fleetgen.project.load.inputs import Definition, Inputs
from fleetgen.project.settings import CLUSTERS_FILE, DEFAULT_MODULE
from fleetgen.schemas.conform import Conformer
from fleetgen.schemas.extras import ExtraKeys, fleet_keys
from fleetgen.schemas.scope import Scope
from fleetgen.schemas.validator import Validator

MAX_DEFS = 20_000
MAX_VALUES_IN_A_DEF = 100_000
KINDS = ("runner", "fleet", "fleets", "nodepool", "machine")
_KINDS_HINT = "start a def with runner:, fleet:, fleets:, nodepool: or machine:, and indent its keys"
_HINTS = {
    "instance-type": catalogue.HOW_TO_NAME_A_TYPE,
    "fleet": None,
    "module": "make a folder of defs for it, or list it under external_modules in fleetgen.yaml",
}


def read_definitions(inputs: Inputs, folder: Folder, reader: Reader, conformer: Conformer, scope: Scope) -> None:
    settings = inputs.settings
    if all(module.name in inputs.empty_modules for module in inputs.modules):
        origin = settings.source.at("defs") if settings.source.child("defs") else Origin(CLUSTERS_FILE)
        hint = "put defs there, or run `fleetgen init` to find where they are"
        raise FindingError("missing-key/def-file", f"there are no defs in {settings.defs}", origin, hint)
    files = [(module, file) for module in inputs.modules for file in module.files]
    if len(files) > MAX_DEFS:
        raise _too_many(Origin(files[MAX_DEFS][1]))
    raw: list[Definition] = []
    for module, file in files:
        raw += _read_file(inputs, module, file, folder, reader, scope)
        if len(raw) > MAX_DEFS:
            raise _too_many(raw[MAX_DEFS].node.at())
    _check_module_names(inputs)
    fleets = scope._replace(per_cluster=True, extras=ExtraKeys(fleet_keys(settings.extra_keys.get("fleet", {}))))
    runners = scope._replace(per_cluster=True, extras=ExtraKeys(settings.extra_keys.get("runner", {})))
    scopes = {"runner": runners, "fleet": fleets, "nodepool": fleets, "machine": scope}
    for found in raw:
        node = conformer.conform(found.node, conformer.library[found.kind], scopes[found.kind])
        if found.kind == "runner" and node.value is not FAULT:
            if inputs.library.needs_size(node):
                _require_size(node, scope)
            if "capitals" not in (inputs.library.offers(node) or ()):
                _require_lower_case(node, scope)
        if found.kind != "runner" and FAULT in (node.value, node.get("name"), node.get("instance_type")):
            inputs.damaged.append(folder.text(node.at().file))
        inputs.definitions.append(Definition(found.kind, found.module, node))


def _require_size(runner: YamlNode, scope: Scope) -> None:
    for key in ("vcpu", "memory"):
        value = runner.get(key)
        if value is None or (isinstance(value, PerCluster) and value.default.value is None):
            scope.report("missing-key", f"{quoted(key)} is missing", runner.at(key), f"set {key}, or write {key}: none")
            runner.value[key] = runner.holding(FAULT)


def _require_lower_case(runner: YamlNode, scope: Scope) -> None:
    if isinstance(name := runner.get("name"), str) and name != name.lower():
        message = f"{quoted(name)} has capital letters, which Kubernetes refuses in a name"
        scope.report("invalid-value", message, runner.at("name"), f"write it in lower-case letters: {name.lower()}")
        runner.value["name"] = runner.value["name"].holding(FAULT)


def _too_many(origin: Origin) -> FindingError:
    return FindingError("input-limit", f"there are more than {MAX_DEFS:,} defs", origin, "split the project")


def _check_module_names(inputs: Inputs) -> None:
    label = Validator(inputs.library["placeName"])
    for module in inputs.modules:
        if module.files and not label.accepts(printable(module.name)):
            message = f"the module {quoted(module.name)} cannot be the value of a label"
            hint = "rename its folder: up to 63 letters and digits, with -, _ or . between them"
            raise FindingError("invalid-value/def-file", message, Origin(module.files[0]), hint)


def _read_file(
    inputs: Inputs, module: Module, file: str, folder: Folder, reader: Reader, scope: Scope
) -> list[Definition]:
    text = ""
    before = len(scope.log.findings) + len(reader.findings)
    found = []
    try:
        text = folder.text(file)
        for document in reader.documents(text, file):
            found += [Definition(kind, module, node) for kind, node in _split(without_anchors(document), scope)]
        if reader.nodes > MAX_VALUES_IN_A_DEF:
            _check_sizes(found)
    except FindingError as error:
        found = []
        scope.log.findings.append(error.finding)
    if len(scope.log.findings) + len(reader.findings) > before:
        inputs.damaged.append(text)
        inputs.damaged_modules.add(module.name)
    elif not (found or "#" in text):
        scope.log.findings.append(empty_file(file))
    return found


def _check_sizes(definitions: list[Definition]) -> None:
    def size(node: YamlNode) -> int:
        return 1 + sum(map(size, node.inner()))

    for definition in definitions:
        if size(definition.node) > MAX_VALUES_IN_A_DEF:
            message = f"the def has more than {MAX_VALUES_IN_A_DEF:,} values"
            raise FindingError("input-limit", message, definition.node.at(), "remove some")


def _split(document: YamlNode, scope: Scope) -> Iterator[tuple[str, YamlNode]]:
    if not isinstance(document.value, dict):
        scope.fault(document, "a def must be a mapping", _KINDS_HINT)
        return
    unknown_keys = [key for key in document.value if key not in KINDS]
    for key in unknown_keys[:1]:  # several usually mean one mistake: a def's keys are not indented
        hint = suggestion(key, KINDS, _KINDS_HINT)
        scope.report("unknown-key", f"unknown key {quoted(key)}", document.value[key].key, hint)
    for kind, node in document.value.items():
        if kind in unknown_keys or node.value is FAULT or (is_null(node) and unknown_keys):
            continue
        if is_null(node):
            scope.report("missing-key", f"{kind} is empty", node.key, "indent its keys below it, or remove it")
        elif kind != "fleets":
            yield kind, node
        elif isinstance(node.value, list):
            yield from (("fleet", item) for item in node.value if not is_null(item))
        else:
            scope.fault(node, "fleets must be a list", "put - before each fleet, or write fleet: for just one")


def fleet_names(inputs: Inputs) -> set[str]:
    """Every fleet of the project, whichever cluster deploys it."""
    names = {found.name for found in inputs.definitions if found.kind == "fleet" and found.name}
    for found in inputs.definitions:
        if found.kind == "nodepool" and (node := found.node.child("instance_type")):
            types: list[YamlNode] = node.inner() or [node]
            names |= {one.value.partition(".")[0] for one in types if isinstance(one.value, str)}
    return names


def check_references(inputs: Inputs, scope: Scope) -> None:
    """Reports each name that refers to nothing, and marks it as a fault."""
    known = {
        "instance-type": set(inputs.machines),
        "fleet": fleet_names(inputs),
        "module": {DEFAULT_MODULE, *inputs.settings.external_modules, *(m.name for m in inputs.modules)},
    }
    empty = inputs.empty_modules - {DEFAULT_MODULE, *inputs.settings.external_modules}

    @cache
    def hint(kind: str, name: str) -> str:
        return suggestion(name, known[kind].union(catalogue.names() if kind == "instance-type" else ()), _HINTS[kind])

    for kind, node, clusters in scope.log.references:
        name = node.value
        if kind == "module" and name in empty:
            message = f"the folder of the module {quoted(name)} has no defs"
            advice = "restore them, or take it off this list; to keep it empty, give it a .yaml file with a comment"
            scope._replace(clusters=clusters).report("unknown-module", message, node.at(), advice)
        elif name is FAULT or name in known[kind] or (kind == "instance-type" and catalogue.find(name)):
            continue
        elif (kind == "module" or not inputs.may_define(name)) and not scope.log.is_full(node.at().file):
            message = f"no {kind.replace('-', ' ')} is called {quoted(name)}"
            scope._replace(clusters=clusters).report(f"unknown-{kind}", message, node.at(), hint(kind, name))
        node.value = FAULT
