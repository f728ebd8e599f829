"""The fleetgen.yaml of an adopted fleet, while it is being worked out."""

import os
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from fleetgen.editing.spelling import file_text, inline, node_of
from fleetgen.engines import Assumption
from fleetgen.model.text import printable
from fleetgen.pipeline import Project, build
from fleetgen.project.folder import Folder, repository_of
from fleetgen.project.settings import SETTINGS_FILE
from fleetgen.scaffolding.editors import modeline
from fleetgen.workflows.files import HOME


class Withheld(NamedTuple):
    """Something that was not declared, because it looks like a mistake."""

    what: str
    reason: str


class Draft(Struct):
    root: Path
    defs: str
    external_modules: list[str] = []
    workflows: str | None = None
    extra_keys: dict[str, dict[str, Any]] = {}
    assumed: list[Assumption] = []
    withheld: list[Withheld] = []

    def text(self) -> str:
        parts = [
            modeline("settings"),
            "# Worked out by `fleetgen init`. Confirm each value that is marked as assumed, then remove the mark.",
            f"defs: {inline(node_of(self.defs))}",
        ]
        if self.external_modules:
            parts.append(
                file_text({"external_modules": self.external_modules}, ["Clusters list these, and they have no defs."])
            )
        if self.workflows:
            parts.append(workflows_setting(self.workflows))
        if self.assumed:
            parts.append("\n".join(_assumed_lines(self.assumed)))
        if self.extra_keys:
            parts.append(
                file_text({"extra_keys": self.extra_keys}, ["The site's own keys. Any other unknown key is an error."])
            )
        return "\n\n".join(part.rstrip() for part in parts) + "\n"

    def project(self) -> Project:
        """The project as it would be under these settings."""
        return build(Folder(self.root, {SETTINGS_FILE: self.text().encode()}), inspect=True)


def _assumed_lines(assumed: list[Assumption], depth: int = 0) -> list[str]:
    margin, lines = "  " * depth, []
    for name in dict.fromkeys(one.key[depth] for one in assumed):
        below = [one for one in assumed if one.key[depth] == name]
        if len(below[0].key) > depth + 1:
            lines += [f"{margin}{name}:", *_assumed_lines(below, depth + 1)]
        else:
            _, value, reason, to_fit = below[0]
            comment = f"{'ASSUMED IN ORDER TO FIT' if to_fit else 'Assumed'}: {printable(reason)}"
            lines += [f"{margin}# {line}" for line in textwrap.wrap(comment, 100, break_on_hyphens=False)]
            lines.append(f"{margin}{name}: {inline(node_of(value))}")
    return lines


def workflows_of(root: Path) -> str | None:
    """The path from the project to the repository's workflows. None if there are none: git keeps no empty folder."""
    home = repository_of(root) / HOME
    return os.path.relpath(home, root) if any(home.glob("[!.]*.y*ml")) else None


def workflows_setting(folder: str) -> str:
    comment = "# Each job's runs-on is held against the runners. List the labels of others under external_runners."
    return f"{comment}\nworkflows: {inline(node_of([folder]))}"
