"""One import from start to end: read, plan, write, and compare the result with the originals."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from fleetgen.comparing.against import compare_with_files
from fleetgen.comparing.comparison import Comparison
from fleetgen.editing.saving import recover
from fleetgen.engines.arc.found.installed import live
from fleetgen.engines.arc.found.search import found_releases
from fleetgen.engines.arc.releases import HelmRelease
from fleetgen.errors import UsageError
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.originals import Originals
from fleetgen.foreign.reading import read_files
from fleetgen.importing import checks
from fleetgen.importing.drafts import Draft, drafts_of
from fleetgen.importing.existing import COPIES, as_existing, counted_objects
from fleetgen.importing.planning import Plan, plan
from fleetgen.importing.releases import with_applications, with_distinct_names
from fleetgen.importing.secrets import copied_literals
from fleetgen.importing.target import Target, project_folder
from fleetgen.importing.writing import Files, files_of, write
from fleetgen.model.finding import Finding, RefusedError, distinct
from fleetgen.pipeline import Project, build
from fleetgen.pipeline.linting import lint
from fleetgen.project.folder import Folder
from fleetgen.project.lock import locked
from fleetgen.schemas.arguments import check_cluster_id


class Options(NamedTuple):
    cluster: str
    namespace: str | None
    chart_version: str | None
    region: str | None


class Import(Struct):
    cluster: str
    originals: ForeignFiles
    findings: list[Finding] = []
    """What is wrong in the originals."""
    project: Project | None = None
    """None if the findings stopped the import."""
    plan: Plan = field(default_factory=Plan)
    drafts: Sequence[Draft] = ()
    """The scale sets that the cluster did not have yet."""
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
    cluster, namespace, version, region = options
    folder = project_folder(directory)
    with locked(folder.root) if folder.root.is_dir() else nullcontext():
        recover(folder.root)
        files = read_files(paths, variables)
        done, target = Import(cluster, files), Target.read(folder, cluster)
        for own in () if target.is_new_project else (target.inputs.settings.out, COPIES):
            files.leave_out(folder.root / own)
        originals = Originals.of(files, namespace, version)
        found = found_releases(files, namespace=namespace, chart_version=version)
        releases = live(found)
        try:
            _prepare(done, target, releases, region)
            done.plan.notes += checks.left_out(files, found)
        except RefusedError as error:
            done.findings = distinct(error.findings)
            return done
        write(folder, done.files)
    done.findings = lint(files, namespace=namespace, chart_version=version, region=region).findings
    done.project = build(Folder(folder.root), cluster, inspect=True)
    if releases and not done.project.has_errors:
        done.comparison = compare_with_files(done.project, cluster, originals, "the originals")
        # What the cluster had before the import is not new because of it.
        done.comparison.rendered = [one for one in done.comparison.rendered if not (one.is_whole and one.old is None)]
    return done


def _prepare(done: Import, target: Target, releases: list[HelmRelease], region: str | None) -> None:
    files = done.originals
    counted = counted_objects(files, releases)
    if obstacles := list(checks.obstacles(files, releases, counted)):
        raise RefusedError(obstacles)
    if not releases and (target.is_new_cluster or not counted):
        hint = "name chart values, Applications, HelmReleases or a helmfile; `fleetgen lint` says what it reads"
        raise UsageError("the files have no scale set that can be imported", hint)
    if new := [one for one in releases if not target.has(one)]:
        objects = [one.root for one in files.objects]
        new = with_distinct_names(new)
        done.drafts = drafts_of(with_applications(new, objects), files, (one.name for one in target.runners))
        done.plan = plan(target, done.drafts, objects)
        done.plan.notes += checks.notes(files, new, done.plan.tool)
    if region and (target.is_new_cluster or not target.settings.get("region")):
        done.plan.cluster = {"region": region} | done.plan.cluster
    existing = as_existing(counted, files, releases, target)
    if existing.globs:
        done.plan.cluster["existing"] = existing.globs
    done.plan.notes += copied_literals([*(name for one in done.drafts for name in one.literals), *existing.literals])
    done.files = files_of(done.plan, target)
    done.files.new |= existing.copies
