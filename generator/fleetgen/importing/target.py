"""Reads the project that an import goes into."""

from pathlib import Path

from fleetgen.engines.importing import Target
from fleetgen.errors import UsageError
from fleetgen.pipeline.clusters import PluginResolver
from fleetgen.project.folder import Folder
from fleetgen.project.layout import find_modules
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.resolve.clusters import resolve
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE


def project_folder(directory: Path | None) -> Folder:
    return Folder(directory) if directory else Folder.around(None) or Folder(Path.cwd())


def read_target(folder: Folder, cluster: str) -> Target:
    if not folder.has(CLUSTERS_FILE):
        if folder.has(SETTINGS_FILE) or folder.has("clusters.yml") or find_modules(folder, Inputs().settings.defs):
            hint = "import into a new folder with -C DIR"
            raise UsageError(f"{folder.root} has parts of a project, but no {CLUSTERS_FILE}", hint)
        return Target(Inputs(), cluster)
    inputs = read_project(folder)
    for error in (one for one in inputs.findings if one.is_error):
        raise UsageError(f"the project has an error at {error.origin}", "first fix what `fleetgen validate` shows")
    for twin in (one for one in inputs.clusters if one != cluster and one.lower() == cluster.lower()):
        raise UsageError(f"the project has a cluster called {twin}", "use that spelling, or another id")
    known = resolve(inputs, PluginResolver())[0].get(cluster) if cluster in inputs.clusters else None
    return Target(inputs, cluster, known.runners if known else ())
