"""One for each host: it passes the leader's requests to a worker process, and can always kill that.

It never imports JAX, so nothing that the devices do can wedge it.
"""

import asyncio
import contextlib
import dataclasses
import os
import socket
import subprocess
import sys
import time

from .channel import MAX_BYTES, Channel, ChannelError, Message
from .crew import GREETING_DEADLINE, IncompleteError
from .result import Document, describe, log
from .search import Search
from .settings import Settings

STOP_DEADLINE = 60  # a killed worker may take a while to give its devices back
ENTRY_POINT = os.path.join(os.path.dirname(__file__), "__main__.py")


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self.result: Document = describe(settings, Search(settings.fabric, 0), 0, ())  # the latest heard
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._worker: Channel | None = None

    async def join(self) -> Channel:
        """Keeps trying: the leader's name may not resolve yet, or still point at an earlier run's pod."""
        settings, problem = self._settings, ""
        end = time.monotonic() + settings.startup_deadline
        while time.monotonic() < end:
            try:
                return await self._connect()
            except (OSError, ChannelError, asyncio.TimeoutError) as error:  # noqa: UP041
                if problem != (problem := str(error) or "no answer"):
                    log(f"waiting for the leader, {settings.leader}: {problem}")
            await asyncio.sleep(0.5)
        raise IncompleteError(f"could not join the leader in {settings.startup_deadline:g} s: {problem}")

    async def serve(self, leader: Channel) -> None:
        settings = self._settings
        longest = max(settings.startup_deadline, settings.compile_deadline, settings.probe_deadline)
        answering = None
        try:
            while True:
                request = await leader.receive(longest + 2 * STOP_DEADLINE)
                if answering:
                    answering.cancel()
                self.result = request.pop("result", self.result)
                if request["action"] == "finish":
                    return
                answering = asyncio.create_task(self._answer(request, leader))
        except ChannelError as error:
            raise IncompleteError(f"the leader was lost: {error}") from None
        finally:
            if answering:
                answering.cancel()
            leader.close()
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._kill(), STOP_DEADLINE)

    async def _connect(self) -> Channel:
        settings = self._settings
        connecting = asyncio.open_connection(settings.leader, settings.port, limit=MAX_BYTES)
        leader = Channel(*await asyncio.wait_for(connecting, GREETING_DEADLINE))
        leader.send({"identity": settings.identity, "host": settings.host_index, "name": settings.host_name})
        try:
            reply = await leader.receive(GREETING_DEADLINE)
            if reply.get("welcome") != settings.host_index:
                raise ChannelError(f"it refused this host, saying: {str(reply.get('refused'))[:100]}")
        except ChannelError:
            leader.close()
            raise
        log(f"joined as host {settings.host_index}; the progress is in the log of host 0")
        return leader

    async def _answer(self, request: Message, leader: Channel) -> None:
        answer: Message = {}
        try:
            if request["action"] == "stop":
                await self._kill()
            else:
                worker = self._worker or await self._spawn()
                worker.send(request)
                answer = await worker.receive()
        except ChannelError:
            status = await self._kill() or 0
            answer = {"error": f"died of signal {-status}" if status < 0 else f"exited with {status}"}
        except OSError as error:
            answer = {"error": f"could not be started: {error}"}
        leader.send(answer | {"step": request["step"]})

    async def _spawn(self) -> Channel:
        ours, theirs = socket.socketpair()
        with theirs:  # in its own session, or Ctrl-C would reach it first and look like a crash
            command = [sys.executable, ENTRY_POINT, "--worker"]
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=2, start_new_session=True)
        self._worker = await Channel.over(ours)
        self._worker.send(dataclasses.asdict(self._settings))
        return self._worker

    async def _kill(self) -> int | None:
        if self._process:
            self._process.kill()  # JAX swallows SIGTERM
        if self._worker:
            self._worker.close()
            self._worker = None
        while self._process and self._process.poll() is None:
            await asyncio.sleep(0.02)
        return self._process.returncode if self._process else None
