"""The `workflows` key of a new fleetgen.yaml."""

import os
from pathlib import Path

from fleetgen.project.folder import repository_of
from fleetgen.render.escape.yaml_text import inline
from fleetgen.workflows.files import HOME


def workflows_of(root: Path) -> str | None:
    """The path from the project to the repository's workflows. None if there are none: git keeps no empty folder."""
    home = repository_of(root) / HOME
    return os.path.relpath(home, root) if any(home.glob("[!.]*.y*ml")) else None


def workflows_setting(folder: str) -> str:
    comment = "# Each job's runs-on is held against the fleet. List the labels of others under external_runners."
    return f"{comment}\nworkflows: {inline([folder])}"
