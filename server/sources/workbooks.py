"""Each sheet of a workbook as CSV, so that it is read like any other table.

A sheet is read as a full grid, with a copy of a shared text in every cell, so a tiny file can ask
for any amount of memory. A process of its own therefore does it, under a limit.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

import orjson

from graph.errors import SkywaveError

MAX_MEMORY = 2 << 30
MAX_SECONDS = 120
_DAMAGED = 3


def sheets(workbook: bytes) -> dict[str, bytes]:
    """By name, those that are not empty."""
    # From the folder that holds our packages, which nothing in the working directory can shadow.
    command, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
    done = subprocess.run(command, input=workbook, capture_output=True, cwd=root, check=False)
    if done.returncode == _DAMAGED:
        raise SkywaveError("The workbook is damaged.")
    if done.returncode:
        raise SkywaveError("A sheet is too large, or reaches too far: save it as CSV.")
    return {name: text.encode("utf-8-sig") for name, text in orjson.loads(done.stdout).items()}


def _convert() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # stacks count too
    import fastexcel

    try:
        book = fastexcel.read_excel(sys.stdin.buffer.read())
        tables = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError:
        sys.exit(_DAMAGED)
    texts = {n: t.write_csv(include_header=False) for n, t in tables.items() if not t.is_empty()}
    sys.stdout.buffer.write(orjson.dumps(texts))


if __name__ == "__main__":
    _convert()
