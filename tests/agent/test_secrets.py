"""Secrets, as a user meets them: what reaches the model, the screen and the disk."""

import json
import os
import re
import subprocess
import sys

import pytest

from moqi.permissions.places import Places
from moqi.protocol.asks import ApprovalRequested, Approve
from moqi.protocol.messages import Attachment, ToolResult, UserMessage
from moqi.protocol.ops import Compact, Prompt
from moqi.store.drafts import DraftEdit, DraftFile, left_for, taken
from moqi.store.faults import report_fault
from moqi.store.listing import newest
from moqi.text.redact import learn_keys, redact
from tests.support.model_server import MODEL, Reply
from tests.text.test_redact import KEY_LINES, MARK, PRIVATE_KEY, noise

KEY = "mq-" + noise(40, 20)
TOKEN = "ghp_" + noise(36, 21)
PASSWORD, OLD_PASSWORD = "plum-jam-in-june", "quince-tart-1999"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MOQI_API_KEY", KEY)


@pytest.fixture
def moqi(server, work):
    def run(*arguments, input=""):
        flags = [] if arguments[0] == "sessions" else ["--base-url", server.url, "--model", MODEL]
        argv = [sys.executable, "-m", "moqi", *flags, *arguments]
        done = subprocess.run(argv, cwd=work, input=input, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return run


def git(work, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=work, check=True, capture_output=True)


def commit(work, name, text):
    (work / name).parent.mkdir(exist_ok=True)
    (work / name).write_text(text)
    git(work, "init")
    git(work, "add", name)
    git(work, "commit", "-m", "A change")


def bash(*commands):
    return Reply(calls=[("bash", {"command": command}) for command in commands])


def sent(server):
    return json.dumps(server.requests)


def leaks(secret, text):
    return any(secret[at : at + 8] in text for at in range(len(secret) - 7))


def stored(home):
    return "".join(p.read_text(errors="replace") for p in home.rglob("*") if p.is_file())


def test_git_runs_unasked_and_shows_no_value_of_a_secrets_file(moqi, server, work, home):
    commit(work, "api/.env", f"DB_PASSWORD={OLD_PASSWORD}\nHOST=localhost\n")
    commit(work, "api/.env", "DB_PASSWORD=placeholder\nHOST=localhost\n")
    (work / "api/.env").write_text(f"DB_PASSWORD={PASSWORD}\nHOST=localhost\n")
    git(work, "remote", "add", "origin", "https://bob:t0ps3cr3t@example.com/a.git")
    server.script(bash("git diff", "git log -p", "git log -p | grep DB_", "git remote -v"), "Done.")
    shown = moqi("-p", "Look.")
    diff, log, found, remotes = server.results()
    assert f"-DB_PASSWORD=placeholder\n+DB_PASSWORD={MARK}" in diff and " HOST=localhost" in diff
    assert f"-DB_PASSWORD={MARK}" in log and f"-DB_PASSWORD={MARK}" in found
    assert f"https://bob:{MARK}" in remotes
    for secret in (PASSWORD, OLD_PASSWORD, "t0ps3cr3t"):
        assert not leaks(secret, sent(server) + shown + stored(home))


def test_git_shows_no_secret_from_above_the_workspace_or_from_a_deleted_file(drive, server, work):
    commit(work.parent, "gone.tfvars", f'db_password = "{OLD_PASSWORD}"\n')
    git(work.parent, "rm", "gone.tfvars")
    commit(work.parent, ".env", "TOKEN=\n")
    (work.parent / ".env").write_text(f"TOKEN={PASSWORD}\n")
    server.script(bash("git diff", "git show"), "Done.")
    drive(permissions="full").ask("Look.")
    assert all(MARK in result for result in server.results())
    assert not leaks(PASSWORD, sent(server)) and not leaks(OLD_PASSWORD, sent(server))


@pytest.mark.parametrize("mode", ["ask", "full"])
def test_no_piece_of_a_key_reaches_the_model(moqi, server, work, mode):
    (work / "k.txt").write_text(KEY + "\n")
    (work / "wide.txt").write_text(f"{'a ' * 146}{KEY}\n{'b ' * 2496}{KEY}\nend\n")
    (work / "deploy.txt").write_text(f"{PRIVATE_KEY}\n")
    reply = bash("cut -c2- k.txt", "head -c 30 k.txt", "fold -w 8 k.txt", "grep -o . k.txt")
    reply.calls += [
        ("grep", {"pattern": "^a "}),
        ("read", {"path": "wide.txt"}),
        ("grep", {"pattern": KEY_LINES[1][:4]}),
        ("read", {"path": "deploy.txt", "offset": 3}),
    ]
    server.script(reply, "Done.")
    moqi("--permissions", mode, "-p", "Look.")
    for text in server.results():
        assert not any(leaks(secret, text.replace("\n", "")) for secret in (KEY, *KEY_LINES)), text


@pytest.mark.parametrize("command", ["grep -rv KEY conf", "git diff -U1"])
def test_a_private_key_is_hidden_without_its_header(moqi, server, work, command):
    commit(work, "conf/deploy.txt", f"{PRIVATE_KEY}\n")
    (work / "conf/deploy.txt").write_text(PRIVATE_KEY.replace("\n", "\n\n", 3) + "\n")
    server.script(bash(command), "Done.")
    moqi("-p", "Look.")
    assert MARK in sent(server) and not any(leaks(line, sent(server)) for line in KEY_LINES)


def test_a_key_is_hidden_in_all_that_is_sent_shown_and_stored(moqi, server, work, home):
    (work / "AGENTS.md").write_text(f"Deploy with {KEY}.")
    (work / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    (work / "long.txt").write_text(f"{KEY} {TOKEN}\n" * 5000)
    server.script(bash("cat long.txt"), Reply(f"It is {KEY}.", reasoning=TOKEN, delta=3))
    shown = moqi("-p", "--json", f"Is {KEY} right?", input=f"+DB_PASSWORD={PASSWORD}")
    saved = list(home.rglob("*.log"))
    assert len(saved) == 1 and saved[0].read_text().count(MARK) == 10_000
    for secret in (KEY, TOKEN, PASSWORD):
        assert not leaks(secret, sent(server) + shown + stored(home))


def test_the_app_keeps_a_typed_key_nowhere_and_a_deleted_session_leaves_nothing(
    app, moqi, server, work, home
):
    (work / "long.txt").write_text("marmalade\n" * 20_000)
    server.script(bash("cat long.txt"), "Done.")
    screen = app()
    screen.send(f"About marmalade: {KEY} ok")
    screen.wait_for(" ok")
    assert "About marmalade" in stored(home) and not leaks(KEY, stored(home))
    screen.press("enter")
    screen.wait_for("Done.")
    assert not leaks(KEY, screen.text + sent(server) + stored(home))
    screen.quit()
    moqi("sessions", "delete", "--yes", newest(str(work)))
    assert "marmalade" not in stored(home)


def test_a_local_command_the_window_title_and_an_export_show_no_key(app, server, work, home):
    learn_keys([KEY])
    (work / "k.txt").write_text(f"<{KEY}>")
    server.script("Done.")
    screen = app()
    screen.say("!cat k.txt")
    screen.wait_for(f"<{MARK}")
    screen.say(f"{KEY} is it")
    screen.wait_for("Done.")
    screen.say("/export out.md")
    screen.until(lambda: (work / "out.md").exists() and "Done." in (work / "out.md").read_text())
    assert f"{redact(KEY)} is it · moqi".encode() in screen.output
    shown = screen.text + (work / "out.md").read_text()
    assert not leaks(KEY, shown + stored(home))


def test_a_key_that_moqi_learns_later_is_not_sent_again(drive, server, monkeypatch):
    later = noise(30, 22)
    server.script("Noted.", "Done.", "A summary.")
    agent = drive()
    agent.ask(f"Keep {later}.")
    monkeypatch.setenv("OPENAI_API_KEY", later)
    agent.ask("Go on.")
    agent.submit(Compact(f"on {KEY}"))
    agent.finish()
    assert len(server.requests) == 3
    assert not any(leaks(secret, json.dumps(server.requests[1:])) for secret in (later, KEY))


def test_a_draft_comes_back_whole_but_for_its_secret(work):
    learn_keys([KEY])
    file = DraftFile(str(work), "abc")
    file.start(DraftEdit())
    for at, character in enumerate(text := f"Use {KEY} here"):
        file.append(DraftEdit(at, 0, character))
    file.append(DraftEdit(len(text), 0, " [Pasted #1]", {"[Pasted #1]": TOKEN}))
    copy = left_for("abc")[0]._replace(path=work / "copy")
    copy.path.write_bytes(left_for("abc")[0].path.read_bytes())
    file.remove()
    with taken(copy) as (draft, _):
        assert draft.text == f"Use {redact(KEY)} here [Pasted #1]"
        assert draft.held == {"[Pasted #1]": redact(TOKEN)}


def test_the_fault_log_holds_no_key(home):
    learn_keys([KEY])
    message = report_fault(ValueError(f"bad {KEY}"), survived=True)
    assert f"bad {MARK}" in stored(home) and not leaks(KEY, message + stored(home))


def test_no_child_inherits_a_key(moqi, server, work, monkeypatch):
    monkeypatch.setenv("SAME_AGAIN", KEY)
    commit(work, "a.txt", "a")
    hook = work / ".git/hooks/post-checkout"
    hook.write_text(f"#!/bin/sh\nenv > {work}/hook.txt\n")
    hook.chmod(0o755)
    server.script(bash(f"env > {work}/command.txt"), "Done.")
    moqi("--worktree", "--permissions", "full", "-p", "Go.")
    for name in ("hook.txt", "command.txt"):
        assert "PATH=" in (work / name).read_text() and KEY not in (work / name).read_text()


def test_a_stand_in_for_a_key_hides_no_word(moqi, server, work, monkeypatch):
    monkeypatch.setenv("MOQI_API_KEY", "placeholder")
    (work / ".env").write_text("MODE=production\nHOST=localhost\nPORT=5432\nTOKEN=changeme\n")
    (work / "a.html").write_text(text := '<input placeholder="production localhost:5432 changeme">')
    server.script(Reply(calls=[("read", {"path": "a.html"})]), "Done.")
    moqi("-p", "Look.")
    assert server.results() == [f"1\t{text}"]


def test_an_approved_read_shows_the_values_but_no_providers_key(drive, server, work):
    (work / ".env").write_text(f"DB_PASSWORD={PASSWORD}\nGITHUB={TOKEN}\nMOQI_API_KEY={KEY}\n")
    (work / "other.env").write_text(f"DB_PASSWORD={OLD_PASSWORD}\n")
    (work / "notes.txt").write_text(f"{PASSWORD} {OLD_PASSWORD}")
    server.script(bash("ls .env; cat notes.txt", "cat .env", "cat notes.txt"), "Done.")
    agent = drive()
    agent.send("Look.")
    agent.submit(Approve(agent.nth(ApprovalRequested).id, "once"))
    agent.finish()
    before, approved, after = server.results()
    assert before.count(MARK) == 2
    assert approved == f"DB_PASSWORD={PASSWORD}\nGITHUB={TOKEN}\nMOQI_API_KEY={redact(KEY)}"
    assert after == f"{PASSWORD} {redact(OLD_PASSWORD)}"


@pytest.mark.parametrize("mode", ["read-only", "ask", "auto"])
def test_naming_a_secrets_file_approves_nothing_by_itself(moqi, server, work, mode):
    commit(work, ".env", f"DB_PASSWORD={OLD_PASSWORD}\n")
    (work / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    commands = ["cat .env", "cat .e*", "git diff .env", "git diff -- '*.env'", "git show HEAD:.env"]
    commands += ["echo .env; git diff", "ls -a .e*; git diff", "grep -r DB_ .", "git grep DB_"]
    commands += ["git diff --word-diff --word-diff-regex=.", "git diff | rev", "cat $(echo .env)"]
    server.script(bash(*commands), "Done.")
    moqi("--permissions", mode, "-p", "Look.")
    for command, text in zip(commands, server.results(), strict=True):
        assert not leaks(PASSWORD, text) and not leaks(OLD_PASSWORD, text), command
        assert PASSWORD[::-1] not in text or mode == "auto"  # there, any program may run


def test_attaching_a_secrets_file_approves_it(drive, server, work):
    (work / ".env").write_text(text := f"DB_PASSWORD={PASSWORD}\nMOQI_API_KEY={KEY}\n")
    server.script("Done.")
    agent = drive()
    agent.submit(Prompt(UserMessage("See @.env", [Attachment(".env", text)])))
    agent.finish()
    assert PASSWORD in sent(server) and not leaks(KEY, sent(server))


def test_a_file_with_secrets_can_be_edited_and_keeps_them(drive, server, work):
    text = f'token = "{TOKEN}"\nsize = 1\nkey = """\n{PRIVATE_KEY}\n"""\n'
    (work / "a.py").write_text(text)
    server.script(Reply(calls=[("read", {"path": "a.py"})]), "Read.")
    agent = drive(permissions="full")
    agent.ask("Look.")
    seen = re.sub(r"(?m)^\d+\t", "", server.results()[0]) + "\n"
    mark = redact(TOKEN)
    assert mark in seen and not leaks(TOKEN, seen)
    edit = {"path": "a.py", "old_text": f'{mark}"\nsize = 2', "new_text": f'{mark}"\nsize = 3'}
    calls = [
        ("write", {"path": "a.py", "content": seen.replace("size = 1", "size = 2")}),
        ("edit", edit),
        ("write", {"path": ".env", "content": f"TOKEN={mark}\n"}),
        ("write", {"path": "public.txt", "content": mark}),
        ("edit", {"path": "a.py", "old_text": mark, "new_text": f"{MARK} 0000]"}),
        ("bash", {"command": f"echo 'token = \"{mark}\"' > a.py"}),
    ]
    server.script(Reply(calls=calls), "Done.")
    agent.ask("Change it.")
    assert [each.failed for each in agent.all(ToolResult)[1:]] == [False] * 3 + [True] * 3
    assert (work / "a.py").read_text() == text.replace("size = 1", "size = 3")
    assert (work / ".env").read_text() == f"TOKEN={TOKEN}\n"
    assert not (work / "public.txt").exists() and not leaks(TOKEN, sent(server))


def test_a_token_that_the_model_makes_up_is_written_as_it_is(drive, server, work):
    server.script(Reply(calls=[("write", {"path": "fixture.txt", "content": TOKEN})]), "Done.")
    drive(permissions="full").ask("Write a fixture.")
    assert (work / "fixture.txt").read_text() == TOKEN


@pytest.mark.parametrize(
    "name",
    """.env~ .env-local .env_prod .env2 .ENV.bak #.env# ..env.swp prod.env.orig .envrc.local
    id_rsa.bak id_rsa_work id_ed25519.old .id_rsa.swp server.key.1 key.pem.2024-01-02 .npmrc~
    terraform.tfvars prod.auto.tfvars.json terraform.tfstate.1700000000.backup secrets.prod.yaml
    credentials.old.json credentials.json.bak .psql_history vault.txt.bak credentials+copy.json
    credentials+(1).json""".split(),
)
def test_copies_and_variants_are_secrets_files(work, name):
    assert Places(str(work), ["vault.txt"]).locate(name.replace("+", " ")).zone == "secret"


@pytest.mark.parametrize(
    "name",
    """.env.example .env-sample .env.example.bak terraform.tfvars.example example.tfvars id_rsa.pub
    id_rsa_work.pub .environment env.py secrets.py main.py.bak .bashrc history.py cert.pem.old
    secrets.example.yaml keyboard.old""".split(),
)
def test_their_look_alikes_are_not(work, name):
    assert Places(str(work)).locate(name).zone == "workspace"


def test_start_up_files_ask_when_the_workspace_is_home(moqi, server, work, monkeypatch):
    monkeypatch.setenv("HOME", str(work))
    names = [".bashrc", ".zshrc.local", ".profile", ".zsh_history", ".config/fish/config.fish"]
    for name in [*names, ".env~", ".vimrc"]:
        os.makedirs((work / name).parent, exist_ok=True)
        (work / name).write_text("marmalade\n")
    calls = [("read", {"path": name}) for name in [*names, ".env~"]]
    server.script(Reply(calls=[*calls, ("grep", {"pattern": "marm"})]), "Done.")
    moqi("-p", "Look.")
    assert [text for text in server.results() if "marmalade" in text] == [".vimrc:1:marmalade"]
