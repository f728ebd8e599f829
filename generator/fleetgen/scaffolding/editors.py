"""Schema files for editors, made for one project's keys and modules."""

import json
from collections.abc import Iterator
from pathlib import Path

from fleetgen.errors import FleetgenError
from fleetgen.project.folder import Folder
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.settings import SETTINGS_FILE
from fleetgen.project.writing import FileChange, save
from fleetgen.schemas.export import MARK, export

SCHEMA_FOLDER = ".fleetgen"  # hidden, so that no `defs` pattern takes it for a module
_KINDS = ("def", "clusters", "settings")


def modeline(kind: str) -> str:
    """The first line of a file at the top of a project."""
    return f"# yaml-language-server: $schema={SCHEMA_FOLDER}/{kind}.schema.json"


def site_of(directory: Path | None) -> Inputs | None:
    """The project's inputs. Outside a project this is None, or an error if `directory` was given."""
    if (folder := Folder.around(directory)) is None:
        return None
    inputs = read_project(folder)
    if not inputs.modules and any(finding.origin.file == SETTINGS_FILE for finding in inputs.findings):
        raise FleetgenError(f"{SETTINGS_FILE} has errors, so the site's keys are unknown", "see `fleetgen validate`")
    return inputs


def schema_text(kind: str, site: Inputs | None, *, compact: bool = False) -> str:
    inputs = site or Inputs()
    modules = [module.name for module in site.modules] if site else None
    schema = export(kind, inputs.library, inputs.settings.extra_keys, modules)
    return (json.dumps(schema, separators=(",", ":")) if compact else json.dumps(schema, indent=2)) + "\n"


def write_schemas(folder: Folder, site: Inputs) -> Iterator[str]:
    """Writes the schemas that are missing or out of date, and yields their names. It replaces no file of the user's."""
    for kind in _KINDS:
        name, text = f"{SCHEMA_FOLDER}/{kind}.schema.json", schema_text(kind, site, compact=True).encode()
        path = folder.root / name
        old = path.read_bytes() if path.is_file() else b""
        if folder.holds(name) and old != text and (MARK.encode() in old or not folder.has(name)):
            save(folder.root, [FileChange(name, old or None, text)], is_generated=True)
            yield name
