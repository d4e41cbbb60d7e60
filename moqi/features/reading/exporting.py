"""`/export`: the conversation as a Markdown file or a web page."""

import asyncio
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from moqi.app.panels.item import Item
from moqi.app.panels.picker import confirm
from moqi.app.registry import command
from moqi.app.tabs import Tab
from moqi.errors import MoqiError
from moqi.protocol.base import Event
from moqi.protocol.messages import UserMessage
from moqi.text.clean import in_parts
from moqi.text.language import t

_FORMATS = {"": ".md", "md": ".md", "markdown": ".md", "html": ".html"}


def _formats() -> list[Item[str]]:
    return [Item("md", "md", t("export.markdown")), Item("html", "html", t("export.html"))]


@command("export", complete=_formats, costly=True)
async def export(argument: str, tab: Tab) -> None:
    events, title = tab.journal.events[:], tab.transcript.title
    if not any(isinstance(event, UserMessage) for event in events):
        raise MoqiError(t("export.empty"))
    try:
        path = _destination(argument, tab.cwd, title)
        question = t("export.exists", file=path.name)
        if path.exists() and not await confirm(tab.modals, question, t("export.replace")):
            return
        await asyncio.to_thread(_write, path, events, title)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise MoqiError(t("export.failed", file=argument or tab.cwd, cause=cause)) from None
    tab.session.notify(t("export.done", file=path))
    tab.viewport.top = None


def _destination(argument: str, cwd: str, title: str) -> Path:
    """The argument is a format, a path, or both. A file in a folder gets a new name."""
    word, _, rest = argument.partition(" ")
    suffix = _FORMATS.get(word.lower())
    place = (rest if suffix else argument).strip().strip("'\"")
    path = Path(cwd, os.path.expanduser(place))
    if not (path.is_dir() or place.endswith("/")):
        return path if path.suffix else path.with_suffix(suffix or ".md")
    words = "-".join(re.findall(r"\w+", title.lower()))[:40].rstrip("-")
    stem = "-".join(filter(None, ["moqi", words, time.strftime("%Y%m%d-%H%M%S")]))
    return path / (stem + (suffix or ".md"))


def _write(path: Path, events: Sequence[Event], title: str) -> None:
    from moqi.host.files import write_atomic
    from moqi.render.export import to_html, to_markdown

    if path.exists() and not path.is_file():
        raise ValueError(t("export.not_a_file"))
    write = to_html if path.suffix.lower() in (".html", ".htm") else to_markdown
    write_atomic(path, b"".join(map(str.encode, in_parts(write(events, title)))))
