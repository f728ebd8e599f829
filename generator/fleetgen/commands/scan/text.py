"""A result in words, for the terminal and for the map's caption."""

from rich.text import Text

from fleetgen.commands.common.terminal import console, table
from fleetgen.commands.scan.result import Result
from fleetgen.model.text import counted, printable
from fleetgen.runtime.linkscan.geometry import Torus, link_name
from fleetgen.runtime.linkscan.result import STATUSES
from fleetgen.runtime.linkscan.search import Verdict

MAX_UNTESTED_ROWS = 20

_STYLES = {"ok": "green", "failed": "red", "incomplete": "yellow"}
_STYLES |= {"hang": "red", "corrupt": "magenta", "slow": "yellow", "untested": "dim"}
_MEANINGS = {
    "hang": "never finished, alone and again on a retry",
    "corrupt": "delivered wrong data, alone and again on a retry",
    "slow": "too slow, alone and again on a retry",
    "untested": "the scan did not reach it",
}


def subject(result: Result) -> str:
    return f"{result.fabric} slice" if isinstance(result.fabric, Torus) else str(result.fabric)


def tally(result: Result) -> str:
    counts = result.counts()
    parts = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])
    return f"{counted(len(result.links), 'link')}: {parts}" if parts else "no links to test"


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
    if verdict.bandwidth and result.median_bandwidth:
        share = f"{verdict.bandwidth / result.median_bandwidth:.0%} of the median"
        return share if result.backend == "cpu" else f"{verdict.bandwidth:.4g} GB/s, {share}"
    return _MEANINGS.get(verdict.status, "")


def remarks(result: Result) -> list[str]:
    return [
        *(f"incomplete: {printable(reason)}" for reason in result.reasons),
        *(f"warning: {printable(warning)}" for warning in result.warnings),
    ]


def print_report(result: Result) -> None:
    out = console()
    verdict = (result.status, f"bold {_STYLES[result.status]}")
    out.print(Text.assemble(verdict, f": {subject(result)}, {tally(result)}"))
    out.print(effort(result))
    troubles = result.troubles()
    hidden = max(result.counts()["untested"] - MAX_UNTESTED_ROWS, 0)
    if troubles:
        rows = table("link", "status", "detail")
        for link, found in troubles[: len(troubles) - hidden]:
            rows.add_row(link_name(link), Text(found.status, _STYLES[found.status]), Text(explanation(result, found)))
        out.print()
        out.print(rows)
    if hidden:
        out.print(f"and {hidden:,} more untested")
    if lines := remarks(result):
        out.print("", *lines, sep="\n")
