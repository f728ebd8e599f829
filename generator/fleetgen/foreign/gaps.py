"""What a comparison with other tools' files cannot cover, whatever is compared. Each gap is a noun phrase."""

import os
from collections.abc import Iterable, Iterator

from fleetgen.documents.document import Fragment
from fleetgen.foreign.files import PATCHES, SECRETS, ForeignFiles
from fleetgen.foreign.kustomize import KUSTOMIZATIONS
from fleetgen.foreign.overlays import Overlays
from fleetgen.foreign.reading import mentions_arc, start_of
from fleetgen.model.text import listed


def unread_files(files: ForeignFiles, overlays: Overlays) -> Iterator[str]:
    """A patch matters only through what it selects, and a Secret is never compared."""
    for why in dict.fromkeys(why for why in files.skipped.values() if why not in (PATCHES, SECRETS)):
        names = (name for name in files.skipped if files.skipped[name] == why)
        yield f"{why[0].lower()}{why[1:]}: {listed(names, limit=3)}"
    named = {os.path.abspath(name) for name in (*files.candidates, *files.used)}
    kustomizations = (name for name in files.candidates if os.path.basename(name) in KUSTOMIZATIONS)
    built = dict.fromkeys(path for name in kustomizations for path in overlays.inputs_under(name))
    if others := [path for path in built if os.path.abspath(path) not in named and mentions_arc(start_of(path))]:
        yield f"what a kustomization takes from outside the paths that you named: {listed(others, limit=3)}"
    for name in overlays.unreadable:
        folder = os.path.dirname(os.path.abspath(name))
        if any(os.path.abspath(one.fallback.file).startswith(folder + os.sep) for one in files.objects):
            yield f"what {name} does, as it cannot be read"


def overlaid(overlays: Overlays, objects: Iterable[Fragment]) -> Iterator[str]:
    for root in objects:
        yield from changes_of(overlays, root.document.fallback.file, str(root.get("kind")), root)


def changes_of(overlays: Overlays, file: str, kind: str, written: Fragment) -> Iterator[str]:
    return (
        f"what kustomize changes with {one.value}, at {one.origin}" for one in overlays.changes(file, kind, written)
    )
