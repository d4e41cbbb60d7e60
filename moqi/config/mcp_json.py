"""Reads `.mcp.json` as other clients write it, and gives each server in moqi's own words."""

import json
import re
from collections.abc import Collection
from typing import Any

import msgspec

from moqi.config.tables import Table, as_table
from moqi.host.regex import regex
from moqi.host.toml import with_plain_spaces

_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = regex(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = regex(_STRING + r"|,(?=\s*[]}])")

_LISTS = ("mcpservers", "servers", "mcp", "contextservers")
_SAME_AS = {
    **dict.fromkeys(("serverurl", "httpurl"), "url"),
    **dict.fromkeys(("includetools", "enabledtools"), "tools"),
    **dict.fromkeys(("excludetools", "disabledtools"), "disabled_tools"),
    "environment": "env",
    "transport": "type",
    **dict.fromkeys(("startuptimeout", "startuptimeoutsec"), "startup_timeout"),
    "tooltimeoutsec": "timeout",
    "httpheaders": "headers",
    "auth": "oauth",
}
_OAUTH = {
    "clientid": "client_id",
    "clientsecret": "client_secret",
    "callbackport": "callback_port",
    **dict.fromkeys(("redirecturi", "callbackurl"), "redirect_uri"),
    **dict.fromkeys(("scope", "scopes"), "scopes"),
    "issuer": "issuer",
    "resource": "resource",
}
_REMARKS = ("description", "name", "title", "comment", "note", "schema", "inputs")


def loads_with_comments(text: str) -> object:
    """JSON that may have comments and a last comma. Raises ValueError."""
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    text = _LAST_COMMA.sub(lambda found: found[1] or "", with_plain_spaces(text))
    try:
        return json.loads(text if text.strip() else "{}")
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def server_tables(text: str) -> Table:
    """By name. Raises ValueError."""
    tables = msgspec.convert(loads_with_comments(text), Table)
    if lists := [value for key, value in tables.items() if _plain(key) in _LISTS]:
        lists = [msgspec.convert(each or {}, Table) for each in lists]
        if not any(isinstance(each.get(key), str) for each in lists for key in ("command", "url")):
            tables = {name: table for each in lists for name, table in each.items()}
    return {k: v for k, v in tables.items() if isinstance(v, dict) or not _is_remark(k)}


def translated(table: object, fields: Collection[str]) -> tuple[object, list[str]]:
    """One server's table, and those of its keys that moqi has nothing for."""
    if not isinstance(table, dict):
        return table, []
    known: Table = {}
    unknown = []
    for key, value in table.items():
        name = _SAME_AS.get(_plain(key), _plain(key))
        if name in fields and value is not None:
            known[name] = value
        elif value and not _is_remark(key):
            unknown.append(key)
    command, args = known.get("command"), known.get("args", [])
    if isinstance(command, list) and command and isinstance(args, list):
        known["command"], known["args"] = command[0], [*command[1:], *args]
    if isinstance(args := known.get("args"), list):
        known["args"] = [_as_text(each) for each in args]
    for name in ("env", "headers"):
        if isinstance(pairs := known.get(name), dict):
            known[name] = {k: _as_text(v) for k, v in pairs.items() if v is not None}
    if known.get("tools") == "*":
        del known["tools"]
    written, oauth = as_table(known.pop("oauth", None)), {}
    for key, value in written.items():
        if _plain(key) not in _OAUTH:
            unknown.append(f"oauth.{key}")
        elif value is not None:
            oauth[_OAUTH[_plain(key)]] = value
    if isinstance(scopes := oauth.get("scopes"), str):
        oauth["scopes"] = scopes.split()
    return known | ({"oauth": oauth} if oauth else {}), unknown


def _as_text(value: Any) -> Any:
    """A port or a switch is often written without quotes."""
    return json.dumps(value) if isinstance(value, int | float) else value


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


def _is_remark(key: str) -> bool:
    return key.startswith(("//", "_", "#")) or _plain(key) in _REMARKS
