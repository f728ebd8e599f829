"""Results in words, for the terminal and for the map's caption."""

from collections import Counter
from collections.abc import Sequence

from fleetgen.model.text import counted, listed, printable
from fleetgen.runtime.linkscan.geometry import Chip, Torus, chip_name
from fleetgen.runtime.linkscan.result import EXIT_STATUS, STATUSES
from fleetgen.runtime.linkscan.search import Verdict
from fleetgen.scanning.result import Result

MAX_SUSPECTS = 16

_MEANINGS = {
    "hang": "never finished, alone and again on a retry",
    "corrupt": "delivered wrong data, alone and again on a retry",
    "slow": "too slow, alone and again on a retry",
    "untested": "the scan did not reach it",
}


def subject(result: Result) -> str:
    return f"{result.fabric} slice" if isinstance(result.fabric, Torus) else str(result.fabric)


def origin(result: Result) -> str:
    """The host, the kind of device and the start time, as far as the result has them."""
    kinds = listed(dict.fromkeys(device.kind for device in result.devices.values() if device.kind), limit=3)
    host = f"led by {result.host}" if result.host and result.hosts > 1 else result.host
    return printable(", ".join(filter(None, [host, "" if result.backend == "cpu" else kinds, result.started])))


def label(result: Result) -> str:
    """A name that tells the scan from others."""
    if result.host and result.hosts > 1:
        return printable(f"slice of {result.host}")
    return printable(result.host or result.source + (f" (run {result.run_id})" if result.run_id else ""))


def statuses(result: Result) -> str:
    counts = result.counts()
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])


def tally(result: Result) -> str:
    return f"{counted(len(result.links), 'link')}: {statuses(result)}" if result.links else "no links to test"


def effort(result: Result) -> str:
    parts = [counted(result.hosts, "host"), counted(result.probes, "probe"), counted(result.restarts, "restart")]
    if result.backend == "cpu":
        parts.append("a rehearsal on CPU devices")
    elif result.median_bandwidth:
        parts.append(f"median {result.median_bandwidth:.4g} GB/s")
    return ", ".join(parts)


def explanation(result: Result, verdict: Verdict) -> str:
    if verdict.detail:
        return printable(verdict.detail)
    if verdict.bandwidth and (expected := verdict.expected or result.median_bandwidth):
        is_timed, standard = result.backend != "cpu", "the median"
        if verdict.expected and verdict.link_class:
            figure = f"the {expected:.4g} GB/s" if is_timed else "what is"
            standard = f"{figure} expected of {printable(verdict.link_class)}"
        share = f"{verdict.bandwidth / expected:.0%} of {standard}"
        return f"{verdict.bandwidth:.4g} GB/s, {share}" if is_timed else share
    return _MEANINGS.get(verdict.status, "")


def chip_label(result: Result, chip: Chip) -> str:
    return f"{'chip' if isinstance(result.fabric, Torus) else 'GPU'} {chip_name(chip)}"


def _suspicion(result: Result, chip: Chip) -> str:
    name, bad = chip_label(result, chip), result.suspects[chip]
    if (device := result.devices.get(chip)) and (ids := [one for one in (device.host, device.pci, device.uuid) if one]):
        name += f" ({printable(', '.join(ids))})"
    total = sum(chip in link for link in result.links)
    return f"suspect: {name}, since {'all' if bad == total else f'{bad} of'} its {total} links are bad"


def remarks(result: Result) -> list[str]:
    hidden = len(result.suspects) - MAX_SUSPECTS
    return [
        *(_suspicion(result, chip) for chip in list(result.suspects)[:MAX_SUSPECTS]),
        *([f"and {hidden:,} more suspects"] if hidden > 0 else []),
        *(f"incomplete: {printable(reason)}" for reason in result.reasons),
        *(f"warning: {printable(warning)}" for warning in result.warnings),
    ]


def census(results: Sequence[Result]) -> str:
    counts = Counter(result.status for result in results)
    return f"{len(results):,} scans: " + ", ".join(f"{counts[one]:,} {one}" for one in EXIT_STATUS if counts[one])
