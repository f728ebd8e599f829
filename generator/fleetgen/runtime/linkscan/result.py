"""The result of a scan, and the three places where it goes: the log, a file, the termination message."""

import contextlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .geometry import Link, link_name
from .search import BAD, Search, Verdict
from .settings import Settings
from .suspects import suspects

VERSION = 1
STATUSES = ("ok", *BAD, "untested")
EXIT_STATUS = {"ok": 0, "failed": 1, "incomplete": 3}
SCHEDULERS = {"slurm": "SLURM_JOB_ID", "pbs": "PBS_JOBID", "kubernetes": "KUBERNETES_SERVICE_HOST"}
LOG_PREFIX = "linkscan: "
CHECKPOINT = "the scan had not finished"  # the reason in a result that a later one replaces

Document = dict[str, Any]


@dataclass
class Circumstances:
    """Where, when and on what a scan ran."""

    host: str | None = None
    started: str | None = None
    finished: str | None = None
    devices: list[Document] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    joined: list[str] = field(default_factory=list)


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def overall_status(statuses: Iterable[str], cut_short: bool) -> str:
    found = set(statuses)
    if cut_short or "untested" in found:
        return "incomplete"
    return "failed" if found.intersection(BAD) else "ok"


def describe(
    settings: Settings, search: Search, restarts: int, reasons: Sequence[str], known: Circumstances | None = None
) -> Document:
    """`reasons` say why the scan is not complete."""
    verdicts, known = search.verdicts(), known or Circumstances()
    return {
        "version": VERSION,
        "status": overall_status((verdict.status for verdict in verdicts.values()), bool(reasons)),
        "reasons": list(reasons),
        "warnings": [*known.warnings, *search.unexplained()],
        "run_id": settings.run_id,
        **present(host=known.host, started=known.started, finished=known.finished),
        "backend": settings.backend,
        **({"gpus": settings.gpus} if settings.gpus else {"topology": str(settings.fabric)}),
        "hosts": settings.hosts,
        "probes": search.probes,
        "restarts": restarts,
        "median_bandwidth": _rounded(search.median_bandwidth()),
        **present(devices=known.devices, joined=[] if known.devices else known.joined),
        **present(scheduler=next((name for name, sign in SCHEDULERS.items() if sign in os.environ), None)),
        "payload_mib": settings.payload_mib,
        **({} if settings.slow_fraction is None else {"slow_fraction": settings.slow_fraction}),
        **findings({link: _rounded_verdict(verdict) for link, verdict in verdicts.items()}),
    }


def findings(verdicts: Mapping[Link, Verdict]) -> Document:
    return {
        "suspects": [{"chip": chip, "bad_links": count} for chip, count in suspects(verdicts).items()],
        "links": [
            {"a": a, "b": b, "status": one.status}
            | present(bandwidth=one.bandwidth, detail=one.detail, expected=one.expected, **{"class": one.link_class})
            for (a, b), one in verdicts.items()
        ],
    }


def present(**values: object) -> Document:
    return {key: value for key, value in values.items() if value}


def cut_short(result: Document, reason: str) -> Document:
    return result | {"status": "incomplete", "reasons": [reason]}


def log(text: str) -> None:
    _print(LOG_PREFIX + " ".join(text.split()))


def log_result(result: Document) -> None:
    _print(_compact(result))


def save(result: Document, settings: Settings) -> None:
    if settings.output:
        _write(Path(settings.output), _compact(result), atomically=True)


def publish(result: Document, settings: Settings) -> int:
    """Leaves the result everywhere, the log's last line last, and returns the exit status."""
    save(result, settings)
    if settings.termination_log:  # a mount point, which cannot be renamed over
        _write(Path(settings.termination_log), _compact(_summary(result)), atomically=False)
    log_result(result)
    return EXIT_STATUS[result["status"]]


def _summary(result: Document) -> Document:
    """Kubernetes keeps 4,096 bytes of a termination message."""
    bad = [link for link in result["links"] if link["status"] in BAD]
    return {
        "status": result["status"],
        "reasons": [reason.encode("ascii", "replace")[:300].decode() for reason in result["reasons"][:2]],
        **present(host=result.get("host"), suspects=result["suspects"][:8]),
        "restarts": result["restarts"],
        "counts": Counter(link["status"] for link in result["links"]),
        "bad": {link_name((link["a"], link["b"])): link["status"] for link in bad[:50]},
    }


def _rounded_verdict(verdict: Verdict) -> Verdict:
    return verdict._replace(bandwidth=_rounded(verdict.bandwidth), expected=_rounded(verdict.expected))


def _rounded(bandwidth: float | None) -> float | None:
    return bandwidth and float(f"{bandwidth:.4g}")


def _compact(document: Document) -> str:
    return json.dumps(document, separators=(",", ":"))


def _print(line: str) -> None:
    # Nobody may be reading any more, and the file and the exit status still count.
    with contextlib.suppress(OSError), open(1, "wb", closefd=False) as stdout:
        stdout.write(line.encode(errors="backslashreplace") + b"\n")


def _write(path: Path, text: str, atomically: bool) -> None:
    try:
        if atomically and not path.is_symlink() and (path.is_file() or not path.exists()):
            draft = path.with_name(f".{path.name}.{os.getpid()}")
            draft.write_text(text + "\n")
            draft.replace(path)
        else:
            path.write_text(text + "\n")
    except OSError as error:  # the log still gets the result
        log(f"cannot write {path}: {error.strerror}")
