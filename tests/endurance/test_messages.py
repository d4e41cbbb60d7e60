"""Damaged messages from the web page and from `moqi attach` are refused, and the app goes on."""

import collections
import contextlib
import os
import random
import select
import socket

import httpx
import psutil

from moqi.host.running import other_moqis
from moqi.host.terminal_link import GREETING, LEAVING, RESIZED, RESUMED, Request
from moqi.protocol.base import to_json
from tests.endurance import samples
from tests.endurance.mangle import damage, garble
from tests.endurance.sizes import SEED, patient, size
from tests.support.detached import opened_terminals, start_turn
from tests.support.model_server import Reply
from tests.support.paging import Served, kept_reading
from tests.support.terminal import MOQI
from tests.support.waiting import PATIENCE, wait_for

pytestmark = patient
QUESTION = {"question": "Which?", "options": [{"label": "One"}, {"label": "Two"}]}
CALLS = [("write", {"path": "a", "content": "x"}), ("ask_user_question", {"questions": [QUESTION]})]


def sound_requests(state):
    tab, ask = state["tab"]["id"], (state["ask"] or {}).get("id", "none")
    deeds = [
        {"do": "say", "text": "go @a", "when": "steer", "pictures": []},
        {"do": "say", "text": "", "pictures": [{"name": "a.png", "data": samples.PNG}]},
        {"do": "stop", "send_queue": True},
        {"do": "takeback"},
        {"do": "decide", "id": ask, "choice": "once", "reason": "why"},
        {"do": "respond", "id": ask, "answers": [{"options": [1], "text": "", "plan": ""}]},
        {"do": "hold", "id": ask},
        {"do": "plan", "on": False},
        {"do": "resume", "session": tab},
        {"do": "preview", "of": "undo", "count": 1},
        {"do": "restore", "id": "none", "choice": 0},
    ]
    order = {"run": state["run"], "key": os.urandom(8).hex(), "tab": tab}
    view = {"client": "a", "columns": 80, "tab": tab, "start": 0, "calls": [1], "runs": [1]}
    rows = {"tab": tab, "id": ask, "columns": 80, "start": 0}
    return [*(("act", order | {"deed": each}) for each in deeds), ("look", view), ("rows", rows)]


def test_the_web_pages(app, server, monkeypatch):
    monkeypatch.setenv("PATH", "")  # with Tailscale, it would ask a question first
    chance, model, tally = random.Random(SEED), random.Random(SEED), collections.Counter()
    server.otherwise = lambda _: model.choice(["Done.", *(Reply(calls=[each]) for each in CALLS)])
    with kept_reading(app("--web", ready=False)) as screen:
        page = Served(screen)
        headers = {"authorization": f"Bearer {page.token}"}
        with httpx.Client(headers=headers, trust_env=False, timeout=PATIENCE) as client:
            for round in range(size(2, 300)):
                with page.stream("a"):
                    state = page.state()
                    for _ in range(20):
                        path, body = chance.choice(sound_requests(state))
                        body = samples.lines(body)
                        body = damage(chance, body) if chance.random() < 0.8 else body
                        status = client.post(f"{page.origin}/api/{path}", content=body).status_code
                        assert status in (200, 400, 409), (round, body[:2000])
                        tally[status] += 1
        assert page.state()["run"] == state["run"] and tally[200] and tally[400]
    assert screen.quit() == 0 and not server.rejections
    print(dict(tally))


def test_those_of_attach(server, work, home):
    chance, tally = random.Random(SEED), collections.Counter()

    def visit():
        values = {"TERM": b"xterm-256color", "COLORTERM": b"truecolor", "COLORFGBG": b"0;15"}
        values = {
            name: chance.choice([each, garble(chance, each)]) for name, each in values.items()
        }
        request = to_json(Request(chance.choice(["", "none"]), values, True)) + b"\n"
        request = chance.choice([request, damage(chance, request)])
        ends = os.openpty()
        with other_moqis()[0].connect(PATIENCE) as link, contextlib.suppress(ConnectionError):
            assert link.recv(64).strip() == GREETING
            socket.send_fds(link, [request], [ends[1]] * chance.choice([0, 1, 2, 2, 2, 2, 3]))
            if b"\n" in request[-1:]:  # it answers by drawing, or by hanging up
                drew = ends[0] in select.select([link, ends[0]], [], [], PATIENCE)[0]
                tally["taken" if drew else "refused"] += 1
                link.sendall(garble(chance, b"\n".join([RESIZED, RESUMED, LEAVING, b""])))
        for end in ends:
            os.close(end)

    with opened_terminals(server, work, home) as terminals:
        screen = terminals.run(*MOQI, *terminals.flags).ready()
        hold, process = start_turn(screen, server, after=" And done."), psutil.Process(screen.pid)
        screen.say("/detach")
        assert screen.wait_exit() == 0
        descriptors = process.num_fds()
        for _ in range(size(20, 2000)):
            visit()
        # A screen that was left keeps two until it is collected.
        wait_for(lambda: process.num_fds() < descriptors + 100)
        client = terminals.attach()
        client.wait_for("Working on it.")
        hold.set()
        client.wait_for("And done.")
    print(dict(tally))
