"""Holds each scan against those of like hardware. A scan compares only its own links, which may all be slow."""

import math
import statistics
from collections.abc import Hashable, Iterable, Sequence

from msgspec.structs import replace

from fleetgen.model.mappings import grouped
from fleetgen.runtime.linkscan.geometry import Torus
from fleetgen.runtime.linkscan.result import overall_status
from fleetgen.runtime.linkscan.search import GPU_SLOW_FRACTION, TPU_SLOW_FRACTION
from fleetgen.runtime.linkscan.settings import Settings
from fleetgen.scanning.result import Result

_Speeds = dict[str | None, float]
"""GB/s, by class of link."""


def compared(results: Sequence[Result]) -> list[Result]:
    """Each result, with the links that like scans show to be slow."""
    scans = [(result, _hardware(result), _speeds(result)) for result in results]
    alike = grouped(((hardware, name), speed) for _, hardware, own in scans for name, speed in own.items())
    standards = {key: _upper_quartile(speeds) for key, speeds in alike.items()}
    return [_held_against(result, own, {name: standards[key, name] for name in own}) for result, key, own in scans]


def _hardware(result: Result) -> Hashable:
    kinds = frozenset(device.kind for device in result.devices.values())
    return result.fabric, kinds, result.payload_mib or Settings.payload_mib


def _speeds(result: Result) -> _Speeds:
    """None for a rehearsal, or where it is not known what was scanned."""
    if result.backend == "cpu" or not any(device.kind for device in result.devices.values()):
        return {}
    passed = (verdict for verdict in result.links.values() if verdict.status == "ok")
    timed = grouped((verdict.link_class, verdict.bandwidth) for verdict in passed if verdict.bandwidth)
    return {name: statistics.median_high(speeds) for name, speeds in timed.items()}


def _upper_quartile(speeds: Iterable[float]) -> float:
    """Most of the nodes may be slow, as after a bad update of their driver."""
    ordered = sorted(speeds)
    return ordered[math.ceil(0.75 * (len(ordered) - 1))]


def _held_against(result: Result, own: _Speeds, standards: _Speeds) -> Result:
    default = TPU_SLOW_FRACTION if isinstance(result.fabric, Torus) else GPU_SLOW_FRACTION
    fraction = default if result.slow_fraction is None else result.slow_fraction
    slow = {name: standard for name, standard in standards.items() if own[name] < fraction * standard}
    links = dict(result.links)
    for link, verdict in result.links.items():
        speed, standard = verdict.bandwidth, slow.get(verdict.link_class, 0)
        if verdict.status == "ok" and speed and speed < fraction * standard:
            detail = f"{speed:.4g} GB/s, {speed / standard:.0%} of the {standard:.4g} GB/s of like hardware"
            links[link] = verdict._replace(status="slow", detail=detail, expected=standard)
    status = overall_status((verdict.status for verdict in links.values()), result.status == "incomplete")
    return replace(result, links=links, status=status) if slow else result
