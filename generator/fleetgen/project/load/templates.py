"""Reads a site's own templates."""

import os

from fleetgen.model.finding import FindingError
from fleetgen.project.folder import Folder
from fleetgen.project.layout import files_under, may_be_folder
from fleetgen.project.load.ignored import empty_file, ignored_template, ignored_template_folders
from fleetgen.project.settings import Settings
from fleetgen.schemas.scope import Scope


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
