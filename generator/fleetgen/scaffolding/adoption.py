"""Works out the settings of a fleet that has a clusters.yaml and defs, but no fleetgen.yaml."""

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import Reader, only_document
from fleetgen.engines import Assumption
from fleetgen.errors import FleetgenError
from fleetgen.model.finding import FindingError
from fleetgen.model.text import counted, listed
from fleetgen.project.folder import Folder
from fleetgen.project.layout import find_modules
from fleetgen.project.settings import CLUSTERS_FILE
from fleetgen.scaffolding import survey
from fleetgen.scaffolding.assumptions import assume
from fleetgen.scaffolding.draft import Draft, Withheld, workflows_of
from fleetgen.scaffolding.keys import KeySurvey


def adopt(folder: Folder) -> Draft:
    layers = _layers(folder)
    files = survey.def_files(folder)
    if not files:
        hint = "add a file with a runner: under defs/, or run `fleetgen init` in an empty folder for an example"
        raise FleetgenError(f"{folder.root} has a {CLUSTERS_FILE}, but no defs", hint)
    lists = survey.module_lists(layers)
    draft = Draft(folder.root, survey.defs_pattern(folder, files, lists))
    if "/" not in draft.defs:
        draft.assumed.append(Assumption(("out",), ".out", "every visible folder here is a module, as out/ would be."))
    modules = find_modules(folder, draft.defs)
    draft.external_modules, draft.withheld = survey.external_modules(modules, lists)

    matched = {file for module in modules for file in module.files}
    if elsewhere := sorted(set(files) - matched):
        what = f"{counted(len(elsewhere), 'file')} with defs ({listed(elsewhere, limit=4)})"
        draft.withheld.append(Withheld(what, f"outside {draft.defs}, so fleetgen does not read them"))
    keys = KeySurvey([module.name for module in modules])
    for document in (document for file in files if file in matched for document in files[file]):
        keys.add_def(document)
    for layer in layers:
        keys.add_cluster(layer)
    draft.extra_keys, slips = keys.verdicts()
    draft.withheld += slips
    assume(draft)
    draft.workflows = workflows_of(folder.root)  # last, since each trial of an assumption would read them
    return draft


def _layers(folder: Folder) -> list[YamlNode]:
    """The defaults and each cluster, as they were written."""
    try:
        top = only_document(Reader(), folder.text(CLUSTERS_FILE), CLUSTERS_FILE)
    except FindingError as error:
        finding = error.finding
        raise FleetgenError(f"{finding.origin}: {finding.message}", finding.hint) from None
    if not top.entries("clusters"):
        raise FleetgenError(
            f"{CLUSTERS_FILE} has no clusters", "list them under clusters:, each with its id as the key"
        )
    return [*filter(None, [top.child("defaults")]), *top.entries("clusters").values()]
