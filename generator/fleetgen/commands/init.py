"""`init`: a new project, or the settings for defs that were written for another generator."""

import os
import sys
from collections.abc import Iterable, Iterator

from fleetgen.commands.common.options import Directory
from fleetgen.commands.common.printing import fitted, wrapped
from fleetgen.model.text import counted, listed, printable
from fleetgen.pipeline import Project
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE
from fleetgen.scaffolding.draft import Draft
from fleetgen.scaffolding.editors import SCHEMA_FOLDER
from fleetgen.scaffolding.setup import Setup, import_hint, set_up


def command(directory: Directory = None) -> None:
    """Start a project, or write the fleetgen.yaml that existing defs need. Changes none of your files."""
    setup = set_up(directory)
    print(*filter(None, [setup_report(setup), import_hint(setup)]), sep="\n\n")


def setup_report(setup: Setup) -> str:
    root = setup.project.folder.root
    names = [os.path.relpath(root / name) for name in setup.written]
    sections = [_section("Wrote:", ((name, "") for name in names))]
    if SETTINGS_FILE not in setup.written:
        sections.insert(0, f"Kept {SETTINGS_FILE}. To have it worked out afresh, move it away first.")
    if setup.adopted:
        sections += _review(setup.adopted)
    sections.append(_section("Not checked:", _unchecked_caps(setup.project)))
    return "\n\n".join(filter(None, [*sections, fitted(_next_step(setup), sys.stdout)]))


def _section(title: str, entries: Iterable[tuple[str, str]]) -> str:
    lines = [line for head, body in entries for line in (f"  {printable(head)}", wrapped(body, " " * 6, 0)) if line]
    return "\n".join([title, *lines]) if lines else ""


def _review(draft: Draft) -> Iterator[str]:
    declared = [(f"defs: {draft.defs}", "")]
    if draft.external_modules:
        declared.append(("external_modules", ", ".join(draft.external_modules)))
    if draft.workflows:
        declared.append((f"workflows: {draft.workflows}", ""))
    declared += ((f"extra_keys.{kind}", ", ".join(keys)) for kind, keys in draft.extra_keys.items())
    yield _section("Declared:", declared)
    yield _section("Not declared:", draft.withheld)
    yield _section("Assumed; confirm each:", ((str(one), one.reason) for one in draft.assumed if not one.to_fit))
    yield _section(
        "WARNING: ASSUMED ONLY SO THAT THE RUNNERS FIT. The fit check proves nothing until you correct this:",
        ((str(one), one.reason) for one in draft.assumed if one.to_fit),
    )
    yield (
        "For completion in an editor, start a def with this line, with the path from that file:\n"
        f"  # yaml-language-server: $schema=<path>/{SCHEMA_FOLDER}/def.schema.json"
    )


def _unchecked_caps(project: Project) -> Iterator[tuple[str, str]]:
    """A NodePool does not say how many nodes its reservations hold."""
    clusters: dict[str, dict[str, None]] = {}
    for name, deployment in project.deployments.items():
        for placement in deployment.runners.values():
            for supply in (offer.supply for offer in placement.offers_of_type if offer.places is None):
                if supply.is_reserved:
                    clusters.setdefault(supply.machine.name, {})[name] = None
    for instance_type, names in sorted(clusters.items()):
        yield (
            f"caps on the reserved {instance_type} nodes of {listed(names)}",
            "They go unchecked until the cluster has an inventory, such as "
            f"inventory: [{{instance_type: {instance_type}, nodes: 4}}] in {CLUSTERS_FILE}.",
        )


def _next_step(setup: Setup) -> str:
    findings = setup.project.findings
    if errors := sum(finding.is_error for finding in findings):
        return f"The project has {counted(errors, 'error')}; see `fleetgen validate`."
    if CLUSTERS_FILE in setup.written:
        return f"Next: put your organisation and clusters in {CLUSTERS_FILE}, and run `fleetgen generate`."
    warnings = f", with {counted(len(findings), 'warning')}" if findings else ""
    return f"The project validates{warnings}. Next: `fleetgen generate`."
