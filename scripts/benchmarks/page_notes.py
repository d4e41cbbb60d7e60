"""Notes on a page of 200 sections in Chromium, and a session that has 20 with their pictures.
It needs the `browser` extra."""

import asyncio
import shutil
import time
from collections.abc import Iterator

from msgspec.structs import replace
from playwright.async_api import async_playwright

from moqi.protocol.tools import PageNoted
from moqi.store.journal import Journal
from moqi.tools.page_notes.watch import Watch
from scripts.benchmarks import Figure
from scripts.benchmarks.browser import SECTION
from scripts.benchmarks.rig import make_session
from scripts.benchmarks.steps import bench, command, play
from tests.support.waiting import until


async def make_note(sections: int) -> tuple[PageNoted, list[Figure]]:
    taken, html = [], "".join(map(SECTION.format, range(sections)))
    async with async_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=offline
        )
        page = await browser.new_page()
        await page.route(
            "http://a.test/", lambda it: it.fulfill(body=html, content_type="text/html")
        )
        await Watch(lambda note, _: taken.append(note) or "Taken").add(page)
        await page.goto("http://a.test/")
        start = time.perf_counter()
        await page.locator("h2").last.click(modifiers=["Alt"], force=True)
        await page.wait_for_function("document.activeElement !== document.body")
        figures = [
            ("a click, until the box takes keys", (time.perf_counter() - start) * 1000, "ms")
        ]
        await page.keyboard.type("Make it bigger")
        start = time.perf_counter()
        await page.keyboard.press("Enter")
        await until(lambda: taken)
        figures.append(("`enter`, until moqi has it", (time.perf_counter() - start) * 1000, "ms"))
        await browser.close()
    return taken[0], figures


def measure(scale: int) -> Iterator[Figure]:
    if not shutil.which("chromium"):
        return
    note, figures = asyncio.run(make_note(200 * scale))
    yield from figures
    with bench() as on:
        journal = Journal.open(make_session(str(on.work), 100 * scale))
        for number in range(1, 20 * scale + 1):
            journal.emit(replace(note, id=number))
        journal.close()
        with on.app("--resume", journal.id) as app:
            steps = [command("/notes", "Make it bigger"), command("/notes send", "Done.")]
            yield from play(app, steps)
