"""No run of repeated characters makes a reader's pattern take more than linear time."""

import re
import time
from contextlib import suppress
from random import Random

from graph.errors import SkywaveError
from server.sources import files, registry
from server.sources.batch import Options
from tests import hostile
from tests.server.sources.specimens import TEXTS

RUNS = " ", "a", "1", "(", "1k", '"', '" ', ",", "-", " - ", "/", ".", "%20", "\t", "&#1", "\n", "["
LENGTH = 60_000


def test_a_long_run_anywhere_in_a_file_is_read_or_refused_quickly(tmp_path):
    random, slow, path = Random(hostile.SEED), [], tmp_path / "file"
    for _ in hostile.rounds(100):
        name, (text, given) = random.choice(list(TEXTS.items()))
        at, run = random.choice([*re.finditer(r"\b|$", text)]).start(), random.choice(RUNS)
        path.write_text(text[:at] + run * (LENGTH // len(run)) + text[at:])
        options, started = Options(**given, secret=b"key"), time.process_time()
        with suppress(SkywaveError), files.opened(path, options) as [source]:
            list(registry.read(source, options) or ())
        if (seconds := time.process_time() - started) > 1:
            slow.append(f"{name}: {run!r} after {text[max(at - 20, 0) : at]!r}, {seconds:.1f} s")
    assert not slow, "\n".join(slow)
