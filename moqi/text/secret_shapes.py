"""Secrets that are known by their shape: services' tokens, private keys, and logins in URLs.

Each pattern starts with fixed text, and is compiled and run only where that text occurs.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_BODY = "[A-Za-z0-9_-]"
_TOKENS = {
    "sk-": f"{_BODY}{{20,}}",  # OpenAI, Anthropic, OpenRouter, DeepSeek and others
    "k_live_": "[A-Za-z0-9]{16,}",  # Stripe
    "k_test_": "[A-Za-z0-9]{24,}",
    "whsec_": "[A-Za-z0-9]{24,}",
    "gh": "[pousr]_[A-Za-z0-9]{30,}",
    "github_pat_": r"\w{22,}",
    "glpat-": f"{_BODY}{{20,}}",
    "xox": "[abeprs]-[0-9][A-Za-z0-9-]{10,}",  # Slack
    "xapp-": "[0-9]-[A-Za-z0-9-]{20,}",
    "AKIA": "[A-Z0-9]{16}(?![A-Za-z0-9+/])",  # AWS
    "ASIA": "[A-Z0-9]{16}(?![A-Za-z0-9+/])",
    "AIza": f"{_BODY}{{35,39}}(?!{_BODY})",  # Google
    "GOCSPX-": f"{_BODY}{{24,}}",
    "ya29.": f"{_BODY}{{30,}}",
    "hf_": "[A-Za-z0-9]{30,}",
    "gsk_": "[A-Za-z0-9]{40,}",  # Groq
    "xai-": "[A-Za-z0-9]{40,}",
    "npm_": "[A-Za-z0-9]{36,}",
    "pypi-Ag": f"{_BODY}{{40,}}",
    "dop_v1_": "[a-f0-9]{64}",  # DigitalOcean
    "shpat_": "[a-f0-9]{32}",  # Shopify
    "hvs.": f"{_BODY}{{24,}}",  # Vault
    "SG.": rf"{_BODY}{{16,32}}\.{_BODY}{{32,}}",  # SendGrid
    "AGE-SECRET-KEY-1": "[A-Z0-9]{40,}",
    "eyJ": rf"{_BODY}{{10,500}}+\.eyJ{_BODY}{{10,}}+\.{_BODY}{{16,}}",  # a signed JWT
}
# In these the group is the secret. No shell operator fits in one, so hiding it cannot hide a part
# of a command from the person who approves it.
_IN_LOGIN = r"[^\s/?\"'`<>\\(){}\[\]|;&]"
_AFTER_AUTHORIZATION = r"(?i:bearer|basic|token) ([\w.~+/=-]{16,})"
_LABELLED = {
    "://": (
        rf"(?:(?>(?:(?!:){_IN_LOGIN}){{0,200}}):({_IN_LOGIN}{{1,500}})@"
        r"|([\w%.-]{16,500})@)[\w\[]",
        r"hooks\.slack\.com/services/\w+/\w+/(\w{20,})",
        r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})",
    ),
    "oken=": (r"([\w%.~+-]{16,})",),
    "key=": (r"(?:(?<=[?&]key=)|(?<=[?&]apikey=)|(?<=[?&]api[_-]key=))([\w%.~+-]{16,})",),
    "uthorization: ": (_AFTER_AUTHORIZATION,),
    "UTHORIZATION: ": (_AFTER_AUTHORIZATION,),
    "_access_key": (r"""["']? *[=:] *["']?([A-Za-z0-9/+]{40})\b""",),
    "_ACCESS_KEY": (r"""["']? *[=:] *["']?([A-Za-z0-9/+]{40})\b""",),
}
_KEY_HEADER = "PRIVATE KEY"
_KEY_LINE = r"(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/]{3,}+=*"
_LONGEST_GAP = 200  # between two lines of a private key: a header, quotes, or grep's path

STARTS = (*_TOKENS.keys() - {"gh"}, *(f"gh{kind}_" for kind in "pousr"), *_LABELLED)


def shaped_spans(text: str) -> Iterator[Span]:
    for start, rest in _TOKENS.items():
        if start in text:
            yield from _tokens(text, start, rest)
    for start, rests in _LABELLED.items():
        if start in text:
            for rest in rests:
                yield from _labelled(text, start, rest)
    yield from private_key_spans(text)


def has_key_line(text: str) -> bool:
    """Whether some line, or a piece of one, might be from the middle of a private key. A hash in
    hex is not, nor is a path or a name."""
    for found in re.finditer(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{20,77}(?![A-Za-z0-9+/])", text):
        run, capitals = found[0], sum(map(str.isupper, found[0]))
        if run not in (run.lower(), run.upper()) and (len(run) >= 60 or capitals * 4 > len(run)):
            return True
    return False


def open_private_key(text: str) -> int:
    """Where a private key starts that has not ended yet, or -1."""
    start = text.rfind(_KEY_HEADER)
    return text.rfind("-----BEGIN", max(start - 40, 0), start) if start >= 0 else -1


def _tokens(text: str, start: str, rest: str) -> Iterator[Span]:
    for found in re.finditer(re.escape(start) + rest, text):
        from moqi.text.secret_values import looks_random

        at, token = found.start(), found[0]
        if start == "sk-":  # also the end of `task-`, and the start of some CSS classes
            inside_word = re.search(r"(?<!\\)[A-Za-z0-9]\Z", text[max(at - 2, 0) : at])
            if inside_word or not (looks_random(token) or re.search(r"[A-Za-z0-9]{20}", token)):
                continue
        if not re.search("(?i)x{16}", token):
            yield max(at - 1, 0) if start.startswith("k_") else at, found.end()


def _labelled(text: str, start: str, rest: str) -> Iterator[Span]:
    for found in re.finditer(start + rest, text):
        from moqi.text.secret_values import is_stand_in, looks_random

        group = found.lastindex or 0
        is_password = text[found.start(group) - 1] == ":"
        if not is_stand_in(found[group]) if is_password else looks_random(found[group]):
            yield found.span(group)
        user = found.start() + len(start), found.start(group) - 1
        if is_password and user[1] - user[0] >= 16 and looks_random(text[user[0] : user[1]]):
            yield user  # `https://TOKEN:x-oauth-basic@`


def private_key_spans(text: str) -> Iterator[Span]:
    """Line by line, so that the lines after a key keep their numbers."""
    if _KEY_HEADER not in text:
        return
    from moqi.text.secret_values import looks_random

    last = 0
    for header in re.finditer(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----", text):
        last = max(last, header.end())
        for line in re.compile(f"-----END|{_KEY_LINE}").finditer(text, last):
            if line[0] == "-----END" or line.start() - last > _LONGEST_GAP:
                break
            is_last = re.match(
                r"""(?:\\[nr]|[\s"',+-]){1,20}-END""", text[line.end() : line.end() + 30]
            )
            if is_last or len(line[0]) >= 60 or (len(line[0]) >= 16 and looks_random(line[0])):
                last = line.end()
                yield line.span()
