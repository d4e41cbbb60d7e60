"""Who allowed what, and which pages an answer rests on: on screen, in exports and from a log."""

import asyncio
import json

import pytest

from moqi.api import open_session
from moqi.protocol.asks import ApprovalRequested, Approve, AskSettled
from moqi.protocol.cards import ReadCard, TextCard
from moqi.protocol.events import ToolStarted
from moqi.protocol.messages import AssistantMessage, Text, ToolResult
from moqi.render.export import to_html, to_markdown
from moqi.store.paths import stored_ids
from moqi.store.reading import read_log
from moqi.text.language import set_language
from moqi.text.rows import row_width
from moqi.transcript.fold import Transcript
from moqi.transcript.sources import session_sources, sources_of
from tests.support.headless import bash
from tests.support.model_server import MODEL, Reply
from tests.support.mouse import copied
from tests.support.tools import configure, website
from tests.transcript.test_brief import call, read, rows, shown


def answered(tool, title, choice, reason="", **more):
    asked = ApprovalRequested(title, tool, title, **more)
    return [asked, AskSettled(title, Approve(title, choice, reason))]


def test_a_programs_answers_are_told_from_the_log(server, work):
    server.script(bash("touch a"), bash("touch b"), "done")

    async def main():
        how = {"base_url": server.url, "model": MODEL}
        async with open_session(work, approve=lambda ask: "touch a" in ask.title, **how) as session:
            async for _ in session.send("go"):
                pass

    asyncio.run(main())
    events = read_log(stored_ids()[0]).events
    for text in ("\n".join(shown(events)), to_markdown(events), to_html(events)):
        assert text.count("Allowed once by the calling program") == 1
        assert text.count("The calling program denied this.") == 1 and "Denied by" not in text


def test_an_answer_stands_under_its_call_or_else_alone():
    events = [
        *read("a"),
        ToolStarted("1", "read", "/etc/x", at=0),
        *answered("read", "/etc/x", "session", grant="read /etc"),
        ToolResult("1", "x", card=ReadCard("/etc/x", "x"), at=0),
        *answered("bash", "make", "once", asker="scout"),
        *answered("bash", "pkg.test", "deny", "use\nthe <cache>", host="pkg.test"),
        ApprovalRequested("never", "bash", "rm x"),
        AskSettled("never"),
    ]
    assert shown(events)[2:] == [
        "✓ Read  /etc/x  1 line",
        "  ↳ Allowed by you for this session, to read /etc",
        "",
        "· scout · Run make · Allowed once by you",
        "· reach pkg.test · Denied by you (use the <cache>)",
    ]
    assert "for this session" not in str(shown(events, brief=False))
    assert "for this session" in str(shown(events, brief=False, details=True))
    assert "the &lt;cache&gt;" in to_html(events) and r"the \<cache\>" in to_markdown(events)
    set_language("zh-CN")
    assert "  ↳ 你已在本会话中允许：read /etc" in shown(events)


def test_sources_show_under_their_calls_and_in_a_list(app, server, home):
    results = [{"url": f"https://s{n}.test/p", "title": f"Title {n}"} for n in range(6)]
    pages = {
        "/search": (200, {}, json.dumps({"results": results}).encode()),
        "/guide": (200, {"Content-Type": "text/markdown"}, b"# The guide\n\nWords."),
    }
    with website(pages) as (port, _):
        site = f"http://127.0.0.1:{port}"
        configure(home, web={"searxng_url": site, "allow_addresses": ["127.0.0.1/32"]})
        server.script(
            Reply(calls=[("web_search", {"query": "q"}), ("web_fetch", {"url": f"{site}/guide"})]),
            "See [this](https://s4.test/p#top), and https://made-up.test.",
        )
        screen = app("--permissions", "full", size=(100, 40))
        screen.say("look")
        screen.wait_for("made-up", "6 results", "↳ Title 0  s0.test", "… 3 more", "↳ The guide")
    screen.say("/sources")
    screen.wait_for("Cited in a reply", "› Title 4", "not opened", "Only in search results", "1/7")
    screen.send("Title 4")
    screen.wait_gone("Title 5")
    screen.press("alt+c")
    screen.until(lambda: "- Title 4: https://s4.test/p" in "".join(copied(screen)))


@pytest.mark.parametrize(
    "name, text",
    [
        ("web_search", "A (b)\nhttps://www.a.test/x\nhttps://snippet.test\n\nhttps://b.test"),
        ("web_search", "Sources:\n- [A (b)](https://www.a.test/x) — see\n- [ ](https://b.test)"),
        ("WebSearch", 'Links: [{"title":"A (b)","url":"https://www.a.test/x"},'
                      '{"title":"","url":"https://b.test"}]'),
        ("WebSearch", "A (b) (https://www.a.test/x)\n  (https://b.test)"),
    ],
)  # fmt: skip
def test_every_agents_results_are_read(name, text):
    [entry] = Transcript(call(name, "q", text=text)).entries
    assert [each[:3] for each in sources_of(entry)] == [
        ("https://www.a.test/x", "A (b)", "a.test"),
        ("https://b.test", "", "b.test"),
    ]


def test_a_page_cannot_hide_its_host_or_break_an_export():
    title = "\x1b[2J](https://good.test) <script>" + "好" * 300
    text = f"{title}\nhttps://good.test@аpple.test/\n\nx\njavascript:alert(1)\n\ny\nhttp://[bad"
    events = call("web_search", "q", TextCard(text))
    assert shown(events, 50)[1].endswith("…  xn--pple-43d.test") and len(shown(events)) == 2
    assert all(row_width(row) <= width for width in (12, 30) for row in rows(events, width))
    assert r"- [\](https://good.test) \<script\>" in to_markdown(events)
    assert "<script>" not in to_html(events) and 'href="javascript' not in to_html(events)


def test_a_page_counts_once_and_a_failed_fetch_not_at_all():
    events = [
        *call("web_search", "q", TextCard("A\nhttps://a.test/\n\nB\nhttps://b.test/x_(y)")),
        *call("web_fetch", "https://a.test", TextCard("text")),
        *call("web_fetch", "https://c.test", failed=True),
        AssistantMessage([Text("[B](https://b.test/x_(y)) and https://c.test")]),
    ]
    groups = session_sources(Transcript(events).entries)
    titles = {use: [each.title for each in sources] for use, sources in groups.items()}
    assert titles == {"cited": ["B"], "read": ["A"], "found": []}
