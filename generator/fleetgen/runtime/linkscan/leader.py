"""Runs the search on host 0, handing out one batch at a time.

Hosts that kept their own time would run ahead of a hung peer, block on a later batch, and blame that.
"""

import time

from .crew import Crew, IncompleteError, WorkerError, listener
from .geometry import Batch, Chip, chip_name, link_name
from .nvidia import survey
from .result import CHECKPOINT, Circumstances, Document, describe, log, log_result, now, save
from .search import BAD, Search
from .settings import Settings
from .supervisor import STOP_DEADLINE

MAX_FALSE_STARTS = 3  # in a row: failures to start or compile, which no link is to blame for
SECONDS_BETWEEN_NEWS = 60


class Leader:
    def __init__(self, settings: Settings, crew: Crew) -> None:
        self._settings = settings
        self._crew = crew
        self._classes = settings.classes
        self._search = self._new_search()
        self._known = Circumstances(settings.host, started=now())
        self._ids: dict[Chip, dict[str, str]] = {}
        self._missing: set[Chip] = set()
        self._running: Batch | None = None
        self._latest: Document = {}
        self._shared = 0, time.monotonic()  # how many bad links the other hosts know of, and since when
        self._restarts = 0
        self._false_starts = 0

    def finish(self, *reasons: str) -> Document:
        self._known.finished = now()
        return self._result(*reasons)

    async def scan(self) -> None:
        self._checkpoint()  # an earlier run's file must not pass for this one's
        if self._settings.backend == "gpu":
            self._classes, self._ids, self._known.warnings = await survey(self._settings.gpus or 0, self._classes)
            self._search = self._new_search()
        await self._crew.assemble()
        while True:
            try:
                await self._start_workers()
                while batch := self._search.next_batch():
                    await self._probe(batch)
                return
            except WorkerError as failure:
                await self._account_for(failure)
                if not self._false_starts and not self._search.next_batch():
                    return
                if self._restarts == self._settings.max_restarts:
                    raise IncompleteError(f"all {self._restarts} restarts are used up: {failure}") from None
                self._restarts += 1
                log(f"restart {self._restarts} of at most {self._settings.max_restarts}")

    def _new_search(self) -> Search:
        given = self._settings
        return Search(given.fabric, given.slow_fraction, given.min_bandwidth, self._classes, given.least_expected)

    async def _start_workers(self) -> None:
        settings = self._settings
        log(f"starting JAX on {settings.backend}")
        with listener(settings, 0) as spare:
            port = spare.getsockname()[1]
        checkpoint = self._checkpoint()
        log_result(checkpoint)  # for a pod that is killed outright
        answers = await self._crew.ask("start", settings.startup_deadline, port=port, result=checkpoint)
        expected = set(settings.fabric.chips())
        for answer in answers:
            seen = set(map(tuple, answer["chips"]))
            if seen - expected:
                raise IncompleteError(f"this is not {settings.fabric}: JAX sees {_chips(seen - expected)}")
            self._missing |= expected - seen
        if self._missing and not self._search.probes and len(set(self._classes.values())) > 1:
            # The GPUs after a missing one have moved up, so the table no longer tells which pairs are alike.
            self._search = Search(settings.fabric, 0, settings.min_bandwidth)
        self._search.leave_out(self._missing)
        devices = sorted((one for answer in answers for one in answer["devices"]), key=lambda one: one["chip"])
        ids = {} if self._missing else self._ids
        self._known.devices = [one | ids.get(tuple(one["chip"]), {}) for one in devices]

    async def _probe(self, batch: Batch) -> None:
        await self._crew.ask("compile", self._settings.compile_deadline, batch=batch, **self._news())
        self._running, self._false_starts = batch, 0
        answers = await self._crew.ask("run", self._settings.probe_deadline)
        self._running = None
        receivers = {tuple(chip) for answer in answers for chip in answer["corrupt"]}
        corrupt = [link for link in batch if receivers.intersection(link)]
        bandwidth = self._settings.payload_bytes / max(answer["seconds"] for answer in answers) / 1e9
        self._search.passed(bandwidth, corrupt)
        self._report(batch, f"wrong data on {_links(tuple(corrupt))}" if corrupt else f"{bandwidth:.3g} GB/s")

    def _news(self) -> Document:
        """The result so far, if it is worth keeping. It goes to the log and to every host, to outlive this one."""
        bad = sum(link["status"] in BAD for link in self._latest["links"])
        if bad == self._shared[0] and time.monotonic() < self._shared[1] + SECONDS_BETWEEN_NEWS:
            return {}
        self._shared = bad, time.monotonic()
        log_result(self._latest)
        return {"result": self._latest}

    async def _account_for(self, failure: WorkerError) -> None:
        # A frozen host looks like a hung link, so nothing is held against the batch until all answer.
        try:
            await self._crew.ask("stop", STOP_DEADLINE)
        except WorkerError as error:
            raise IncompleteError(f"a host was lost: {error}") from None
        batch, self._running = self._running, None
        if batch:
            self._search.failed(failure.kind)
            self._report(batch, f"{failure.kind}: {failure}")
            return
        log(str(failure))
        self._false_starts += 1
        if self._false_starts == MAX_FALSE_STARTS:
            raise IncompleteError(f"{MAX_FALSE_STARTS} starts in a row failed: {failure}")

    def _result(self, *reasons: str) -> Document:
        if self._missing:
            reasons += (f"JAX does not see these chips: {_chips(self._missing)}",)
        self._known.joined = list(self._crew.names.values()) if self._settings.hosts > 1 else []
        return describe(self._settings, self._search, self._restarts, reasons, self._known)

    def _checkpoint(self) -> Document:
        self._latest = self._result(CHECKPOINT)
        save(self._latest, self._settings)
        return self._latest

    def _report(self, batch: Batch, outcome: str) -> None:
        links = self._checkpoint()["links"]
        settled = sum(link["status"] != "untested" for link in links)
        log(f"[{settled}/{len(links)}] {_links(batch)}: {outcome}")


def _links(batch: Batch) -> str:
    return link_name(batch[0]) if len(batch) == 1 else f"{len(batch)} links"


def _chips(chips: set[Chip]) -> str:
    return " ".join(map(chip_name, sorted(chips)[:8])) + (" ..." if len(chips) > 8 else "")
