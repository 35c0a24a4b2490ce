"""Kills the server, an import, a training and a migration at random moments, and looks at the rest.

    python -m tests.killing [--kills 100] [--seed 0]

After each kill nothing that was acknowledged may be lost or doubled, `skywave check` must pass,
and doing the same again must complete. Expected values are counted here from what was sent.
"""

import itertools
import logging
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from importlib import resources
from pathlib import Path

import click
import httpx
from alembic import command, config
from click.testing import CliRunner
from sqlalchemy import Engine, MetaData, event, inspect

from graph import modelfiles
from graph.store import writer
from graph.store.backend import revision_of
from graph.store.database import Database, backend_at, revisions
from profiles.decay import DAY
from server.accounts import tokens
from server.commands import skywave
from server.core.home import Home
from server.settings import Settings
from tests import networks
from tests.postgres import Postgres
from tests.processes import Served, below

# Forked with the libraries loaded, so that no kill is spent on a program that is only starting.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["alembic.command", "httpx", "server.data.importing", "tests.networks", "tests.postgres"]
)


def environment(home):
    return {
        "SKYWAVE_HOME": str(home.folder),
        "SKYWAVE_DATABASE_URL": home.settings.database_url or "",
    }


def attempt(home, *arguments):
    return CliRunner().invoke(skywave, list(map(str, arguments)), env=environment(home))


def succeeds(home, *arguments):
    result = attempt(home, *arguments)
    assert result.exit_code == 0, result.output or result.exception
    return result.stdout


def _command(variables, arguments, steps):
    """Runs in the victim, and tells of each statement, commit and file that it writes."""
    os.environ.update(variables)
    writer.ROWS_PER_COMMIT = 500  # many transactions from a small file

    def step(*_):
        steps.send_bytes(b".")

    def on_file(name, details):
        writing = name == "open" and (details[2] or 0) & (os.O_WRONLY | os.O_RDWR)
        if (writing or name == "os.rename") and variables["SKYWAVE_HOME"] in str(details[0]):
            step()

    for name in "before_cursor_execute", "commit":
        event.listen(Engine, name, step)
    sys.addaudithook(on_file)
    result = CliRunner().invoke(skywave, arguments)
    if result.exit_code:
        sys.exit(result.output or repr(result.exception))


def run(home, arguments, kill_after=None, delay=0.0):
    """The number of steps of a command that ended well; None if it was killed before that.

    The kill comes `delay` seconds after that step, so it can fall within a statement or a commit.
    """
    heard, told = _FORKS.Pipe(duplex=False)
    victim = _FORKS.Process(target=_command, args=(environment(home), arguments, told))
    victim.start()
    told.close()
    steps = 0
    with heard, suppress(EOFError):
        while heard.recv_bytes():
            if (steps := steps + 1) == kill_after:
                time.sleep(delay)
                victim.kill()
    victim.join()
    assert victim.exitcode in (0, -signal.SIGKILL if kill_after else 0)
    return None if victim.exitcode else steps


def logged(home):
    """How often each listener heard each station: by the log, and by the edges."""
    pairs = "JOIN listeners u ON u.id = listener_id JOIN stations s ON s.id = station_id"
    with closing(Home(home.settings).database) as database, database.reading() as connection:
        counted = [
            connection.exec_driver_sql(f"SELECT u.key, s.key, SUM({amount}) {rows} GROUP BY 1, 2")
            for amount, rows in (
                ("count", f"FROM listens {pairs}"),
                ("listens", f"FROM listener_stations {pairs}"),
            )
        ]
        log, edges = (Counter({(who, at): n for who, at, n in rows}) for rows in counted)
    assert log == edges
    return log


def tally(rows):
    return Counter((row["listener"], row["station"]) for row in rows)


def listens_file(path, rows):
    lines = (f"{row['listener']},{row['station']},{row['time']}\n" for row in rows)
    path.write_text("listener,station,time\n" + "".join(lines))
    return str(path)


def some_listens(chance, listeners, each):
    """A day apart, so that no two are one visit."""
    return [
        {"listener": who, "station": f"s{chance.randrange(30)}", "time": networks.START + n * DAY}
        for who in listeners
        for n in range(each)
    ]


class Victim:
    """One kind of work on one home. `kill` returns a few words on what it left."""

    def __init__(self, home, chance):
        self.home, self.chance, self.turns = home, chance, itertools.count()

    def close(self):
        self.home.database.close()


class Command(Victim):
    steps = None

    def kill(self):
        while True:
            arguments = self.prepare()
            moment = self.steps and self.chance.randint(1, self.steps)
            if (steps := run(self.home, arguments, moment, self.chance.random() / 200)) is None:
                break
            self.steps = steps  # the first run is only counted, and a later one may be too quick
            self.confirm()
        left = self.examine()
        succeeds(self.home, "check")
        succeeds(self.home, *arguments)
        self.confirm()
        succeeds(self.home, "check")
        return left


class Import(Command):
    stored = Counter()  # noqa: RUF012

    def prepare(self):
        turn = next(self.turns)
        rows = some_listens(self.chance, (f"u{turn}-{n}" for n in range(200)), 10)
        self.wanted = self.stored + tally(rows)
        return ["import", listens_file(self.home.folder / "listens.csv", rows)]

    def examine(self):
        found = logged(self.home)
        assert self.stored <= found <= self.wanted
        return {self.stored.total(): "nothing", self.wanted.total(): "all"}.get(
            found.total(), "some"
        )

    def confirm(self):
        self.stored = logged(self.home)
        assert self.stored == self.wanted


class Training(Command):
    def __init__(self, home, chance):
        super().__init__(home, chance)
        networks.plant(home, listeners=24, size=7, plays=True)
        self.stored = logged(home)

    def models(self):
        root = Home(self.home.settings).models
        return {folder: modelfiles.current(folder) for folder in modelfiles.families(root)}

    def prepare(self):
        self.before = self.models()
        return ["train"]

    def examine(self):
        after = self.models()
        assert set(after) >= set(self.before)
        for folder, version in self.before.items():
            assert modelfiles.load(folder).version == after[folder] >= version
        listed = succeeds(self.home, "recommend", "folk-1", "-n3", "--format=csv").split()[1:]
        assert networks.genres(line.split(",")[2] for line in listed) == {"folk"}
        assert logged(self.home) == self.stored
        return "the old model" if after == self.before else "a new model"

    def confirm(self):
        assert self.examine() == "a new model"


class Migration(Command):
    """From the first version, with data in it, to the present one."""

    def __init__(self, home, chance):
        super().__init__(home, chance)
        rows = some_listens(chance, (f"u{n}" for n in range(200)), 10)
        writer.write(home.database, "listens", rows)
        self.stored, self.views = tally(rows), self.state()[1]

    def state(self):
        backend = backend_at(self.home.settings.database_url or self.home.database.path)
        with backend.engine.connect() as connection:
            found = revision_of(connection), set(inspect(connection).get_view_names())
        backend.engine.dispose()
        return found

    def prepare(self):
        take_back(self.home.database)
        for copy in self.home.folder.glob("skywave.db.version-????"):
            copy.unlink()
        return ["export", "stations"]

    def examine(self):
        state = self.state()
        assert state in (("0001", set()), (revisions()[-1], self.views))
        if self.home.database.path:
            copies = list(self.home.folder.glob("skywave.db.version-????"))
            assert copies or state[0] == "0001"
            for copy in copies:
                kept = Home(Settings(home=self.home.folder, database_url=f"sqlite:///{copy}"))
                assert logged(kept) == self.stored
        assert logged(self.home) == self.stored
        return f"version {state[0]}"

    def confirm(self):
        assert self.state() == (revisions()[-1], self.views)
        assert logged(self.home) == self.stored


def take_back(database: Database):
    """To version 0001, with all the rows and columns that it had room for."""
    with database.writing() as connection:
        ending = "" if database.path else "CASCADE"
        for view in inspect(connection).get_view_names():
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {view} {ending}")
        (now := MetaData()).reflect(connection)
        rows = {
            name: connection.execute(t.select()).mappings().all() for name, t in now.tables.items()
        }
        last_ids = database.backend.last_ids(connection)
        now.drop_all(connection)
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(resources.files("migrations")))
        command.upgrade(settings, "0001")
        (then := MetaData()).reflect(connection, only=lambda name, _: name != "alembic_version")
        for table in then.sorted_tables:
            if kept := rows.get(table.name):
                shared = [name for name in kept[0] if name in table.c]
                connection.execute(table.insert(), [{n: row[n] for n in shared} for row in kept])
        database.backend.set_last_ids(
            connection, {n: i for n, i in last_ids.items() if n in then.tables}
        )
    database.close()


class Serving(Victim):
    """The server and all its processes, while four clients post. They then send again."""

    def __init__(self, home, chance):
        super().__init__(home, chance)
        self.headers = {"Authorization": f"Bearer {tokens.create(home, 'admin')}"}
        self.acknowledged = []
        self.start()

    def start(self):
        self.server = Served(self.home, "--no-jobs").__enter__()

    def stop(self):
        for pid in self.server.process.pid, *below(self.server.process.pid):
            os.kill(pid, signal.SIGKILL)

    def close(self):
        self.server.__exit__()
        super().close()

    def post(self, rows):
        self.server.http.post("/api/v1/listens", json=rows, headers=self.headers).raise_for_status()
        self.acknowledged += rows

    def kill(self):
        doubtful, answered = [], threading.Event()

        def keep_posting(chance):
            while True:
                rows = some_listens(chance, [f"u{next(self.turns)}"], chance.choice([1, 5, 300]))
                try:
                    self.post(rows)
                except httpx.TransportError:
                    return doubtful.append(rows)
                answered.set()

        chances = [random.Random(self.chance.random()) for _ in range(4)]
        posters = [threading.Thread(target=keep_posting, args=[each]) for each in chances]
        for poster in posters:
            poster.start()
        answered.wait(60)
        time.sleep(self.chance.random() / 2)
        self.stop()
        for poster in posters:
            poster.join()
        self.server.__exit__()
        self.start()
        assert len(doubtful) == len(posters), "A client was refused before the kill."
        if not self.home.database.path:
            with self.home.database.writing():
                pass  # a commit that PostgreSQL had received has now ended
        found = logged(self.home)
        arrived = [rows for rows in doubtful if tally(rows) & found]
        assert found == tally(itertools.chain(self.acknowledged, *arrived))
        succeeds(self.home, "check")
        for rows in doubtful:
            self.post(rows)
        assert logged(self.home) == tally(self.acknowledged)
        return "an unanswered post stored" if arrived else "only answered posts"


VICTIMS = {"server": Serving, "import": Import, "training": Training, "migration": Migration}


def trial(name, home, kills, seed):
    with closing(VICTIMS[name](home, random.Random(f"{name} {home.shared} {seed}"))) as victim:
        return Counter(victim.kill() for _ in range(kills))


@click.command()
@click.option("--kills", default=100, help="In all, shared among four victims and two engines.")
@click.option("--seed", default=0)
def main(kills, seed):
    logging.disable(logging.WARNING)  # each migration would say so
    cases = list(itertools.product(("SQLite", "PostgreSQL"), VICTIMS))
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        for number, (engine, name) in enumerate(cases):
            address = postgres.fresh() if engine == "PostgreSQL" else None
            home = Home(Settings(home=Path(folder, str(number)), database_url=address))
            left = trial(name, home, len(range(number, kills, len(cases))), seed)
            said = ", ".join(f"{count} left {what}" for what, count in left.most_common())
            click.echo(f"{engine}, {name}: {said}")
    click.echo(f"Nothing was lost or doubled in {kills} kills.")


if __name__ == "__main__":
    main()
