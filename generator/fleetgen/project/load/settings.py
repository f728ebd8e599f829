"""Reads fleetgen.yaml, and the CRDs that it points to."""

import os
import stat
from pathlib import Path

from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.documents.reader import Reader, only_document, without_anchors
from fleetgen.documents.scalars import core_data
from fleetgen.model.finding import FindingError, Origin, Severity
from fleetgen.model.text import quoted
from fleetgen.project.file_texts import decode, read_limited
from fleetgen.project.folder import Folder
from fleetgen.project.layout import empty_file
from fleetgen.project.settings import SETTINGS_FILE, Settings, SiteCheck, SiteOutput
from fleetgen.schemas.conform import Conformer
from fleetgen.schemas.library import Library, Schema
from fleetgen.schemas.openapi import crd_schemas
from fleetgen.schemas.scope import Scope
from fleetgen.schemas.validator import Validator

_NEEDED_TO_GO_ON = ("defs", "out", "templates", "external_modules", "extra_keys", "label_domain")


def read_settings(folder: Folder, reader: Reader, scope: Scope) -> Settings | None:
    """Returns None if the settings are so wrong that the rest of the project cannot be read."""
    if not folder.has(SETTINGS_FILE):
        _check_folders(Settings(), folder)
        return Settings()
    if not folder.text(SETTINGS_FILE).strip():
        scope.log.findings.append(empty_file(SETTINGS_FILE))
    raw = without_anchors(only_document(reader, folder.text(SETTINGS_FILE), SETTINGS_FILE))
    layer = raw.entries().pop("defaults", None)  # checked later, once the modules are known
    library = Library()
    node = Conformer(library).conform(raw, library["settings"], scope)
    if node.value is FAULT or any(node.value[key].has_fault() for key in _NEEDED_TO_GO_ON if key in node.value):
        return None
    if layer is not None:
        node.value["defaults"] = layer
    folders = {key: os.path.normpath(node.get(key)) for key in ("defs", "out", "templates") if key in node.value}
    settings = Settings(
        **folders,
        label_domain=node.get("label_domain", default=Settings().label_domain),
        external_modules=tuple(node.get("external_modules", default=())),
        external_runners=tuple(one.value for one in node.items("external_runners") if not one.has_fault()),
        extra_keys=node.get("extra_keys", default={}),
        checks=tuple(_check(item) for item in node.items("checks") if not item.has_fault()),
        outputs=tuple(_output(item) for item in node.items("outputs") if not item.has_fault()),
        source=node,
    )
    _check_folders(settings, folder)
    return settings if _check_extra_schemas(node, scope) else None


def _check(node: YamlNode) -> SiteCheck:
    hint = node.get("hint", default=f"the check in {SETTINGS_FILE} asserts: {node.get('assert')}")
    severity = Severity(node.get("severity", default="error"))
    each = node.get("each", default="runner")
    return SiteCheck(node.get("id"), each, node.get("assert"), node.get("message"), hint, severity, node.at("assert"))


def _output(node: YamlNode) -> SiteOutput:
    return SiteOutput(node.get("template"), node.get("path"), node.get("each"), node.at("template"), node.at("path"))


def _check_folders(settings: Settings, folder: Folder) -> None:
    """A pull request may change these folders, so none may be outside the project, and `out` may overlap no input."""
    before, star, _ = settings.defs.partition("*")
    defs_top = os.path.dirname(before) or "." if star else before
    names = {"defs": settings.defs, "out": settings.out, "templates": settings.templates}
    origins = {key: settings.source.at(key) if settings.source.child(key) else Origin(names[key]) for key in names}
    for key, name in names.items():
        if os.path.isabs(name) or name.split("/")[0] == ".." or not folder.holds(name):
            message = f"{key} ({name}) leads outside the project"
            raise FindingError("invalid-value/settings-file", message, origins[key], "use a folder inside it")
    out = Path(os.path.realpath(folder.root / settings.out))
    for name in (".git", settings.templates, defs_top):
        other = Path(os.path.realpath(folder.root / name))
        if other.is_relative_to(out) or (out.is_relative_to(other) and other != folder.root):
            message = f"out ({settings.out}) overlaps {name}, so generated files would mix with others"
            raise FindingError("invalid-value/settings-file", message, origins["out"], "give it a folder of its own")


def _check_extra_schemas(node: YamlNode, scope: Scope) -> bool:
    valid = True
    for declared in node.entries("extra_keys").values():
        for pattern, schema in declared.value.items():
            try:
                if isinstance(schema.value, dict):
                    Validator(schema.data())
            except ValueError as error:
                reason = str(error).partition("\n")[0]
                hint = "write a JSON Schema such as {type: integer}, or true"
                scope.fault(schema, f"the schema of {pattern} is not valid: {reason}", hint)
                valid = False
    return valid


def read_crds(settings: Settings, folder: Folder, scope: Scope) -> dict[str, Schema]:
    """The schemas by "<apiVersion> <kind>". The files may be outside the project, so none is ever quoted."""
    schemas: dict[str, Schema] = {}
    for entry in settings.source.items("crds"):
        if entry.has_fault():
            continue
        try:
            found = _crds_at(folder.root / entry.value)
        except OSError as error:
            name = os.path.relpath(error.filename or entry.value, folder.root)
            scope.fault(entry, f"{quoted(name)} cannot be read: {error.strerror}", "check its name and its permissions")
            continue
        except (FindingError, ValueError, LookupError, TypeError, AttributeError):
            found = {}
        if not found:
            hint = "name a YAML file of CustomResourceDefinitions, or a folder of them, relative to the project"
            scope.fault(entry, f"{quoted(entry.value)} holds no readable CustomResourceDefinition", hint)
        schemas |= found
    return schemas


def _crds_at(path: Path) -> dict[str, Schema]:
    schemas: dict[str, Schema] = {}
    files = sorted(one for one in path.iterdir() if one.match("[!.]*.y*ml")) if path.is_dir() else [path]
    for file in (file for file in files if stat.S_ISREG(file.stat().st_mode)):
        for node in Reader().documents(decode(read_limited(file, file.name), file.name), file.name):
            if node.get("kind") == "CustomResourceDefinition":
                schemas |= crd_schemas(core_data(node)["spec"])
    for schema in schemas.values():
        Validator(Library({"crd": schema}).bundle("crd"))
    return schemas
