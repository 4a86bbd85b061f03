"""A seeded mutator that knows JSON's shape. FIXLOOP_FUZZ=N gives N times the rounds, from other seeds."""

import copy
import json
import math
import os
import random
import traceback

from bus.errors import FixloopError

TIMES = int(os.environ.get("FIXLOOP_FUZZ", "1"))


def nested(depth, inside=1):
    for _ in range(depth):
        inside = [inside]
    return inside


ODD = (
    *(None, True, False, 0, -1, 1, 2, 0.5, 2**31, 2**63, 10**30, 10**400, 1e308, -1e308, math.nan, math.inf),
    *("", " ", "\n", "\0", "a\0b", "é", "\ud83d", "x" * 300, "x" * 5000, "1", "-1", "nan", "null", "[", "{}"),
    *(
        ".",
        "..",
        "../x",
        "/",
        "a/b",
        "a\\b",
        "~nobody-here",
        "*",
        "(",
        "%s",
        "{{ x",
        "{{ 1 / 0 }}",
        "[" * 2000,
    ),
    *([], [[]], [None], [""], [1], [{}], ["a", "a"], {}, {"": ""}, {"a": {}}, nested(150), nested(3, {})),
)
_NOISE = (
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b'"',
    b"\\",
    b"{",
    b"}",
    b"[",
    b",",
    b"=",
    b"\xef\xbb\xbf",
    b"\x1b[0m",
)
_LONG_NOISE = (b"[" * 3000, b"9" * 5000, b"\\ud800", b"a." * 300)


def _places(value):
    """Each (holder, key) below a value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def mutated(value, rng):
    top = [copy.deepcopy(value)]
    places = list(_places(top))[1:] or [(top, 0)]
    for holder, key in rng.sample(places, min(rng.choice((1, 1, 1, 2, 3)), len(places))):
        if key not in (holder if isinstance(holder, dict) else range(len(holder))):
            continue
        match rng.randrange(10):
            case 0 if holder is not top:
                del holder[key]
            case 1 if isinstance(holder, list):
                holder.insert(rng.randrange(len(holder) + 1), copy.deepcopy(holder[key]))
            case 1:
                holder[rng.choice((key[:-1], key.upper(), "", "\ud83d", "\0", "x" * 300))] = holder.pop(key)
            case 2:
                other = rng.choice(places)[0]
                parts = list(other.values() if isinstance(other, dict) else other)
                holder[key] = copy.deepcopy(rng.choice(parts or [None]))
            case 3 | 4 | 5 | 6:  # the same type gets past the first check
                holder[key] = rng.choice([odd for odd in ODD if type(odd) is type(holder[key])] or ODD)
                holder[key] = copy.deepcopy(holder[key])
            case _:
                holder[key] = copy.deepcopy(rng.choice(ODD))
    return top[0]


def garbled(data, rng):
    """One time in five, with its bytes damaged too."""
    if rng.randrange(5):
        return data
    at = rng.randrange(len(data) + 1)
    noise = rng.choice((b"", *_NOISE, *_LONG_NOISE))
    return data[:at] + noise + data[at + rng.choice((0, 1, 20, len(data))) :]


def as_json(value):
    return json.dumps(value).encode()


def as_toml(table):
    def written(value):
        if isinstance(value, dict):
            return "{" + ", ".join(pairs(value)) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(written, value)) + "]"
        return repr(value) if isinstance(value, float) else json.dumps("" if value is None else value)

    def pairs(table):
        return [f"{json.dumps(key)} = {written(value)}" for key, value in table.items()]

    return "\n".join(pairs(table)).encode()


def fuzz(trial, rounds):
    """Call `trial(rng)`, which must return or raise a short error of ours."""
    findings, read = {}, 0
    first = rounds * (TIMES - 1)
    for seed in range(first, first + rounds * TIMES):
        try:
            try:
                trial(random.Random(seed))
                read += 1
            except FixloopError as error:
                assert 0 < len(str(error)) < 20_000
        except Exception as error:  # noqa: BLE001
            frames = traceback.extract_tb(error.__traceback__)
            ours = [f"{os.path.relpath(f.filename)}:{f.lineno}" for f in frames if "/lib/" not in f.filename]
            findings.setdefault((type(error), ours[-1]), f"seed {seed}, {ours[-3:]}: {ascii(error)[:200]}")
    assert not findings, "\n".join(findings.values())
    assert read or rounds * TIMES < 100, (
        "no input was read, so the trial gets no further than the first check"
    )
