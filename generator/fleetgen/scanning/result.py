"""A scan's result as typed values, checked against the geometry that it claims."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, TypeVar

from msgspec import Struct

from fleetgen.errors import BadValueError
from fleetgen.model.text import counted, listed, quoted
from fleetgen.runtime.linkscan.geometry import (
    MAX_GPUS,
    AllPairs,
    Chip,
    Fabric,
    Link,
    Torus,
    link_between,
    link_name,
    links_of,
)
from fleetgen.runtime.linkscan.result import EXIT_STATUS, STATUSES, VERSION, Document, findings, overall_status, present
from fleetgen.runtime.linkscan.search import BAD, Verdict
from fleetgen.runtime.linkscan.suspects import suspects

T = TypeVar("T")

_ALWAYS = ("reasons", "warnings", "run_id", "backend", "hosts", "probes", "restarts", "median_bandwidth")
_KINDS = {str: "text", int: "a whole number", float: "a number", list: "a list"}


class Device(NamedTuple):
    host: str
    kind: str
    uuid: str
    pci: str


class Result(Struct, frozen=True, dict=True):
    fabric: Fabric
    links: dict[Link, Verdict]
    status: str
    reasons: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    run_id: str = ""
    backend: str = ""
    hosts: int = 1
    probes: int = 0
    restarts: int = 0
    median_bandwidth: float | None = None
    host: str = ""
    started: str = ""
    finished: str = ""
    devices: dict[Chip, Device] = {}
    joined: tuple[str, ...] = ()
    """The hosts that met, if the scan ended before it knew their devices."""
    scheduler: str = ""
    payload_mib: int = 0
    slow_fraction: float | None = None
    source: str = ""
    """The file that it was read from, or the pod in a log of many."""

    @cached_property
    def suspects(self) -> dict[Chip, int]:
        return suspects(self.links)

    @property
    def all_hosts(self) -> set[str]:
        return {self.host, *self.joined, *(device.host for device in self.devices.values())} - {""}

    def hosts_of(self, chips: Iterable[Chip]) -> list[str]:
        """A slice's `host` is only its leader."""
        own = self.host if self.hosts == 1 else ""
        hosts = ((chip in self.devices and self.devices[chip].host) or own for chip in chips)
        return list(dict.fromkeys(filter(None, hosts)))

    @cached_property
    def bad_hosts(self) -> list[str]:
        """A bad link of a suspect is put down to that. Either end of any other may be at fault."""
        bad = (link for link, verdict in self.links.items() if verdict.status in BAD)
        unexplained = (chip for link in bad if self.suspects.keys().isdisjoint(link) for chip in link)
        return sorted(self.hosts_of([*self.suspects, *unexplained]))

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.status]

    def counts(self) -> Counter[str]:
        return Counter(verdict.status for verdict in self.links.values())

    def troubles(self) -> list[tuple[Link, Verdict]]:
        """The links that did not pass, the worst first and the unexplained last."""
        found = [(link, verdict) for link, verdict in self.links.items() if verdict.status != "ok"]
        return sorted(found, key=lambda entry: (STATUSES.index(entry[1].status), not entry[1].detail))

    def as_json(self) -> Document:
        fabric = self.fabric
        return {
            "version": VERSION,
            "status": self.status,
            **({"topology": str(fabric)} if isinstance(fabric, Torus) else {"gpus": fabric.count}),
            **{key: getattr(self, key) for key in _ALWAYS},
            **present(host=self.host, started=self.started, finished=self.finished),
            **present(devices=[{"chip": chip, **present(**one._asdict())} for chip, one in self.devices.items()]),
            **present(joined=self.joined, scheduler=self.scheduler, payload_mib=self.payload_mib),
            **({} if self.slow_fraction is None else {"slow_fraction": self.slow_fraction}),
            **present(bad_hosts=self.bad_hosts),
            **findings(self.links),
        }


def parse_result(document: Document) -> Result:
    """Works the status out again from the links, so that a file cannot claim more than they show."""
    version = _field(document, "version", int, VERSION)
    if version != VERSION:
        raise BadValueError(
            f"the result is of version {version}, and this fleetgen reads version {VERSION}",
            "upgrade fleetgen" if version > VERSION else None,
        )
    stated = _choice(document, tuple(EXIT_STATUS))
    found = _links(_objects(document, "links"))
    fabric = _fabric(document, found)
    links = dict.fromkeys(links_of(fabric), Verdict("untested", detail="not in the result"))
    if unknown_keys := found.keys() - links.keys():
        raise BadValueError(f"{quoted(link_name(min(unknown_keys)))} is not a link of {fabric}")
    links |= found
    reasons = _texts(document, "reasons")
    status = overall_status(
        (verdict.status for verdict in links.values()), cut_short=stated == "incomplete" or bool(reasons)
    )
    if status == "ok" != stated:
        raise BadValueError(f'the status is "{stated}", but all {counted(len(links), "link")} passed')
    return Result(
        fabric,
        links,
        status,
        reasons,
        warnings=_texts(document, "warnings"),
        run_id=_field(document, "run_id", str, ""),
        backend=_field(document, "backend", str, ""),
        hosts=_field(document, "hosts", int, 1),
        probes=_field(document, "probes", int, 0),
        restarts=_field(document, "restarts", int, 0),
        median_bandwidth=_field(document, "median_bandwidth", float, 0.0) or None,
        host=_field(document, "host", str, ""),
        started=_field(document, "started", str, ""),
        finished=_field(document, "finished", str, ""),
        joined=_texts(document, "joined"),
        scheduler=_field(document, "scheduler", str, ""),
        payload_mib=_field(document, "payload_mib", int, 0),
        slow_fraction=_field(document, "slow_fraction", float, 0.0) if "slow_fraction" in document else None,
        devices={
            _chip(entry, "chip"): Device(*(_field(entry, key, str, "") for key in Device._fields))
            for entry in _objects(document, "devices")
        },
    )


def _objects(document: Document, key: str) -> list[Document]:
    entries = _field(document, key, list, [])
    for entry in entries:
        if not isinstance(entry, dict):
            raise BadValueError(f'each of the "{key}" must be an object, not {quoted(entry)}')
    return entries


def _links(entries: list[Document]) -> dict[Link, Verdict]:
    links: dict[Link, Verdict] = {}
    for entry in entries:
        link = link_between(_chip(entry, "a"), _chip(entry, "b"))
        if link in links:
            raise BadValueError(f"the link {link_name(link)} is listed twice")
        links[link] = Verdict(
            _choice(entry, STATUSES),
            bandwidth=_field(entry, "bandwidth", float, 0.0) or None,
            detail=_field(entry, "detail", str, "") or None,
            link_class=_field(entry, "class", str, "") or None,
            expected=_field(entry, "expected", float, 0.0) or None,
        )
    return links


def _fabric(document: Document, links: dict[Link, Verdict]) -> Fabric:
    """What the result says was scanned, or else the smallest thing that has its links."""
    chips = [chip for link in links for chip in link]
    extent = [max(axis) + 1 for axis in zip(*chips, strict=False)]
    gpus = _field(document, "gpus", int, extent[0] if len(extent) == 1 else 0)
    topology = _field(document, "topology", str, "" if gpus else "x".join(map(str, extent)))
    if not topology:
        if not 1 <= gpus <= MAX_GPUS:
            raise BadValueError(f'the result needs a "topology", or "gpus" from 1 to {MAX_GPUS}')
        return AllPairs(gpus)
    try:
        return Torus.parse(topology)
    except ValueError as error:
        raise BadValueError(f"{quoted(topology)} is not a topology: {error}") from None


def _chip(entry: Document, key: str) -> Chip:
    value = _field(entry, key, list, [])
    if not 1 <= len(value) <= 3 or not all(type(at) is int and 0 <= at < 10_000 for at in value):
        raise BadValueError(f'"{key}" must be coordinates such as [0, 1], not {quoted(value)}')
    return tuple(value)


def _choice(entry: Document, statuses: tuple[str, ...]) -> str:
    status = _field(entry, "status", str, "")
    if status not in statuses:
        raise BadValueError(f'"status" must be {listed(statuses, "or")}, not {quoted(status)}')
    return status


def _texts(document: Document, key: str) -> tuple[str, ...]:
    return tuple(_field({key: item}, key, str, "") for item in _field(document, key, list, []))


def _field(entry: Document, key: str, kind: type[T], default: T) -> T:
    value = entry.get(key)
    if value is None:
        return default
    if type(value) in (int, float) and not 0 <= value < 1e15:
        raise BadValueError(f'"{key}" is out of range')
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise BadValueError(f'"{key}" must be {_KINDS[kind]}, not {quoted(value)}')
    return value
