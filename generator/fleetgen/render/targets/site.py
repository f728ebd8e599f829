"""A site's own outputs and checks."""

import re
from collections.abc import Iterator

from fleetgen.model.finding import Finding, FindingError, Origin, Related
from fleetgen.model.output import RECORD
from fleetgen.model.text import quoted
from fleetgen.project.settings import SiteOutput
from fleetgen.render import readback
from fleetgen.render.bundle import ClusterOutput
from fleetgen.render.checks.objects import without_nulls
from fleetgen.render.escape.languages import JSON, PYTHON, YAML, language_of
from fleetgen.render.views import View


def run_checks(bundle: ClusterOutput) -> None:
    for runner in bundle.cluster.runners if bundle.settings.checks else ():
        variables = bundle.views.of_runner(runner)
        for check in bundle.settings.checks:
            with bundle.attempt():
                if not bundle.templates.holds(check.expression, variables, check.origin):
                    related = (Related(check.origin, "the check"),)
                    bundle.report(
                        Finding(
                            check.id,
                            check.message,
                            runner.owner,
                            check.hint,
                            check.severity,
                            related=related,
                            owners=(runner.owner,),
                        )
                    )


def render(bundle: ClusterOutput) -> None:
    for output in bundle.settings.outputs:
        with bundle.attempt():  # one failure stands for all of the output's files
            if not bundle.templates.exists(output.template):
                message = f"no template is called {quoted(output.template)}"
                hint = bundle.templates.suggestion(output.template)
                raise FindingError("template-error", message, output.template_origin, hint)
            for variables in _subjects(bundle, output.each):
                _render_file(bundle, output, variables)
    _check_folders(bundle)


def _subjects(bundle: ClusterOutput, each: str) -> Iterator[View]:
    views, runners = bundle.views, bundle.cluster.runners
    fleets = [fleet for name in views.fleet_names if (fleet := views.fleet(name))]
    if each == "runner":
        yield from map(views.of_runner, runners)
    elif each == "fleet":
        yield from ({"fleet": fleet, "cluster": views.cluster(fleet["module"])} for fleet in fleets)
    else:
        yield {"cluster": views.cluster(), "runners": [views.runner(runner) for runner in runners], "fleets": fleets}


def _render_file(bundle: ClusterOutput, output: SiteOutput, variables: View) -> None:
    path = bundle.templates.render_inline(output.path, variables, output.path_origin)
    _check_path(path, output.path_origin)
    language, origin = language_of(path, output.template), bundle.templates.origin(output.template)
    text = bundle.templates.render(output.template, variables, language)
    if not text.strip():  # how a template says that this runner or fleet needs no file
        return
    if language is YAML:
        for data in map(without_nulls, readback.documents(text, origin)):
            if path.startswith("manifests/") or (
                isinstance(data, dict) and {"apiVersion", "kind", "metadata"} <= data.keys()
            ):
                bundle.refuse(bundle.checker.violations(data), output.template)
                bundle.claim(data, output.path_origin, path.partition("/")[0])
    elif language is JSON:
        readback.json_value(text, origin)
    elif language is PYTHON:
        readback.python_module(text, origin)
    bundle.add(path, output.path_origin, text, marked=False)


def _check_path(path: str, origin: Origin) -> None:
    parts = path.lower().split("/")
    printable = all(re.fullmatch(r"[^\x00-\x1f\\]+", part) and len(part.encode()) <= 200 for part in parts)
    if not printable or len(path) > 900 or parts[0] == RECORD or {".", "..", ".git"} & set(parts):
        hint = "write a path below out/<cluster>/, without .. or a leading /"
        raise FindingError("invalid-value", f"{quoted(path)} is not a file in the cluster's folder", origin, hint)


def _check_folders(bundle: ClusterOutput) -> None:
    for path in bundle.writers if bundle.settings.outputs else ():
        parent = path
        while parent := parent.rpartition("/")[0]:
            if parent in bundle.writers:
                message = f"{parent} is rendered as a file, and needed as a folder"
                bundle.report(Finding("duplicate-name", message, bundle.writers[parent], "choose another path"))
