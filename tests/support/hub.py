"""A model hub on loopback, which misbehaves on request. It also answers for Ollama."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.support.serving import QuietHandler, serving


class Hub:
    def __init__(self):
        self.url = ""
        self.files = {}  # "owner/repo/name": bytes, or a Path
        self.served_instead = {}  # what is sent for a file, if not what is listed
        self.faults = []  # for the next downloads: a status, "no-range", or ("cut" | "hold", bytes)
        self.downloads = []  # (name, the first byte asked for)
        self.pull = []  # the lines of the answer to POST /api/pull
        self.version = "0.40.0"
        self.release = threading.Event()  # ends a "hold"

    def listing(self, repo):
        for name, content in self.files.items():
            if name.startswith(f"{repo}/"):
                data = content.read_bytes() if isinstance(content, Path) else content
                git_id = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
                entry = {"type": "file", "path": name[len(repo) + 1 :], "size": len(data)}
                if name.endswith((".bin", ".safetensors")):
                    entry["lfs"], git_id = {"oid": hashlib.sha256(data).hexdigest()}, "0" * 40
                yield entry | {"oid": git_id}


class _Handler(QuietHandler):
    def do_GET(self):
        hub, path = self.server.hub, self.path[1:]
        if path == "api/version":
            self._answer(200, json.dumps({"version": hub.version}).encode())
        elif path.startswith("api/models/"):
            listed = list(hub.listing(path.removeprefix("api/models/").removesuffix("/tree/main")))
            self._answer(200 if listed else 401, json.dumps(listed).encode())
        elif "/resolve/main/" in path:  # as the real hub does, it sends the client to its storage
            self._answer(302, b"", Location="/storage/" + path.replace("/resolve/main/", "/"))
        elif (name := path.removeprefix("storage/")) in hub.files:
            self._send(hub, name)
        else:
            self._answer(404, b"")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        lines = "".join(json.dumps(line) + "\n" for line in self.server.hub.pull)
        self._answer(200 if self.path == "/api/pull" else 404, lines.encode())

    def _send(self, hub, name):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        hub.downloads.append((name, start))
        fault = hub.faults.pop(0) if hub.faults else None
        if isinstance(fault, int):
            return self._answer(fault, b"")
        data = hub.served_instead.get(name, hub.files[name])
        start = 0 if fault == "no-range" else start
        body = (data.read_bytes() if isinstance(data, Path) else data)[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        kind, count = fault if isinstance(fault, tuple) else ("", len(body))
        self.wfile.write(body[:count])
        if kind == "hold":
            hub.release.wait()
            self.wfile.write(body[count:])
        return None

    def _answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving_hub(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.handle_error = lambda *_: None  # a client that hangs up
    server.hub = hub = Hub()
    hub.url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HF_ENDPOINT", hub.url + "/")
    with serving(server):
        try:
            yield hub
        finally:
            hub.release.set()
