"""Sound input for each parser, to be damaged."""

import json
from pathlib import Path


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records).encode()


_AT = {"timestamp": "2026-05-01T10:00:00.000Z"}
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501


def _text(text, kind="text"):
    return {"type": kind, "text": text}


def _chained(own, parent, *nodes):
    links = ({own: str(n), parent: str(n - 1) if n else None} for n in range(len(nodes)))
    return [link | _AT | node for link, node in zip(links, nodes, strict=True)]


def _pi(role, content, **more):
    return {"type": "message", "message": {"role": role, "content": content, **more}}


def _claude(role, *content, **more):
    message = {"id": "m", "role": role, "content": list(content), "usage": {"input_tokens": 5}}
    return {"type": role, "sessionId": "s", "cwd": "/project", "message": message, **more}


def _codex(kind, **payload):
    return {"type": kind, "payload": payload} | _AT


def _item(kind, **fields):
    return _codex("response_item", type=kind, **fields)


_EDIT = {"path": "a", "edits": [{"oldText": "old", "newText": "new"}]}
_PATCH = "*** Begin Patch\n*** Update File: a\n@@\n-old\n+new\n*** End Patch"
_HUNK = {"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1, "lines": ["-old", "+new"]}
LOGS = [
    lines(
        {"type": "session", "version": 3, "cwd": "/project"} | _AT,
        *_chained(
            *("id", "parentId"),
            _pi("user", [_text("Go"), {"type": "image", "data": PNG, "mimeType": "image/png"}]),
            _pi(
                "assistant",
                [{"type": "toolCall", "id": "a", "name": "edit", "arguments": _EDIT}],
                usage={"input": 5, "output": 2, "cost": {"total": 0.1}},
                stopReason="toolUse",
            ),
            _pi("toolResult", [_text("Done")], toolCallId="a", details={"diff": "-1 old\n+1 new"}),
            _pi("bashExecution", "", command="ls", output="a", exitCode=0),
            _pi("assistant", [{"type": "thinking", "thinking": "Hm"}, _text("**Ok**")]),
            {"type": "compaction", "summary": "Gist", "firstKeptEntryId": "4", "tokensBefore": 9},
            {"type": "session_info", "name": "A title"},
        ),
    ),
    lines(
        *_chained(
            *("uuid", "parentUuid"),
            _claude(
                "user", _text("<command-name>/go</command-name><command-args>a</command-args>")
            ),
            _claude(
                "assistant",
                {"type": "tool_use", "id": "a", "name": "Edit", "input": {"file_path": "a"}},
                {"type": "tool_use", "id": "b", "name": "Bash", "input": {"command": "make"}},
            ),
            _claude(
                "user",
                {"type": "tool_result", "tool_use_id": "a", "content": "Done"},
                toolUseResult={"filePath": "a", "structuredPatch": [_HUNK]},
            ),
            _claude("user", {"type": "tool_result", "tool_use_id": "b", "content": "Exit code 2"}),
            _claude("assistant", _text("Ok")),
            _claude("user", _text("<system-reminder>Be good</system-reminder>Again")),
            _claude("user", _text("Gist"), isCompactSummary=True),
        )
    ),
    lines(
        _codex("session_meta", cwd="/project", id="t"),
        _item("message", role="user", content=[_text("Go", "input_text")]),
        _item("function_call", name="exec_command", call_id="a", arguments='{"cmd": "make"}'),
        _item(
            "function_call_output", call_id="a", output="Process exited with code 2\nOutput:\nNo"
        ),
        _item("custom_tool_call", name="apply_patch", call_id="b", input=_PATCH),
        _item("custom_tool_call_output", call_id="b", output='{"metadata": {"exit_code": 0}}'),
        _item("message", role="assistant", content=[_text("Ok", "output_text")]),
        _codex("event_msg", type="token_count", info={"last_token_usage": {"input_tokens": 5}}),
        _item("message", role="user", content=[_text("Wrong", "input_text")]),
        _codex("event_msg", type="thread_rolled_back", num_turns=1),
        _codex("compacted", message="Gist", replacement_history=[]),
    ),
    (Path(__file__).parents[1] / "store/samples/format-1.jsonl").read_bytes(),
]

FORMULAS = [
    rb"$$\sum_{i=1}^{n} \frac{\sqrt[3]{x_i^2}}{\left( \alpha + \hat{b} \right)} \text{ if } x$$",
    rb"\[ \begin{pmatrix} a & \mathbf{b} \\ \binom{n}{k} & \overline{d} \end{pmatrix} \]",
    rb"So $f'(x) \le \lim_{h \to 0} \mathbb{R}$ and \(\begin{cases} 1 & x \\ 0 \end{cases}\)",
]

HOOK_OUTPUT = [
    lines({"decision": "block", "reason": "No", "continue": False, "stopReason": "Stop"}),
    lines({"hookSpecificOutput": {"permissionDecision": "deny", "additionalContext": "More"}}),
    b"bash: line 1: jq: command not found\nbash: -c: line 2: syntax error\n",
]

_SERVERS = {
    "a": {"command": ["run", "-x"], "args": ["${HOME}", 1], "env": {"A": "${B:-c}"}, "cwd": "~"},
    "b": {
        "url": "http://127.0.0.1:9/mcp?key=${secret:KEY}",
        "headers": {"Authorization": "Bearer ${input:token}"},
        "oauth": {"clientId": "c", "scopes": "a b", "callbackPort": 8123},
        "includeTools": ["get_*"],
        "timeout": 5,
    },
    "c": {"command": ["run"], "args": 7},  # wrong, which must cost only this server
    "d": {"type": "http", "url": "http://user@127.0.0.1:9/mcp"},
}
MCP_FILES = [
    lines({"mcpServers": _SERVERS, "projects": {"/project": {"mcpServers": _SERVERS}}}),
    b'/* mine */ {"servers": {"a": {"command": "run", "args": ["x",],}}, // the end\n}',
    b'[mcp_servers.a]\ncommand = "run"\nargs = ["x"]\nenv = { A = "b" }\ntool_timeout_sec = 5\n'
    b'[mcp_servers.b]\nurl = "http://127.0.0.1:9"\nbearer_token_env_var = "KEY"\n'
    b'env_http_headers = { X = "Y" }\n',
]

_TOOL = {"name": "a", "inputSchema": {"type": "object", "properties": {"b": {"type": "string"}}}}
_BLOCKS = [
    _text("Hi"),
    {"type": "image", "data": PNG, "mimeType": "image/png"},
    {"type": "resource", "resource": {"uri": "file:///a", "text": "b"}},
]
MCP_METHODS = ("initialize", "tools/list", "tools/call", "prompts/list")
MCP_ANSWERS = [
    lines({"jsonrpc": "2.0", "id": number, "result": result})
    for number, result in enumerate(
        [
            {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": {}},
            {"tools": [_TOOL], "nextCursor": "c"},
            {"content": _BLOCKS, "structuredContent": {"a": 1}, "isError": False},
            {"prompts": [{"name": "p", "arguments": [{"name": "a", "required": True}]}]},
        ],
        1,
    )
]

DOCUMENTS = [
    b"---\nname: aide\ndescription: Looks. Examples: <example>a</example>\nmodel: inherit\n"
    b"tools: Read, Grep, Bash(git diff:*), mcp__a__*\ndisallowedTools: [Write]\nmaxTurns: 5\n"
    b"effort: high\npermissionMode: plan\nskills:\n  - pdf\nbackground: yes\n---\n# Title\nBody\n",
    b"---\ndescription: >\n  Two\n  lines\nargument-hint: '[a] [b]'\narguments: [file, rest]\n"
    b"allowed-tools: Bash(git add:*)\ncontext: fork\nnext:\n  - run: /review $1\n    label: On\n"
    b"---\nDo $1 for $5.00, ${2:-this}, ${@:2:1} `$3` $ARGUMENTS[0] $file and $ARGUMENTS\n",
]

VARIANT_HOOKS = [
    b'[[hooks]]\non = "after_edit"\nmatch = "*.{py,md}"\nrun = "fmt {file}"\ntimeout = 5\n\n'
    b'[[hooks]]\non = "before_call"\nmatch = ["bash", "mcp__*"]\nrun = "./guard"\n'
]

_OUTPUTS = [
    {"output_type": "stream", "name": "stdout", "text": ["a\n"]},
    {"output_type": "display_data", "data": {"image/png": PNG, "text/html": ["<b>a</b>"]}},
    {"output_type": "error", "ename": "E", "evalue": "v", "traceback": ["\x1b[31mat\x1b[0m"]},
]
_CELLS = [
    {"cell_type": "markdown", "id": "a", "metadata": {}, "source": ["# Title\n", "text"]},
    {"cell_type": "code", "id": "b", "execution_count": 1, "outputs": _OUTPUTS, "source": "x = 1"},
]
_NOTEBOOK = {"cells": _CELLS, "metadata": {"language_info": {"name": "python"}}, "nbformat": 4}
NOTEBOOKS = [lines(_NOTEBOOK | {"nbformat_minor": 5}), json.dumps(_NOTEBOOK, indent=1).encode()]

OUTPUT = [
    b"tests/a.py::test_1 PASSED [ 10%]\n\x1b[31mFAILED\x1b[0m tests/a.py::test_2 - assert 1 == 2\n"
    b'Traceback (most recent call last):\n  File "a.py", line 3, in f\nValueError: no\n'
    b"2026-05-01T10:00:00Z warning: unused `x` at src/a.rs:3:5\r 50% [==>  ] 1.2 MB/s\n"
    b"    at Object.<anonymous> (/a/b.js:1:2)\n=== 1 failed, 9 passed in 0.12s ===\n"
]

SOURCES = [b"def f(a):\n    return a + 1\n\n" * 4 + b"last", "一\r\n二\r\n".encode("utf-16")]

_FOUND = [{"range": {"start": {"line": 0, "character": 2}}, "message": "bad", "severity": 1}]
_PUSHED = {"uri": "file:///project/a.x", "version": 1, "diagnostics": _FOUND}
LSP_MESSAGES = [
    lines(
        {"id": 1, "result": {"capabilities": {}, "serverInfo": {"name": "x"}}},
        {"id": "a", "method": "workspace/configuration", "params": {"items": [{"section": "a.b"}]}},
        {"id": "b", "method": "client/registerCapability", "params": {"registrations": [{}]}},
        {"method": "experimental/serverStatus", "params": {"quiescent": True, "health": "ok"}},
        {"method": "textDocument/publishDiagnostics", "params": _PUSHED},
    )
]

TERMINAL_REPLIES = [
    *(b"\x1bP>|XTerm(390)\x1b\\", b"\x1bP>|kitty(0.41.1)\x1b\\", b"\x1b[?62;4;22c", b"\x1b[?0u"),
    *(b"\x1b]11;rgb:ffff/ffff/ffff\x1b\\", b"\x1b]10;rgb:00/00/00\x07", b"\x1b[?2026;2$y"),
    *(b"\x1b[6;16;8t", b"\x1b[4;480;800t", b"\x1b[48;30;100;480;800t", b"\x1b[>4;2m"),
    *(b"\x1bP1$r0;4:3m\x1b\\", b"\x1bP1+r524742=38\x1b\\", b"\x1b[12;1R", b"\x1b[?997;1n"),
]
