"""A session with a real Chromium, and sites on the loopback for it to visit."""

import base64
import contextlib
import hashlib
import re
from http.server import ThreadingHTTPServer

import pytest

from tests.support.programs import need
from tests.support.serving import QuietHandler, serving

# With this, the loopback counts as the web, and so stands in for someone else's site.
AS_THE_WEB = '[web]\nallow_addresses = ["127.0.0.1"]\n'
_UPGRADE = (
    b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Accept: %s\r\n\r\n"
)
_LOCKED = b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="moqi"\r\n\r\nLocked'


@pytest.fixture
def chromium(monkeypatch):
    monkeypatch.setenv("MOQI_BROWSER", need("chromium"))


class Site(ThreadingHTTPServer):
    """Serves `pages`, where a URL stands for a redirect, and keeps what it was asked."""

    def __init__(self, pages):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.seen, self.logins, self.connections = pages, [], [], 0
        self.name = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.name}"

    @property
    def posts(self):
        return [each for each in self.seen if each.startswith("POST")]

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        pass


class _Handler(QuietHandler):
    def do_GET(self):
        self.server.seen.append(f"{self.command} {self.path}")
        self.server.logins += [value for name, value in self.headers.items() if "Authoriz" in name]
        if self.path == "/locked":
            self.wfile.write(_LOCKED)
            return
        if key := self.headers.get("Sec-WebSocket-Key"):
            digest = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
            self.wfile.write(_UPGRADE % base64.b64encode(digest))
            self.rfile.read()
            return
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        body = self.server.pages.get(path)
        moved = bool(body) and body.startswith("http")
        self.send_response(404 if body is None else 307 if moved else 200)
        if moved:
            self.send_header("Location", body)
        kind = {"js": "text/javascript", "zip": "application/zip"}.get(path.rpartition(".")[2])
        self.send_header("Content-Type", kind or "text/html; charset=utf-8")
        self.send_header("Cache-Control", "max-age=3600")
        self.end_headers()
        self.wfile.write((body or "Not here").encode())

    do_POST = do_GET


@contextlib.contextmanager
def site(pages):
    with serving(server := Site(pages)):
        yield server


def ref(text, name):
    """The ref of the element with that name, in what the tool returned."""
    found = re.search(rf'"{re.escape(name)}"[^\[\n]*\[(\w+)\]', text)
    assert found, text
    return found[1]
