"""What a comparison with other tools' files cannot cover. Each gap is a noun phrase."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fleetgen.delivery.release import Release
from fleetgen.documents.document import Fragment
from fleetgen.documents.redaction import is_redacted
from fleetgen.documents.unknowns import unknown_parts
from fleetgen.foreign.files import EXAMPLES, LOOSE_INSTALLS, PATCHES, ForeignFiles
from fleetgen.foreign.repository import Repository
from fleetgen.foreign.walking import TEMPLATE_SUFFIXES, content_of, walk
from fleetgen.model.chart import Chart
from fleetgen.model.text import listed


def gaps(repository: Repository, found: Sequence[Release]) -> Iterator[str]:
    files, chart = repository.source, repository.source.chart
    releases = [release for release in found if not (release.switched_off or release.is_a_template)]
    releases = [release for release in releases if not release.is_left_out] or releases
    for release in releases:
        yield from (f"{unknown.cause}, which cannot be read ({unknown.origin})" for unknown in release.unread)
        yield from release.gaps()
        for part in unknown_parts(release.values):
            if part.at().file.endswith(TEMPLATE_SUFFIXES) and not is_redacted(part.data):
                yield f"the value that a template fills in at {part.at()}"
    objects = [document.root for document in files.objects]
    holders = [release.holder for release in releases if release.holder.get("kind")]
    sources = {part.at().file for release in releases for part in (release.values, release.version) if part}
    beside = (root for root in objects if root.get("kind") in ("ConfigMap", "OCIRepository", "HelmChart"))
    yield from overlaid(files, [*holders, *(root for root in beside if root.document.fallback.file in sources)])
    for _, root in repository.documents():
        if any(chart.is_at(str(entry.get("name"))) for entry in root["helmCharts"]):
            yield from overlaid(files, [root])
        for entry in root["helmfiles"]:
            if files.beside(root, str(entry.get("path", default=entry.data))) not in files.candidates:
                yield f"the helmfile that {entry.at()} includes"
    generated = {release.file for release in releases} - {release.file for release in found if release.is_a_template}
    for root in (root for root in objects if root.document.fallback.file not in generated):
        if root.get("kind") == "ApplicationSet" and _installs(chart, repr(root.data)):
            yield f"the Applications that the ApplicationSet at {root.at('kind')} makes"
    if unread := [finding.origin.file for finding in repository.unread_files()]:
        yield f"the runners in {listed(unread, limit=3)}, which are in no form that fleetgen reads"
    yield from _of_charts(files, releases)


def _installs(chart: Chart, text: str) -> bool:
    return re.search("|".join([f"{chart.name}(?!-controller)", *chart.kinds, chart.telling_key]), text) is not None


def _of_charts(files: ForeignFiles, releases: Sequence[Release]) -> Iterator[str]:
    """A team's own chart may emit anything. All of it would go with the release, so it counts even without runners."""
    parents = {release.parent.document.fallback.file: release.parent for release in releases if release.parent}
    for name in dict.fromkeys([*parents, *(one for one in files.candidates if os.path.basename(one) == "Chart.yaml")]):
        folder = os.path.join(os.path.dirname(name), "templates")
        paths = Path(folder).rglob("*") if files.boundary.holds(folder) else ()
        texts = [content_of(str(path)).decode(errors="replace") for path in paths if files.boundary.holds(path)]
        if any(_installs(files.chart, text) for text in texts) or (texts and name in parents):
            yield f"what the templates in {folder} emit"
        vendored = [
            path for path in Path(name).parent.glob("charts/[!._]*") if not path.name.startswith(files.chart.name)
        ]
        if name in parents and (vendored or len(list(parents[name]["dependencies"])) > 1):
            yield f"the one release in which {name} installs all its dependencies"


def unread_files(files: ForeignFiles) -> Iterator[str]:
    """A patch matters only through what it selects."""
    for why in dict.fromkeys(why for why in files.skipped.values() if why not in (PATCHES, LOOSE_INSTALLS, EXAMPLES)):
        names = (name for name in files.skipped if files.skipped[name] == why)
        yield f"{why[0].lower()}{why[1:]}: {listed(names, limit=3)}"
    named = {os.path.abspath(name) for name in (*files.candidates, *files.used)}
    for name in files.unreadable_kustomizations:
        if any(_may_build(name, document.fallback.file) for document in files.objects):
            yield f"what {name} does, as it cannot be read"
    reported = {*files.skipped, *files.unreadable_kustomizations, *(finding.origin.file for finding in files.findings)}
    faulty = (name for name in files.candidates if files.is_faulty(name) and name not in reported)
    if broken := [name for name in faulty if files.mentions_runners(content_of(name))]:
        yield f"files that mention runners and cannot be parsed: {listed(broken, limit=3)}"
    if dangling := [name for name in files.candidates if not os.path.exists(name)]:
        yield f"links that lead nowhere: {listed(dangling, limit=3)}"
    for name in files.candidates:
        if os.path.basename(name).startswith(".argocd-source"):
            yield f"what Argo CD overrides with {name}"
    for link in files.linked_folders:
        others = [name for name in walk(os.path.realpath(link)) if name not in named]
        if any(files.boundary.holds(name) and files.mentions_runners(content_of(name)) for name in others):
            yield f"the folder that the link {link} leads to; name it too"


def _may_build(kustomization: str, file: str) -> bool:
    folder, path = Path(os.path.abspath(kustomization)).parent, Path(os.path.abspath(file))
    return path.is_relative_to(folder) or os.fsencode(f"/{path.parent.name}") in content_of(kustomization)


def overlaid(files: ForeignFiles, objects: Iterable[Fragment]) -> Iterator[str]:
    return (f"{unknown.cause}, at {unknown.origin}" for root in objects for unknown in files.doubts_about(root))
