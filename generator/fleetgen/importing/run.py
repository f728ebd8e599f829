"""One import from start to end: read, plan, write, and compare the result with the originals."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from fleetgen.comparing.against import compare_with_files
from fleetgen.comparing.comparison import Comparison
from fleetgen.delivery import live
from fleetgen.delivery.release import Installation
from fleetgen.documents.placeholders import placeholders
from fleetgen.engines.importing import ImportPlan, Target
from fleetgen.errors import UsageError
from fleetgen.foreign.files import ForeignFiles, Supplied
from fleetgen.foreign.repository import Repository
from fleetgen.importing.existing import COPIES, as_existing, counted_objects
from fleetgen.importing.writing import Files, files_of, write
from fleetgen.model.finding import Finding, RefusedError, Related, distinct
from fleetgen.model.mappings import grouped
from fleetgen.model.text import listed, quoted
from fleetgen.pipeline import Project, build
from fleetgen.pipeline.clusters import PluginResolver
from fleetgen.pipeline.linting import chart_engine, lint, read_files
from fleetgen.project.folder import Folder
from fleetgen.project.layout import find_modules
from fleetgen.project.load.inputs import Inputs
from fleetgen.project.load.project import read_project
from fleetgen.project.resolve.clusters import resolve
from fleetgen.project.settings import CLUSTERS_FILE, SETTINGS_FILE
from fleetgen.project.writing import locked, recover
from fleetgen.schemas.validator import check_cluster_id


class Options(NamedTuple):
    cluster: str
    namespace: str | None
    chart_version: str | None
    region: str | None
    supplied: Supplied | None = None


class Import(Struct):
    cluster: str
    originals: ForeignFiles
    findings: list[Finding] = []
    """What is wrong in the originals."""
    project: Project | None = None
    """None if the findings stopped the import."""
    plan: ImportPlan = field(default_factory=ImportPlan)
    files: Files = field(default_factory=Files)
    comparison: Comparison | None = None

    @property
    def differs(self) -> bool:
        return self.comparison is not None and bool(self.comparison.rendered or any(self.comparison.impacts.values()))

    @property
    def is_clean(self) -> bool:
        """Whether the project can take the originals' place."""
        is_compared = self.comparison is None or self.comparison.complete
        return self.project is not None and is_compared and not (self.project.has_errors or self.differs)


def run_import(paths: Sequence[Path], variables: Mapping[str, str], directory: Path | None, options: Options) -> Import:
    check_cluster_id(options.cluster)
    cluster, namespace, version, region, supplied = options
    folder = project_folder(directory)
    with locked(folder.root) if folder.root.is_dir() else nullcontext():
        recover(folder.root)
        files = read_files(paths, variables, supplied=supplied)
        done, target = Import(cluster, files), read_target(folder, cluster)
        for own in () if target.is_new_project else (target.inputs.settings.out, COPIES):
            files.leave_out(folder.root / own)
        originals = Repository(files, namespace, version)
        try:
            has_releases = _prepare(done, folder, target, originals, region)
        except RefusedError as error:
            done.findings = distinct(error.findings)
            return done
        write(folder, done.files)
    done.findings = lint(Repository(files, namespace, version), region=region).findings
    done.project = build(Folder(folder.root), cluster, inspect=True)
    if has_releases and not done.project.has_errors:
        done.comparison = compare_with_files(done.project, cluster, originals, "the originals")
        # What the cluster had before the import is not new because of it.
        done.comparison.rendered = [one for one in done.comparison.rendered if not (one.is_whole and one.old is None)]
    return done


def _prepare(done: Import, folder: Folder, target: Target, originals: Repository, region: str | None) -> bool:
    """Returns whether the files have any releases."""
    files, engine = done.originals, chart_engine()
    found = list(engine.installations(originals))
    installed = live(found)
    counted, uncounted = counted_objects(files, installed)
    _require_one_cluster(originals)
    if faults := list(obstacles(files, installed)):
        raise RefusedError(faults)
    if not installed and (target.is_new_cluster or not counted):
        hint = "name chart values, Applications, HelmReleases or a helmfile; `fleetgen lint` says what it reads"
        raise UsageError("the files have no scale set that can be imported", hint)
    plan = done.plan = engine.plan_import(target, [installation.release for installation in installed], originals)
    if region and (target.is_new_cluster or not target.settings.get("region")):
        plan.cluster = {"region": region} | plan.cluster
    existing = as_existing(counted, originals, installed, folder, target)
    if existing.globs:
        plan.cluster["existing"] = existing.globs
    plan.notes += (*copied_literals([*plan.literals, *existing.literals]), *left_out(files, found))
    if uncounted:
        plan.notes.append(f"Not counted, as they have placeholders that --var can fill in: {_some(uncounted)}.")
    done.files = files_of(plan, folder, target)
    done.files.new |= existing.copies
    return bool(installed)


def _require_one_cluster(originals: Repository) -> None:
    releases = (
        found.release for store in originals.clusters() for found in live([*chart_engine().installations(store)])
    )
    files = grouped(
        (place, release.file) for release in releases if (place := release.cluster or release.deployed_from)
    )
    if len(files) > 1:
        first = next(iter(files))
        paths = first if all(map(os.path.exists, first.split(" "))) else " ".join(dict.fromkeys(files[first]))
        hint = f"import one at a time, each with its own --cluster; start with {paths}"
        raise UsageError(f"the files deploy to {len(files)} clusters: {listed(files, limit=6)}", hint)


def project_folder(directory: Path | None) -> Folder:
    return Folder(directory) if directory else Folder.around(None) or Folder(Path.cwd())


def read_target(folder: Folder, cluster: str) -> Target:
    if not folder.has(CLUSTERS_FILE):
        if folder.has(SETTINGS_FILE) or folder.has("clusters.yml") or find_modules(folder, Inputs().settings.defs):
            hint = "import into a new folder with -C DIR"
            raise UsageError(f"{folder.root} has parts of a project, but no {CLUSTERS_FILE}", hint)
        return Target(Inputs(), cluster)
    inputs = read_project(folder)
    for error in (one for one in inputs.findings if one.is_error):
        raise UsageError(f"the project has an error at {error.origin}", "first fix what `fleetgen validate` shows")
    for twin in (one for one in inputs.clusters if one != cluster and one.lower() == cluster.lower()):
        raise UsageError(f"the project has a cluster called {twin}", "use that spelling, or another id")
    known = resolve(inputs, PluginResolver())[0].get(cluster) if cluster in inputs.clusters else None
    return Target(inputs, cluster, known.runners if known else ())


def obstacles(files: ForeignFiles, found: Sequence[Installation]) -> Iterator[Finding]:
    """Faults that would leave the project without something that the files deploy."""
    yield from (finding for finding in files.findings if finding.is_error and finding.rule != "duplicate-key")
    unfilled, releases = {one.origin[:2] for one in files.placeholders}, [one.release for one in found]
    parts = [part for one in releases for part in (one.values, one.holder, one.namespace, one.version)]
    for name, origin in (found for part in parts for found in placeholders(part)):
        if origin[:2] in unfilled and files.chart.credential_key not in origin.steps[:-1]:  # those are not copied
            message = f"${{{name}}} is a placeholder, and its value is not known"
            hint = f"give it with --var {name}=VALUE, or keep it with --var '{name}=${{{name}}}'"
            yield Finding("invalid-value/unfilled-placeholder", message, origin, hint)
    for unknown in (unknown for release in releases for unknown in release.unread):
        hint = "name their file or the rendered output, or import the cluster with --context NAME"
        yield Finding("invalid-value/lost-values", f"{unknown.cause} are not known", unknown.origin, hint)
    first: dict[tuple[str, str | None], Installation] = {}
    for ours in found:
        if (other := first.setdefault((ours.name, ours.namespace), ours)) is not ours:
            yield Finding(
                "duplicate-name/shares-a-name",
                f"two scale sets are called {quoted(ours.name)}, and one cluster can have only one of them",
                ours.release.holder.at(),
                "name the files of one cluster at a time",
                related=(Related(other.release.holder.at(), "the other"),),
            )


def left_out(files: ForeignFiles, found: Sequence[Installation]) -> Iterator[str]:
    if off := _some(one.name for one in found if one.release.switched_off):
        yield f"Not imported, as they are switched off: {off}."
    if unlisted := _some(one.name for one in found if one.release.is_left_out and one not in live(found)):
        yield f"Not imported, as no kustomization lists them: {unlisted}."
    if templated := _some(one.release.file for one in found if one.release.is_a_template):
        yield f"Not all that these ApplicationSets make is known: {templated}. Import their Applications."
    if unrendered := _some(one.release.file for one in found if one.release.is_unrendered):
        yield f"Templates are not imported: {unrendered}. Import what they render."
    for what in dict.fromkeys(files.skipped.values()):
        yield f"Not imported. {what}: {_some(name for name, why in files.skipped.items() if why == what)}."


def copied_literals(names: Iterable[str]) -> Iterator[str]:
    """No list of names or forms knows every credential, so the user has to look at all of these."""
    if every := list(dict.fromkeys(names)):
        yield (
            "These variables and scripts were copied. Check that none holds a credential before you commit them: "
            f"{listed(every, limit=len(every))}."
        )


def _some(names: Iterable[str]) -> str:
    return listed(dict.fromkeys(names), limit=4)
