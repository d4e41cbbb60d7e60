import asyncio
import json
import random
import string
import threading

import pytest

from moqi.text import redact as redacting
from moqi.text.redact import (
    RedactedStream,
    Redactor,
    is_known,
    known,
    learn_keys,
    redact,
    search_ahead,
)
from moqi.text.secret_values import secrets_in_file

MARK = "[key hidden by moqi"


def noise(length, seed=0, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(letters, k=length))


KEY = "sk-ant-api03-" + noise(60)
KEY_LINES = [noise(64, seed) for seed in range(1, 5)] + ["q3Zx9w=="]
PRIVATE_KEY = "\n".join(
    ["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"]
)


def learn_file(text, **how):
    for secret in secrets_in_file(text, **how):
        known.add(*secret)


@pytest.mark.parametrize(
    "token",
    [
        "ghp_" + noise(36),
        "github_pat_" + noise(22) + "_" + noise(59),
        "glpat-" + noise(20),
        "sk-proj-" + noise(48),
        "sk-" + noise(32, letters="0123456789abcdef"),
        "sk_live_" + noise(24),
        "xoxb-123456789012-1234567890123-" + noise(24),
        "AKIA" + noise(16, letters=string.ascii_uppercase + "234567"),
        "AIza" + noise(35),
        "hf_" + noise(34),
        "npm_" + noise(36),
        f"eyJ{noise(30)}.eyJ{noise(40)}.{noise(43)}",
    ],
)
def test_a_well_known_token_is_hidden_wherever_it_stands(token):
    for before, after in [
        ("", ""),
        ('x = "', '"\n'),
        ("-", " "),
        ("密钥是", "。"),
        ("a\\n", "\\n"),
    ]:
        hidden = redact(before + token + after)
        assert hidden.startswith(before + MARK) and hidden.endswith("]" + after)
        assert redact(hidden) == hidden


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("origin\thttps://bob:{}@example.com/a.git (fetch)", "hunter2"),
        ("postgres://app:{}@db:5432/shop", "p@ss$W0rd!"),
        ("redis://:{}@cache", "swordfish"),
        ("https://{}@example.com/a.git", noise(40, letters="0123456789abcdef")),
        ("https://{}:x-oauth-basic@example.com/a.git", noise(40)),
        ("https://example.com/feed?private_token={}&page=2", noise(20)),
        ("https://example.com/feed?page=2&api_key={}", noise(20)),
        ("extraheader = AUTHORIZATION: basic {}", noise(40)),
        ("aws_secret_access_key = {}", noise(40)),
    ],
)
def test_a_credential_is_hidden_and_what_is_around_it_stays(text, secret):
    hidden = redact(text.format(secret))
    before, after = text.split("{}")
    assert secret not in hidden and hidden.startswith(before + MARK) and hidden.endswith(after[-8:])


@pytest.mark.parametrize(
    "text",
    [
        "ssh://git@example.com:22/a.git http://localhost:3000/@me https://a.example:8080?to=b@c.d",
        "postgres://postgres:postgres@localhost https://user:password@host ftp://u:${PASS}@host",
        'f"https://{user}:{password}@{host}" https://user:<token>@host mysql://%s:%s@%s',
        "task-runner-configuration-for-everything .sk-folding-cube-animation-delay",
        "ghp_" + "x" * 36 + " sk-your-api-key-goes-right-here token=request.session.csrf_token",
        'if line == "-----BEGIN PRIVATE KEY-----":\n    return loadPrivateKeyFromString(line)',
        f"commit {noise(40, letters='0123456789abcdef')} sha512-{noise(86)}==",
        "echo https://a:$(reboot)@b https://a:b;reboot;@c",
    ],
)
def test_what_only_resembles_a_secret_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "value",
    "placeholder PLACEHOLDER localhost production changeme not-needed lm-studio sk-no-key-required "
    "your-api-key-here YOUR_API_KEY dummy-key xxxxxxxxxxxx 12345678 development something".split(),
)
def test_an_ordinary_word_is_no_key(value):
    learn_keys([value])
    learn_file(f"API_KEY={value}\n")
    assert redact(f'<input {value}="Name">') == f'<input {value}="Name">'


def test_the_ordinary_values_of_a_secrets_file_stay():
    text = (
        "DEBUG=true\nHOST=localhost\nPORT=5432\nNODE_ENV=production\nREGION=us-east-1\n"
        "MODEL=gpt-4o-mini\nAPI_URL=https://api.example.com/v1\nTOKEN_TTL=3600\nAUTHOR=Ada Byron\n"
        "KEY_PATH=/etc/ssl/server.key\nAUTH_PROVIDER=google-oauth2\nTZ=America/New_York\n"
        "DB_PASSWORD=postgres\nSECRET_KEY=${OTHER}\nUSE_TOKEN=false\nMAX_TOKENS=100000\n"
        "DB=shop_development\nMAIL=ada1815@example.com\nLLM=Qwen/Qwen2.5-Coder-7B-Instruct\n"
        "PRIMARY_KEY=user_id\nTOKEN_LIFETIME=86400s\nBYPASS_HOSTS=a.example.com\nAUTH=basic\n"
        'ami = "ami-0c55b159cbfafe1f0"\nkey_name = "deploy-key"\nTOKENIZER=cl100k_base\n'
    )
    learn_file(text)
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("DB_PASSWORD={}\r\n", "correct-horse-battery"),
        ('export API_TOKEN="{}" # mine\n', "real value 42"),
        ("PASSPHRASE={}\n", "open the pod bay doors"),
        ("# OLD_SECRET='{}'\n", "hunter2"),
        ("WHATEVER={}\n", noise(24)),
        ('{{"a": {{"clientSecret": "{}", "b": 1}}}}', "s3cr3t-value"),
        ("db:\n  password: {}\n", "tr0ub4dor&3"),
        ('db_password = "{}"\n', "terra-firma-99"),
        ("DATABASE_URL=postgres://app:{}@db/shop\n", "pg-pass-2024"),
        ("CONNECTION=Server=db;User Id=sa;Password={};\n", "Sql-Server-77"),
        ("machine example.com login bob password {}\n", "net-rc-1234"),
        ("db:5432:shop:bob:{}\n", "pg-pass-2024"),
        ("//registry.example.com/:_authToken={}\n", noise(20)),
        ("{}\n", noise(30)),
    ],
)
def test_a_value_of_a_secrets_file_is_hidden_everywhere(text, secret):
    learn_file(text.format(secret))
    assert redact(f"<{secret}>").startswith(f"<{MARK}")
    assert secret[-4:] not in redact(text.format(secret))


def test_a_password_that_is_a_word_is_hidden_only_after_its_name():
    learn_file("DB_PASSWORD=swordfish\n")
    assert redact("+DB_PASSWORD=swordfish").startswith(f"+DB_PASSWORD={MARK}")
    assert redact("grilled swordfish") == "grilled swordfish"


def test_a_value_that_may_be_a_secret_is_hidden_only_after_its_name():
    learn_file("SIGNING=blue-falcon-42\n")
    learn_file("bank: open sesame\nthe safe is behind the clock\n", prose=True)
    for line in ("+SIGNING=blue-falcon-42", "+bank: open sesame", "+the safe is behind the clock"):
        assert redact(line).endswith("]")
    assert redact("blue-falcon-42") == "blue-falcon-42"


def test_a_private_key_is_hidden_line_by_line():
    diff = "".join(f"+{line}\n" for line in PRIVATE_KEY.split("\n"))
    for text in (PRIVATE_KEY, json.dumps(PRIVATE_KEY), diff, PRIVATE_KEY[:200]):
        hidden = redact(text)
        assert not any(line[:8] in hidden for line in KEY_LINES)
        assert hidden.count("\n") == text.count("\n") and "BEGIN RSA" in hidden


def test_every_piece_of_a_key_is_hidden():
    learn_keys([KEY])
    rng = random.Random(1)
    for _ in range(500):
        start = rng.randrange(13, len(KEY) - 10)
        piece, padding = KEY[start : start + rng.randrange(10, 40)], " " * rng.randrange(7)
        assert redact(padding + piece) == f"{padding}{MARK}]"
    assert redact("Keys start with sk-ant-api03-.") == "Keys start with sk-ant-api03-."


@pytest.mark.parametrize("width", [1, 3, 8, 20])
def test_a_key_that_is_folded_is_hidden(width):
    learn_keys([KEY])
    folded = "\n".join(KEY[at : at + width] for at in range(0, len(KEY), width))
    assert (
        redact(f"one\n{folded}\ntwo") == "one\n" + f"{MARK}]\n" * (folded.count("\n") + 1) + "two"
    )


def test_a_stream_hides_what_the_whole_text_would_however_it_is_split():
    learn_keys([KEY, "hush-hush-1234"])
    token = "ghp_" + noise(36, 9)
    text = f"Use {KEY}, 或者{token}。\n{PRIVATE_KEY}\nhttps://a:hunter2@b and hush-hush-1234"
    rng = random.Random(2)
    for _ in range(60):
        stream, at, given = RedactedStream(Redactor()), 0, ""
        while at < len(text):
            given += stream.add(text[at : (at := at + rng.choice([1, 2, 3, 7, 40]))])
        given += stream.end()
        for secret in (KEY[13:], token[4:], *KEY_LINES, "hunter2", "hush-1234"):
            assert not any(secret[at : at + 5] in given for at in range(len(secret) - 4))
        assert given.count(MARK) == redact(text).count(MARK)


def test_a_stream_holds_no_ordinary_text_back():
    learn_keys([KEY])
    stream = RedactedStream(Redactor())
    for part in ["Thanks", " for", " that", " 你好", " high", "light.\n"]:
        assert stream.add(part) == part


def test_an_approval_never_shows_a_providers_key():
    learn_keys([KEY])
    redactor, text = Redactor(), f"{KEY} ghp_{noise(36, 9)}"
    redactor.approve(text)
    assert redactor(text) == f"{redact(KEY)} ghp_{noise(36, 9)}"


def test_a_huge_text_is_searched_once_and_off_the_loop(monkeypatch):
    def spans(text):
        threads.append(threading.current_thread())
        return shaped_spans(text)

    threads, shaped_spans = [], redacting.shaped_spans
    monkeypatch.setattr(redacting, "shaped_spans", spans)
    key = "sk-" + noise(40, seed=77)
    asyncio.run(search_ahead([text := "word " * 50_000 + key]))
    assert not is_known(key)  # or a key that the model made up would count as a real one
    assert redact(text).startswith(f"{'word ' * 50_000}{MARK}")
    assert threads and threading.current_thread() not in threads
    text += " " + (later := noise(30, seed=78))
    assert later in redact(text)
    learn_keys([later])
    assert later not in redact(text)
