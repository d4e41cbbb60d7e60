"""Sends each request directly or through the user's proxy.

httpx reads the proxy variables and the CA bundle when a client is made. Here each is read when a
request needs it, so a bad one cannot stop the app, and a local model pays for neither.
"""

import asyncio
import functools
import ipaddress
import os
import re
import ssl
from urllib.request import getproxies, proxy_bypass

import httpx

from moqi.providers.loopback import Loopback
from moqi.providers.pacing import Paced
from moqi.text.language import t

_IDLE_CONNECTIONS = 8
_IDLE_SECONDS = 55  # a connection outlives a tool call, which saves a handshake at each step
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class BadEnvironment(httpx.TransportError):
    """A proxy or CA variable cannot be used. The text is for the user."""


class Router(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._routes: dict[tuple[str, bool, bool], httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, local = request.url, is_loopback(request.url.host)
        route = proxy_for(url), url.scheme == "https", local
        if route not in self._routes:
            self._routes.setdefault(route, await _transport(*route))
        try:
            return await self._routes[route].handle_async_request(request)
        except Exception as error:
            if type(error).__module__.startswith("socksio"):  # httpcore lets these through
                raise httpx.ProxyError(f"SOCKS: {error}") from error
            raise

    async def aclose(self) -> None:
        for transport in self._routes.values():
            await transport.aclose()


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def proxy_for(url: httpx.URL) -> str:
    """The proxy's URL, or "" for a direct connection."""
    if is_loopback(url.host):
        return ""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return ""
    # GNOME and several proxy apps export `socks://`, and mean SOCKS5.
    return re.sub(r"(?i)^socks://", "socks5://", proxy if "://" in proxy else f"http://{proxy}")


async def _transport(proxy: str, secure: bool, local: bool) -> httpx.AsyncHTTPTransport:
    trusting_nobody = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust = await asyncio.to_thread(trust_store) if secure else trusting_nobody
    limits = httpx.Limits(
        max_connections=None,
        max_keepalive_connections=_IDLE_CONNECTIONS,
        keepalive_expiry=_IDLE_SECONDS,
    )
    try:
        transport = httpx.AsyncHTTPTransport(trust, proxy=proxy or None, limits=limits)
    except (ValueError, httpx.InvalidURL) as error:
        shown = re.sub(r"//.*@", "//", proxy)
        raise BadEnvironment(t("provider.bad_proxy", proxy=shown)) from error
    # httpx has no argument for httpcore's network backend.
    transport._pool._network_backend = Loopback() if local and not secure else Paced()
    return transport


def trust_store() -> ssl.SSLContext:
    """The first call blocks while it reads the certificates."""
    file = next(filter(None, map(os.environ.get, _CA_VARIABLES)), None)
    try:
        return _load_trust(file, os.environ.get("SSL_CERT_DIR") or None)
    except OSError as error:
        raise BadEnvironment(t("provider.bad_ca", file=file, cause=error)) from error


@functools.cache
def _load_trust(file: str | None, folder: str | None) -> ssl.SSLContext:
    if file or folder:
        return ssl.create_default_context(cafile=file, capath=folder)
    return httpx.create_ssl_context(trust_env=False)
