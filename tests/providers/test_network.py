"""Proxies and certificates, against stubs on loopback. `.invalid` names never resolve."""

import contextlib
import socket
import socketserver
import ssl
import subprocess
import sys

import certifi
import pytest

from moqi.protocol.model import ModelError, TextDelta
from moqi.providers import certificates, transport
from tests.support.asking import Asker, catalog, custom, run
from tests.support.model_server import ModelServer, Reply
from tests.support.programs import need
from tests.support.serving import serving

SOCKS_WELCOME = b"\x05\x00"
REMOTE = "http://model.invalid/v1"


def remote():
    return Asker(catalog("retries = 0", base_url=REMOTE, model="test-model").model())


@contextlib.contextmanager
def socks_proxy(server, greeting=SOCKS_WELCOME):
    """Notes the host that is asked for, and lets `server` answer whatever it is."""
    hosts = []

    class Socks(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(3)
            self.request.sendall(greeting)
            if greeting == SOCKS_WELCOME:
                hosts.append(self.request.recv(300)[5:-2].decode())
                self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
                server.finish_request(self.request, self.client_address)

    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks)) as port:
        yield f"127.0.0.1:{port}", hosts


def test_a_bare_socks_scheme_means_socks5(server, monkeypatch):
    server.script("Through.")
    with socks_proxy(server) as (address, hosts):
        monkeypatch.setenv("ALL_PROXY", f"socks://{address}/")
        assert remote()().text == "Through."
    assert set(hosts) == {"model.invalid"}


def test_a_proxy_that_speaks_no_socks_is_explained(server, monkeypatch):
    with socks_proxy(server, b"HTTP/1.1 400 Bad Request\r\n\r\n") as (address, _):
        monkeypatch.setenv("all_proxy", f"socks5://{address}")
        with pytest.raises(ModelError, match=r"SOCKS.*proxy"):
            remote()()


def test_an_http_proxy_is_used_without_its_scheme(server, monkeypatch):
    server.script("Through.")
    monkeypatch.setenv("http_proxy", f"127.0.0.1:{server.server_port}")
    assert remote()().text == "Through."
    assert server.visits[-1][0] == f"{REMOTE}/chat/completions"


def test_an_unusable_proxy_is_explained_and_loopback_never_uses_one(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://me:hunter22@127.0.0.1:{server.server_port}")
    with pytest.raises(ModelError, match=r"^The proxy socks4://127\.0\.0\.1:\d+ cannot be used"):
        remote()()
    server.script("Direct.")
    assert custom(server)().text == "Direct."


def test_steps_share_a_connection(server, monkeypatch):
    monkeypatch.setattr("moqi.providers.stream.DRAIN_SECONDS", 30)
    accepted, accept = [], server.get_request
    server.get_request = lambda: accepted.append(1) or accept()
    server.otherwise = "Fine."
    ask = custom(server)

    async def steps():
        for _ in range(3):
            await ask.ask()

    run(steps())
    assert len(accepted) == 1


@pytest.fixture
def private_server(tmp_path, monkeypatch):
    """A server under TLS, and the file of the certificate that it signed itself."""
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [need("openssl"), *make.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    secure = ModelServer()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    secure.url = secure.url.replace("http:", "https:")
    certificates._load_trust.cache_clear()
    yield secure, certificate
    certificates._load_trust.cache_clear()


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS keeps certificates in the Keychain")
def test_the_systems_certificates_are_trusted_together_with_certifis(private_server, monkeypatch):
    secure, certificate = private_server
    monkeypatch.setattr(certificates, "SYSTEM_BUNDLES", ["/no/such/bundle", str(certificate)])
    with secure:
        secure.script("Trusted.")
        assert custom(secure)().text == "Trusted."
    public = ssl.create_default_context(cafile=certifi.where()).get_ca_certs(True)
    assert set(public) <= set(transport.trust_store().get_ca_certs(True))
    certificate.write_text("damaged")
    certificates._load_trust.cache_clear()
    assert set(public) <= set(transport.trust_store().get_ca_certs(True))


def test_a_proxy_under_tls_is_checked_against_the_same_certificates(private_server, monkeypatch):
    secure, certificate = private_server
    monkeypatch.setenv("http_proxy", secure.url.removesuffix("/v1"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with secure:
        secure.script("Through.")
        assert remote()().text == "Through."


def test_plain_http_reads_no_certificates(server, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "/no/such/bundle")
    server.script("Fine.")
    assert custom(server)().text == "Fine."


def test_https_checks_the_certificate_and_honours_a_private_one(
    private_server, tmp_path, monkeypatch
):
    secure, certificate = private_server
    with secure:
        secure.script(Reply("x" * 1000, delta=1, rate=2000))
        with pytest.raises(ModelError, match="CERTIFICATE_VERIFY_FAILED"):
            custom(secure, config="retries = 0")()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
        with pytest.raises(ModelError, match=r"absent\.pem cannot be loaded"):
            custom(secure)()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        ask = custom(secure)
        assert ask().text == "x" * 1000
        assert len(ask.seen(TextDelta)) < 500  # a dense stream is read several events at a time


def test_choosing_a_model_loads_no_http_library():
    code = "import sys, moqi.providers.catalog; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_connection_that_the_server_has_closed_is_not_used_again(server):
    accepted, accept = [], server.get_request
    server.get_request = lambda: accepted.append(accept()) or accepted[-1]
    server.otherwise = "Fine."
    ask = custom(server, config="retries = 0")

    async def steps():
        await ask.ask()
        for connection, _ in accepted:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        return await ask.ask()

    assert run(steps()).text == "Fine."
