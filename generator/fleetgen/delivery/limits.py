"""Input limits for releases. Those for files are not enough, because many releases can use one file."""

from collections.abc import Iterable, Iterator
from typing import Any

from fleetgen.delivery.release import Release
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Finding, Origin

MOST_SCALE_SETS = 1000
MOST_VALUES_IN_ONE = 20_000
MOST_VALUES_IN_ALL = 400_000
_MOST_ENTRIES = {"templates": 100, "dependencies": 1000}
"""The keys of a helmfile and of a Chart.yaml that are searched once for each release."""


def within_limits(store: ObjectStore, releases: Iterable[Release]) -> Iterator[Release]:
    """Stops at the first release that is past a limit, and reports that."""

    def refuse(message: str, origin: Origin, hint: str = "name the files of one cluster at a time") -> None:
        store.report_unread(Finding("input-limit", message, origin, hint))

    for root in (root for _, root in store.documents() if root["releases"] or root["dependencies"]):
        for key, most in _MOST_ENTRIES.items():
            if isinstance(entries := root.get(key), dict | list) and len(entries) > most:
                refuse(f"there are more than {most:,} {key}", root.key_at(key), "split the file up")
                return
    in_all = 0
    for count, release in enumerate(releases, 1):
        in_all += (values := _count(release.values.data))
        if values > MOST_VALUES_IN_ONE:
            refuse(f"the release has more than {MOST_VALUES_IN_ONE:,} values", release.values.at(), "remove some")
        elif count > MOST_SCALE_SETS:
            refuse(f"there are more than {MOST_SCALE_SETS:,} scale sets", release.holder.at())
        elif in_all > MOST_VALUES_IN_ALL:
            refuse(f"the releases have more than {MOST_VALUES_IN_ALL:,} values together", release.holder.at())
        else:
            yield release
            continue
        return


def _count(data: Any) -> int:
    inner = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return 1 + sum(map(_count, inner))
