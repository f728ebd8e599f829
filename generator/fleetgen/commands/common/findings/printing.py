"""Prints a project's findings in the format that was asked for."""

import json
import os
import sys
from typing import Any, TextIO

from fleetgen.commands.common.findings.data import finding_data
from fleetgen.commands.common.findings.text import findings_text
from fleetgen.commands.common.terminal import print_json, wants_colour
from fleetgen.model.text import counted
from fleetgen.pipeline import Project


def default_format() -> str:
    return "github" if os.environ.get("GITHUB_ACTIONS") == "true" else "text"


def print_findings(project: Project, form: str, more: dict[str, Any] | None = None) -> None:
    """`more` are further keys for JSON. All formats go to standard output."""
    if form == "json":
        print_json({"findings": [finding_data(finding) for finding in project.findings], **(more or {})})
    elif form == "text":
        print_text(project, sys.stdout)
    else:
        from fleetgen.commands.common.findings.ci import annotations, repository_prefix, sarif

        prefix = repository_prefix(project.folder.root)
        if form == "sarif":
            print(json.dumps(sarif(project.findings, prefix), indent=2))
        else:
            sys.stdout.writelines(f"{line}\n" for line in annotations(project.findings, prefix))


def print_text(project: Project, stream: TextIO) -> None:
    if project.findings:
        relative = os.path.relpath(project.folder.root)
        prefix = "" if relative == "." else f"{relative}/"
        print(findings_text(project.findings, project.folder, prefix=prefix, colour=wants_colour(stream)), file=stream)


def tally(project: Project) -> str:
    """Such as "2 errors, 1 warning"; empty if there is nothing to count."""
    errors = sum(finding.is_error for finding in project.findings)
    counts = {"error": errors, "warning": len(project.findings) - errors}
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    elsewhere = [f"{counted(project.errors_elsewhere, 'error')} in other clusters"] if project.errors_elsewhere else []
    return ", ".join(parts + elsewhere)
