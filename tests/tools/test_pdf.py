import io
import random

import pytest
from PIL import Image

from moqi.protocol.tools import ExtraWanted
from moqi.setup.extras import EXTRAS, Extra
from moqi.tools import pdf
from moqi.tools.call_reader import read_arguments
from moqi.tools.read import Read
from tests.support.driver import sent
from tests.support.environments import Lacking
from tests.support.model_server import MODEL, Reply
from tests.support.one_shot import one_shot, tool_results
from tests.support.pdfs import document, page
from tests.support.terminal import Terminal
from tests.support.tools import terms


def test_a_pdf_is_text_by_page(hands, work):
    key = "sk-" + "aB3dE5" * 6
    (work / "a.PDF").write_bytes(document(page("Café", "two" + " ." * 30 + " 7"), b"", page(key)))
    outcome = hands("read", path="a.PDF")
    assert outcome.text.startswith("[page 1]\nCafé\ntwo ... 7\n[page 2]\n[page 3]\n[key hidden")
    assert not outcome.images
    alone = hands("read", **read_arguments({"file_path": "a.PDF", "pages": "1"}, Read.spec))
    assert alone.images[0].height == 1400 and "of 3. Go on with offset=2" in alone.text
    assert "has 3" in hands("read", path="a.PDF", offset=4).text


def test_a_long_pdf_keeps_to_its_room(hands, work):
    (work / "a.pdf").write_bytes(document(*(page(f"text {n} " * 9) for n in range(1, 501))))
    outcome = hands("read", terms(room=2000), path="a.pdf", offset=100)
    assert outcome.text.startswith("[page 100]\ntext 100") and len(outcome.text) <= 2000
    assert "of 500. Go on" in outcome.text


def test_scanned_pages_are_images(hands, work):
    scan = Image.new("RGB", (200, 100), "red")
    scan.save(work / "a.pdf", save_all=True, append_images=[scan] * 5)
    outcome = hands("read", path="a.pdf")
    assert len(outcome.images) == pdf.MOST_IMAGES and "offset=5" in outcome.text
    red, green, _ = Image.open(io.BytesIO(outcome.images[0].data)).convert("RGB").getpixel((9, 9))
    assert red > 240 > 20 > green


def test_a_damaged_pdf_gets_a_plain_answer(hands, work):
    (work / "a.pdf").write_bytes(b"%PDF-1.7\n" + random.Random(0).randbytes(9000))
    outcome = hands("read", path="a.pdf")
    assert outcome.failed and "cannot be read as a PDF: Failed to load" in outcome.text
    (work / "a.pdf").write_text("<h1>Not found</h1>\n")
    assert hands("read", path="a.pdf").text == "1\t<h1>Not found</h1>"


@pytest.mark.parametrize(
    ("ending", "said"), [("time.sleep(600)", "took over"), ("os.kill(os.getpid(), 9)", "crashed")]
)
def test_a_reader_that_hangs_or_dies_is_given_up(hands, work, monkeypatch, ending, said):
    (work / "a.pdf").write_bytes(document(page("one")))
    (work / "worker.py").write_text(f"import os, time\n{ending}")
    monkeypatch.setattr(pdf, "_WORKER", str(work / "worker.py"))
    monkeypatch.setattr(pdf, "SECONDS", 0 if "sleep" in ending else 60)
    outcome = hands("read", path="a.pdf")
    assert outcome.failed and said in outcome.text


def test_without_the_extra_it_is_asked_for(hands, work, monkeypatch):
    monkeypatch.setitem(EXTRAS, "pdf", Extra("pdf", ("pypdfium2>=999",), 0))
    (work / "a.pdf").write_bytes(document(page("one")))
    outcome = hands("read", path="a.pdf")
    assert outcome.failed and "setup pdf" in outcome.text and "setup pdf" in outcome.card.text
    assert hands.last(ExtraWanted).name == "pdf"


def test_the_app_offers_the_extra_and_then_reads_with_no_restart(tmp_path, server, work):
    copy = Lacking(tmp_path, "pdf")
    copy.offer_wheels()
    (work / "a.pdf").write_bytes(document(page("plum")))
    reading = Reply(calls=[("read", {"path": "a.pdf"})])
    server.script(reading, "It failed.", reading, "It worked.")
    screen = Terminal([*copy.moqi, "--base-url", server.url, "--model", MODEL], work, env=copy.env)
    try:
        screen.wait_for("Ask anything")
        screen.say("read it")
        screen.wait_for("It failed.", "Set up PDF?", "enter select")
        screen.press("enter")
        screen.wait_for("PDF is ready")
        screen.say("again")
        screen.wait_for("It worked.")
    finally:
        screen.close()
    assert tool_results(server.requests[-1])[-1].startswith("[page 1]\nplum")


@pytest.mark.parametrize("name", ["a.pdf", "a.ipynb"])
def test_a_mention_leaves_it_to_be_read(server, work, name):
    (work / name).write_text("raw-content")
    one_shot(server, work, prompt=f"see @{name}")
    assert "cells or pages" in sent(server.requests) and "raw-content" not in sent(server.requests)
