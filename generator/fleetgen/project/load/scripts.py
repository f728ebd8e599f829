"""Reads a site's templates and scripts."""

import os
from collections.abc import Iterator

from fleetgen.documents import credentials
from fleetgen.documents.node import FAULT, PerCluster, YamlNode
from fleetgen.model.finding import FindingError, Origin
from fleetgen.project.folder import Folder
from fleetgen.project.layout import empty_file, files_under, ignored_template, ignored_template_folders, may_be_folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.settings import Settings
from fleetgen.schemas.scope import Scope

_MAX_USER_DATA = 15_000  # EC2 takes 16 KiB, and Karpenter adds a part of its own


def read_scripts(inputs: Inputs, folder: Folder, scope: Scope) -> None:
    for definition in inputs.definitions:
        if definition.kind in ("fleet", "nodepool"):
            for node in _named_scripts(definition.node):
                name = os.path.normpath(os.path.join(definition.module.folder, node.value))
                try:
                    inputs.scripts[definition.module.name, node.value] = text = _script(folder, name, node.at())
                    if not text:
                        scope.log.findings.append(empty_file(name))
                except FindingError as error:
                    scope.report(error.finding.rule, error.finding.message, node.at(), error.finding.hint)
                    node.value = FAULT


def _named_scripts(node: YamlNode, named: bool = False) -> Iterator[YamlNode]:
    if isinstance(node.value, str) and named:
        yield node
    elif isinstance(node.value, dict):
        for key in ("instances", "release", "user_data_script"):
            if key in node.value:
                yield from _named_scripts(node.value[key], key == "user_data_script")
    elif isinstance(node.value, list | PerCluster):
        for inner in node.inner():
            yield from _named_scripts(inner, named)


def _script(folder: Folder, name: str, origin: Origin) -> str:
    text = folder.text(name)
    if credentials.is_credential(text):
        raise FindingError(credentials.RULE, f"{name} seems to hold a credential", origin, credentials.HINT)
    if len(text.encode()) > _MAX_USER_DATA:
        message = f"{name} is too large for EC2's 16 KiB of user data"
        raise FindingError("invalid-value/script", message, origin, f"keep it under {_MAX_USER_DATA:,} bytes")
    return text


def read_templates(settings: Settings, folder: Folder, scope: Scope) -> dict[str, str]:
    """Returns the text of each template, by its name in the folder of templates."""
    top, findings = settings.templates, scope.log.findings
    if folder.lacks(top):
        if top == Settings().templates:
            findings += ignored_template_folders(settings, folder)
        else:
            hint = "correct the name, or remove the key if the project has no templates"
            scope.report("unreadable-file", f"there is no folder {top}", settings.source.at("templates"), hint)
        return {}
    folder.names(top)  # raises if a file stands in its place
    texts = {}
    for name in files_under(folder, top):
        try:
            texts[os.path.relpath(name, top)] = folder.text(name)
        except FindingError as error:
            if name.endswith(".j2") or may_be_folder(folder, name):  # a picture, say, is no template
                findings.append(error.finding)
    findings += (empty_file(f"{top}/{name}") for name, text in texts.items() if name.endswith(".j2") and not text)
    mentions = [*texts.values(), *(output.template for output in settings.outputs)]
    for name in [name for name in texts if ".j2" in name.lower() and not name.endswith(".j2")]:
        if not any(os.path.basename(name) in text for text in mentions):
            del texts[name]
            findings += ignored_template(os.path.normpath(f"{top}/{name}"), folder)
    return texts
