"""Bad values, seeded damage to good input, and a check that none of it reached a model.

FUZZ_SCALE multiplies every fuzzer's rounds, and FUZZ_SEED draws others.
"""

import copy
import json
import math
import os
import re
import time
import traceback
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from sqlalchemy import Double, Text

from graph.stations.request import Request
from graph.store import bulk, reader, rebuild, tables
from server.lab import training
from server.stations import recommending

SCALE, SEED = float(os.environ.get("FUZZ_SCALE", 1)), int(os.environ.get("FUZZ_SEED", 0))

NUMBERS = [
    *("NaN", "nan", "inf", "-Infinity", "-1", "0", "-0", "1e308", "1e999", "1e-320", "0.5"),
    *(str(2**31), str(2**63), str(-(2**63) - 1), "9" * 18, "9" * 5000, "١٢", "²", "1_0", "1,5"),
]
TIMES = [
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "0001-01-01", "9999-12-31T23:59"),
    *("1969-12-31T23:59:59Z", "1971-01-02", "2024-02-30", "2024-03-31 02:30", "2900-01-01T00:00"),
    *("2024-01-01T00:00:00+99:99", "+275760-09-13T00:00:00", "24:00", "99:99", "253402300800000"),
]
TEXTS = [
    *("", " ", "\0", "a\0b", "\ud800", "\r\n", "\x1b[2J", "\u202e\u0301", "ﷺ" * 333, "x" * 3000),
    *("%", "_", "\\", '"', "'", "{0}{x}", "%s", "${1}", "(", "[", "*", "../..", "/", "^x$", "-"),
    *("null", "true", "[]", ";", ",", "=", "&#0;", "&#55296;", "%00", "%ED%A0%80", "\U0010ffff"),
]
WORDS = NUMBERS + TIMES + TEXTS
VALUES = [
    *WORDS,
    *(None, True, False, -1, 0, 1.5, 1e308, -1e308, 2**31, 2**63, 2**64 - 1, 10**30),
    *(math.nan, math.inf, [], {}, [None], [[]], [{}], [1, "a"], {"a": None}, ["\0"], {"\0": 1}),
    json.loads("[" * 90 + "]" * 90),
]


def rounds(usual):
    return range(round(usual * SCALE))


class Faults(dict):
    """One run reports every place that fails, each once."""

    @contextmanager
    def noting(self, given):
        try:
            yield
        except (Exception, pl.exceptions.PanicException) as error:
            ours = [f for f in traceback.extract_tb(error.__traceback__) if "-packages" not in f[0]]
            where = " > ".join(f"{Path(frame[0]).name}:{frame[1]}" for frame in ours[-4:])
            self.setdefault(
                f"{type(error).__name__} in {where}", f"{error!s:.200} <- {given!s:.600}"
            )

    def assert_none(self):
        assert not self, "\n".join(f"{where}: {what}" for where, what in self.items())


def damaged_value(random, value):
    """A copy of parsed JSON in which one to three places hold something else, or are gone."""
    holder = [copy.deepcopy(value)]
    for _ in range(random.randint(1, 3)):
        parent, key = random.choice(list(_places(holder)))
        if parent is not holder and random.random() < 0.15:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(random.choice(VALUES))
    return holder[0]


def _places(value, depth=8):
    if isinstance(value, dict | list) and depth:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key], depth - 1)


def damaged_bytes(random, content):
    """With a few words replaced, or stretches cut, repeated or overwritten."""
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(content) + 1)
        end, way = at + random.choice([1, 1, 4, 30]), random.random()
        words = list(re.finditer(rb"[\w.]+|\d[\d:/TZ.-]+", content))
        if way < 0.55 and words:
            at, end = random.choice(words).span()
            new = random.choice(WORDS).encode(errors="surrogatepass")
        elif way < 0.65:
            new, end = b"", len(content)
        elif way < 0.85:
            new = content[at:end] * random.choice([0, 2, 50])
        else:
            new = random.randbytes(end - at)
        content = content[:at] + new + content[end:]
    return content


def assert_sound(home):
    """What is stored is in range and agrees with the log; models and lists hold no NaN."""
    with home.database.reading() as connection:
        assert not any(finding.wrong for finding in rebuild.compare(connection))
        listeners = reader.listeners(connection)["key"]
        for table in tables.metadata.sorted_tables:
            columns = [c for c in table.c if isinstance(c.type, Double | Text)]
            if not columns:
                continue
            rows = bulk.read(connection, table.select().with_only_columns(*columns))
            for column in rows:
                wrong = (
                    column.str.contains("\0") if column.dtype == pl.String else ~column.is_finite()
                )
                assert not wrong.any(), f"{table.name}.{column.name}: {column.filter(wrong)[0]!r}"
        for log in tables.listens, tables.plays:
            rows = bulk.read(connection, log)
            assert rows["time"].is_between(0, (time.time() + 2 * 86_400) * 1000).all()
            assert rows["seconds"].is_between(0, 366 * 86_400).all()
    training.train(home)
    arrays = list(home.models.rglob("*.npy"))
    assert arrays and not [path for path in arrays if _has_nan(np.load(path))]
    for listener in listeners.head(30):
        items = recommending.recommend(home, listener, Request(5)).items
        assert all(math.isfinite(item.score) for item in items)


def _has_nan(array):
    return array.dtype.kind == "f" and np.isnan(array).any()
