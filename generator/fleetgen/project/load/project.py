"""Reads a whole project."""

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import Reader
from fleetgen.model.finding import FindingError
from fleetgen.project.folder import Folder
from fleetgen.project.layout import find_modules, holds_defs, ignored_defs, ignored_settings
from fleetgen.project.load.clusters import override_clusters, read_clusters, site_defaults
from fleetgen.project.load.defs import check_references, read_definitions
from fleetgen.project.load.existing import read_existing
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.machines import build_machines
from fleetgen.project.load.scripts import read_scripts, read_templates
from fleetgen.project.load.settings import read_crds, read_settings
from fleetgen.project.settings import DEFAULT_MODULE
from fleetgen.schemas.conform import Conformer
from fleetgen.schemas.extras import ExtraKeys
from fleetgen.schemas.library import Library
from fleetgen.schemas.scope import Log, Scope


def read_project(folder: Folder, overrides: YamlNode | None = None) -> Inputs:
    """`overrides` is a layer over each cluster's own keys."""
    inputs, reader, log = Inputs(), Reader(strict=True), Log()
    try:
        _read(inputs, folder, reader, Scope(log), overrides)
    except FindingError as error:
        log.findings.append(error.finding)
        inputs.clusters.clear()
    inputs.findings = reader.findings + log.findings
    inputs.unknown_clusters = log.unknown_clusters
    return inputs


def _read(inputs: Inputs, folder: Folder, reader: Reader, scope: Scope, overrides: YamlNode | None) -> None:
    scope.log.findings += ignored_settings(folder)
    settings = read_settings(folder, reader, scope)
    if settings is None:  # without them, every site's key and module would be reported too
        return
    inputs.settings = settings
    inputs.library = Library(read_crds(settings, folder, scope))
    _find_modules(inputs, folder, scope)
    inputs.templates = read_templates(settings, folder, scope)
    conformer = Conformer(inputs.library)

    in_clusters = scope._replace(extras=ExtraKeys(settings.extra_keys.get("cluster", {})))
    inputs.defaults = site_defaults(inputs, conformer, in_clusters)
    ids = read_clusters(inputs, folder, reader, conformer, in_clusters)
    if overrides:
        override_clusters(inputs, overrides, conformer, in_clusters)
    read_definitions(inputs, folder, reader, conformer, scope._replace(cluster_ids=ids))
    build_machines(inputs, scope)
    check_references(inputs, scope)
    read_scripts(inputs, folder, scope)
    read_existing(inputs, folder, scope.log.findings)


def _find_modules(inputs: Inputs, folder: Folder, scope: Scope) -> None:
    for module in find_modules(folder, inputs.settings.defs):
        ignored = list(ignored_defs(module, folder))
        scope.log.findings += ignored
        if ignored or holds_defs(module):
            inputs.modules.append(module)
        elif module.name != DEFAULT_MODULE:
            inputs.modules.append(module)
            inputs.empty_modules.add(module.name)
