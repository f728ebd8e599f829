"""Points a team that already runs scale sets to `lint` and `import`, as the example is of little use to them."""

import os
import shlex
from pathlib import Path

from fleetgen.errors import UsageError
from fleetgen.foreign.repository import Repository
from fleetgen.model.text import counted, listed, printable
from fleetgen.pipeline.linting import chart_engine, read_files
from fleetgen.project.settings import CLUSTERS_FILE
from fleetgen.scaffolding.setup import Setup


def import_hint(setup: Setup) -> str:
    if CLUSTERS_FILE not in setup.written:
        return ""
    folder = os.path.relpath(setup.project.folder.root)
    try:
        releases = list(chart_engine().installations(Repository(read_files([Path(folder)], {}))))
    except UsageError:  # too many files to search
        return ""
    if not releases:
        return ""
    files = printable(listed(dict.fromkeys(one.release.file for one in releases), limit=3))
    path, project = shlex.quote(folder), shlex.quote(os.path.normpath(os.path.join(folder, "fleet")))
    return (
        f"This folder has {counted(len(releases), 'scale set')} already, in {files}.\n"
        "To start from what you run, delete the example that was just written, and use these:\n"
        f"  fleetgen lint {path}\n"
        "      checks your files as they are\n"
        f"  fleetgen import {path} --cluster ID -C {project}\n"
        "      writes a project that deploys the same\n"
        f"  fleetgen diff --against {path} --cluster ID -C {project}\n"
        "      compares the two"
    )
