"""A whole conversation as Markdown, or as one self-contained web page."""

from collections.abc import Iterable

from moqi.host.regex import regex
from moqi.protocol.base import Event
from moqi.render.export_entries import (
    attached,
    call_card,
    call_changes,
    call_links,
    call_mark,
    call_problems,
)
from moqi.render.markdown.document import Document
from moqi.render.source import card_source, fenced
from moqi.text.clean import backticks, disarm, one_line
from moqi.text.language import t
from moqi.text.redact import redact
from moqi.transcript.approvals import call_verdicts
from moqi.transcript.entries import (
    CallEntry,
    ChangesEntry,
    Entry,
    NoticeEntry,
    PromptEntry,
    ReplyEntry,
    ThoughtEntry,
)
from moqi.transcript.fold import Transcript

_MARKUP = regex(r"[\\`*_\[\]<>&~#|]")


def to_markdown(events: Iterable[Event], title: str = "") -> str:
    """Prompts and replies keep their own Markdown. Nothing in it can steer a terminal."""
    parts = [f"# {_literal(one_line(title) or t('export.untitled'))}"]
    speaker = ""
    for entry in _entries(events):
        if not (text := _markdown(entry)):
            continue
        if isinstance(entry, PromptEntry):
            parts.append(f"## {(speaker := t('export.you'))}")
        elif not isinstance(entry, NoticeEntry | ChangesEntry) and speaker != "moqi":
            parts.append(f"## {(speaker := 'moqi')}")
        parts.append(text)
    return "\n\n".join(parts) + "\n"


def to_html(events: Iterable[Event], title: str = "") -> str:
    """The page has no script and loads nothing."""
    from moqi.render.export_html import page

    return page(_entries(events), one_line(title) or t("export.untitled"))


def _markdown(entry: Entry) -> str:
    match entry:
        case PromptEntry() if names := attached(entry):
            note = _literal(t("export.attached", names=names))
            return f"{_closed(entry.source)}\n\n*{note}*"
        case ThoughtEntry():
            lines = [f"*{t('export.reasoning')}*", "", *disarm(entry.source).strip().split("\n")]
            return "\n".join(f"> {line}".rstrip() for line in lines)
        case PromptEntry() | ReplyEntry():
            return _closed(entry.source)
        case CallEntry():
            name, title = _literal(one_line(entry.name)), _code_span(one_line(entry.title))
            row = f"{call_mark(entry)} **{name}** {title}".rstrip()
            row += f"\n\n*{_literal(call_changes(entry))}*" if entry.changed else ""
            row += "".join(f"\n\n*{_literal(line)}*" for line in call_verdicts(entry))
            if links := call_links(entry):
                row += "\n" + "".join(f"\n- [{_literal(words)}](<{url}>)" for words, url in links)
            if problems := call_problems(entry):
                count, *lines = problems.split("\n")
                items = "".join(f"\n- {_code_span(line)}" for line in lines)
                row += f"\n\n*{_literal(count)}*\n{items}".rstrip()
            return f"{row}\n\n{fenced(card_source(card))}" if (card := call_card(entry)) else row
        case NoticeEntry() | ChangesEntry():
            return f"*{_literal(one_line(entry.source))}*"
    return ""


def _closed(markdown: str) -> str:
    """A reply that was cut off inside a fence must not swallow the rest of the file."""
    markdown = disarm(markdown).strip("\n")
    fence = Document(markdown).open_fence
    return f"{markdown}\n{fence}" if fence else markdown


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _code_span(text: str) -> str:
    ticks, space = backticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}" if text else ""


def _entries(events: Iterable[Event]) -> list[Entry]:
    """An old log may hold a secret that was not yet known as one."""
    return list(Transcript(map(redact, events)).entries)
