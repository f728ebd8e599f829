"""What a comparison of scale sets with other tools' files cannot cover, and what it only assumes."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fleetgen.documents.redaction import is_redacted
from fleetgen.engines.arc.found.search import CHART, is_chart, unrecognised_files
from fleetgen.engines.arc.releases import HelmRelease, name_of, namespace_of
from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.gaps import argo_overrides, changes_of, overlaid
from fleetgen.foreign.overlays import Overlays
from fleetgen.foreign.reading import content_of
from fleetgen.foreign.unknowns import unknown_parts
from fleetgen.foreign.walking import TEMPLATE_SUFFIXES
from fleetgen.model.text import listed


def gaps(files: ForeignFiles, overlays: Overlays, found: Sequence[HelmRelease]) -> Iterator[str]:
    releases = [release for release in found if not release.switched_off]
    for release in releases:
        yield from _of_a_release(release)
    objects = [document.root for document in files.objects]
    holders = [release.holder for release in releases if release.holder.get("kind")]
    sources = {part.at().file for release in releases for part in (release.values, release.version) if part}
    beside = (root for root in objects if root.get("kind") in ("ConfigMap", "OCIRepository", "HelmChart"))
    yield from overlaid(overlays, [*holders, *(root for root in beside if root.document.fallback.file in sources)])
    for name, root in ((name, document.root) for name, documents in files.others.items() for document in documents):
        if any(is_chart(str(entry.get("name")), CHART) for entry in root["helmCharts"]):
            yield from changes_of(overlays, name, "AutoscalingRunnerSet", root)
        for entry in root["helmfiles"]:
            if files.beside(root, str(entry.get("path", default=entry.data))) not in files.candidates:
                yield f"the helmfile that {entry.at()} includes"
    for root in objects:
        if root.get("kind") == "ApplicationSet" and _installs_runners(repr(root.data)):
            yield f"the Applications that the ApplicationSet at {root.at('kind')} makes"
    if unrecognised := unrecognised_files(files, found):
        yield f"the githubConfigUrl in {listed(unrecognised, limit=3)}, which is in no form that fleetgen reads"
    yield from _of_charts(files, releases)
    yield from argo_overrides(files)


def _installs_runners(text: str) -> bool:
    return re.search(f"{CHART}(?!-controller)|AutoscalingRunnerSet|githubConfigUrl", text) is not None


def _of_a_release(release: HelmRelease) -> Iterator[str]:
    yield from (f"{part.value}, which cannot be read ({part.origin})" for part in release.unread)
    if release.tool == "flux" and not release.namespace:
        yield f"the namespace of {release.name}, which whatever applies it decides; give it with --namespace"
    if release.tool == "helmfile":
        top = release.holder.document.root
        defaults = (top["helmDefaults"][key] for key in ("args", "syncArgs", "postRenderer"))
        for part in (release.holder["secrets"], top["bases"], *defaults):
            if part.data:
                yield f"what the helmfile takes from its {part.path[-1]}, at {part.at()}"
    for part in unknown_parts(release.values):
        if part.at().file.endswith(TEMPLATE_SUFFIXES) and not is_redacted(part.data):
            yield f"the value that a template fills in at {part.at()}"


def _of_charts(files: ForeignFiles, releases: Sequence[HelmRelease]) -> Iterator[str]:
    """A team's own chart may emit anything. All of it would go with the release, so it counts even without runners."""
    parents = {release.parent.document.fallback.file: release.parent for release in releases if release.parent}
    for name in dict.fromkeys([*parents, *(one for one in files.candidates if os.path.basename(one) == "Chart.yaml")]):
        folder = os.path.join(os.path.dirname(name), "templates")
        paths = Path(folder).rglob("*") if files.boundary.holds(folder) else ()
        texts = [content_of(str(path)).decode(errors="replace") for path in paths if files.boundary.holds(path)]
        if any(map(_installs_runners, texts)) or (texts and name in parents):
            yield f"what the templates in {folder} emit"
        vendored = [path for path in Path(name).parent.glob("charts/[!._]*") if not path.name.startswith(CHART)]
        if name in parents and (vendored or len(list(parents[name]["dependencies"])) > 1):
            yield f"the one release in which {name} installs all its dependencies"


def assumptions(pairs: Sequence[tuple[HelmRelease, HelmRelease]]) -> Iterator[str]:
    """Clauses about what the files do not state. A pair has their release and the one in the output."""
    names: dict[str, list[str]] = {}
    for theirs, ours in pairs:
        if theirs.tool in ("values", "manifests") and ours.tool != "argocd":
            names.setdefault("`helm list -A` has a release of each of these names", []).append(ours.name)
        if theirs.tool == "values":
            clause = "no other -f, --set or Terraform adds to the values of these"
            names.setdefault(clause, []).append(name_of(theirs))
        if namespace_of(theirs) is None and theirs.tool != "flux":
            names.setdefault(f"these are in the namespace {namespace_of(ours)}", []).append(name_of(theirs))
        if not theirs.version and ours.version:
            names.setdefault(f"these have the chart's version {ours.version.data}", []).append(name_of(theirs))
    return (f"{clause}: {listed(some, limit=6)}" for clause, some in names.items())
