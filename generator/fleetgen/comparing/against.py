"""`diff --against`: one cluster's output, against files that fleetgen did not write."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fleetgen.comparing.comparison import Comparison
from fleetgen.comparing.wording import finding_in_a_line
from fleetgen.documents.document import Fragment
from fleetgen.documents.placeholders import names_in
from fleetgen.engines import Counterparts, engines
from fleetgen.engines.gaps import overlaid, unread_files
from fleetgen.errors import UsageError
from fleetgen.foreign.files import ForeignFiles, Supplied
from fleetgen.foreign.repository import Repository
from fleetgen.kubernetes.applied import as_applied, may_be_filled_in
from fleetgen.model.finding import Finding
from fleetgen.model.output import Deployed, ImpactKind
from fleetgen.model.text import counted, listed
from fleetgen.output.deployed import ClusterState, identified, objects_in
from fleetgen.output.differences import ChangedField, object_fields, shared_changes
from fleetgen.pipeline import Project, build
from fleetgen.pipeline.clusters import impact_finder
from fleetgen.pipeline.linting import read_files
from fleetgen.project.folder import Folder
from fleetgen.project.writing import locked

Objects = dict[Deployed, Fragment]


def compare_with_paths(
    folder: Folder,
    cluster: str | None,
    paths: Sequence[Path],
    variables: Mapping[str, str],
    namespace: str | None,
    chart_version: str | None,
    supplied: Supplied | None = None,
) -> Comparison:
    with locked(folder.root, shared=True):
        project = build(folder, cluster, inspect=True)
    if cluster is None and len(project.inputs.clusters) > 1:
        hint = f"add --cluster with {listed(project.inputs.clusters, 'or')}"
        raise UsageError("--against compares one cluster", hint)
    cluster = cluster or next(iter(project.inputs.clusters), "")
    rendered = project.files.get(cluster, {})
    wanted = objects_in(rendered, rendered)
    kinds, names = {one.kind for one in wanted}, {one.name for one in wanted}
    files = read_files(paths, variables, kinds=kinds, names=names, supplied=supplied)
    out = (folder.root / project.inputs.settings.out).resolve()
    if not any(path.resolve().is_relative_to(out) for path in paths):
        files.leave_out(out)
    ref = listed(paths, limit=3) or ("the cluster" if files.supplied.is_a_cluster else "standard input")
    return compare_with_files(project, cluster, Repository(files, namespace, chart_version), ref)


def compare_with_files(project: Project, cluster: str, originals: Repository, ref: str) -> Comparison:
    """Compares the files with the output of a project that was built with `inspect`. `ref` names the files."""
    files, rendered = originals.source, project.files.get(cluster, {})
    parts = [engine.counterparts(cluster, rendered, originals) for engine in engines()]
    releases = [release for part in parts for release in part.before]
    faults = [finding for finding in files.findings if finding.is_error]
    is_whole = not (faults or project.has_errors)
    comparison = Comparison(ref, None, [cluster], readable=is_whole, has_errors=not is_whole)
    comparison.gaps += (*unread_files(files), *(gap for part in parts for gap in part.gaps))
    comparison.assumptions += (assumption for part in parts for assumption in part.assumptions)
    comparison.notes += (*_errors("The project has", project.findings), *_errors("The files have", faults))
    if warnings := [finding for finding in files.findings if not finding.is_error]:
        first = finding_in_a_line(warnings[0])
        comparison.notes.append(f"The files have {counted(len(warnings), 'warning')}. The first is {first}")
    if cluster not in project.files:
        return comparison
    ours = objects_in(rendered, rendered)
    theirs = _their_objects(project, cluster, files, ours, parts)
    if is_whole and not (releases or theirs or files.objects or comparison.gaps):
        hint = "name chart values, Applications, HelmReleases, a helmfile or manifests, as YAML or JSON"
        raise UsageError(
            f"there is nothing to compare with in {ref}", finding_in_a_line(warnings[0]) if warnings else hint
        )
    before = {deployed: as_applied(root, project.inputs.library) for deployed, root in theirs.items()}
    after = {deployed: as_applied(root, project.inputs.library) for deployed, root in ours.items()}
    new_releases = [release for part in parts for release in part.after]
    impacts = impact_finder().impacts(ClusterState(before, releases), ClusterState(after, new_releases))
    if project.has_errors:  # what seems to be gone may only have failed to render
        impacts = [impact for impact in impacts if impact.kind is not ImpactKind.REMOVAL]
    comparison.impacts[cluster] = impacts
    compared = {deployed for part in parts for deployed in part.compared}
    fields = [field for part in parts for field in part.fields]
    for deployed in (deployed for deployed in after if deployed not in compared):
        changed = object_fields(cluster, before, {deployed: after[deployed]})
        fields += (field for field in changed if not (deployed in theirs and _is_filled_in(theirs[deployed], field)))
    changes = shared_changes((field for field in fields if not field.change.is_cosmetic), with_literals=False)
    # Likewise, what seems to be new may be in a file that could not be read.
    comparison.rendered = [change for change in changes if not (faults and change.is_whole and change.old is None)]
    comparison.notes += _left_unfilled(files, fields)
    comparison.gaps += (*overlaid(files, theirs.values()), *_without_a_name(files, ours))
    comparison.gaps = list(dict.fromkeys(comparison.gaps))
    return comparison


def _their_objects(
    project: Project, cluster: str, files: ForeignFiles, ours: Objects, parts: Sequence[Counterparts]
) -> Objects:
    """The objects in the files that the output has too, or that switching to the output would leave behind."""
    places = {(one.group, one.kind, one.name): one.namespace for one in ours}
    kinds = {(one.group, one.kind) for one in ours}
    namespaces = {"", *places.values(), *(one.namespace for part in parts for one in (*part.before, *part.after))}
    staying = set(_relied_on(project, cluster))
    unrelated = {one for part in parts for one in part.unrelated}
    found: Objects = {}
    for written, root in identified(document.root for document in files.objects):
        # Many files leave the namespace to the tool that applies them.
        namespace = written.namespace or places.get((written.group, written.kind, written.name), "")
        deployed = written._replace(namespace=namespace)
        is_related = (written.group, written.kind) in kinds and namespace in namespaces and written not in unrelated
        stays = (written.kind, written.name) in staying or root["metadata"]["ownerReferences"]
        if deployed in ours or (is_related and not stays):
            found.setdefault(deployed, root)
    return found


def _relied_on(project: Project, cluster: str) -> Iterator[tuple[str, str]]:
    """The kinds and names of what the cluster has as `existing`, and of what its output refers to."""
    globs = project.clusters[cluster].source.get("existing", default=())
    existing = (document.root for glob in globs for document in project.inputs.existing.get(glob, ()))
    yield from ((one.kind, one.name) for one, _ in identified(existing))
    if deployment := project.deployments.get(cluster):
        yield from ((one.target.kind, one.target.name) for one in deployment.contents.references())


def _is_filled_in(theirs: Fragment, field: ChangedField) -> bool:
    path = field.change.path
    if path == ("metadata", "namespace"):  # by the tool that applies it
        return field.change.old is None
    return (field.change.new is None or path[0] == "metadata") and may_be_filled_in(theirs, path)


def _errors(subject: str, findings: Sequence[Finding]) -> Iterator[str]:
    if errors := [finding for finding in findings if finding.is_error]:
        first = finding_in_a_line(errors[0])
        yield f"{subject} {counted(len(errors), 'error')}, so the comparison may be wrong. The first is {first}"


def _without_a_name(files: ForeignFiles, ours: Objects) -> Iterator[str]:
    kinds = {one.kind for one in ours}
    related = (one.root for one in files.objects if one.root.get("kind") in kinds)
    nameless = (root for root in related if not any(identified([root])))
    if places := [f"the {root.get('kind')} at {root.at('kind').file}:{root.at('kind').line}" for root in nameless]:
        yield f"{listed(places, limit=3)}, for lack of a metadata.name that is text"


def _left_unfilled(files: ForeignFiles, fields: Sequence[ChangedField]) -> Iterator[str]:
    unfilled = {one.name for one in files.placeholders}
    if names := sorted(unfilled and unfilled & names_in(repr([one.change.old for one in fields]))):
        yield f"The files have placeholders for {listed(names)}. Give each its value with --var NAME=VALUE."
