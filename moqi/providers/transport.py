"""Sends each request directly or through the user's proxy.

httpx reads the proxy variables and the CA bundle when a client is made. Here each is read when a
request needs it, so a bad one cannot stop the app, and a local model pays for neither.
"""

import asyncio
import ipaddress
import re
import ssl
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import httpx

from moqi.host.deferring import deferring
from moqi.providers import certificates
from moqi.providers.pacing import Paced
from moqi.text.language import t

_IDLE_CONNECTIONS = 8
_IDLE_SECONDS = 55  # a connection outlives a tool call, which saves a handshake at each step
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


class BadEnvironment(httpx.TransportError):
    """A proxy or CA variable cannot be used. The text is for the user."""


class Route(NamedTuple):
    """How to reach an address. The fields suit any client of the httpx family."""

    proxy: str | None
    verify: ssl.SSLContext
    proxy_verify: ssl.SSLContext | None  # for a proxy that is itself reached over TLS


class Router(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._routes: dict[tuple[str, str], httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        route = proxy_for(request.url), request.url.scheme
        if route not in self._routes:
            self._routes.setdefault(route, _transport(await route_to(str(request.url))))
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


async def route_to(url: str) -> Route:
    """Certificates are read only for TLS, and off the loop. Raises BadEnvironment."""
    address = httpx.URL(url)
    proxy = proxy_for(address)
    if proxy and not _is_usable(proxy):
        raise BadEnvironment(t("provider.bad_proxy", proxy=re.sub(r"//.*@", "//", proxy)))
    secure_proxy = proxy.lower().startswith("https:")
    if address.scheme == "https" or secure_proxy:
        verify = await asyncio.to_thread(trust_store)
    else:
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # it trusts nobody, and costs nothing
    return Route(proxy or None, verify, verify if secure_proxy else None)


def _is_usable(proxy: str) -> bool:
    try:
        return httpx.URL(proxy).scheme in _PROXY_SCHEMES
    except httpx.InvalidURL:
        return False


def _transport(route: Route) -> httpx.AsyncHTTPTransport:
    limits = httpx.Limits(
        max_connections=None,
        max_keepalive_connections=_IDLE_CONNECTIONS,
        keepalive_expiry=_IDLE_SECONDS,
    )
    proxy = httpx.Proxy(route.proxy, ssl_context=route.proxy_verify) if route.proxy else None
    with deferring("certifi"):  # httpx imports it even when it is given certificates
        transport = httpx.AsyncHTTPTransport(route.verify, proxy=proxy, limits=limits)
    # httpx has no argument for httpcore's network backend. pyproject.toml pins both for this.
    transport._pool._network_backend = Paced()
    return transport


def trust_store() -> ssl.SSLContext:
    """The first call blocks. Raises BadEnvironment."""
    try:
        return certificates.trusted()
    except OSError as error:
        file = certificates.named_file()
        raise BadEnvironment(t("provider.bad_ca", file=file, cause=error)) from error
