"""Seeded damage to records that hold JSON, such as the lines of a log, and to any text."""

import json
import re

from tests.endurance import hostile

_ODD = (
    None,
    True,
    0,
    -1,
    1,
    7,
    2**63,
    10**400,
    -1.5,
    1e308,
    "",
    "x",
    "\ud83d",
    [],
    {},
    [None],
    [{}],
)


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def _with_odd_value(chance, record):
    start = record.find(b"{")
    try:
        value = json.loads(record[start:])
        holder, key = chance.choice(list(_places(value)))
    except (ValueError, IndexError, TypeError):
        return record
    if chance.random() < 0.2:
        del holder[key]
    elif isinstance(holder[key], str) and chance.random() < 0.4:
        holder[key] = hostile.text(chance)
    else:
        holder[key] = chance.choice(_ODD)
    return record[:start] + json.dumps(value).encode() + record[len(record.rstrip()) :]


def mangle(chance, records):
    records = list(records)
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randrange(len(records)), chance.randrange(len(records))
        record, kind = records[at], chance.random()
        if kind < 0.6:
            records[at] = _with_odd_value(chance, record)
        elif kind < 0.7:
            records[at] = b""
        elif kind < 0.8:
            records.insert(other, record)
        elif kind < 0.9:
            records[at], records[other] = records[other], record
        else:
            cut = chance.randint(0, len(record))
            rest = record[cut + chance.choice([0, 1, 1000]) :]
            records[at] = record[:cut] + chance.randbytes(chance.randrange(3)) + rest
    return b"".join(records)


_SIGNS = b"\\ \" ' ` $ { } [ ] ( ) < > : , - # * & ! | = / % ^ _ ~ ? @ . 0 9".split()
_SIGNS += [b" ", b"\n", b"\r\n", b"\t", b"\0", b"\xff", b"\xef\xbb\xbf", b"\\ud83d", b"\\u0000"]
_SIGNS += [each.encode() for each in ("²", "٣", "\xa0", "\u2028", "1e999", "NaN")]


def garble(chance, data, longest=20_000):
    """Words cut, moved, replaced and repeated. A long run shows a parser that is not linear, or
    that calls itself without a limit."""
    words = re.findall(rb"\w+|.", data, re.DOTALL)
    for _ in range(chance.randint(1, 4)):
        at, kind = chance.randrange(len(words) + 1), chance.random()
        end = at + chance.choice([0, 1, 1, 2, 3, 8])
        if kind < 0.15:
            new = []
        elif kind < 0.45:
            new = [chance.choice(_SIGNS)]
        elif kind < 0.55:
            new = [hostile.text(chance, 3).encode()]
        elif kind < 0.75:
            new = words[(start := chance.randrange(len(words) + 1)) : start + chance.randint(1, 12)]
        elif kind < 0.95:
            unit = b"".join(words[at:end]) or chance.choice(_SIGNS)
            new = [unit * (chance.choice([10, longest // 10, longest]) // len(unit) + 1)]
        else:
            new, end = [], len(words)
        words[at:end] = new
    return b"".join(words)


def damage(chance, data):
    """One way or the other, if it is JSON."""
    if data.startswith(b"{") and chance.random() < 0.7:
        return mangle(chance, data.splitlines(keepends=True))
    return garble(chance, data)
