"""What `gate mcp` adds to a call, beside a direct connection and a relay that only copies bytes.

FastMCP's proxy is timed too if GATE_BENCH_FASTMCP names a Python interpreter that has it.
"""

from __future__ import annotations

import itertools
import json
import os
import shlex
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Any

import samples
from mcp_agent import Agent, HttpAgent, StdioAgent

SERVER = [sys.executable, str(Path(__file__).with_name("replay_server.py"))]
RELAY = ["sh", "-c", f"cat | {shlex.join(SERVER)} | cat"]
AT_ONCE = 64
LOOPBACK = "127.0.0.1"
# The client stays connected: by default the proxy opens a session for each call, which is slower.
FASTMCP = """
import asyncio, json, sys
from fastmcp import Client
from fastmcp.server import create_proxy

async def main(entry, options):
    async with Client({"mcpServers": {"s0": entry}}) as client:
        await create_proxy(client).run_async(show_banner=False, **options)

asyncio.run(main(*map(json.loads, sys.argv[1:])))
"""

Table = tuple[list[str], list[list[str]]]
Entry = dict[str, object]


class Rig(ExitStack):
    """Starts processes in a scratch home, and ends them on exit."""

    def __init__(self, gate: str, folder: Path) -> None:
        super().__init__()
        self.gate, self.folder = gate, folder
        self.newest = 0

    def start(self, argv: list[str], **streams: Any) -> subprocess.Popen[bytes]:
        environment = {"HOME": str(self.folder), "PATH": os.environ["PATH"]}
        environment["FASTMCP_CHECK_FOR_UPDATES"] = "off"
        process = subprocess.Popen(
            argv, env=environment, cwd=self.folder, stderr=subprocess.DEVNULL, **streams
        )
        self.callback(process.wait)
        self.callback(process.terminate)
        self.newest = process.pid
        return process

    def gateway(self, entries: list[Entry]) -> list[str]:
        """The command for a gateway whose servers are called s0, s1 and so on."""
        path = self.folder / f"servers-{len(entries)}.json"
        path.write_text(json.dumps({"servers": {f"s{n}": one for n, one in enumerate(entries)}}))
        return [self.gate, "mcp", "--servers", str(path)]

    def over_pipes(self, argv: list[str], tool: str = "read") -> Agent:
        (its_input, sink), (source, its_output) = os.pipe(), os.pipe()
        return self.over(argv, tool, [its_input, its_output], source, sink)

    def over_sockets(self, argv: list[str], tool: str = "read") -> Agent:
        """As Node starts a child."""
        its_input, sink, source, its_output = (
            end.detach() for _ in range(2) for end in socket.socketpair()
        )
        return self.over(argv, tool, [its_input, its_output], source, sink)

    def over(self, argv: list[str], tool: str, its: list[int], source: int, sink: int) -> Agent:
        self.start(argv, stdin=its[0], stdout=its[1])
        for descriptor in its:
            os.close(descriptor)
        reader = self.enter_context(BufferedReader(FileIO(source), 1 << 20))
        return StdioAgent(reader, self.enter_context(os.fdopen(sink, "wb")), tool)

    def connect(self, port: int) -> socket.socket:
        """Waits for a process that is still starting."""
        for _ in range(600):
            try:
                return self.keep(socket.create_connection((LOOPBACK, port)))
            except ConnectionRefusedError:
                time.sleep(0.05)
        raise SystemExit(f"nothing listens on port {port}")

    def keep(self, connection: socket.socket) -> socket.socket:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.enter_context(connection)

    def connect_through_cat(self, port: int) -> socket.socket:
        with socket.create_server((LOOPBACK, 0)) as listener:
            near = self.connect(listener.getsockname()[1])
            middle, far = self.keep(listener.accept()[0]), self.connect(port)
        self.start(["cat"], stdin=middle, stdout=far)
        self.start(["cat"], stdin=far, stdout=middle)
        return near

    def over_http(self, command: Callable[[int], list[str]], tool: str = "read") -> Agent:
        with socket.create_server((LOOPBACK, 0)) as free:
            port = free.getsockname()[1]
        self.start(command(port), stdout=subprocess.DEVNULL)
        return HttpAgent(lambda: self.connect(port), tool)


def entry(argv: list[str]) -> Entry:
    return {"command": argv[0], "args": argv[1:]}


def fastmcp(server: Entry, **options: object) -> list[str]:
    python = os.environ["GATE_BENCH_FASTMCP"]
    return [python, "-c", FASTMCP, json.dumps(server), json.dumps(options)]


@dataclass(frozen=True)
class Ways:
    """The ways to one server over one transport."""

    direct: Agent
    relayed: Agent
    gated: Agent
    start_peer: Callable[[], Agent]


def on_stdio(rig: Rig, over: Callable[[list[str], str], Agent]) -> Ways:
    return Ways(
        over(SERVER, "read"),
        over(RELAY, "read"),
        over(rig.gateway([entry(SERVER)]), "s0__read"),
        lambda: over(fastmcp(entry(SERVER)), "read"),
    )


def on_http(rig: Rig) -> Ways:
    """Both the agent and the server speak HTTP."""
    announcement = rig.start([*SERVER, "--http"], stdout=subprocess.PIPE).stdout
    assert announcement
    port = int(announcement.readline())
    server: Entry = {"url": f"http://{LOOPBACK}:{port}/mcp"}
    gateway = [*rig.gateway([server]), "--no-auth", "--http"]

    def peer(own: int) -> list[str]:
        return fastmcp(server, transport="http", host=LOOPBACK, port=own)

    return Ways(
        HttpAgent(lambda: rig.connect(port), "read"),
        HttpAgent(lambda: rig.connect_through_cat(port), "read"),
        rig.over_http(lambda own: [*gateway, f"{LOOPBACK}:{own}"], "s0__read"),
        lambda: rig.over_http(peer),
    )


TRANSPORTS: dict[str, Callable[[Rig], Ways]] = {
    "pipes": lambda rig: on_stdio(rig, rig.over_pipes),
    "sockets": lambda rig: on_stdio(rig, rig.over_sockets),
    "HTTP": on_http,
}


@dataclass(frozen=True)
class Result:
    file: Path
    rows: int

    @staticmethod
    def of(folder: Path, size: int, structured: bool = False) -> Result:
        """One with about `size` bytes of rows. The smallest holds only the marker of a row."""
        marker = (samples.MARKER.encode(), 1)
        text, rows = samples.sized(samples.FORMATS[0], size) if size else marker
        result: Entry = {"content": [{"type": "text", "text": text.decode()}]}
        if structured:
            result = {"content": [], "structuredContent": {"rows": json.loads(text)}}
        path = folder / f"result-{size}-{structured}"
        path.write_text(json.dumps(result, separators=(",", ":")))
        return Result(path, rows)

    def time(self, agent: Agent, at_once: int, is_gated: bool) -> float:
        seconds, replies = agent.time(self.file, at_once)
        for reply in replies:
            if is_gated:
                samples.check(reply, self.rows, self.file.name)
            elif reply.count(samples.MARKER.encode()) != self.rows:
                raise SystemExit(f"{self.file.name} did not arrive: {reply[:300]!r}")
        return seconds

    def time_in_jq(self) -> float:
        start = time.perf_counter()
        subprocess.run(["jq", "-c", ".", self.file], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


@dataclass(frozen=True)
class Case:
    name: str
    result: Result
    at_once: int
    repeats: int
    # The most that gate may add, as a multiple of what the relay adds or of jq's time.
    target: tuple[float, str] | None = None

    def measure(self, ways: Ways, peer: Agent | None, rounds: int) -> list[str]:
        times: dict[Agent, list[float]] = {ways.direct: [], ways.relayed: [], ways.gated: []}
        for agent in times:
            agent.prepare(self.at_once)
        # Whichever comes after gate finds the caches cold, so every order has its turn.
        orders = itertools.cycle(itertools.permutations(times))
        for order in itertools.islice(orders, rounds * self.repeats):
            for agent in order:
                times[agent].append(self.result.time(agent, self.at_once, agent is ways.gated))
        base, relayed, gated = map(statistics.median, times.values())
        figures = [base, relayed - base, gated - base]
        if peer:
            # On its own, and less often: it is slow enough to leave the others' caches cold.
            peer.prepare(self.at_once)
            repeats = range(max(3, rounds * self.repeats // 20))
            peers = (self.result.time(peer, self.at_once, False) for _ in repeats)
            figures.append(statistics.median(peers) - base)
        verdict = ""
        if self.target:
            most, yardstick = self.target
            unit = relayed - base
            if yardstick == "jq":
                unit = statistics.median(self.result.time_in_jq() for _ in range(rounds))
            ratio = f"{(gated - base) / unit:.2f}" if unit > 0 else "?"
            verdict = f"{ratio} × {yardstick} (≤ {most})"
        return [*(f"{seconds * 1e6:.0f}" for seconds in figures), verdict]


def calls(gate: str, folder: Path, rounds: int) -> Table:
    tiny, small = Result.of(folder, 0), Result.of(folder, 10**4)
    cases = [
        Case("Tiny", tiny, 1, 200, (1.5, "relay")),
        Case(f"Tiny, {AT_ONCE} at once, each", tiny, AT_ONCE, 8),
        Case("10 KB of rows", small, 1, 80, (2, "relay")),
        Case(f"10 KB, {AT_ONCE} at once, each", small, AT_ONCE, 3),
        Case("1 MB of rows as text", Result.of(folder, 10**6), 1, 4, (0.1, "jq")),
        Case("1 MB of rows, structured", Result.of(folder, 10**6, True), 1, 4, (0.1, "jq")),
    ]
    has_peer, rows = bool(os.environ.get("GATE_BENCH_FASTMCP")), []
    for transport, connect in TRANSPORTS.items():
        with Rig(gate, folder) as rig:
            ways = connect(rig)
            peer = ways.start_peer() if has_peer else None
            rows += [[transport, case.name, *case.measure(ways, peer, rounds)] for case in cases]
    added = ["`cat` both ways adds", "gate adds", *["FastMCP adds"] * has_peer]
    return ["Over", "MCP call", "Direct, µs", *added, "gate, and its target"], rows


def mebibytes(process: int, field: str) -> str:
    status = Path(f"/proc/{process}/status").read_text()
    return f"{int(status.partition(f'{field}:')[2].split()[0]) / 1024:.1f} MiB"


def processor_seconds(process: int) -> float:
    threads = Path(f"/proc/{process}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def waits_beside(agent: Agent, tiny: Result, large: Result) -> tuple[float, float]:
    """The slowest tiny call while the large result is in the works, and the one that it overtakes.

    stdio is one stream, so the second includes the time that the agent takes to read the result.
    """
    agent.write(agent.calls(large.file, tool="s1__read"))
    waits = []
    while True:
        start = time.perf_counter()
        seconds, [reply] = agent.time(tiny.file)
        if len(reply) > 1000:
            break
        waits.append(seconds)
    agent.read()
    behind = time.perf_counter() - start
    samples.check(reply, large.rows, "the large result")
    return max(waits), behind


def supervision(gate: str, folder: Path) -> Table:
    slow = entry(["sh", "-c", f"sleep 3; exec {shlex.join(SERVER)}"])
    for _ in ("cold", "warm"):
        with Rig(gate, folder) as rig:
            command = rig.gateway([slow])
            start = time.perf_counter()
            assert b"s0__read" in rig.over_pipes(command).ask("tools/list", {})
            listed = time.perf_counter() - start
    figures = {
        "Start to `tools/list`, warm cache, a server that takes 3 s": f"{listed * 1e3:.1f} ms"
    }

    tiny, large = Result.of(folder, 0), Result.of(folder, 16 * 10**6)
    with Rig(gate, folder) as rig:
        direct = rig.over_pipes(SERVER)
        agent = rig.over_pipes(rig.gateway([entry(SERVER)] * 10), "s0__read")
        for number in range(10):
            agent.write(agent.calls(tiny.file, tool=f"s{number}__read"))
            samples.check(agent.read(), tiny.rows, "a tiny result")
        time.sleep(1)
        before = processor_seconds(rig.newest)
        time.sleep(6)
        share = (processor_seconds(rig.newest) - before) / 6
        figures["Memory with 10 servers, idle"] = mebibytes(rig.newest, "VmRSS")
        figures["Of that, not the binary's or a library's pages"] = mebibytes(rig.newest, "RssAnon")
        figures["Processor time with 10 servers, idle"] = f"{share:.3%}"

        turns = [(*waits_beside(agent, tiny, large), direct.time(large.file)[0]) for _ in range(7)]
        beside, behind, reading = (statistics.median(times) for times in zip(*turns, strict=True))
        figures["Slowest tiny call while a 16 MB result is redacted"] = f"{beside * 1e3:.1f} ms"
        figures["The tiny call behind it on the pipe; 16 MB with no gate"] = (
            f"{behind * 1e3:.1f} ms; {reading * 1e3:.1f} ms"
        )

        agent.write(agent.calls(large.file, AT_ONCE))
        time.sleep(2)
        for _ in range(AT_ONCE):
            samples.check(agent.read(), large.rows, "a large result")
        peak = mebibytes(rig.newest, "VmHWM")
        figures[f"Peak memory, {AT_ONCE} results of 16 MB and a slow reader"] = peak
    return ["Gateway", "Measured"], [list(row) for row in figures.items()]
