"""What is sent as a reply arrives adds up to what is sent of it whole."""

import asyncio
import random
import re
from importlib import resources

import pytest

from moqi.config.theme import load_theme, theme_files
from moqi.features.web import static
from moqi.features.web.drawing import Drawing
from moqi.features.web.styles import theme_css
from moqi.protocol.messages import UserMessage
from moqi.render.layouts import LayoutOptions
from moqi.render.markdown.document import Document
from moqi.render.markdown.html import html_blocks, markdown_html
from moqi.text.language import catalog
from moqi.transcript.entries import PromptEntry, ReplyEntry

LINES = [
    *("", "", "plain *text*", "# Title", "===", "---", "- item", "  - inner", "1. one", "> quote"),
    *(
        "> [!NOTE]",
        "```py",
        "```",
        "    code",
        "a | b",
        "-|-",
        "| 1 | 2 |",
        "$$",
        "  more",
        "- [x] y",
    ),
]


@pytest.mark.parametrize("seed", range(3))
def test_a_reply_that_arrives_in_pieces_is_drawn_as_in_one(seed):
    chance = random.Random(seed)

    async def check(text):
        entry, at = ReplyEntry(), 0
        drawing = Drawing(entry)
        while at < len(text):
            entry.deltas.append(text[at : (at := at + chance.randint(1, 25))])
            so_far = html_blocks(Document(text[:at], streaming=True))
            assert await drawing.blocks("", LayoutOptions(40)) == [h for _, h in so_far], text[:at]
        entry.finish()
        assert "".join(await drawing.blocks("", LayoutOptions(40))) == markdown_html(text)

    async def main():
        for _ in range(100):
            await check("\n".join(chance.choices(LINES, k=14)))

    asyncio.run(main())


@pytest.mark.parametrize("start, line", [("```py\n", "x = {}\n"), ("", "- item {}\n")])
def test_a_long_fence_or_list_is_not_sent_again_as_it_grows(start, line):
    async def main():
        drawing, was = Drawing(entry), []
        for number in range(0, 700, 35):
            entry.deltas.append("".join(map(line.format, range(number, number + 35))))
            blocks = await drawing.blocks("", LayoutOptions(40))
            assert len("".join(each for each in blocks if each not in was)) < 10_000
            was = blocks
        entry.finish()
        return was, await drawing.blocks("", LayoutOptions(40))

    entry = ReplyEntry()
    entry.deltas.append(start)
    arriving, whole = asyncio.run(main())
    assert len(arriving) == len(whole) + 6 and "".join(whole) == markdown_html(entry.source)
    assert re.sub("<.*?>", "", "".join(arriving)) == re.sub("<.*?>", "", "".join(whole))


def test_a_huge_prompt_shows_its_ends_and_how_much_is_between():
    prompt = PromptEntry(UserMessage(f"First {'log ' * 500_000}last"))
    (html,) = asyncio.run(Drawing(prompt).blocks("", LayoutOptions(40)))
    assert re.search(r"First log .*… 1\.98 MB ….* last", html, re.DOTALL) and len(html) < 30_000


def test_every_theme_gives_the_page_a_light_and_a_dark():
    for name in theme_files():
        light, dark = theme_css(load_theme(name)).split("@media")[1:]
        assert "span.added\\.line{" in light and "span.keyword{" in dark, name


def test_the_page_and_the_catalog_have_the_same_words():
    files = (each for each in resources.files(static).iterdir() if each.is_file())
    text = "".join(each.read_text() for each in files)
    used = {
        *re.findall(r"\bwords\.(\w+)", text),
        *re.findall(r'data-(?:word|label|hint)="(\w+)"', text),
    }
    assert used | {"feedback", "own_answer", "your_answer"} == catalog("en")["page"].keys()
