"""A scripted model service on loopback. It speaks all three wire formats, and rejects what the
real services reject.

    server.script(Reply(calls=[("read", {"path": "a"})]), "It says hello.")
"""

import contextlib
import json
import select
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import ThreadingHTTPServer

from tests.support import wire_replies, wire_rules
from tests.support.serving import QuietHandler

MODEL = "test-model"
TITLE_REQUEST = b"Write a title for a coding session"
FORMATS = {"completions": "chat", "responses": "responses", "messages": "messages"}


@dataclass
class Reply:
    """Streams `reasoning` and `text`, waits for `hold`, then streams `after` and `calls`."""

    text: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)  # (name, arguments as a dict, text or its pieces)
    hold: threading.Event | None = None  # keep-alives go out until it is set
    after: str = ""
    stop: str = ""  # "length" or "refusal"; otherwise the natural one
    reason: str = ""  # the service's own word for the end, in place of that
    usage: dict = field(default_factory=dict)  # input, output, cache_read, cache_write
    delta: int = 16  # characters in each event
    rate: float = 0  # events a second; 0 sends them at once

    status: int = 200  # any other sends `error` as the whole response
    error: str | dict = ""  # a message, or the error object. With 200, it ends the stream.
    headers: dict = field(default_factory=dict)
    raw: bytes | list | None = None  # the exact body, or its separate writes
    drop: bool = False  # hang up after the text, with no end marker
    linger: bool = False  # leave the response open after the end marker

    sent_at: float = 0  # by `time.monotonic`, when the body began to go out
    held: threading.Event = field(default_factory=threading.Event)  # set on reaching `hold`
    abandoned: threading.Event = field(default_factory=threading.Event)  # the client hung up


class Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        if not self._routed(None):
            self._send(Reply(status=404, error="not found"))

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self._routed(data):
            return
        api = FORMATS.get(self.path.partition("?")[0].rpartition("/")[2])
        if api is None:
            self._send(Reply(status=404, error="not found"))
        else:
            self._send(self.server.take(api, data, self.headers), api)

    def _routed(self, data):
        """Answer a request that lacks the key, or that is not for a reply."""
        server, path = self.server, self.path.partition("?")[0]
        server.visits.append((path, {name.lower(): value for name, value in self.headers.items()}))
        key = self.headers["x-api-key"] or self.headers.get("Authorization", "").partition(" ")[2]
        if server.key and key != server.key:
            answer = Reply(status=401, error=f"Incorrect API key provided: {key}")
        elif path in server.routes:
            answer = server.routes[path]
            answer = answer(data and json.loads(data)) if callable(answer) else answer
        elif path.endswith("/models"):
            answer = {"object": "list", "data": server.models}
        else:
            return False
        self._send(answer if isinstance(answer, Reply) else Reply(raw=json.dumps(answer).encode()))
        return True

    def _send(self, reply, api=""):
        streams = api and reply.status == 200
        self.send_response(reply.status)
        headers = {"Content-Type": "text/event-stream" if streams else "application/json"}
        for name, value in (headers | reply.headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        try:
            self._send_body(reply, api)
        except ConnectionError:
            self.close_connection = True
            reply.abandoned.set()

    def _send_body(self, reply, api):
        if reply.raw is not None:
            before, after = [reply.raw] if isinstance(reply.raw, bytes) else reply.raw, []
        elif reply.status != 200:
            before, after = [json.dumps(wire_replies.error_body(reply)).encode()], []
        else:
            before, after = wire_replies.events(api, reply)
        reply.sent_at = time.monotonic()
        self._write(before, reply.rate)
        if reply.hold:
            reply.held.set()
            self._wait(reply.hold, b": keep-alive\n\n")
        if reply.drop:
            self.close_connection = True
            return
        self._write(after, reply.rate)
        if reply.linger:
            self._wait(threading.Event(), b"")
        self.wfile.write(b"0\r\n\r\n")

    def _write(self, pieces, rate=0):
        started = time.monotonic()
        for index, piece in enumerate(pieces if rate else [b"".join(pieces)]):
            if rate:
                time.sleep(max(0, started + index / rate - time.monotonic()))
            if piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def _wait(self, until, filler):
        while not until.wait(0.05):
            if self.server.closing or select.select([self.connection], [], [], 0)[0]:
                raise ConnectionError
            self._write([filler])


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = [{"id": MODEL, "context_length": 200_000}]  # what /models lists
        self.routes = {}  # path: JSON, a Reply, or a function of the body that gives either
        self.key = ""  # when set, any other key gets a 401
        self.needs_reasoning = False  # as DeepSeek: a call's reasoning must come back
        self.otherwise = None  # the reply once the script has run out; None rejects

        self.title = Reply(status=400)  # for a request to name a session, which no script counts
        self.title_requests = []
        self.requests = []  # each request for a reply, parsed
        self.bodies = []  # the same, as bytes
        self.visits = []  # (path, headers) of every request of any kind
        self.rejections = []  # why requests got a 400
        self.closing = False
        self._script = deque()
        self._arrived = threading.Condition()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing = True
        self.shutdown()
        self.server_close()

    def script(self, *replies):
        """Queue replies: each a str, a Reply, or a function of the request that gives either."""
        self._script.extend(replies)

    def wait_for(self, count, timeout=60):
        """Block until `count` requests have come, and give the last of those."""
        with self._arrived:
            came = self._arrived.wait_for(lambda: len(self.requests) >= count, timeout)
        assert came, f"{len(self.requests)} of {count} requests came"
        return self.requests[count - 1]

    def results(self):
        """The text of each tool's result in the last request, which is one of Chat Completions."""
        return [each["content"] for each in self.requests[-1]["messages"] if each["role"] == "tool"]

    def take(self, api, data, headers):
        body = json.loads(data)
        if TITLE_REQUEST in data and not body.get("tools"):
            wire_rules.check(api, body, headers, self.needs_reasoning)
            self.title_requests.append(body)
            return self.title
        with self._arrived:
            self.requests.append(body)
            self.bodies.append(data)
            self._arrived.notify_all()
            try:
                wire_rules.check(api, body, headers, self.needs_reasoning)
                reply = self._script.popleft() if self._script else self.otherwise
                wire_rules.require(reply is not None, "the test's script has no reply left")
            except wire_rules.Invalid as invalid:
                self.rejections.append(str(invalid))
                return Reply(status=400, error=str(invalid))
        reply = reply(body) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply
