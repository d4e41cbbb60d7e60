"""An MCP server that answers as it is told to, however wrongly: over stdio, or over HTTP.

Its tool `say` answers with the text of its argument `raw`, where `@` stands for the request's id.
The variable ANSWERS replaces its other answers, by method. Like the Python SDK 1.6, it exits if
its first request is not `initialize`.
"""

import contextlib
import json
import os
import sys
from http.server import ThreadingHTTPServer

SAY = {"name": "say", "inputSchema": {"type": "object"}}
RESULTS = {
    "initialize": {
        "protocolVersion": "2024-11-05",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "odd", "version": "1"},
    },
    "tools/list": {"tools": [SAY]},
}


def result(value):
    return f'{{"jsonrpc": "2.0", "id": @, "result": {json.dumps(value)}}}'


def over_stdio(**answers):
    """Its configuration. In the names of methods, `_` stands for `/`."""
    told = {method.replace("_", "/"): raw for method, raw in answers.items()}
    return {
        "command": sys.executable,
        "args": ["-P", __file__],
        "env": {"ANSWERS": json.dumps(told)},
    }


def answer(request, told):
    method, arguments = request["method"], (request.get("params") or {}).get("arguments", {})
    raw = told.get(method) or arguments.get("raw")
    if raw is None and "id" in request:
        echo = {"content": [{"type": "text", "text": json.dumps(arguments)}]}
        raw = result(RESULTS.get(method, echo))
    return (raw or "").replace("@", str(request.get("id"))).encode("latin-1")


@contextlib.contextmanager
def over_http(events=False, tls=None):
    """Gives its port, and the targets of its requests, which are whole URLs if it is a proxy."""
    from tests.support.serving import QuietHandler, serving  # not importable when this is a script

    targets = []

    class Handler(QuietHandler):
        def do_POST(self):
            targets.append(self.path)
            body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), {})
            self.send_response(502 if body.startswith(b"<html>") else 200 if body else 202)
            self.send_header("Content-Type", "text/event-stream" if events else "application/json")
            self.end_headers()
            if events and body and not body.startswith(b"<html>"):
                lines = b"".join(b"data: %s\r\n" % line for line in body.split(b"\n"))
                body = b"data: ping\n\nevent: message\r\n" + lines
            self.wfile.write(body)

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler), tls) as port:
        yield port, targets


if __name__ == "__main__":
    told = json.loads(os.environ["ANSWERS"])
    for number, line in enumerate(sys.stdin):
        request = json.loads(line)
        if number == 0 and request["method"] != "initialize" and request["method"] not in told:
            sys.exit("RuntimeError: Received request before initialization was complete")
        if (raw := answer(request, told)) == b"close":
            os.close(1)
        elif raw:
            os.write(1, raw + b"\n")
