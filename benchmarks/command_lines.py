"""A command line for every command, in an order that works on a simulated network."""

import shlex
from collections.abc import Iterator
from fnmatch import fnmatch

import click

from benchmarks.routes import DEVOTEE, LISTENER, STATION
from server.commands import skywave
from server.lab.protocols import PROTOCOLS

KINDS = "stations", "library", "tags", "plays", "listens"
_ONE_MODEL = {"next-track": "fusion", "activity": "linear"}
BUILDING = [*(f"import {{files}}/{kind}.csv" for kind in KINDS), "train"]
USING = [
    "--help",
    "serve --port 0 --workers 1 --no-jobs",
    f"recommend {LISTENER}",
    f"recommend {DEVOTEE}",
    "recommend --all --format csv",
    *(
        f"evaluate --protocol {name} --model {_ONE_MODEL.get(name, 'popular')}"
        for name in PROTOCOLS
    ),
    *(f"export {kind}" for kind in KINDS),
    "search {tag}",
    f"forecast {STATION}",
    f"playlist {STATION}",
    f"autodj library {STATION}",
    f"autodj categories {STATION}",
    f"autodj trends {STATION}",
    "mix --artist {artist}",
    f"admirers {STATION}",
    f"activity station {STATION}",
    f"activity listener {DEVOTEE}",
    "tags stations",
    "suspicious",
    "graphml",
    "words merges",
    "models list",
    "check",
    "backup {scratch}/backup",
    "import {files}/listens.csv --dry-run",
    "merge artist {other_artist} {artist}",
    "spell artist {artist}",
    "station merge s2 s1",
    "station delete s3 --yes",
    f"erase {DEVOTEE} --later",
    "imports undo 5",
    "restore {scratch}/backup --force",
]
EXCUSED = {
    "reads or changes a row or two, whatever the data": (
        *("token *", "user *", "source add *", "source hook", "source list", "source pause"),
        *("source remove", "models rollback", "models schedule", "autodj rules", "words off"),
        *("autodj liquidsoap", "trust", "experiment delete", "experiment list", "experiment stop"),
        *("autodj programming", "feed", "logos o*", "setup", "station add", "station edit"),
    ),
    "does the work of a command or route that is timed": (
        *("models promote", "autodj mark", "experiment start", "experiment show", "words status"),
        *("autodj assign", "autodj dates", "autodj propose", "autodj release"),
    ),
    "makes its own data, of one size": ("demo", "experiment simulate", "compile"),
    "needs PostgreSQL, and does the work of a backup and a restore": ("move",),
    "calls another server": ("source poll", "autodj azuracast", "autodj refresh", "logos fetch"),
    "needs audio files: see benchmarks/sound.py": ("sound *", "autodj scan"),
    "needs a language model: see benchmarks/words.py": ("words embed", "words tags"),
}


def _names(command: click.Command, *path: str) -> Iterator[str]:
    if not isinstance(command, click.Group):
        yield " ".join(path)
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from _names(command.get_command(context, name), *path, name)


def neglected() -> list[str]:
    """The commands that are neither run nor excused."""
    patterns = [pattern for own in EXCUSED.values() for pattern in own]
    return [
        name
        for name in _names(skywave)
        if not any(f"{line} ".startswith(f"{name} ") for line in BUILDING + USING)
        and not any(fnmatch(name, pattern) for pattern in patterns)
    ]


def arguments(line: str, **values: object) -> list[str]:
    return [word.format(**values) for word in shlex.split(line)]
