"""Works out the settings of a folder that has a clusters.yaml and defs, but no fleetgen.yaml."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import Reader, only_document, without_anchors
from fleetgen.engines import Assumption
from fleetgen.errors import FleetgenError
from fleetgen.model.finding import FindingError
from fleetgen.model.text import counted, listed, nearest
from fleetgen.project.folder import Folder
from fleetgen.project.layout import Module, find_modules
from fleetgen.project.load.defs import KINDS
from fleetgen.project.settings import CLUSTERS_FILE, DEFAULT_MODULE, Settings
from fleetgen.scaffolding.assumptions import assume
from fleetgen.scaffolding.draft import Draft, Withheld, workflows_of
from fleetgen.scaffolding.keys import KeySurvey

_NOT_THE_FLEETS = ("node_modules", "site-packages")


def adopt(folder: Folder) -> Draft:
    layers = _layers(folder)
    files = _def_files(folder)
    if not files:
        hint = "add a file with a runner: under defs/, or run `fleetgen init` in an empty folder for an example"
        raise FleetgenError(f"{folder.root} has a {CLUSTERS_FILE}, but no defs", hint)
    lists = [[item.value for item in layer.items("modules") if isinstance(item.value, str)] for layer in layers]
    draft = Draft(folder.root, _defs_pattern(folder, files, lists))
    if "/" not in draft.defs:
        draft.assumed.append(Assumption(("out",), ".out", "every visible folder here is a module, as out/ would be."))
    modules = find_modules(folder, draft.defs)
    draft.external_modules, draft.withheld = _external_modules(modules, lists)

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
    top = only_document(Reader(), folder.text(CLUSTERS_FILE), CLUSTERS_FILE)
    if not top.entries("clusters"):
        raise FleetgenError(
            f"{CLUSTERS_FILE} has no clusters", "list them under clusters:, each with its id as the key"
        )
    return [*filter(None, [top.child("defaults")]), *top.entries("clusters").values()]


def _def_files(folder: Folder) -> dict[str, list[YamlNode]]:
    """The documents of every file that holds a def."""
    found = {}
    for name in _yaml_files(folder):
        with suppress(FindingError):  # if it lies among the defs, `validate` reports it
            documents = Reader().documents(folder.text(name), name)
            if any(map(_is_def, documents)):
                found[name] = documents
    return found


def _yaml_files(folder: Folder) -> Iterator[str]:
    for parent, folders, files in os.walk(folder.root):
        relative = PurePosixPath(os.path.relpath(parent, folder.root))
        if relative.parts and CLUSTERS_FILE in files:  # another project
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_THE_FLEETS)
        names = (name for name in sorted(files) if name.lower().endswith((".yaml", ".yml")) and name[0] != ".")
        yield from (str(relative / name) for name in names)


def _is_def(document: YamlNode) -> bool:
    """Helm values may have a `runner` key too, but they do not have a named one with no other key beside it."""
    keys = without_anchors(document).entries()
    named = any(document.child(kind, "name") or document.items(kind) for kind in KINDS)
    return named and (set(keys) <= set(KINDS) or any(document.child(kind, "instance_type") for kind in KINDS))


def _defs_pattern(folder: Folder, files: Mapping[str, list[YamlNode]], lists: list[list[str]]) -> str:
    """Prefers the pattern that finds the modules that clusters list, and then the most defs and fewest other files."""
    in_clusters = {name for names in lists for name in names}

    def merit(pattern: str) -> tuple[int, ...]:
        modules = find_modules(folder, pattern)
        with_defs = {module.name for module in modules if any(file in files for file in module.files)}
        balance = sum(1 if file in files else -1 for module in modules for file in module.files)
        named = len(with_defs - {DEFAULT_MODULE})
        return len(with_defs & in_clusters), balance, pattern == Settings().defs, pattern[0] != "*", named, len(pattern)

    return max(sorted({pattern for file in files for pattern in _patterns(file)}), key=merit)


def _patterns(file: str) -> Iterator[str]:
    folders = PurePosixPath(file).parts[:-1]
    for star in range(len(folders) + 1):
        for end in range(star, len(folders) + 1):
            yield "/".join([*folders[:star], "*", *folders[star + 1 : end]])


def _external_modules(modules: Sequence[Module], lists: list[list[str]]) -> tuple[list[str], list[Withheld]]:
    """A likely typo is not declared, because that would silently take the module's runners out of the cluster."""
    own = {module.name for module in modules} | {DEFAULT_MODULE}
    external, withheld = [], []
    for name in sorted({name for names in lists for name in names} - own):
        beside = {other for names in lists if name in names for other in names}
        if meant := nearest(name, own - beside, cutoff=0.85):
            withheld.append(Withheld(f"the module {name}", f"it looks like {meant}"))
        else:
            external.append(name)
    return external, withheld
