"""A hook, an MCP server or a web page that hangs, floods or dies costs one call. The session goes
on, the model is told little, and nothing is left. Language servers are in `tests/diagnostics`."""

import asyncio
import contextlib
import json
import sys

import psutil
import pytest

from moqi.protocol.messages import ToolResult
from tests.endurance.leftovers import assert_all_end, running
from tests.endurance.sizes import patient, size
from tests.support import odd_mcp_server
from tests.support.browsing import AS_THE_WEB, chromium, site  # noqa: F401
from tests.support.driver import drivers, sent
from tests.support.editing import configure
from tests.support.model_server import Reply
from tests.support.networked import working

pytestmark = patient
MOST_TOLD = 100_000  # characters


PROGRAMS = {
    "hangs": "sleep 600 & trap '' TERM; sleep 600",
    "stops": "kill -STOP $$",
    "dies": "sleep 600 & printf '{\"'; kill -KILL $$",
    "floods with lines": "yes",
    "floods with messages": 'yes \'{"jsonrpc": "2.0", "method": "notifications/message"}\'',
    "floods with requests": 'yes \'{"jsonrpc": "2.0", "id": "a", "method": "ping"}\'',
    "floods with one line": "cat /dev/zero",
    "floods with noise": "cat /dev/urandom >&2",
}


def goes_on(server, work, call):
    """Gives the call's result."""
    server.script(Reply(calls=[call]), "First.", "Second.")
    with drivers(server, work) as drive:
        agent = drive(permissions="full")
        assert [agent.ask(text).outcome for text in ("go", "go on")] == ["done", "done"]
    assert len(sent(server.requests[-1])) < MOST_TOLD
    assert_all_end()
    return agent.all(ToolResult)[0]


@pytest.mark.parametrize("case", size(["dies"], PROGRAMS))
@pytest.mark.parametrize("moment", ["before_call", *size([], ["after_edit", "turn_end"])])
def test_a_hook(server, work, home, moment, case):
    script = PROGRAMS[case]
    configure(home, f'[[hooks]]\non = "{moment}"\nrun = {json.dumps(script)}\ntimeout = 0.3\n')
    result = goes_on(server, work, ("write", {"path": "a", "content": "text"}))
    assert result.failed == (moment == "before_call") == (not (work / "a").exists())


@pytest.mark.parametrize("case", size(["floods with lines"], PROGRAMS))
def test_an_mcp_server_in_the_middle_of_a_call(server, work, home, case):
    """Its sound half answers until the call, and its other half then takes over the pipes."""
    sound = f"{sys.executable} -P {odd_mcp_server.__file__}"
    until_the_call = 'while read -r m; do case $m in *tools/call*) break;; esac; echo "$m"; done'
    args = ["-c", f"{until_the_call} | {sound}; {PROGRAMS[case]}"]
    table = f'command = "sh"\nargs = {json.dumps(args)}\nenv.ANSWERS = "{{}}"\ntimeout = 0.5\n'
    configure(home, f"[tools]\nmcp_wait = 60\n[mcp.odd]\n{table}")
    result = goes_on(server, work, ("mcp__odd__say", {}))
    assert result.failed and "nknown tool" not in result.text, result.text
    print(result.text)


PAGES = {
    "hangs": "for (;;) {}",
    "hangs later": "setTimeout(() => { for (;;) {} }, 300)",
    "floods the console": "setInterval(() => { for (n = 999; n--;) console.error(Array(999)) })",
    "floods with requests": "setInterval(() => { for (let n = 99; n--;) fetch('/' + n) })",
    "floods with dialogs": "for (;;) alert('x')",
    "floods with tabs": "setInterval(() => open('/fine'), 20)",
    "floods with elements": "document.write('<p><a href=/fine>x</a>'.repeat(50000))",
    "reloads for ever": "location.reload()",
    "dies": "for (const all = [];;) all.push(new Array(1e6).fill(1.5))",
}
KILLED = {
    "page killed": "--type=renderer",
    "killed": "--remote-debug",
    "driver killed": "run-driver",
}


@pytest.mark.usefixtures("chromium")
@pytest.mark.parametrize("case", size(["killed"], [*PAGES, *KILLED]))
def test_a_page_or_its_browser(server, work, home, case, monkeypatch):
    def kill():
        own = psutil.Process().children(recursive=True)
        found = [each for each in own if KILLED[case] in " ".join(each.cmdline())]
        assert found
        for each in found:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()

    async def browse(url):
        async with working(server, work, permissions="full") as user:
            told = [await user.call("browser", action="open", url=url)]
            if case in KILLED:
                kill()
            told += [await user.call("browser", action=each) for each in ("snapshot", "close")]
            for _ in range(3):  # the first may be the one that finds the page gone
                told.append(await user.call("browser", action="open", url=f"{url}/fine"))
                if "All is well" in told[-1]:
                    return told, running()
            raise AssertionError(told)

    if case in PAGES:
        monkeypatch.setattr("moqi.tools.browser.call.SECONDS", 15)
    configure(home, AS_THE_WEB)
    with site({"/": f"Hello<script>{PAGES.get(case, '')}</script>", "/fine": "All is well"}) as web:
        told, family = asyncio.run(browse(web.url))
    assert max(map(len, told)) < MOST_TOLD
    assert_all_end(family)
    print([each[:150] for each in told])
