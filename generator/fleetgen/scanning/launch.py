"""Runs a scan on this machine: one supervisor process for each host, started as in a pod."""

import contextlib
import importlib.util
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any

from fleetgen.errors import UnfinishedError, UsageError
from fleetgen.model.mappings import without_none
from fleetgen.model.regex import regex
from fleetgen.runtime.linkscan.geometry import Torus
from fleetgen.runtime.linkscan.result import LOG_PREFIX
from fleetgen.runtime.linkscan.settings import Settings, flag
from fleetgen.runtime.linkscan.supervisor import ENTRY_POINT
from fleetgen.scanning.collection import Collection
from fleetgen.scanning.plan import Target
from fleetgen.scanning.result import Result

MAX_REHEARSED_CHIPS = 256  # each is a thread, and all must meet in every probe
MAX_REHEARSED_HOSTS = 16  # each is a process with JAX in it

_PORT_LINE = regex(r"waiting for \d+ hosts on port (\d+)")


def local_settings(target: Target, **chosen: Any) -> Settings:
    """Settings to scan `target` on this machine. `chosen` has fields of Settings, with None for the default."""
    fabric = target.fabric
    if isinstance(fabric, Torus):
        settings = Settings(backend="tpu", topology=str(fabric))
    else:
        settings = Settings(backend="gpu", gpus=fabric.count, link_classes=target.link_classes)
    if chosen.get("backend") == "cpu":  # nobody wants to wait a minute for each injected hang
        settings = replace(settings, startup_deadline=180, run_deadline=5 + len(fabric.chips()) // 32)
    settings = replace(settings, port=0, run_id=uuid.uuid4().hex, **without_none(chosen))
    try:
        settings.check()
    except ValueError as error:
        raise UsageError(str(error)) from None
    if settings.backend != "cpu" and (target.hosts > 1 or settings.hosts > 1):
        raise UsageError(
            "a scan of several hosts cannot run on one machine",
            "apply the runner's job from diagnostics/, or rehearse with --backend cpu",
        )
    if len(fabric.chips()) > MAX_REHEARSED_CHIPS or settings.hosts > MAX_REHEARSED_HOSTS:
        raise UsageError(f"a rehearsal has at most {MAX_REHEARSED_CHIPS} chips and {MAX_REHEARSED_HOSTS} hosts")
    return settings


def run_scan(settings: Settings, on_progress: Callable[[str], None], verbose: bool = False) -> Result:
    """With `verbose`, what JAX prints goes to standard error."""
    if importlib.util.find_spec("jax") is None:
        raise UnfinishedError("a scan needs JAX", "in a clone of fleetgen, run: pip install '.[scan]'")
    if settings.output:
        _claim(Path(settings.output))
    with tempfile.TemporaryFile() as errors, contextlib.ExitStack() as running:
        stderr = None if verbose else errors
        leader = running.enter_context(_supervisor(settings, subprocess.PIPE, stderr))
        # An interruption ends the scan, which then still reports what it has found.
        for number in (signal.SIGINT, signal.SIGTERM):
            before = signal.signal(number, lambda *_: leader.terminate())
            running.callback(signal.signal, number, before)
        assert leader.stdout
        latest = ""
        for line in leader.stdout:
            if not line.startswith(LOG_PREFIX):
                latest = line if line.endswith("\n") else latest
            elif listening := _PORT_LINE.search(line):
                for index in range(1, settings.hosts):
                    follower = replace(settings, host_index=index, port=int(listening[1]), output=None)
                    running.enter_context(_supervisor(follower, subprocess.DEVNULL, stderr))
            else:
                on_progress(line.removeprefix(LOG_PREFIX).rstrip())
        status = leader.wait()
        found = Collection()
        found.add("the scanner's log", latest.encode())
        if results := found.results():
            return results[0]
        errors.seek(0)
        last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise UnfinishedError(f"the scanner ended with status {status} and no result", last_words)


def _claim(output: Path) -> None:
    """Fails before the scan if its result could not be written afterwards."""
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.open("a").close()
    except OSError as error:
        raise UsageError(f"cannot write {output}: {error.strerror}") from None


@contextlib.contextmanager
def _supervisor(settings: Settings, stdout: int, stderr: IO[bytes] | None) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, ENTRY_POINT]
    for field, value in asdict(settings).items():
        values = value if isinstance(value, tuple) else [value]
        command += [f"{flag(field)}={item}" for item in values if item is not None]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, encoding="utf-8") as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(timeout=15)
            except subprocess.TimeoutExpired:
                process.kill()
