"""What a comparison with other tools' files cannot cover, whatever is compared. Each gap is a noun phrase."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fleetgen.documents.document import Fragment
from fleetgen.foreign.files import PATCHES, SECRETS, ForeignFiles
from fleetgen.foreign.overlays import KUSTOMIZATIONS, Overlays
from fleetgen.foreign.walking import content_of, walk
from fleetgen.model.text import listed


def unread_files(files: ForeignFiles, overlays: Overlays) -> Iterator[str]:
    """A patch matters only through what it selects, and a Secret is never compared."""
    for why in dict.fromkeys(why for why in files.skipped.values() if why not in (PATCHES, SECRETS)):
        names = (name for name in files.skipped if files.skipped[name] == why)
        yield f"{why[0].lower()}{why[1:]}: {listed(names, limit=3)}"
    named = {os.path.abspath(name) for name in (*files.candidates, *files.used)}
    kustomizations = (name for name in files.candidates if os.path.basename(name) in KUSTOMIZATIONS)
    built = dict.fromkeys(path for name in kustomizations for path in overlays.inputs_under(name))
    if others := [
        path for path in built if os.path.abspath(path) not in named and files.mentions_runners(content_of(path))
    ]:
        yield f"what a kustomization takes from outside the paths that you named: {listed(others, limit=3)}"
    for name in overlays.unreadable:
        if any(_may_build(name, document.fallback.file) for document in files.objects):
            yield f"what {name} does, as it cannot be read"
    reported = {*files.skipped, *overlays.unreadable, *(finding.origin.file for finding in files.findings)}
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


def overlaid(overlays: Overlays, objects: Iterable[Fragment]) -> Iterator[str]:
    for root in objects:
        file = root.document.fallback.file
        yield from changes_of(overlays, file, str(root.get("kind")), root)
        yield from (f"what {entry.at()} names, which is not in the repository" for entry in overlays.absent(file))
        if overlays.leaves_out(file):
            yield f"whether {file} is deployed, as the kustomization beside it does not list it"


def changes_of(overlays: Overlays, file: str, kind: str, written: Fragment) -> Iterator[str]:
    return (
        f"what kustomize changes with {one.value}, at {one.origin}" for one in overlays.changes(file, kind, written)
    )
