"""What a server gets wrong costs at most itself, at once."""

import asyncio
import base64
import io
import json
import ssl
import subprocess

import pytest
from PIL import Image

from tests.support import odd_mcp_server as odd
from tests.support.odd_mcp_server import SAY, result
from tests.support.programs import need
from tests.tools.test_mcp import reaches, status, using

__all__ = ["using"]


def text(value):
    return {"type": "text", "text": value}


def blocks(*content, **more):
    return result({"content": list(content), **more})


def encoded(data):
    return base64.b64encode(data).decode()


def resource(media_type, data):
    held = {"uri": "file:///a", "mimeType": media_type, "blob": encoded(data)}
    return {"type": "resource", "resource": held}


FINE = blocks(text("fine"))
ANSWERS = [
    (blocks(text("cut \ud83d")), "cut \ufffd"),
    (FINE.replace("fine", "caf\xe9\tau"), "caf\ufffd\tau"),
    (FINE.replace('"jsonrpc": "2.0", ', ""), "fine"),
    (FINE.replace("@", '"@", "error": null'), "fine"),
    (FINE.replace("@", "null"), "fine"),
    (f"[{FINE}]", "fine"),
    (f"Loading... {FINE} done", "fine"),
    (json.dumps(json.loads(FINE.replace("@", '"@"')), indent=2), "fine"),
    (f'{{"level": "warn", "id": @, "error": "only a log"}}\n{{\n{FINE}', "fine"),
    (result(None), "(no output)"),
    (result("plain"), "plain"),
    (result({"content": "plain", "isError": None, "_meta": 1}), "plain"),
    (result({"toolResult": 4}), '{"toolResult": 4}'),
    (blocks(text(5) | {"annotations": 1}, None, {"type": "new"}), '5\n{"type": "new"}'),
    (blocks(text("2 rows"), structuredContent={"rows": [1, 2]}), '2 rows\n{"rows": [1, 2]}'),
    (blocks(text('{ "a":1 }'), structuredContent={"a": 1}), '{ "a":1 }'),
    (blocks(text("1"), text("2"), structuredContent={"result": [1, 2]}), "1\n2"),
    (blocks(structuredContent=[float("nan")]), "[NaN]"),
    (blocks(resource("text/csv", b"a,b")), "[Resource file:///a]\na,b"),
    (
        blocks({"type": "audio", "mimeType": "audio/wav", "data": encoded(b"RIFF")}, text("hi")),
        "[Data is left out: 4 bytes of audio/wav cannot be shown.]\nhi",
    ),
    (
        blocks({"type": "resource_link", "uri": "no uri", "name": "a", "description": "Notes"}),
        "[Resource a: no uri] Notes",
    ),
]
FAILURES = [
    ('{"jsonrpc": "2.0", "id": @, "error": {"code": 7, "message": null}}', '{"code": 7}'),
    ('{"jsonrpc": "2.0", "id": @, "error": "no disk"}', "no disk"),
    ('{"jsonrpc": "2.0", "id": @, "error": {"code": "E", "message": "a", "data": "b"}}', "a b"),
    ('{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "bad"}}', "bad"),
    ('{"jsonrpc": "2.0", "id": @}', "no reason"),
    (FINE[:-9], "not JSON"),
    (FINE.replace('"fine"', "[" * 200_000 + "]" * 200_000), "not JSON"),
    (blocks(text("refused"), isError="true"), "refused"),
]


@pytest.fixture(params=["stdio", "json", "events"])
def config(request):
    if request.param == "stdio":
        yield odd.over_stdio()
        return
    with odd.over_http(events=request.param == "events") as (port, _):
        yield {"url": f"http://127.0.0.1:{port}/mcp"}


def test_an_odd_answer_is_read_or_fails_its_own_call(using, config):
    async def scenario(hands):
        for raw, meant in ANSWERS:
            outcome = await hands.call("mcp__s__say", raw=raw)
            assert (outcome.text, outcome.failed) == (meant, False), raw
        for raw, cause in FAILURES:
            outcome = await hands.call("mcp__s__say", raw=raw)
            assert outcome.failed and cause in outcome.text, raw
        if "url" in config:
            page = await hands.call("mcp__s__say", raw="<html>Upstream is down")
            assert "502 Bad Gateway" in page.text and "Upstream is down" in page.text
        assert status(hands, "s").state == "ready"

    using(scenario, s=config | {"timeout": 20})


def test_answers_without_ids_are_never_given_to_the_wrong_call(using):
    async def scenario(hands):
        await hands.tools()
        calls = [hands.call("mcp__s__say", raw=raw) for raw in (" ", FINE.replace("@", "null"))]
        silent, nameless = map(asyncio.create_task, calls)
        assert (await hands.call("mcp__s__say", raw=FINE)).text == "fine"
        await hands.call("mcp__s__say", raw=FINE.replace("@", "null") + "\n" + FINE)
        assert "which call" in (await silent).text and "which call" in (await nameless).text

    using(scenario, s=odd.over_stdio() | {"timeout": 20})


def test_images_arrive_in_any_block_and_a_bad_one_spoils_no_other(using):
    Image.new("RGB", (8, 6)).save(png := io.BytesIO(), "png")
    as_url = {"type": "image", "data": "data:image/png;base64," + encoded(png.getvalue())}
    bad = {"type": "image", "mimeType": "image/png", "data": "é"}

    async def scenario(hands):
        raw = blocks(as_url, bad, resource("image/png", png.getvalue()))
        outcome = await hands.call("mcp__s__say", raw=raw)
        assert [image.width for image in outcome.images] == [8, 8] and "not base64" in outcome.text

    using(scenario, s=odd.over_stdio())


def test_an_odd_greeting_or_tool_leaves_the_rest_on_offer(using):
    sloppy = {"properties": {"a": True, "b": "string"}, "required": "a", "type": "string"}
    tools = [
        SAY,
        SAY,
        None,
        {"description": "no name"},
        {"name": "bare", "description": 5, "annotations": {"readOnlyHint": "maybe"}},
        {"name": "sloppy", "description": "\ud83d", "inputSchema": sloppy, "outputSchema": []},
        {"name": "查 找", "inputSchema": None, "icons": 1},
    ]
    server = odd.over_stdio(
        initialize=result({"protocolVersion": "1.0"}),
        notifications_initialized='{"jsonrpc": "2.0", "id": null, "error": {"code": -32601}}',
        tools_list=result({"tools": tools, "nextCursor": "the same for ever"}),
    )

    async def scenario(hands):
        offered = [name for name in await hands.tools() if name.startswith("mcp__")]
        assert len(offered) == 4
        for name in offered:
            assert (await hands.call(name, raw=FINE)).text == "fine"

    using(scenario, s=server)


def test_a_server_that_knows_only_the_protocol_without_a_handshake(using):
    complete = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    found = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    server = odd.over_stdio(
        initialize='{"jsonrpc": "2.0", "id": @, "error": {"code": -32601, "message": "unknown"}}',
        server_discover=result(complete | found),
        tools_list=result(complete | {"tools": [SAY]}),
    )

    async def scenario(hands):
        assert (await hands.call("mcp__s__say", raw=FINE)).text == "fine"

    using(scenario, s=server)


def test_a_server_that_closes_its_output_is_not_waited_for(using):
    async def scenario(hands):
        assert "closed its output" in (await hands.call("mcp__s__say", raw="close")).text

    using(scenario, s=odd.over_stdio() | {"timeout": 20})


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "ALL_PROXY"])
def test_a_server_on_loopback_is_never_reached_through_a_proxy(using, monkeypatch, variable):
    async def scenario(hands):
        assert (await hands.call("mcp__s__say", raw=FINE)).text == "fine"

    with odd.over_http() as (port, _), odd.over_http() as (proxy, proxied):
        scheme = "socks" if variable == "ALL_PROXY" else "http"
        monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy}")
        using(scenario, s={"url": f"http://127.0.0.1:{port}/mcp"})
    assert not proxied


def test_any_other_server_is_reached_through_the_proxy(using, monkeypatch):
    async def scenario(hands):
        assert (await hands.call("mcp__s__say", raw=FINE)).text == "fine"

    with odd.over_http() as (proxy, proxied):
        monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{proxy}")
        using(scenario, s={"url": "http://tracker.invalid/mcp"})
    assert set(proxied) == {"http://tracker.invalid/mcp"}


def test_certificates_are_found_as_for_model_services(using, monkeypatch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = [need("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    make += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(make, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))

    async def scenario(hands):
        assert [tool.name for tool in (await reaches(hands, "s", "ready")).tools] == ["say"]

    with odd.over_http(tls=tls) as (port, _):
        using(scenario, s={"url": f"https://127.0.0.1:{port}/mcp"})
