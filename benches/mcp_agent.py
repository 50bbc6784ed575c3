"""The agent's end of a benchmark, on stdio or on HTTP."""

from __future__ import annotations

import json
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from io import BufferedIOBase, BufferedReader
from pathlib import Path

from replay_server import read_http

VERSION = "2025-11-25"


class Agent(ABC):
    def __init__(self, tool: str) -> None:
        self.tool, self.sent = tool, 0
        info = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": VERSION, "capabilities": {}, "clientInfo": info})
        self.notify(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    @abstractmethod
    def write(self, messages: list[bytes]) -> None: ...

    @abstractmethod
    def read(self) -> bytes: ...

    @abstractmethod
    def prepare(self, at_once: int) -> None:
        """Gets ready to have this many calls in flight."""

    def notify(self, message: bytes) -> None:
        self.write([message])

    def requests(self, method: str, params: object, count: int = 1) -> list[bytes]:
        rest = json.dumps({"jsonrpc": "2.0", "method": method, "params": params})[1:]
        self.sent += count
        return [f'{{"id":{self.sent - number},{rest}'.encode() for number in range(count)]

    def ask(self, method: str, params: object) -> bytes:
        self.write(self.requests(method, params))
        return self.read()

    def calls(self, file: Path, count: int = 1, tool: str = "") -> list[bytes]:
        params = {"name": tool or self.tool, "arguments": {"file": str(file)}}
        return self.requests("tools/call", params, count)

    def time(self, file: Path, count: int = 1) -> tuple[float, list[bytes]]:
        """The seconds that each of `count` calls at once takes, and the replies."""
        calls = self.calls(file, count)
        start = time.perf_counter()
        self.write(calls)
        replies = [self.read() for _ in calls]
        return (time.perf_counter() - start) / count, replies


class StdioAgent(Agent):
    def __init__(self, source: BufferedIOBase, sink: BufferedIOBase, tool: str) -> None:
        self.source, self.sink = source, sink
        super().__init__(tool)

    def write(self, messages: list[bytes]) -> None:
        self.sink.write(b"\n".join([*messages, b""]))
        self.sink.flush()

    def read(self) -> bytes:
        return self.source.readline()

    def prepare(self, at_once: int) -> None:
        """One stream carries any number."""


class HttpAgent(Agent):
    """Each of the calls that are in flight has a connection of its own, which is kept open."""

    def __init__(self, connect: Callable[[], socket.socket], tool: str) -> None:
        self.connect, self.session = connect, b""
        self.waiting: list[BufferedIOBase] = []
        self.prepare(1)
        super().__init__(tool)

    def prepare(self, at_once: int) -> None:
        """With new connections, since a server closes those that have been idle."""
        fresh = (self.connect() for _ in range(at_once))
        self.connections = [(one, BufferedReader(one.makefile("rb", 0), 1 << 16)) for one in fresh]

    def write(self, messages: list[bytes]) -> None:
        head = (
            b"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            b"Accept: application/json, text/event-stream\r\n%sContent-Length: %d\r\n\r\n%s"
        )
        for (connection, source), message in zip(self.connections, messages, strict=False):
            connection.sendall(head % (self.session, len(message), message))
            self.waiting.append(source)

    def read(self) -> bytes:
        _, headers, body = read_http(self.waiting.pop(0))
        if session := headers.get(b"mcp-session-id"):
            lines = b"Mcp-Session-Id: %s\r\nMcp-Protocol-Version: %s\r\n"
            self.session = lines % (session, VERSION.encode())
        return body

    def notify(self, message: bytes) -> None:
        self.write([message])
        self.read()
