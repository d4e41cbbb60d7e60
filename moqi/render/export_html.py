"""The exported page. It follows the reader's light or dark setting, and works without scripts."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape

from moqi.host.images import MEDIA_TYPES
from moqi.protocol.cards import Card, TextCard
from moqi.protocol.messages import Image
from moqi.render.code import Listing
from moqi.render.export_entries import (
    attached,
    call_card,
    call_changes,
    call_links,
    call_mark,
    call_problems,
)
from moqi.render.markdown.html import markdown_html, spans_html
from moqi.render.source import card_source
from moqi.text.clean import disarm, one_line
from moqi.text.language import language, t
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

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
PICTURES = frozenset(MEDIA_TYPES)
_STYLE = """
:root { color-scheme: light dark; --page: #fffaf3; --panel: #f4ede4; --line: #dfdad9;
  --text: #464261; --muted: #67637f; --accent: #74599b; --red: #a3475f; --gold: #8a5a0b;
  --green: #286983; --rose: #a24d48 }
@media (prefers-color-scheme: dark) { :root { --page: #191724; --panel: #221f33; --line: #403d52;
  --text: #e0def4; --muted: #9d99b7; --accent: #c4a7e7; --red: #eb6f92; --gold: #f6c177;
  --green: #9ccfd8; --rose: #ebbcba } }
body { max-width: 50rem; margin: 0 auto; padding: 2rem 1.25rem 4rem; background: var(--page);
  color: var(--text); font: 16px/1.6 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 1.4rem; margin: 0 0 1.5rem } h1::before { content: "◆ "; color: var(--accent) }
h2, h3, h4, h5, h6 { font-size: 1rem; margin: 1.4em 0 .4em } h2 { font-size: 1.25rem }
h3 { font-size: 1.1rem } p, td, th, .prompt { white-space: pre-wrap } p { margin: .7em 0 }
li > p { margin: .2em 0 } li > ul, li > ol { margin: 0 }
ul, ol { margin: .5em 0; padding-left: 1.6em }
.todo { list-style: "☐ " } .done { list-style: "✓ " } a { color: var(--accent) }
pre, code, .label, .call, .math { font: .875rem/1.5 ui-monospace, SFMono-Regular, Menlo, monospace }
code { background: var(--panel); padding: .1em .3em; border-radius: 4px }
pre { background: var(--panel); padding: .75rem 1rem; border-radius: 6px; margin: .6em 0;
  overflow-x: auto } .scroll { overflow-x: auto } .label { margin: .8em 0 -.4em .2em }
blockquote { margin: .7em 0; padding-left: 1em; border-left: 2px solid var(--line) }
blockquote.alert { color: var(--text); border-color: var(--hue) }
.alert.note, .alert.tip { --hue: var(--green) } .alert.important { --hue: var(--accent) }
.alert.warning { --hue: var(--gold) } .alert.caution { --hue: var(--red) }
.alert > .title { color: var(--hue); font-weight: bold }
hr { border: 0; border-top: 1px solid var(--line); margin: 1.5em 0 }
table { border-collapse: collapse; margin: .7em 0; overflow-wrap: normal }
td, th { padding: .3em .8em; border-bottom: 1px solid var(--line); text-align: left;
  vertical-align: top } .right { text-align: right } .center { text-align: center }
.prompt { margin: 2.5rem 0 1rem; padding: .6rem 1rem; border-left: 3px solid var(--accent);
  background: var(--panel); border-radius: 0 6px 6px 0 } h1 + .prompt { margin-top: 0 }
img { display: block; max-width: 100%; margin-top: .5rem; border-radius: 6px }
details, div.call { margin: .5em 0 } summary { cursor: pointer } div.call { padding-left: 1.06em }
.muted, .label, .comment, .notice, .reasoning, blockquote, .call { color: var(--muted) }
.call b { color: var(--text) }
.notice { font-style: italic } .keyword { color: var(--accent) } .string { color: var(--gold) }
.number, .function { color: var(--rose) } .type, .added, .accent { color: var(--green) }
.removed { color: var(--red) }
"""


def page(entries: Iterable[Entry], title: str) -> str:
    body = "\n".join(filter(None, map(_entry, entries)))
    return f"""<!doctype html>
<html lang="{escape(language())}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
</head>
<body>
<h1>{escape(title)}</h1>
{body}
</body>
</html>
"""


def prompt_html(entry: PromptEntry, pictures: str) -> str:
    text = escape(disarm(entry.source), quote=False)
    if names := attached(entry):
        text += "\n" + spans_html([("muted", t("export.attached", names=names))])
    return f'<div class="prompt">{text}{pictures}</div>'


def _entry(entry: Entry) -> str:
    match entry:
        case PromptEntry():
            return prompt_html(entry, "".join(map(_picture, entry.message.images)))
        case ThoughtEntry():
            summary = f"<summary>{escape(t('export.reasoning'))}</summary>"
            thought = markdown_html(disarm(entry.source))
            return f'<details class="reasoning">{summary}{thought}</details>'
        case ReplyEntry():
            return f"<section>{markdown_html(disarm(entry.source))}</section>"
        case CallEntry():
            mark, title = call_mark(entry), escape(one_line(entry.title), quote=False)
            styled = spans_html([("removed" if mark == "✗" else "added", mark)])
            row = f"{styled} <b>{escape(one_line(entry.name))}</b> {title}"
            row += f"<br>↳ {escape(call_changes(entry), quote=False)}" if entry.changed else ""
            row += "".join(f"<br>↳ {escape(line, quote=False)}" for line in call_verdicts(entry))
            for words, url in call_links(entry):
                row += f'<br>↳ <a href="{escape(url)}" rel="noreferrer">{escape(words)}</a>'
            if problems := call_problems(entry):
                row += "<br>↳ " + escape(problems, quote=False).replace("\n", "<br>")
            if (card := call_card(entry)) is None:
                return f'<div class="call">{row}</div>'
            return f'<details><summary class="call">{row}</summary>{_card(card)}</details>'
        case NoticeEntry() | ChangesEntry():
            return f'<p class="notice">{escape(one_line(entry.source), quote=False)}</p>'
    return ""


def _card(card: Card) -> str:
    if isinstance(card, TextCard) and card.markdown:
        return markdown_html(card.text)
    code = card_source(card)
    listing = Listing(code.language, code.text.split("\n"))
    lines = "\n".join(spans_html(listing.line(index)) for index in range(len(listing)))
    return f"<pre>\n{lines}</pre>"


def _picture(image: Image) -> str:
    if image.media_type not in PICTURES:
        return ""
    data = b64encode(image.data).decode()
    return f'<img alt="{escape(image.name)}" src="data:{image.media_type};base64,{data}">'
