"""The fields that differ between two renderings of a cluster."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from fleetgen.kubernetes.comparing import FieldChange, field_changes
from fleetgen.output.deployed import Files, documents, identified, is_applied, objects_in
from fleetgen.output.differences import FILE, ChangedField, object_fields, whole


def changed_fields(cluster: str, before: Files, after: Files) -> Iterator[ChangedField]:
    """An object may move between files without a change. A removed object is an impact, and is not listed here."""
    paths = [path for path in {**before, **after} if before.get(path) != after.get(path)]
    yield from object_fields(cluster, objects_in(before, paths), objects_in(after, paths))
    for path in paths:
        old, new = (_content(path, files.get(path)) for files in (before, after))
        if (old is None) != (new is None):
            changes = [whole(is_new=old is None)]
        elif isinstance(old, str) or isinstance(new, str):
            changes = [FieldChange((), before[path], after[path])]
        else:
            changes = list(field_changes(old, new))
        yield from (ChangedField(cluster, FILE, PurePosixPath(path).stem, change, path) for change in changes)


def _content(path: str, text: str | None) -> Any:
    """What a file holds apart from Kubernetes objects: its data, or its text if it is not YAML or JSON."""
    if text is None or not (found := documents(path, text)):
        return text
    others = [one.data for one in found if not (is_applied(path) and any(identified([one.root])))]
    return others[0] if len(others) == 1 and isinstance(others[0], dict) else others or None
