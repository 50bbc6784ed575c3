"""What `gate mcp` adds to a call, beside a direct connection and a relay that only copies bytes.

Run as a program, this is the server: its tool answers with the file that the call names.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import samples

SERVER = [sys.executable, __file__]
Table = tuple[list[str], list[list[str]]]


def serve() -> None:
    read = functools.cache(lambda name: Path(name).read_bytes())
    fixed = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
        "tools/list": {"tools": [{"name": "read", "inputSchema": {"type": "object"}}]},
    }
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request:
            name = request.get("params", {}).get("arguments", {}).get("file")
            result = read(name) if name else json.dumps(fixed[request["method"]]).encode()
            start = b'{"jsonrpc":"2.0","id":%d,"result":' % request["id"]
            sys.stdout.buffer.writelines([start, result, b"}\n"])
            sys.stdout.buffer.flush()


class Agent:
    def __init__(self, process: subprocess.Popen[bytes], tool: str) -> None:
        assert process.stdin and process.stdout
        self.pid, self.input, self.output = process.pid, process.stdin, process.stdout
        self.tool, self.sent = tool, 0
        info = {"name": "bench", "version": "1"}
        self.send(
            "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}
        )
        self.output.readline()

    def send(self, method: str, params: object, count: int = 1) -> None:
        rest = json.dumps({"jsonrpc": "2.0", "method": method, "params": params})[1:]
        lines = (f'{{"id":{self.sent + number},{rest}\n' for number in range(count))
        os.write(self.input.fileno(), "".join(lines).encode())
        self.sent += count

    def start_calls(self, file: Path, count: int = 1, tool: str = "") -> None:
        params = {"name": tool or self.tool, "arguments": {"file": str(file)}}
        self.send("tools/call", params, count)

    def call(self, file: Path, count: int = 1) -> tuple[float, bytes]:
        """The seconds that each of `count` calls at once takes, and the last reply."""
        start = time.perf_counter()
        self.start_calls(file, count)
        for _ in range(count):
            reply = self.output.readline()
        return (time.perf_counter() - start) / count, reply

    def list_tools(self) -> bytes:
        self.send("tools/list", {})
        return self.output.readline()

    def mebibytes(self, field: str) -> str:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return f"{int(status.partition(f'{field}:')[2].split()[0]) / 1024:.1f}"


@contextlib.contextmanager
def connect(argv: list[str], folder: Path, tool: str = "read") -> Iterator[Agent]:
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"]}
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, 1 << 20, stdin=pipe, stdout=pipe, env=environment) as process:
        yield Agent(process, tool)


def gateway(gate: str, folder: Path, servers: list[list[str]]) -> list[str]:
    """The command for a gateway whose servers are called s0, s1 and so on."""
    entries = {f"s{n}": {"command": argv[0], "args": argv[1:]} for n, argv in enumerate(servers)}
    (folder / "servers.json").write_text(json.dumps({"servers": entries}))
    return [gate, "mcp", "--servers", str(folder / "servers.json")]


def result_file(folder: Path, size: int, structured: bool = False) -> tuple[Path, int]:
    """A result with about `size` bytes of rows, and the number of rows."""
    rows, count = samples.sized(samples.FORMATS[0], size) if size else (b"ok", 0)
    result: dict[str, object] = {"content": [{"type": "text", "text": rows.decode()}]}
    if structured:
        result = {"content": [], "structuredContent": {"rows": json.loads(rows)}}
    path = folder / f"result-{size}-{structured}"
    path.write_text(json.dumps(result, separators=(",", ":")))
    return path, count


def calls(gate: str, folder: Path, rounds: int) -> Table:
    cases = [
        ("Tiny", result_file(folder, 0), 1, 300),
        ("Tiny, 64 at once, each", result_file(folder, 0), 64, 30),
        ("10 KB of rows", result_file(folder, 10**4), 1, 100),
        ("1 MB of rows as text", result_file(folder, 10**6), 1, 5),
        ("1 MB of rows, structured", result_file(folder, 10**6, True), 1, 5),
    ]
    relay = ["sh", "-c", f"cat | {shlex.join(SERVER)} | cat"]
    rows = []
    with (
        connect(SERVER, folder) as direct,
        connect(relay, folder) as relayed,
        connect(gateway(gate, folder, [SERVER]), folder, "s0__read") as gated,
    ):
        for name, (file, count), at_once, repeats in cases:
            samples.check(gated.call(file)[1], count, name)
            turns = [
                [agent.call(file, at_once)[0] for agent in (direct, relayed, gated)]
                for _ in range(rounds * repeats)
            ]
            base, *others = (statistics.median(times) for times in zip(*turns, strict=True))
            added = (f"{(other - base) * 1e6:.0f}" for other in others)
            rows.append([name, f"{base * 1e6:.0f}", *added])
    return ["MCP call", "Direct, µs", "`cat` both ways adds", "gate adds"], rows


def supervision(gate: str, folder: Path) -> Table:
    slow = gateway(gate, folder, [["sh", "-c", f"sleep 3; exec {shlex.join(SERVER)}"]])
    for _ in ("cold", "warm"):
        start = time.perf_counter()
        with connect(slow, folder) as agent:
            assert b"s0__read" in agent.list_tools()
            listed = time.perf_counter() - start
    rows = [
        ["Start to `tools/list`, warm cache, a server that takes 3 s", f"{listed * 1e3:.1f} ms"]
    ]

    (tiny, _), (large, _) = result_file(folder, 0), result_file(folder, 16 * 10**6)
    with connect(gateway(gate, folder, [SERVER] * 10), folder, "s0__read") as agent:
        for number in range(10):
            agent.start_calls(tiny, tool=f"s{number}__read")
            agent.output.readline()
        rows.append(["Memory with 10 servers, idle", f"{agent.mebibytes('VmRSS')} MiB"])

        agent.start_calls(large, tool="s1__read")
        waits = []
        while len((turn := agent.call(tiny))[1]) < 1000:
            waits.append(turn[0])
        agent.output.readline()
        rows.append(["Slowest tiny call beside a 16 MB result", f"{max(waits) * 1e3:.1f} ms"])

        agent.start_calls(large, 64)
        time.sleep(2)
        for _ in range(64):
            assert len(agent.output.readline()) > 10**7
        peak = agent.mebibytes("VmHWM")
        rows.append(["Peak memory, 64 results of 16 MB and a slow reader", f"{peak} MiB"])
    return ["Gateway", "Measured"], rows


if __name__ == "__main__":
    serve()
