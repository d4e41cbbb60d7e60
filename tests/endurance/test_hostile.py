"""What a model, a tool or a file name says stays text, and an approval shows all that will run."""

import asyncio
import random
import re

import pytest

from moqi.app.panels.pager import Pager
from moqi.features.approvals import ApprovalPanel
from moqi.protocol.asks import ApprovalRequested
from moqi.protocol.cards import CommandCard
from moqi.render.markdown.document import Document, markdown_rows
from moqi.text.clean import reveal
from moqi.text.rows import plain, width
from moqi.text.wrap import wrap
from tests.endurance import hostile
from tests.endurance.sizes import SEED, patient, size
from tests.support.markdown import MARKS, last_rows
from tests.support.terminal import run_patched

BLANKS = "\u00a0\u034f\u115f\u17b4\u180b\u200b\u2003\u2800\u3000\u3164\ufe00\ufe0f\uffa0\U000e0100"


@pytest.mark.parametrize("blank", [*BLANKS, "\u0323"], ids=ascii)
def test_a_command_cannot_pass_for_a_comment(blank):
    """To the shell, `#` starts a comment only after a real space."""
    assert reveal(f"echo {blank}#; rm x") == f"echo <U+{ord(blank):04X}>#; rm x"


@pytest.mark.parametrize("text", ["中文，好", "cafe\u0301", "❤️ ✔️ 👍🏽", "नमस्ते", "ภาษาไทย ที่"])
def test_ordinary_writing_is_not_spelled_out(text):
    assert reveal(text) == text


def approval_rows(command, cells):
    async def lay_out():
        request = ApprovalRequested("id", "bash", command, preview=CommandCard(command))
        return ApprovalPanel(request, str).scroller.window(cells, 10_000)

    return asyncio.run(lay_out())


@patient
def test_the_command_can_be_read_back_from_its_approval():
    chance = random.Random(SEED)
    for _ in range(size(300, 20_000)):
        command = f"{hostile.text(chance)}{chance.choice(BLANKS)}{hostile.markdown(chance, 9)};"
        command, cells = command.replace("\t", " "), chance.randint(12, 100)
        rows = approval_rows(command, cells)
        assert not any(hostile.row_fault(row, cells) for row in rows)
        shown = "".join("\n" * (row[0][1] == "> ") + plain(row[1:]) for row in rows)
        assert re.sub(r"<U\+(\w+)>", lambda found: chr(int(found[1], 16)), shown) == command


@patient
def test_hostile_markdown_stays_text_within_the_width():
    chance = random.Random(SEED)
    for _ in range(size(300, 30_000)):
        text, cells = hostile.markdown(chance), chance.randint(10, 100)
        for row in markdown_rows(text, cells):
            assert not hostile.row_fault(row, cells), text


@patient
def test_no_mark_repeated_without_end_hangs_the_screen():
    """What took quadratic time would run into the test's time limit."""
    chance = random.Random(SEED)
    for _ in range(size(20, 1000)):
        unit = "".join(chance.choices([*MARKS, *"<>&:@!#$", *hostile.WIDE], k=chance.randint(1, 4)))
        document = Document(unit * (60_000 // len(unit)) + "\n\nthe end")
        rows = last_rows(document, 80, 40)
        assert "end" in "".join(map(plain, rows)), unit
        assert not any(hostile.row_fault(row, 80) for row in rows), unit


def test_a_flag_that_a_lexer_splits_is_measured_whole():
    assert wrap([("code.string", "\\🇨"), ("", "🇳x")], 4) == [(("code.string", "\\"), ("", "🇨🇳x"))]


def test_letters_between_joiners_take_their_room():
    assert width("a\u200db\u200d中") == 4
    assert [width(plain(row)) for row in markdown_rows("x\u200d" * 50, 20)] == [20, 20, 10]
    assert width("👨‍👩‍👧") == 2


def test_ctrl_c_ends_a_paste_that_lost_its_end(server, work):
    screen = run_patched("import moqi.ui.screen as s; s._PASTE_WAIT = 1e6", server, work).ready()
    screen.answers = {}  # or a late one would land in the paste
    screen.send("typed \x1b[200~half a paste")
    screen.wait_for("typed")
    screen.press("ctrl+c")
    screen.until(lambda: screen.draft == "typed half a paste")
    screen.close()


def test_a_pager_clips_rows_that_were_not_laid_out_for_its_width():
    async def draw():
        return Pager("Changes", lambda _: [(("", "No file edits."),)]).pane(10, 8).rows

    assert "No file e…" in map(plain, asyncio.run(draw()))
