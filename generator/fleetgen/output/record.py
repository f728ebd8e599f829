"""What fleetgen keeps in `out/`: the record of the files that it owns, and notices of what to remove by hand."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.output import MARKER, RECORD, RELEASE, Deployed, Removal
from fleetgen.model.regex import regex

VERSION = 1
_MARKER = MARKER.strip().encode()
_SET_ASIDE = regex(r"[^\w-]|bak|backup|copy|old|orig|save", re.IGNORECASE)
NOTICE_PREFIX = ".fleetgen-notice-"


class Notice(NamedTuple):
    """It is kept until it is printed, in case a run is killed."""

    cluster: str
    identity: str
    leaving: tuple[Removal, ...]

    @property
    def file(self) -> str:
        """Named after its content, so that a run which has printed one notice cannot delete another."""
        return f"{NOTICE_PREFIX}{hashlib.sha256(self.encoded()).hexdigest()[:12]}"

    def without(self, deployed: set[Deployed]) -> "Notice":
        """Leaves out what is in the output again."""
        return self._replace(leaving=tuple(one for one in self.leaving if one.returns or one.target not in deployed))

    def encoded(self) -> bytes:
        data = self._asdict() | {"leaving": list(map(_encoded, self.leaving))}
        return json.dumps(data, indent=2).encode() + b"\n"

    @classmethod
    def decode(cls, content: bytes, origin: Origin) -> "Notice":
        try:
            data = json.loads(content)
            return cls(str(data["cluster"]), str(data["identity"]), tuple(map(_decoded, data["leaving"])))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            hint = "remove from the cluster what the file lists, and then delete it"
            raise FindingError("stale-output", "this list of what to uninstall is damaged", origin, hint) from None


def _encoded(removal: Removal) -> dict[str, Any]:
    fields = removal._asdict()
    return {**fields.pop("target")._asdict(), **fields}


def _decoded(data: dict[str, Any]) -> Removal:
    kind, name, namespace, group = (str(data[key]) for key in ("kind", "name", "namespace", "group"))
    return Removal(
        Deployed(kind, name, namespace, group, bool(data.get("is_central"))),
        why_first=str(data.get("why_first", "")),
        patch=str(data.get("patch", "")),
        returns=bool(data.get("returns")),
        stage=int(data.get("stage", kind != RELEASE)),
    )


def is_marked(content: bytes) -> bool:
    return content.startswith(_MARKER)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Record(Struct, frozen=True):
    """A file is removed only if it is listed here, and also starts with the marker or matches a digest.

    Only files that cannot have the marker have digests, so most changes leave the record as it is.
    """

    files: frozenset[str] = frozenset()
    digests: Mapping[str, frozenset[str]] = {}
    cluster: str = ""
    """The cluster's region and name in the cloud, which stay the same when its id changes."""
    folder: str = ""
    """The name under which the folder was written. A copy of it has another. Version 1 did not record it."""

    @classmethod
    def of(cls, files: Mapping[str, bytes], cluster: str, folder: str) -> "Record":
        unmarked = {path: content for path, content in files.items() if not is_marked(content)}
        digests = {path: frozenset([_digest(content)]) for path, content in unmarked.items()}
        return cls(frozenset(files), digests, cluster, folder)

    def __or__(self, other: "Record") -> "Record":
        """A record that owns the files of both, for while they are being replaced."""
        paths = self.digests.keys() | other.digests.keys()
        none: frozenset[str] = frozenset()
        both = {path: self.digests.get(path, none) | other.digests.get(path, none) for path in paths}
        return Record(self.files | other.files, both, other.cluster or self.cluster, other.folder)

    def wrote(self, path: str, content: bytes) -> bool:
        return is_marked(content) or _digest(content) in self.digests.get(path, ())

    def encoded(self) -> bytes:
        digests = {path: sorted(self.digests[path]) for path in sorted(self.digests)}
        names = {"cluster": self.cluster, "folder": self.folder}
        data = {"version": VERSION, **names, "files": sorted(self.files), "sha256": digests}
        return json.dumps(data, indent=2).encode() + b"\n"

    @classmethod
    def decode(cls, content: bytes, origin: Origin) -> "Record":
        try:
            data = json.loads(content)
            if data["version"] > VERSION:
                message = f"a later fleetgen wrote this record, in format {data['version']}"
                raise FindingError("stale-output", message, origin, "upgrade fleetgen")
            if not isinstance(data["files"], list) or not all(map(_is_inside, data["files"])):
                raise ValueError("it lists a path outside its folder")
            digests = {path: frozenset(map(str, listed)) for path, listed in data.get("sha256", {}).items()}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            hint = "restore it with git; after a merge conflict, take either side and run `fleetgen generate`"
            raise FindingError("stale-output", f"the record of owned files is damaged: {error}", origin, hint) from None
        return cls(frozenset(data["files"]), digests, str(data.get("cluster", "")), str(data.get("folder", "")))


def _is_inside(path: str) -> bool:
    return path != RECORD and b"\0" not in path.encode() and not {"", ".", ".."} & set(path.split("/"))


def is_original(folder: str, records: Mapping[str, Record], living: Mapping[str, str]) -> bool:
    """Whether fleetgen wrote `folder` under that name.

    `records` has the record of each folder in `out/`, and `living` has the identity of each cluster by its id.
    """
    record = records[folder]
    if record.folder:
        return record.folder == folder
    # Version 1 recorded no folder, only the region and the cluster_name, which by default is the id.
    twins = {other for other in records if other != folder and records[other].cluster == record.cluster}
    if record.cluster.rpartition("/")[2] == folder:
        return twins.isdisjoint(living)
    return not twins and _was_removed(record, records.values(), living.values()) and not _SET_ASIDE.search(folder)


def _was_removed(record: Record, records: Collection[Record], identities: Collection[str]) -> bool:
    """Version 1 deleted copies too. Once a later version has run here, a folder without a twin may still be a copy."""
    return record.cluster not in identities and not any(other.folder for other in records)
