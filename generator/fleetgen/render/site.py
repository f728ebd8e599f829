"""A site's own outputs and checks."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.document import Document, without_nulls
from fleetgen.model.finding import Finding, FindingError, Origin, Related
from fleetgen.model.output import RECORD
from fleetgen.model.text import quoted
from fleetgen.project.settings import SiteCheck, SiteOutput
from fleetgen.render import readback
from fleetgen.render.escape.languages import JSON, PYTHON, YAML, language_of
from fleetgen.render.output import ClusterOutput
from fleetgen.render.views import View


class _Checked(Struct, frozen=True):
    variables: View
    origin: Origin
    owners: tuple[Origin, ...] = ()
    name: str = ""
    """The name for messages, if the origin alone does not say what was checked."""


def run_checks(rendered: ClusterOutput) -> None:
    for each in dict.fromkeys(check.each for check in rendered.settings.checks):
        checks = [check for check in rendered.settings.checks if check.each == each]
        for subject in _checked(rendered, each):
            for check in checks:
                rendered.findings += _findings(rendered, check, subject)


def _findings(rendered: ClusterOutput, check: SiteCheck, subject: _Checked) -> Iterator[Finding]:
    try:
        if not rendered.templates.holds(check.expression, subject.variables, check.origin):
            message = f"{subject.name}: {check.message}" if subject.name else check.message
            found = Finding(check.id, message, subject.origin, check.hint, check.severity, is_sites=True)
            yield replace(found, related=(Related(check.origin, "the check"),), owners=subject.owners)
    except FindingError as error:
        where = f"it failed on {f'the {subject.name}' if subject.name else f'this {check.each}'}"
        yield replace(error.finding, related=(Related(subject.origin, where),))


def _checked(rendered: ClusterOutput, each: str) -> Iterator[_Checked]:
    cluster, views = rendered.cluster, rendered.views
    if each == "runner":
        yield from (_Checked(views.of_runner(runner), runner.owner, runner.owners) for runner in cluster.runners)
    elif each == "fleet":
        for name in views.fleet_names:
            owners = tuple(dict.fromkeys(pool.owner for pool in cluster.fleets[name] if not pool.excluded))
            yield _Checked(views.of_fleet(name), owners[0], owners)
    elif each == "cluster":
        yield _Checked(views.of_cluster(), cluster.at())
    else:
        for path, document in ((one.path, one.document) for one in rendered.documents if one.is_object):
            variables = {"object": document.data, "path": path, "cluster": views.cluster()}
            name = (
                f"{document.root.get('kind', default='object')} {document.root.get('metadata', 'name', default=path)}"
            )
            yield _Checked(variables, next(iter(document.owners), document.fallback), document.owners, name)


def render(rendered: ClusterOutput) -> None:
    for output in rendered.settings.outputs:
        with rendered.attempt():  # one failure stands for all of the output's files
            if not rendered.templates.exists(output.template):
                message = f"no template is called {quoted(output.template)}"
                hint = rendered.templates.suggestion(output.template)
                raise FindingError("template-error", message, output.template_origin, hint)
            for variables in _subjects(rendered, output.each):
                _render_file(rendered, output, variables)
    _check_folders(rendered)


def _subjects(rendered: ClusterOutput, each: str) -> Iterator[View]:
    views = rendered.views
    if each == "runner":
        yield from map(views.of_runner, rendered.cluster.runners)
    elif each == "fleet":
        yield from map(views.of_fleet, views.fleet_names)
    else:
        yield views.of_cluster()


def _render_file(rendered: ClusterOutput, output: SiteOutput, variables: View) -> None:
    path = rendered.templates.render_inline(output.path, variables, output.path_origin)
    _check_path(path, output.path_origin)
    language, origin = language_of(path, output.template), rendered.templates.origin(output.template)
    text = rendered.templates.render(output.template, variables, language)
    if not text.strip():  # how a template says that this runner or fleet needs no file
        return
    objects: list[Document] = []
    others: list[Document] = []
    if language is YAML:
        for data in _flattened(without_nulls(readback.documents(text, origin))):
            is_object = isinstance(data, dict) and {"apiVersion", "kind", "metadata"} <= data.keys()
            kind = objects if is_object or path.startswith("manifests/") else others
            kind.append(rendered.traced(output.template, data, [output.path_origin]))
    elif language is JSON:
        readback.json_value(text, origin)
    elif language is PYTHON:
        readback.python_module(text, origin)
    rendered.add(path, output.path_origin, text, objects=objects, documents=others, with_marker=False)


def _flattened(documents: list[Any]) -> Iterator[Any]:
    """kubectl, Argo CD and Flux apply the items of a List."""
    for data in documents:
        is_a_list = isinstance(data, dict) and data.get("apiVersion") == "v1" and data.get("kind") == "List"
        yield from items if is_a_list and isinstance(items := data.get("items", []), list) else [data]


def _check_path(path: str, origin: Origin) -> None:
    parts = path.lower().split("/")
    printable = all(re.fullmatch(r"[^\x00-\x1f\\]+", part) and len(part.encode()) <= 200 for part in parts)
    if not printable or len(path) > 900 or parts[0] == RECORD or {".", "..", ".git"} & set(parts):
        hint = "write a path below out/<cluster>/, without .. or a leading /"
        raise FindingError(
            "invalid-value/site-output", f"{quoted(path)} is not a file in the cluster's folder", origin, hint
        )


def _check_folders(rendered: ClusterOutput) -> None:
    for path in rendered.writers if rendered.settings.outputs else ():
        parent = path
        while parent := parent.rpartition("/")[0]:
            if parent in rendered.writers:
                message = f"{parent} is rendered as a file, and needed as a folder"
                rendered.findings.append(
                    Finding("duplicate-name/site-output", message, rendered.writers[parent], "choose another path")
                )
