"""Sorts the results and checkpoints of many files into scans, so that none can hide another."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path

from msgspec.structs import replace

from fleetgen.errors import BadValueError, LimitError, UsageError
from fleetgen.project.file_texts import read_argument
from fleetgen.runtime.linkscan.result import CHECKPOINT, Document
from fleetgen.scanning.peers import compared
from fleetgen.scanning.reading import MAX_BYTES, SPLIT_IT, CutOff, Whole, objects_in, pods_in
from fleetgen.scanning.result import Result, parse_result

MAX_RESULTS = 10_000
MAX_LINKS = 500_000  # in all of them

_HINT = "give the file that --output wrote, or all of the job's log"
_CUT_OFF = "a later result in the log is cut off"


class Collection:
    def __init__(self) -> None:
        self.errors: list[UsageError] = []
        """What could not be read. The rest is still reported."""
        self.silent_pods: list[str] = []
        """Those that a log of many has lines of, but no result."""
        self._scans: dict[Hashable, list[Result]] = {}
        self._results = self._links = 0
        self._last: tuple[Document, Result] | None = None

    @classmethod
    def of_files(cls, paths: Iterable[Path]) -> "Collection":
        collection = cls()
        for path in dict.fromkeys(paths):
            try:
                name, data = read_argument(path, MAX_BYTES)
            except UsageError as error:
                collection.errors.append(error)
            else:
                collection.add(name, data)
        return collection

    def add(self, name: str, data: bytes) -> None:
        """Raises UsageError if a limit is passed. Any other fault is added to `errors`."""
        try:
            self._read(name, data)
        except LimitError as error:
            raise UsageError(f"{name}: {error.message}", error.hint) from None

    def results(self) -> list[Result]:
        """Sorted by host, with n9 before n10, and then by time."""
        return sorted(compared([result for scan in self._scans.values() for result in scan]), key=_place)

    def _read(self, name: str, data: bytes) -> None:
        errors_before, has_summary = len(self.errors), False
        ended: Counter[str] = Counter()
        latest: dict[str, list[Result]] = {}
        cut_off: list[tuple[CutOff, list[Result]]] = []
        for found in objects_in(data):
            if isinstance(found, CutOff):
                self._spend(links=0)
                cut_off.append((found, latest.get(found.pod, [])))
                continue
            has_summary |= "counts" in found.document
            for result in self._parsed(name, found):
                # Where a result does not say which scan it is of, its place in the log has to.
                scan = self._scans.setdefault(_identity(result) or (name, found.pod, ended[found.pod]), [])
                _merge(scan, result)
                latest[found.pod] = scan
                ended[found.pod] += _is_last_word(result)
        if latest:
            self._account_for(name, cut_off)
            self.silent_pods += sorted(pods_in(data) - latest.keys())
        elif len(self.errors) == errors_before:
            problem = "the result in it is cut off" if cut_off else "it holds no scan result"
            problem = "this is a termination message, which has only a summary" if has_summary else problem
            self.errors.append(UsageError(f"{name}: {problem}", _HINT))

    def _parsed(self, name: str, found: Whole) -> Iterable[Result]:
        several = found.document.get("scans")  # as `scan report --format json` prints them
        for document in several if isinstance(several, list) else [found.document]:
            if not _is_result(document):
                continue
            try:
                result = self._result_of(document)
            except BadValueError as error:
                self._spend(links=MAX_LINKS // 100)  # it may have taken as long as a large one
                self.errors.append(UsageError(f"{name}:{found.line}: {error.message}", error.hint))
            else:
                yield replace(result, source=found.pod or name)

    def _result_of(self, document: Document) -> Result:
        """Each of a slice's many hosts logs the same result, which is read once."""
        if not (self._last and self._last[1].hosts > 1 and self._last[1].run_id and self._last[0] == document):
            self._last = document, parse_result(document)
            self._spend(links=len(self._last[1].links))
        return self._last[1]

    def _account_for(self, name: str, cut_off: list[tuple[CutOff, list[Result]]]) -> None:
        """Reports each result that is cut off, unless a whole result or a checkpoint of the same scan was found."""
        by_run = {scan[0].run_id: scan for scan in self._scans.values() if scan[0].run_id} if cut_off else {}
        for piece, previous in cut_off:
            scan = by_run.get(piece.run_id) if piece.run_id else None
            if not piece.run_id and previous and not _is_last_word(previous[0]):
                scan = previous
            if not scan:
                self.errors.append(UsageError(f"{name}:{piece.line}: a result is cut off", _HINT))
            elif not _is_last_word(scan[0]) and _CUT_OFF not in scan[0].warnings:
                scan[0] = replace(scan[0], warnings=(*scan[0].warnings, _CUT_OFF))

    def _spend(self, links: int) -> None:
        self._results += 1
        self._links += links
        if self._results > MAX_RESULTS or self._links > MAX_LINKS:
            raise LimitError(f"a report takes up to {MAX_RESULTS:,} results, with {MAX_LINKS:,} links in all", SPLIT_IT)


def _is_result(document: object) -> bool:
    return isinstance(document, dict) and ("links" in document or document.keys() >= {"version", "status"})


def _identity(result: Result) -> Hashable:
    if result.hosts > 1 and result.run_id:  # a host that never met its leader knows no more than this
        return result.run_id, result.fabric
    return (result.run_id or result.started) and (result.run_id, result.fabric, result.host, result.started)


def _is_last_word(result: Result) -> bool:
    """False for a checkpoint, and for an unfinished result of a slice, where another host may know more."""
    return CHECKPOINT not in result.reasons and (result.hosts == 1 or not result.reasons)


def _merge(scan: list[Result], result: Result) -> None:
    """Keeps each distinct final result of a scan. Until there is one, it keeps the result that got furthest."""
    if scan and _is_last_word(scan[0]):
        if _is_last_word(result) and replace(result, source=scan[-1].source) != scan[-1]:
            scan.append(result)
    elif not scan or _knowledge(result) >= _knowledge(scan[0]):
        scan[:] = [result]


def _knowledge(result: Result) -> tuple[bool, int, bool]:
    return _is_last_word(result), result.probes, CHECKPOINT not in result.reasons


def _place(result: Result) -> tuple[str, str]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), result.host or result.source), result.started
