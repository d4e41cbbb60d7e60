import re
import threading

import pytest

from moqi.host.files import has_writer
from moqi.store.paths import log_path, stored_ids
from moqi.store.reading import read_log
from moqi.store.summaries import summaries
from tests.support.logs import prompts, stored
from tests.support.model_server import Reply


def chat(screen, server, prompt, reply):
    server.script(reply)
    screen.say(prompt)
    screen.wait_for(reply)
    screen.wait_gone("ctrl+c stop")


def bells(screen):
    return re.sub(rb"\x1b\].*?(\x07|\x1b\\)", b"", bytes(screen.output)).count(b"\x07")


def title(screen):
    return re.findall(rb"\x1b\][02];(.*?)(?:\x07|\x1b\\)", screen.output)[-1].decode()


def id_of(title):
    return next(each.id for each in summaries() if each.title == title)


def test_a_tab_keeps_running_unseen_then_rings_and_is_marked(app, server):
    screen, hold = app(), threading.Event()
    server.script(Reply("working on it", hold=hold, after=" and done"))
    screen.say("slow task")
    screen.wait_for("working on it")
    screen.send("a draft")
    screen.press("ctrl+n")
    screen.wait_for("1 slow task", "2 new session")
    assert screen.draft != "a draft"
    chat(screen, server, "quick one", "quick answer")
    assert bells(screen) == 0
    hold.set()
    screen.wait_for("● 1 slow task")
    assert bells(screen) == 1
    screen.press("alt+1")
    screen.wait_for("· 1 slow task", "and done", "a draft")
    assert "quick answer" not in screen.text


def test_a_tab_that_needs_approval_is_marked_and_takes_no_keys(app, server):
    screen, hold = app("--no-bell"), threading.Event()
    server.script(Reply("first", hold=hold, calls=[("write", {"path": "a.txt", "content": "a"})]))
    screen.say("write it")
    screen.wait_for("first")
    screen.press("ctrl+n")
    screen.wait_for("2 new session")
    hold.set()
    screen.wait_for("? 1 write it")
    assert "a.txt" not in screen.text and bells(screen) == 0
    screen.press("alt+p")
    screen.wait_for("a.txt")
    screen.press("alt+n")
    screen.wait_gone("a.txt")


def test_the_bell_rings_for_the_tab_on_screen_when_the_window_is_not(app, server):
    screen = app()
    screen.send("\x1b[O")
    chat(screen, server, "hello", "the answer")
    screen.until(lambda: bells(screen) == 1 and title(screen) == "● hello · moqi")
    screen.send("\x1b[I")
    screen.until(lambda: title(screen) == "hello · moqi")


def test_tabs_are_chosen_by_list_number_tab_key_and_click(app, server):
    screen = app("--mouse")
    chat(screen, server, "alpha", "reply A")
    screen.say("/sessions")
    screen.wait_for("+ Start a new session")
    screen.press("down", "enter")
    screen.wait_for("2 new session")
    chat(screen, server, "beta", "reply B")
    screen.say("/sessions 1")
    screen.wait_for("reply A")
    screen.press("tab")
    screen.wait_for("reply B")
    column = screen.lines[1].index("alpha") + 1
    screen.send(f"\x1b[<0;{column};2M\x1b[<0;{column};2m")
    screen.wait_for("reply A")
    screen.press("alt+7")
    screen.wait_for("There is no tab 7")


def test_each_tab_has_its_own_model_and_a_new_one_inherits(app, server):
    server.models.append({"id": "other-model"})
    screen = app()
    screen.press("ctrl+n")
    screen.say("/model other-model")
    screen.wait_gone("test-model")
    screen.press("ctrl+n")
    chat(screen, server, "third", "reply three")
    screen.press("alt+1")
    chat(screen, server, "first", "reply one")
    assert [request["model"] for request in server.requests] == ["other-model", "test-model"]


def test_the_bar_always_shows_the_current_tab(app):
    screen = app(size=(30, 12))
    screen.press(*["ctrl+n"] * 11)
    screen.until(lambda: re.match(r" … .*12 new", screen.lines[1]))
    screen.press("alt+1")
    screen.until(lambda: re.match(r" · 1 new.* …$", screen.lines[1]))


def test_tabs_come_back_after_a_kill_and_load_only_when_shown(app, server):
    screen = app()
    for name in ("alpha", "beta", "gamma"):
        chat(screen, server, name, f"reply to {name}")
        screen.press("ctrl+n")
    screen.press("alt+2")
    screen.wait_for("reply to beta")
    screen.kill()
    log_path(id_of("gamma")).unlink()

    screen = app()
    screen.wait_for("1 alpha", "2 beta", "reply to beta")
    assert "gamma" not in screen.text and not has_writer(log_path(id_of("alpha")))
    screen.press("alt+1")
    screen.wait_for("reply to alpha")
    screen.quit()

    assert "alpha" not in app("--no-restore").text
    server.script("a fresh reply")
    app("a new task").wait_for("a fresh reply")
    assert "alpha" not in str(server.requests[-1]["messages"])
    app().wait_for("1 alpha", "2 beta")


@pytest.mark.parametrize("end", ["kill", "quit"])
def test_prompts_that_were_still_waiting_come_back_in_the_draft(app, server, end):
    screen, hold = app("--continue"), threading.Event()
    screen.wait_for("no earlier session")
    server.script(Reply("first", hold=hold), Reply("second", hold=threading.Event()))
    screen.say("slow task")
    screen.wait_for("first")
    for prompt in ("sent in time", "left waiting"):
        screen.paste(prompt)
        screen.press("tab")
    screen.send("a draft")
    screen.wait_for("a draft")
    hold.set()
    screen.wait_for("second")
    getattr(screen, end)()
    screen = app()
    screen.wait_for("sent in time", "a draft")
    assert sorted(screen.draft.splitlines()) == ["a draft", "left waiting"]
    assert len(server.requests) == 2


def test_a_session_that_the_disk_refused_is_not_dropped_unasked(app, server, home):
    home.mkdir()
    (home / "sessions").write_text("a file where the folder should be")
    screen = app()
    chat(screen, server, "precious", "an answer")
    screen.say("/close")
    screen.wait_for("not on the disk")
    screen.press("enter")
    screen.wait_gone("not on the disk")
    screen.say("/new")
    screen.wait_for("1 precious", "2 new session")
    screen.quit()
    assert "“precious” was not saved" in screen.text


def test_apps_that_share_a_folder_keep_their_own_tabs_and_lose_none(app, server):
    first = app()
    chat(first, server, "alpha", "reply A")
    second = app()
    assert "alpha" not in second.text
    chat(second, server, "beta", "reply B")
    first.quit()
    second.quit()
    app().wait_for("1 beta", "2 alpha", "reply B")


def test_only_looking_at_a_session_does_not_make_it_recent(app, server):
    screen = app()
    chat(screen, server, "alpha", "reply A")
    screen.quit()
    before = log_path(id_of("alpha")).read_bytes()
    screen = app()
    screen.wait_for("reply A")
    screen.quit()
    assert log_path(id_of("alpha")).read_bytes()[len(before) :] == b""


def test_one_session_in_two_terminals_loses_no_turn(app, server, work):
    session_id = stored(("shared", "so far"), cwd=work)
    first, second = app("--resume", session_id), app("--continue")
    second.wait_for("so far", "open in another moqi")
    chat(first, server, "from the first", "reply A")
    chat(second, server, "from the second", "reply B")
    logs = sorted(prompts(read_log(each).events) for each in stored_ids())
    assert logs == [["shared", "from the first"], ["shared", "from the second"]]


def test_new_replaces_an_idle_session_and_resume_finds_it_by_name(app, server):
    stored(("another project", "elsewhere"))
    screen = app()
    chat(screen, server, "alpha", "reply A")
    screen.say("/rename 发布计划")
    screen.until(lambda: "发布计划" in screen.lines[0])
    screen.say("/new")
    screen.wait_gone("reply A")
    assert "│" not in screen.lines[1]
    screen.press("ctrl+r")
    screen.wait_for("another project", "/project", "发布计划", "reply A")
    screen.send("发计")
    screen.wait_gone("another project")
    screen.press("enter")
    screen.wait_gone("Resume a session")
    screen.until(lambda: "发布计划" in screen.lines[0])
    chat(screen, server, "go on", "reply B")
    assert "│" not in screen.lines[1] and "reply A" in str(server.requests[-1])


def test_closing_asks_only_if_it_would_stop_work_and_deletes_nothing(app, server):
    screen, reply = app(), Reply("half", hold=threading.Event())
    server.script(reply)
    screen.say("long task")
    screen.wait_for("half")
    screen.say("/close")
    screen.wait_for("still at work")
    screen.press("down", "enter")
    screen.wait_gone("half")
    screen.until(reply.abandoned.is_set)
    screen.say(f"/resume {id_of('long task')[:6]}")
    screen.wait_for("half")
    assert "another moqi" not in screen.text
    screen.say("/close")
    screen.wait_gone("half")
    screen.quit()
    assert "long task" not in app().text and len(stored_ids()) == 1


def test_delete_asks_and_a_stray_enter_declines(app, server):
    screen = app()
    chat(screen, server, "alpha", "reply A")
    screen.say("/delete")
    screen.wait_for("Delete “alpha”?")
    screen.press("enter")
    screen.wait_gone("Delete “alpha”?")
    assert len(stored_ids()) == 1
    screen.say("/delete")
    screen.wait_for("Delete “alpha”?")
    screen.press("down", "enter")
    screen.wait_for("Deleted.")
    assert stored_ids() == [] and "reply A" not in screen.text


def test_a_search_of_all_sessions_opens_the_match(app):
    filler = [(f"question {n}", "words\n\n" * 20) for n in range(5)]
    stored(("release notes", "部署 early"), *filler, ("how?", "先部署到测试环境"), *filler)
    screen = app()
    screen.say("/find --sessions 部署")
    screen.wait_for("release notes", "部署 early", "先部署到测试环境")
    screen.send("到")
    screen.until(lambda: "部署 early" not in screen.text and "先部署到测试环境" in screen.text)
    screen.press("enter")
    screen.wait_for("how?", "先部署到测试环境")


def test_fork_and_tree(app, server):
    screen = app()
    chat(screen, server, "alpha", "reply A")
    screen.say("/fork")
    screen.wait_for("1 alpha", "2 ↳ alpha", "reply A")
    chat(screen, server, "only in the fork", "reply B")
    screen.say("/tree")
    screen.wait_for("╰─ alpha")
    screen.press("up", "enter")
    screen.wait_gone("only in the fork")
    assert not server.rejections


def test_rewinding_a_chat_with_no_edits_says_nothing_of_files(app, server):
    screen = app()
    chat(screen, server, "only talk", "just words")
    screen.say("/rewind")
    screen.wait_for("Rewind to before", "│ only talk", "esc back")
    assert "│" not in [line.strip() for line in screen.lines]
    screen.press("enter")
    screen.wait_for("Rewound")
    assert screen.draft == "only talk" and "file edits" not in screen.text


def test_rewind_forks_before_the_prompt_and_offers_the_files_back(app, server, work):
    screen = app("--permissions", "full")
    for n in "12":
        server.script(Reply(calls=[("write", {"path": f"{n}.txt", "content": n})]))
        chat(screen, server, f"write file {n}", f"wrote number {n}")
    screen.say("/rewind")
    screen.wait_for("Rewind to before")
    screen.press("enter")
    screen.wait_for("Restore the files too?", "2.txt")
    screen.press("1")
    screen.until(lambda: screen.draft == "write file 2")
    assert [path.name for path in work.iterdir()] == ["1.txt"]
    server.script("another way")
    screen.press("enter")
    screen.wait_for("another way")
    assert "wrote number 2" not in str(server.requests[-1]) and not server.rejections
    screen.press("alt+1")
    screen.wait_for("wrote number 2")
