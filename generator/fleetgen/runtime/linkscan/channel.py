"""One JSON object a line, of bounded size: between supervisors, and from each to its worker."""

import asyncio
import json
import socket
from collections.abc import Iterable
from typing import Any

MAX_BYTES = 8 * 2**20  # room for the result of the largest slice

Message = dict[str, Any]


class ChannelError(Exception):
    """The other end is gone, silent, or not speaking this protocol."""


class Channel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def over(cls, end: socket.socket) -> "Channel":
        return cls(*await asyncio.open_connection(sock=end, limit=MAX_BYTES))

    def send(self, message: Message) -> None:
        self.broadcast([self], message)

    @staticmethod
    def broadcast(channels: Iterable["Channel"], message: Message) -> None:
        """Never waits, so that one stuck peer cannot hold up the rest. `receive` notices a dead one."""
        line = json.dumps(message).encode() + b"\n"
        for channel in channels:
            if not channel._writer.is_closing():
                channel._writer.write(line)

    async def receive(self, deadline: float | None = None) -> Message:
        try:
            message = json.loads(await asyncio.wait_for(self._reader.readuntil(), deadline))
        except asyncio.TimeoutError:  # noqa: UP041 - not the built-in TimeoutError before Python 3.11
            raise ChannelError(f"it was silent for {deadline:g} s") from None
        except (asyncio.IncompleteReadError, OSError):
            raise ChannelError("its connection closed") from None
        except asyncio.LimitOverrunError:
            raise ChannelError("its message is too long") from None
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            raise ChannelError("its message is not a JSON object")
        return message

    def close(self) -> None:
        self._writer.close()
