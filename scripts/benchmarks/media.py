"""A photo of 2 megapixels, a reply of 100 formulas, a PDF of 50 pages and a notebook of 200 cells.
The PDF needs its extra."""

import json
from collections.abc import Iterator

import PIL.Image

from scripts.benchmarks import Figure
from scripts.benchmarks.steps import Step, bench, key, play, prompt
from tests.support.model_server import Reply
from tests.support.pdfs import document, page

FORMULA = "So $a_{i}^2 \\le \\alpha$, and\n\n$$\\sum_{i=1}^{n} \\frac{x_i}{\\sqrt{n}} = \\pi$$\n\n"
FILES = ("photo.jpg", "paper.pdf", "study.ipynb")


def make_files(work, scale: int) -> None:
    side = int((2e6 * scale) ** 0.5)
    PIL.Image.effect_noise((side // 8, side // 8), 60).resize((side, side)).convert("RGB").save(
        work / FILES[0]
    )
    (work / FILES[1]).write_bytes(document(*[page(*["A line of a page."] * 45)] * (50 * scale)))
    printed = {"output_type": "stream", "name": "stdout", "text": ["A line of output.\n"] * 20}
    cell = {"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": [printed]}
    cells = [cell | {"source": [f"value_{n} = {n}\n"] * 5} for n in range(200 * scale)]
    cells.append(cell | {"source": ["the_last = 1\n"]})
    book = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    (work / FILES[2]).write_text(json.dumps(book, indent=1))


def measure(scale: int) -> Iterator[Figure]:
    async def use(session, timed):
        for name in FILES:
            await timed(f"read {name}", session.run_tool("read", path=name))
        edit = {"path": FILES[2], "old_text": "the_last = 1", "new_text": "the_last = 2"}
        await timed("edit the notebook", session.run_tool("edit", **edit))

    with bench() as on:
        make_files(on.work, scale)
        reading = Reply(calls=[("read", {"path": name}) for name in FILES])
        formulas = Reply(FORMULA * (50 * scale) + "Proved.")
        on.server.replies = [formulas, Reply("Read."), reading, Reply("Seen.")]
        steps = [
            Step("dropping the photo", f"\x1b[200~{on.work / FILES[0]}\x1b[201~", "[Image #1]"),
            Step("sending and drawing it", "\r", "Seen."),
            prompt("a turn that reads all three", "Read."),
            prompt("a reply of formulas", "Proved."),
            key("pgup", "a page of them"),
        ]
        with on.app() as app:
            yield from play(app, steps)
        on.server.replies = [Reply("Read."), reading]
        yield on.ask("`-p`, which reads all three")
        yield from on.api(use)
