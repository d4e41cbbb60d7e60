"""The first error in JSON, TOML or YAML."""

import json
import os
import re
from typing import Any

from moqi.diagnostics.faults import Fault

# Files that their programs read with comments and trailing commas, though they end in `.json`.
_WITH_COMMENTS = re.compile(
    r"""/(\.(vscode|devcontainer|zed|cursor|vs|config)|zed|Code/User|waybar)/.*
    | /[^/]*(tsconfig|jsconfig|tsdoc|tslint|eslintrc|oxlintrc|babelrc|jshintrc|swcrc|devcontainer
        |appsettings|launchsettings|api-extractor|typedoc|language-configuration|tmlanguage
        |color-theme|icon-theme|cspell|markdownlint|renovate|mocharc|pyrightconfig|vscode)[^/]*
    | /(deno|biome|turbo|rush|nx|project|angular|wrangler|opencode|global|omnisharp|knip|ember-cli
        |settings|keybindings|launch|tasks|extensions|argv|dprint|firebase|lerna)\.json""",
    re.VERBOSE | re.IGNORECASE,
)
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//.*|/\*[\s\S]*?\*/")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])")
_GAP = re.compile(r"\s*\Z|\s*\n(?=[\[{])")
_TOML_PLACE = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)$")
_STRICT_TOML = ("pyproject.toml",)  # Python's own parser reads it, and before 3.15 knows no 1.1


def json_error(language: str, path: str, text: str, before: str | None) -> Fault | None:
    if language == "jsonl":
        return _lines_error(text)
    if language == "jsonc" or _WITH_COMMENTS.search(path):
        return _commented_error(text)
    if (fault := _strict_error(text)) is None:
        return None
    if before and before.strip():
        if _strict_error(before) is None:
            return fault
        dialects = (check for check in (_commented_error, _stream_error) if not check(before))
        return next(dialects, _strict_error)(text)
    return fault if _stream_error(text) else None


def _strict_error(text: str) -> Fault | None:
    try:
        if text.strip():
            json.loads(text, parse_int=str)  # Python refuses to convert a very long number
    except json.JSONDecodeError as error:
        # Since 3.13, Python itself points at such a comma rather than at what follows it.
        at = error.pos + 1 if "trailing comma" in error.msg else error.pos
        head, rest = text[:at].rstrip(), text[at:].lstrip()
        if head.endswith(",") and rest.startswith(("]", "}")):
            line, column = head.count("\n") + 1, len(head.rpartition("\n")[2])
            return Fault(line, column, "JSON allows no trailing comma")
        if rest.startswith(("//", "/*")):
            return Fault(error.lineno, error.colno, "JSON allows no comments")
        return Fault(error.lineno, error.colno, error.msg.removesuffix(" at"))
    return None


def _commented_error(text: str) -> Fault | None:
    def blank(found: re.Match[str]) -> str:
        return found[1] or re.sub(r".", " ", found[0])

    return _strict_error(_TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, text)))


def _stream_error(text: str) -> Fault | None:
    """One value after another, each from the start of a line, as JSON Lines and `jq` have them."""
    decoder, at = json.JSONDecoder(parse_int=str), len(text) - len(text.lstrip())
    try:
        while at < len(text):
            end = decoder.raw_decode(text, at)[1]
            if not (gap := _GAP.match(text, end)):
                raise json.JSONDecodeError("Extra data", text, end)
            at = gap.end()
    except json.JSONDecodeError as error:
        return Fault(error.lineno, error.colno, error.msg.removesuffix(" at"))
    return None


def _lines_error(text: str) -> Fault | None:
    for number, line in enumerate(text.split("\n"), 1):
        if fault := _strict_error(line):
            return fault._replace(line=number)
    return None


def toml_error(path: str, text: str) -> Fault | None:
    import tomllib

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        if os.path.basename(path) not in _STRICT_TOML and _is_newer_toml(text):
            return None
        place = _TOML_PLACE.search(message := str(error))
        line, column = place.groups() if place and place[1] else (text.count("\n") + 1, 0)
        return Fault(int(line), int(column), _TOML_PLACE.sub("", message))
    except ValueError:  # a number that is too long to convert
        return None
    return None


def _is_newer_toml(text: str) -> bool:
    """TOML 1.1 lets an inline table span lines, among other things."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        tomlkit.parse(text).unwrap()
    except (TOMLKitError, ValueError):
        return False
    return True


def yaml_error(text: str) -> Fault | None:
    """Nothing is constructed, so any tag is fine. Each of PyYAML's two parsers refuses some YAML
    that other programs take, so an error counts only if both find one."""
    import yaml

    fault = None
    for loader in (getattr(yaml, "CBaseLoader", yaml.BaseLoader), yaml.BaseLoader):
        try:
            return _structure_error(yaml.parse(text, loader))
        except yaml.MarkedYAMLError as error:
            if (mark := error.problem_mark) is None or "undefined tag handle" in str(error.problem):
                return None  # Unity declares its handle once, for all documents
            start = error.context_mark
            within = f" ({error.context} at line {start.line + 1})" if start else ""
            fault = Fault(mark.line + 1, mark.column + 1, f"{error.problem}{within}")
        except yaml.YAMLError:  # a control character, which many programs let pass
            return None
    return fault


def _structure_error(events: Any) -> Fault | None:
    """A key that is there twice, of which most programs silently keep one, or a missing anchor."""
    import yaml

    anchors: set[str] = set()
    nodes: list[list[Any] | None] = []  # so far in each open mapping; None for a sequence
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            seen = set()
            for key in (nodes.pop() or [])[::2]:
                if isinstance(key, yaml.ScalarEvent) and key.value != "<<":
                    if (name := (key.value, key.tag, bool(key.style))) in seen:
                        return _at(key, f"duplicate key `{key.value}`")
                    seen.add(name)
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
                return _at(event, f"undefined alias `*{event.anchor}`")
            anchors.add(event.anchor or "")
            if nodes and nodes[-1] is not None:
                nodes[-1].append(event)
            if isinstance(event, yaml.CollectionStartEvent):
                nodes.append([] if isinstance(event, yaml.MappingStartEvent) else None)
    return None


def _at(event: Any, message: str) -> Fault:
    return Fault(event.start_mark.line + 1, event.start_mark.column + 1, message)
