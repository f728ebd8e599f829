"""Which of the folders that no cluster needs any more are fleetgen's to remove, and which are someone's copies."""

import re
from collections.abc import Collection, Mapping

from fleetgen.output.record import Record

_SET_ASIDE = re.compile(r"[^\w-]|bak|backup|copy|old|orig|save", re.IGNORECASE)


def is_original(folder: str, records: Mapping[str, Record], living: Mapping[str, str]) -> bool:
    """Whether fleetgen wrote `folder` under that name. `records` are all in `out/`; `living` has identities by id."""
    record = records[folder]
    if record.folder:
        return record.folder == folder
    # Release 1 recorded no folder, only the region and the cluster_name, which by default is the id.
    twins = {other for other in records if other != folder and records[other].cluster == record.cluster}
    if record.cluster.rpartition("/")[2] == folder:
        return twins.isdisjoint(living)
    return not twins and _was_removed(record, records.values(), living.values()) and not _SET_ASIDE.search(folder)


def _was_removed(record: Record, records: Collection[Record], identities: Collection[str]) -> bool:
    """Release 1 left no copy standing. Once a later release has run here, a copy may have outlived its original."""
    return record.cluster not in identities and not any(other.folder for other in records)
