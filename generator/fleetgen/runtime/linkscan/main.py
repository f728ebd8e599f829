"""A supervisor's command line. Exit status: 0 every link passed, 1 bad links, 2 wrong call, 3 incomplete."""

import argparse
import asyncio
import os
import re
import signal
import socket
import time
import traceback
from collections.abc import Coroutine, Mapping, Sequence

from .channel import Channel
from .crew import Crew, IncompleteError
from .leader import Leader
from .result import Document, cut_short, publish
from .settings import GRACE, Settings, flag
from .supervisor import Supervisor

_FLAGS = {
    str: "backend topology link_classes host_name leader run_id output termination_log driver_folder",
    int: "gpus hosts host_index port max_restarts payload_mib",
    float: "startup_deadline compile_deadline run_deadline due_in slow_fraction min_bandwidth",
}


def parse(arguments: Sequence[str] | None, environment: Mapping[str, str]) -> Settings:
    parser = argparse.ArgumentParser("linkscan", description=__doc__, allow_abbrev=False)
    for kind, fields in _FLAGS.items():
        for field in fields.split():
            parser.add_argument(flag(field), type=kind, default=getattr(Settings, field))
    parser.add_argument("--inject", action="append", default=[], metavar="KIND:0,0-0,1")
    parser.set_defaults(
        host_index=environment.get("JOB_COMPLETION_INDEX") or environment.get("TPU_WORKER_ID") or None,
        run_id=environment.get("FLEETGEN_SCAN_RUN", ""),
        host_name=environment.get("FLEETGEN_SCAN_HOST", ""),
    )
    given = vars(parser.parse_args(arguments))
    if given["hosts"] > 1 and (given["host_index"] is None or not given["run_id"]):
        parser.error("several hosts each need --host-index and --run-id")
    given.update(host_index=given["host_index"] or 0, inject=tuple(given["inject"]))
    settings = Settings(**given)
    try:
        settings.check()
    except ValueError as error:
        parser.error(str(error))
    if settings.topology and environment.get("TPU_TOPOLOGY_ALT", "").lower() in ("true", "1"):
        parser.error("this slice is a twisted torus (TPU_TOPOLOGY_ALT), whose wrap links lie elsewhere")
    return settings


def seconds_left(settings: Settings, environment: Mapping[str, str]) -> float | None:
    """A Job that reaches its deadline deletes its pods and their logs, so the scan has to end before that.

    The name of a CronJob's job ends in the minute for which it was scheduled. If that is long past, or the job was
    started by hand, all of the time may be left.
    """
    minute = re.search(r"-([0-9]{8,9})$", environment.get("JOB_NAME", ""))
    left = int(minute[1]) * 60 + settings.due_in - time.time() if minute and settings.due_in else None
    return max(left, 1) if left is not None and left > -GRACE else settings.due_in


async def _attempt(work: Coroutine[None, None, None], settings: Settings) -> list[str]:
    """Why the work was cut short, if it was."""
    task = asyncio.create_task(work)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        if not (await asyncio.wait([task], timeout=seconds_left(settings, os.environ)))[0]:
            task.cancel()
            await asyncio.wait([task])
            return ["the scan reached its deadline"]
        await task
    except asyncio.CancelledError:
        return ["the scan was interrupted"]
    except IncompleteError as error:
        return [str(error)]
    except Exception as error:  # left to Python it would exit with 1, which means bad links
        traceback.print_exc()
        return [f"the supervisor failed with {type(error).__name__}: {error}"]
    return []


async def _lead(settings: Settings) -> Document:
    ours, theirs = socket.socketpair()
    serving = asyncio.create_task(Supervisor(settings).serve(await Channel.over(theirs)))
    crew = Crew(settings)
    crew.enlist(0, await Channel.over(ours))
    leader = Leader(settings, crew)
    reasons = await _attempt(leader.scan(), settings)
    result = leader.finish(*reasons)
    await crew.dismiss(result)
    await asyncio.gather(serving, return_exceptions=True)
    return result


async def _follow(settings: Settings) -> Document:
    supervisor = Supervisor(settings)

    async def follow() -> None:
        await supervisor.serve(await supervisor.join())

    reasons = await _attempt(follow(), settings)
    return cut_short(supervisor.result, *reasons) if reasons else supervisor.result


def main() -> int:
    settings = parse(None, os.environ)
    if settings.driver_folder:  # here and not in the pod's env, which would replace the image's own paths
        for name, folder in (("PATH", "bin"), ("LD_LIBRARY_PATH", "lib64")):
            os.environ[name] = ":".join(filter(None, [os.environ.get(name), f"{settings.driver_folder}/{folder}"]))

    async def supervise() -> int:  # publishes inside the loop, whose handlers keep a late signal off
        return publish(await (_follow if settings.host_index else _lead)(settings), settings)

    return asyncio.run(supervise())
