"""The supervisors of a run, as the leader sees them: it asks all the same thing, and waits for all."""

import asyncio
import contextlib
import socket
import time
from typing import Any

from .channel import MAX_BYTES, Channel, ChannelError, Message
from .result import Document, log
from .settings import Settings

GREETING_DEADLINE = 10


class IncompleteError(Exception):
    """The scan cannot go on."""


class WorkerError(Exception):
    """The workers must be replaced."""

    def __init__(self, kind: str, text: str) -> None:
        super().__init__(text)
        self.kind = kind  # hang or crash


def listener(settings: Settings, port: int) -> socket.socket:
    if settings.on_loopback:
        return socket.create_server(("127.0.0.1", port))
    if socket.has_dualstack_ipv6():  # on every address, since the leader's own name may not resolve yet
        return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
    return socket.create_server(("", port))


class Crew:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.names = {0: settings.host_name} if settings.host_name else {}  # of the nodes that have joined
        self._channels: dict[int, Channel] = {}
        self._listeners: list[asyncio.Task[None]] = []
        self._greeters: set[asyncio.Task[None]] = set()  # the event loop holds only weak references
        self._inbox: asyncio.Queue[tuple[int, Message | ChannelError]] = asyncio.Queue()
        self._assembled = asyncio.Event()
        self._step = 0

    def enlist(self, host: int, channel: Channel) -> None:
        self._channels[host] = channel
        self._listeners.append(asyncio.create_task(self._listen(host, channel)))
        if len(self._channels) == self._settings.hosts:
            self._assembled.set()

    async def assemble(self) -> None:
        settings = self._settings
        if self._assembled.is_set():
            return
        listening = listener(settings, settings.port)
        with contextlib.closing(await asyncio.start_server(self._accept, sock=listening, limit=MAX_BYTES)):
            log(f"waiting for {settings.hosts} hosts on port {listening.getsockname()[1]}")
            try:
                await asyncio.wait_for(self._assembled.wait(), settings.startup_deadline)
            except asyncio.TimeoutError:  # noqa: UP041
                absent = self._hosts(set(range(settings.hosts)) - set(self._channels))
                raise IncompleteError(f"{absent} did not join in {settings.startup_deadline:g} s") from None

    async def ask(self, action: str, deadline: float, **fields: Any) -> list[Message]:
        """Every host's answer. Raises as soon as one worker fails, since the others may wait for it."""
        self._step += 1
        Channel.broadcast(self._channels.values(), {"step": self._step, "action": action, **fields})
        answers: dict[int, Message] = {}
        end = time.monotonic() + deadline
        while waiting := self._channels.keys() - answers.keys():
            try:
                host, answer = await asyncio.wait_for(self._inbox.get(), end - time.monotonic())
            except asyncio.TimeoutError:  # noqa: UP041
                raise WorkerError("hang", f"{self._hosts(waiting)} took over {deadline:g} s to {action}") from None
            if isinstance(answer, ChannelError):
                self._channels.pop(host).close()
                raise IncompleteError(f"{self._hosts({host})} was lost: {answer}")
            if answer.get("step") != self._step:
                continue  # late, for a question that was given up
            if "fatal" in answer:
                raise IncompleteError(str(answer["fatal"])[:500])
            if "error" in answer:
                raise WorkerError("crash", f"the worker of {self._hosts({host})} {str(answer['error'])[:500]}")
            answers[host] = answer
        return list(answers.values())

    async def dismiss(self, result: Document) -> None:
        """Gives everyone the result: a lost node takes its log with it, so any log may be the last."""
        Channel.broadcast(self._channels.values(), {"action": "finish", "result": result})
        # Hanging up first could reset a connection with the result still in it.
        await asyncio.wait(self._listeners, timeout=GREETING_DEADLINE)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._greet(Channel(reader, writer)))
        self._greeters.add(task)
        task.add_done_callback(self._greeters.discard)

    async def _greet(self, channel: Channel) -> None:
        try:
            hello = await channel.receive(GREETING_DEADLINE)
            host = hello.get("host")
            if hello.get("identity") != self._settings.identity:
                raise ChannelError("it belongs to another run")
            if type(host) is not int or not 0 < host < self._settings.hosts or host in self._channels:
                raise ChannelError("its host index is taken or out of range")
        except ChannelError as error:
            log(f"refused a peer: {error}")
            channel.send({"refused": str(error)})
            channel.close()
        else:
            self.names |= {host: str(hello["name"])[:253]} if hello.get("name") else {}
            channel.send({"welcome": host})
            self.enlist(host, channel)

    async def _listen(self, host: int, channel: Channel) -> None:
        try:
            while True:
                self._inbox.put_nowait((host, await channel.receive()))
        except ChannelError as error:
            self._inbox.put_nowait((host, error))

    def _hosts(self, indexes: set[int]) -> str:
        shown = (
            f"{index} ({self.names[index]})" if index in self.names else str(index) for index in sorted(indexes)[:8]
        )
        return f"host{'s' if len(indexes) > 1 else ''} {', '.join(shown)}{', ...' if len(indexes) > 8 else ''}"
