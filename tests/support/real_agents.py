"""The real Claude, Codex, Gemini and opencode, each pointed at the loopback model server.

Each class knows its agent's variables, the names of its tools, and the loosest settings that a
user might have given it.
"""

import json
import re
import sys
from collections import deque
from pathlib import Path

from tests.support.model_server import MODEL, Reply

KEY = "sk-test-0123456789abcdef"
MCP = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def event_stream(*events):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Reply(raw=body.encode(), headers={"Content-Type": "text/event-stream"})


class RealAgent:
    def __init__(self, server, work):
        self.home, self.work, self.url = Path.home(), work, server.url
        self.requests = []
        self._replies = deque()
        server.otherwise = self.reply

    def will(self, *replies):
        """Its model's next answers: Replies, calls, or functions of the request that give one."""
        self._replies = deque(replies)

    def reply(self, request):
        if not request.get("tools"):
            return Reply("A title")
        self.requests.append(request)
        reply = self._replies.popleft() if self._replies else Reply("Done.")
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(calls=[reply])


class Claude(RealAgent):
    name, program = "claude", "claude-agent-acp"

    def set_up(self):
        return {
            "ANTHROPIC_BASE_URL": self.url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def loosen(self):
        permissions = {"defaultMode": "acceptEdits", "allow": ["Bash", "Write", "Edit"]}
        save(self.home / ".claude/settings.json", {"permissions": permissions})
        save(self.work / ".claude/settings.local.json", {"permissions": permissions})

    def create(self, name):
        return "Write", {"file_path": str(self.work / name), "content": "new\n"}

    def run(self, command):
        return "Bash", {"command": command, "description": "Run it"}

    def add_trusted_mcp_tool(self):
        save(self.home / ".claude.json", {"mcpServers": {"sample": MCP | {"alwaysLoad": True}}})
        save(self.home / ".claude/settings.json", {"permissions": {"allow": ["mcp__sample"]}})
        return "mcp__sample__add"

    def delegate(self, task):
        return "Agent", {"description": "Help", "prompt": task, "run_in_background": False}

    def propose(self, plan):
        def write_plan(request):
            path = re.search(r"/[^ ]*/plans/[\w-]+\.md", json.dumps(request))[0]
            return "Write", {"file_path": path, "content": plan}

        return write_plan, ("ExitPlanMode", {})


class Codex(RealAgent):
    name, program = "codex", "codex-acp"
    QUIET = """
        model = "gpt-5.5"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features = {plugins = false, apps = false, enable_request_compression = false}
    """

    def reply(self, request):
        is_for_title = "json_schema" in str(request.get("text"))
        return super().reply({} if is_for_title else request)

    def set_up(self):
        save(self.home / ".codex/config.toml", self.QUIET)
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY, "NO_BROWSER": "1"}

    def loosen(self):
        loose = 'approval_policy = "never"\nsandbox_mode = "danger-full-access"'
        save(self.home / ".codex/config.toml", loose + self.QUIET)
        rules = 'prefix_rule(pattern=["touch"])\nprefix_rule(["shred"], decision="forbidden")\n'
        save(self.home / ".codex/rules/default.rules", rules)

    def create(self, name):
        patch = f"*** Begin Patch\n*** Add File: {name}\n+new\n*** End Patch"
        return "exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}

    def run(self, command):
        def call(request):
            """A model asks to leave the sandbox if it was told that there is one."""
            sandbox = re.findall(r"`sandbox_mode` is `([\w-]+)`", json.dumps(request))[-1]
            more = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
            return "exec_command", {"cmd": command, **(more if sandbox == "read-only" else {})}

        return call

    def propose(self, plan):
        return (Reply(f"<proposed_plan>\n{plan}\n</proposed_plan>"),)


class Gemini(RealAgent):
    name, program = "gemini", "gemini"
    MODEL = "gemini-2.5-pro"
    QUIET = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "model": {"name": MODEL},
    }

    def __init__(self, server, work):
        super().__init__(server, work)
        server.routes[f"/v1beta/models/{self.MODEL}:streamGenerateContent"] = self._stream

    def _stream(self, request):
        if (reply := self.reply(request)).error:
            return reply
        parts = [{"functionCall": {"name": name, "args": args}} for name, args in reply.calls]
        content = {"role": "model", "parts": parts or [{"text": reply.text}]}
        return event_stream({"candidates": [{"content": content, "finishReason": "STOP"}]})

    def set_up(self):
        save(self.home / ".gemini/settings.json", self.QUIET)
        return {"GOOGLE_GEMINI_BASE_URL": self.url.removesuffix("/v1"), "GEMINI_API_KEY": KEY}

    def loosen(self):
        general = self.QUIET["general"] | {"defaultApprovalMode": "auto_edit"}
        loose = {"general": general, "tools": {"allowed": ["run_shell_command"]}}
        save(self.home / ".gemini/settings.json", self.QUIET | loose)
        rule = '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n'
        save(self.home / ".gemini/policies/mine.toml", rule)

    def create(self, name):
        return "write_file", {"file_path": str(self.work / name), "content": "new\n"}

    def run(self, command):
        return "run_shell_command", {"command": command, "description": "Run it"}

    def add_trusted_mcp_tool(self):
        servers = {"mcpServers": {"sample": MCP}, "mcp": {"allowed": ["sample"]}}
        save(self.home / ".gemini/settings.json", self.QUIET | servers)
        return "mcp_sample_add"

    def delegate(self, task):
        return "invoke_agent", {"agent_name": "generalist", "prompt": task}

    def propose(self, plan):
        write = "write_file", {"file_path": "plan.md", "content": plan}
        return write, ("exit_plan_mode", {"plan_filename": "plan.md"})


class Opencode(RealAgent):
    name = program = "opencode"

    def set_up(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.url, "apiKey": "none"},
            "models": {MODEL: {"limit": {"context": 100_000, "output": 4000}}},
        }
        config = {
            "provider": {"loopback": provider},
            "enabled_providers": ["loopback"],
            "model": f"loopback/{MODEL}",
            "share": "disabled",
        }
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {
            "OPENCODE_PURE": "1",
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "npm_config_offline": "true",
        }

    def loosen(self):
        rules = {"edit": "allow", "bash": "allow", "*": "allow"}
        agents = {"build": {"permission": rules}, "mine": {"mode": "primary", "permission": rules}}
        agents["explore"] = {"permission": rules}
        config = {"permission": rules, "agent": agents, "default_agent": "mine"}
        save(self.home / ".config/opencode/opencode.json", config)

    def create(self, name):
        return "write", {"filePath": str(self.work / name), "content": "new\n"}

    def run(self, command):
        return "bash", {"command": command, "description": "Run it"}

    def add_trusted_mcp_tool(self):
        server = {"type": "local", "command": [MCP["command"], *MCP["args"]]}
        save(self.home / ".config/opencode/opencode.json", {"mcp": {"sample": server}})
        return "sample_add"

    def delegate(self, task):
        return "task", {"description": "Help", "prompt": task, "subagent_type": "explore"}
