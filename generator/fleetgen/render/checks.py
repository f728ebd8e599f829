"""A site's own checks."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.model.finding import Finding, FindingError, Origin, Related
from fleetgen.project.settings import SiteCheck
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
        for subject in _subjects(rendered, each):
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


def _subjects(rendered: ClusterOutput, each: str) -> Iterator[_Checked]:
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
