"""Tells the folder of a removed cluster, which fleetgen deletes, from a copy that someone made, which it keeps."""

import re
from collections.abc import Collection, Mapping

from fleetgen.output.record import Record

_SET_ASIDE = re.compile(r"[^\w-]|bak|backup|copy|old|orig|save", re.IGNORECASE)


def is_original(folder: str, records: Mapping[str, Record], living: Mapping[str, str]) -> bool:
    """Whether fleetgen wrote `folder` under that name.

    `records` has the record of each folder in `out/`, and `living` has the identity of each cluster by its id.
    """
    record = records[folder]
    if record.folder:
        return record.folder == folder
    # Release 1 recorded no folder, only the region and the cluster_name, which by default is the id.
    twins = {other for other in records if other != folder and records[other].cluster == record.cluster}
    if record.cluster.rpartition("/")[2] == folder:
        return twins.isdisjoint(living)
    return not twins and _was_removed(record, records.values(), living.values()) and not _SET_ASIDE.search(folder)


def _was_removed(record: Record, records: Collection[Record], identities: Collection[str]) -> bool:
    """Release 1 deleted copies too. Once a later release has run here, a folder without a twin may still be a copy."""
    return record.cluster not in identities and not any(other.folder for other in records)
