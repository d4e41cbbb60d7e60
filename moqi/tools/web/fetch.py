"""The `web_fetch` tool: a public page, or one that a job serves, as Markdown."""

import asyncio
import importlib
import os
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from moqi.config.settings import Settings
from moqi.host import processes
from moqi.host.decode import Decoded, decode
from moqi.host.images import MEDIA_TYPES
from moqi.host.programs import own_python
from moqi.host.regex import regex
from moqi.protocol.asks import Access
from moqi.protocol.cards import TextCard
from moqi.text.redact import redact
from moqi.tools.arguments import Arguments, describe, parse
from moqi.tools.background import Background
from moqi.tools.base import Action, CallContext, Outcome, ToolError
from moqi.tools.bounds import room_for_content
from moqi.tools.lines import with_lf
from moqi.tools.read import image_outcome
from moqi.tools.web.config import untrusted, web_config

if TYPE_CHECKING:
    from moqi.tools.web.download import Download
    from moqi.tools.web.guard import Resolver
    from moqi.tools.web.local import LocalServer

SECONDS = 60
_HTML = ("text/html", "application/xhtml+xml")
_DECLARED = regex(rb"""(?i)<(?:meta|\?xml)[^<>]*(?:charset|encoding)\s*=[\s"']*([\w-]+)""")
_THIS_MACHINE = regex(r"(?i)(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])([:/]|$)")
_AS_BROWSERS_READ = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252"}
_TO_MARKDOWN = own_python(os.path.join(os.path.dirname(__file__), "to_markdown.py"))


class FetchArguments(Arguments):
    url: str
    offset: int = 0


class WebFetch:
    parallel = True
    on_demand = True
    spec = describe(
        "web_fetch",
        "Get a public web page, or a job's, as Markdown.",
        FetchArguments,
        offset="Character to go on from",
    )

    def __init__(
        self,
        settings: Settings,
        resolver: "Resolver | None" = None,
        background: Background | None = None,
    ) -> None:
        self._background = background
        self._settings = settings
        self._resolver = resolver
        self._last = ("", "")  # a URL and its text, so that going on reads the same page

    async def prepare(self, arguments: dict[str, Any]) -> Action:
        given = parse(arguments, FetchArguments)
        url, offset = checked_url(given.url), max(given.offset, 0)
        local = await self._local_server(url)
        is_sandboxed = local is not None and local.is_sandboxed
        if not is_sandboxed:
            _refuse_closed_port(url)

        async def run(context: CallContext) -> Outcome:
            known, text = self._last
            if not offset or known != url:
                try:
                    async with asyncio.timeout(SECONDS):
                        page = await self._download(url, local or await self._local_server(url))
                        if page.media_type in MEDIA_TYPES:
                            return await asyncio.to_thread(image_outcome, url, page.data)
                        text = await asyncio.to_thread(redact, await _text(page))
                except TimeoutError:
                    raise ToolError(f"The page took over {SECONDS} s.") from None
                self._last = url, text
            return _part(text, offset, room_for_content(context.room))

        # A server in the sandbox can do nothing that the command which started it could not.
        return Action(url, run, [] if is_sandboxed else [Access("network", url)])

    async def _local_server(self, url: str) -> "LocalServer | None":
        if not self._background or not self._background.jobs:
            return None
        from moqi.tools.web.local import local_server

        return await local_server(url, self._background, web_config(self._settings).allow_addresses)

    async def _download(self, url: str, local: "LocalServer | None") -> "Download":
        for name in ("moqi.tools.web.download", "httpcore"):
            await asyncio.to_thread(importlib.import_module, name)
        from moqi.tools.web.download import download, download_through

        if local:
            async with local.as_socket_file() as path:
                return await download_through(url, path)
        return await download(url, web_config(self._settings).allow_addresses, self._resolver)


def checked_url(url: str) -> str:
    """Only plain URLs pass, so that the gate and the client cannot read the host differently."""
    if "://" not in (url := url.strip()):
        url = f"http://{url}" if _THIS_MACHINE.match(url) else f"https://{url}"
    try:
        parts = urlsplit(url)
        plain = parts.hostname and parts.port != 0 and not set(parts.netloc) & set("@\\% ")
    except ValueError as error:
        raise ToolError(f"Not a URL: {error}.") from None
    if not plain or parts.scheme not in ("http", "https") or not url.isprintable():
        raise ToolError("Give an http or https URL, without a user name or password.")
    return url


def _refuse_closed_port(url: str) -> None:
    """Before the user is asked in vain."""
    from moqi.permissions.addresses import AddressRefused, check_port

    parts = urlsplit(url)
    try:
        check_port(parts.port or (443 if parts.scheme == "https" else 80), [parts.hostname or ""])
    except AddressRefused as why:
        raise ToolError(str(why)) from None


async def _text(page: "Download") -> str:
    decoded = await asyncio.to_thread(_decoded, page)
    text = decoded.text
    if page.media_type in _HTML:
        html = text.encode(errors="replace")
        status, markdown, _ = await processes.run([*_TO_MARKDOWN, page.url], input=html)
        if status:
            raise ToolError("The page's HTML could not be read.")
        text = markdown.decode()
    cut = "" if page.whole else "[Only the first 5 MB were fetched.]"
    return "\n".join(filter(None, (decoded.caveat, with_lf(text), cut)))


def _decoded(page: "Download") -> Decoded:
    # A download that was cut short may end inside a character.
    data = page.data if page.whole else page.data.rpartition(b"\n")[0] or page.data
    declared = _DECLARED.search(data, 0, 4096) if page.media_type in _HTML else None
    charset = (page.charset or (declared[1].decode() if declared else "")).lower()
    try:
        decoded = decode(data, _AS_BROWSERS_READ.get(charset, charset))
    except (LookupError, ValueError):  # no charset that is known
        decoded = decode(data)
    if decoded is None:
        raise ToolError("It is a binary file, not a page.")
    return decoded


def _part(text: str, offset: int, room: int) -> Outcome:
    if not text.strip():
        return Outcome("The page has no text. It may need JavaScript.")
    if offset >= len(text):
        raise ToolError(f"offset is past the end: the page has {len(text)} characters.")
    part = text[offset : offset + room]
    told = untrusted(part)
    if (end := offset + len(part)) < len(text):
        told += f"\n[{end} of {len(text)} characters. Go on with offset={end}.]"
    return Outcome(told, card=TextCard(part, markdown=True))
