"""An MCP server that does as little as it can: its tool answers with the file that the call names.

It serves stdio, or with `--http` a loopback port, whose number it prints.
"""

from __future__ import annotations

import functools
import json
import socketserver
import sys
from io import BufferedIOBase
from pathlib import Path

FIXED = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "bench", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "read", "inputSchema": {"type": "object"}}]},
}


@functools.cache
def read(name: str) -> bytes:
    return Path(name).read_bytes()


def answer(message: bytes) -> list[bytes]:
    """The reply in pieces, so that a large result is not copied; none for a notification."""
    request = json.loads(message)
    if "id" not in request:
        return []
    key, method = b"result", request["method"]
    if method == "tools/call":
        payload = read(request["params"]["arguments"]["file"])
    elif method in FIXED:
        payload = json.dumps(FIXED[method]).encode()
    else:
        key, payload = b"error", b'{"code":-32601,"message":"Method not found"}'
    return [b'{"jsonrpc":"2.0","id":%a,"%s":' % (request["id"], key), payload, b"}\n"]


def read_http(source: BufferedIOBase) -> tuple[bytes, dict[bytes, bytes], bytes]:
    """The first line, headers and body of a message. `http.client` takes longer than gate does."""
    first, headers = source.readline(), {}
    while line := source.readline().strip():
        name, _, value = line.partition(b":")
        headers[name.lower()] = value.strip()
    if b"transfer-encoding" not in headers:
        return first, headers, source.read(int(headers.get(b"content-length", 0)))
    chunks = []
    while size := int(source.readline(), 16):
        chunks.append(source.read(size))
        source.readline()
    source.readline()
    return first, headers, b"".join(chunks)


class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def handle(self) -> None:
        while (request := read_http(self.rfile))[0]:
            first, _, body = request
            reply = answer(body) if body else []
            status = 200 if reply else 202 if first.startswith(b"POST") else 405
            head = b"HTTP/1.1 %d \r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
            self.wfile.writelines([head % (status, sum(map(len, reply))), *reply])
            self.wfile.flush()


class Listener(socketserver.ThreadingTCPServer):
    request_queue_size = 256
    daemon_threads = True


def main() -> None:
    if sys.argv[1:] == ["--http"]:
        with Listener(("127.0.0.1", 0), Handler) as server:
            print(server.server_address[1], flush=True)
            server.serve_forever()
    with open(1, "wb", 1 << 16) as output:
        for line in sys.stdin.buffer:
            output.writelines(answer(line))
            output.flush()


if __name__ == "__main__":
    main()
