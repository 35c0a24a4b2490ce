"""Brings rows in, from a file, a request or a live source, and accounts for every one."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from graph.errors import SkywaveError
from graph.progress import Progress, quietly, within
from graph.records import COLUMNS, PRIVATE, SCHEMAS, Kind, records
from graph.store import export, former_stations, log, origins, private, writer, zones
from graph.store.origins import Origin, Replaced, Word
from profiles import local_time
from profiles.decay import SECOND
from server.core.garbage import uncollected
from server.core.home import Home
from server.data import connections, favourites, imports, mounts, overlaps
from server.data.unplayed import TitleLines
from server.sources import (
    charsets,
    columns,
    files,
    plain,
    registry,
    times,
    tracklists,
    validation,
    visits,
)
from server.sources.batch import Batch, Options
from server.sources.report import SAMPLE_ROWS, Report

__all__ = ["Options", "Report", "add_batches", "add_rows", "import_file", "read_listens"]

ROWS_AT_ONCE = 1_000_000
_BUCKETS = 64
_SHARE_FOR_READING = 0.2
_NOT_GENRES = ["other", "genre", "misc", "various", "default"]
_REPLACED: dict[Replaced, str] = {
    "plays": "plays that the stream named during the set",
    "lengths": "lengths of listens or plays",
    "details": "stations' details",
    "files": "library files, moved or changed",
}


def import_file(
    home: Home,
    path: Path,
    options: Options | None = None,
    *,
    name: str | None = None,
    dry_run: bool = False,
    progress: Progress = quietly,
) -> Report:
    """Imports a file of any known format. One that cannot be understood changes nothing.

    `name` is what to call the file, if not by its path. It replaces any earlier reading of itself.
    """
    importer = _Importer(home, options, Report(name or str(path), dry_run=dry_run), sampling=True)
    try:
        with files.opened(path, importer.options) as sources:
            _read(importer, sources, within(progress, 0, _SHARE_FOR_READING))
        importer.report.kinds = sorted(importer.kinds)
        importer.mounts.tell(importer.report)
        if importer.report.mounts_unclear and not dry_run:
            raise SkywaveError(mounts.question(importer.report))
    except SkywaveError as error:
        raise SkywaveError(f"Cannot import {importer.report.file}. {error}") from error
    if not importer.count:
        return importer.report
    storing, replacing = within(progress, _SHARE_FOR_READING, 0.95), within(progress, 0.95, 1)
    with imports.recording(
        home,
        path,
        importer.options,
        importer.report,
        importer.only_listener,
        importer.kinds,
        replacing,
    ) as origin:
        return importer.store(origin, storing)


def read_listens(home: Home, path: Path) -> tuple[pl.DataFrame, Report]:
    """The records that an import would store, and the account of the others. Nothing is stored."""
    importer = _Importer(home, Options(kind="listens"), Report(str(path)))
    with files.opened(path, importer.options) as sources:
        _read(importer, sources, quietly)
    return importer.kept("listens"), importer.report


def add_rows(
    home: Home,
    kind: Kind,
    rows: Sequence[object],
    options: Options | None = None,
    origin: Origin = origins.ADMIN,
) -> Report:
    """Stores posted rows that have the CSV columns: all of them, or none if `report.faults`.

    Feedback without a time is stamped with the server's clock, in the order given.
    """
    claiming = options.claiming_stations if options else frozenset()
    if options in (None, Options(claiming_stations=claiming)):
        sound = plain.records(kind, rows)
        if sound and not any(row.get("station", "").startswith(PRIVATE) for row in sound):
            return _add_records(home, kind, sound, origin, claiming)
    importer = _Importer(home, options, Report("request"))
    importer.strict = True
    names = {name: name for name in COLUMNS[kind] + ["stream_title"] * (kind == "plays")}
    importer.take([columns.from_objects(kind, rows, names)], stamp=kind == "listens")
    report = importer.report
    if report.faults:
        if held_back := report.read - sum(report.rejected.values()):
            report.rejected["sent with a faulty row"] = held_back
        return report
    return importer.store(origin)


def _add_records(
    home: Home, kind: Kind, rows: list[dict[str, Any]], origin: Origin, claiming: frozenset[str]
) -> Report:
    report, by_origin = Report("request", kind, read=len(rows)), defaultdict(list)
    untimed = [row for row in rows if "time" not in row and row.get("event", "listen") != "listen"]
    for row, stamp in zip(untimed, _stamps(home, [r["listener"] for r in untimed]), strict=True):
        row["time"] = stamp
    for row in rows:
        by_origin[origins.STATION if row.get("station") in claiming else origin].append(row)
    for giver, own in by_origin.items():
        tally = writer.write(home.database, kind, own, Word(giver))
        report.added += tally.added
        report.duplicate += tally.duplicate
    return report


def _stamps(home: Home, listeners: list[str]) -> list[int]:
    """Each follows that listener's last feedback, whichever worker stamped that."""
    if not listeners:
        return []
    latest = log.latest_feedback(home.database, listeners)
    now, stamps = int(time.time() * SECOND), []
    for listener in listeners:
        latest[listener] = max(latest.get(listener, 0) + 1, now)
        stamps.append(latest[listener])
    return stamps


def add_batches(
    home: Home, batches: Iterable[Batch], options: Options | None = None, *, name: str = "source"
) -> Report:
    """Stores the good rows of what a reader made of a service's reply."""
    importer = _Importer(home, options, Report(name))
    importer.take(batches)
    if not importer.count and not importer.judge.has_corrections:
        return importer.report
    service = importer.service = importer.report.format or name
    return importer.store(origins.ensure_service(home.database, service, importer.options.station))


def _read(importer: "_Importer", sources: list[files.Source], progress: Progress) -> None:
    total, done = sum(source.size for source in sources) or 1, 0
    skipped = []
    for source in sources:
        member = source.name if len(sources) > 1 else None
        stage = within(progress, done / total, (done := done + source.size) / total)
        stage(f"Reading {source.name}", 0)
        try:
            with uncollected():
                batches = registry.read(source, importer.options)
            if batches is None or (member and batches == []):
                skipped.append(source.name)
                source.release()
                continue
            importer.take(_with_progress(batches, source, stage), member)
        except SkywaveError as error:
            cause = f"{error}{_about_encoding(source)}"
            raise SkywaveError(f"In {member}: {cause}" if member else cause) from None
        importer.report.mention("encoding", source.encoding)
        if not (importer.options.encoding or source.encoding.startswith("utf")):
            importer.report.note(
                f"The encoding was taken to be {source.encoding}. If names look wrong, "
                "import it again with --encoding."
            )
        source.release()
    if len(skipped) == len(sources):
        raise SkywaveError(
            "It is empty."
            if not any(source.head.strip() for source in sources)
            else "It is in no format that Skywave knows, and has no header with known columns. "
            "If it is a table, give it a first line such as time,artist,title, or name its "
            "columns with --column artist=HEADER." + _about_encoding(sources[0])
        )
    if skipped:
        importer.report.note(f"Files not used: {', '.join(skipped)[:500]}.")


def _about_encoding(source: files.Source) -> str:
    """Where that may be why a file is refused."""
    first_line = source.head.partition("\n")[0]
    if charsets.UNDECODED not in first_line or "\0" in source.head:
        return ""
    return f" Its first line is not {source.encoding} text: name its encoding with --encoding."


def _with_progress(
    batches: Iterable[Batch], source: files.Source, progress: Progress
) -> Iterable[Batch]:
    for batch in batches:
        progress(f"Reading {source.name}", source.position / (source.size or 1))
        yield batch


class _Importer:
    """Checks batches and keeps their good rows, then stores them all."""

    def __init__(
        self, home: Home, options: Options | None, report: Report, sampling: bool = False
    ) -> None:
        self.home, self.report, self._sampling = home, report, sampling
        self.options = _checked_options(home, options or Options())
        self.service: str | None = None
        self.strict = False
        self.kinds: set[Kind] = set()
        self._spools: dict[tuple[Kind, bool], _Spool] = {}
        self._titles = TitleLines()
        self._unzoned: set[str | None] = set()
        self._listeners: set[str] = set()
        self.judge = connections.Judge(home, self.options)
        self.mounts = mounts.Tally(self.options)

    @property
    def count(self) -> int:
        return sum(spool.count for spool in self._spools.values())

    @property
    def only_listener(self) -> str | None:
        """Whose file it is, if its rows are all one person's."""
        return min(self._listeners) if len(self._listeners) == 1 else None

    def kept(self, kind: Kind) -> pl.DataFrame:
        return pl.concat([records(kind, []), *self._spools.get((kind, True), ())])

    def take(
        self, batches: Iterable[Batch], member: str | None = None, stamp: bool = False
    ) -> None:
        clock = times.Clock(self.options.date_order, zone_given=bool(self.options.timezone))
        waiting: list[Batch] = []  # for a later date to show whether day or month comes first
        if self.options.listener and not self.options.confined:
            batches = (part for batch in batches for part in favourites.split(batch))
        for batch in batches:
            try:
                self._take(batch, clock, member, stamp)
            except times.AmbiguousDateError:
                waiting.append(batch)
        for batch in waiting:
            self._take(batch, clock, member, stamp)

    def _take(self, batch: Batch, clock: times.Clock, member: str | None, stamp: bool) -> None:
        report, options = self.report, self.options
        allowed = ("listens",) if options.listener else ("plays", "library", "listens")
        fan = options.listener if favourites.are_listed_in(batch) else None
        if batch.counted and options.kind not in (None, batch.kind):
            raise SkywaveError(f"Its columns are those of {batch.kind}, and not of {options.kind}.")
        if options.confined and batch.kind not in allowed and not fan:
            if batch.counted:
                raise SkywaveError(
                    f"It holds {batch.kind}, and you may add {' or '.join(allowed)}."
                )
            return
        if options.confined and options.station and batch.kind == "listens":
            named = batch.rows.get_column("station", default=pl.lit(None, pl.String))
            own = named.replace("", None).fill_null(options.station).alias("station")
            batch = replace(batch, rows=batch.rows.with_columns(own))
        if batch.listed and options.station:
            with self.home.database.reading() as connection:
                batch = tracklists.named_from(export.library(connection, options.station), batch)
        rows = validation.checked(
            batch, replace(options, confined=False) if fan else options, clock, self.strict
        )
        if self._sampling:
            self.mounts.count(batch)
        if options.stand_in and "listener" in rows and batch.format not in visits.HASHED:
            rows = _renamed(rows, options.stand_in)
        if batch.kind in ("listens", "plays"):
            rows = overlaps.in_stored_hours(self.home.database, batch.kind, rows, options.timezone)
            if self._sampling:
                rows = overlaps.without_misread(self.home.database, batch.kind, rows)
        rows = self.judge.judged(batch, rows)
        if batch.kind == "stations" and self._sampling:
            rows = overlaps.with_misread_keys(self.home.database, rows)
        faultless = rows["problem"].null_count() == len(rows)
        good = rows if faultless else rows.filter(pl.col("problem").is_null())
        if stamp:
            good = self._stamped(good)
        if batch.counted:
            self.kinds.add(batch.kind)
            report.mention("format", batch.format)
            report.count(rows, member)
            self._titles.remember(good, member)
            if self._sampling and len(report.sample) < SAMPLE_ROWS:
                first = good.head(SAMPLE_ROWS - len(report.sample))
                report.sample += _sample(self.home, batch.kind, first, options.timezone)
        for note in batch.notes:
            report.note(note)
        if "local" in good and good["local"].any():
            local = good.filter("local")
            self._unzoned.update(local["station"].unique() if "station" in local else [None])
        if batch.kind == "listens" and "station" in good:
            private.require_own(self.home.database, good)
        if fan:
            brought, good = favourites.as_records(self.home, fan, good)
            self._keep("stations", False, brought)
            batch = replace(batch, kind="listens")
            whose = "your favourites" if options.confined else f"favourites of {fan}"
            report.note(f"The stations are {whose}. Nobody else sees the new ones.")
        if self._sampling and batch.kind == "listens" and len(good) and len(self._listeners) < 2:
            self._listeners.update(good["listener"].unique().head(2))
        if batch.live_set:
            good = good.with_columns(in_set=True)
        self._keep(batch.kind, batch.counted, good)
        # Tags are shared by everybody, so one listener's files do not set them.
        if "genres" in good and "artist" in good and not (options.confined and options.listener):
            self._keep("tags", False, _genre_tags(good))

    def _keep(self, kind: Kind, counted: bool, rows: pl.DataFrame) -> None:
        if not rows.is_empty():
            self._spools.setdefault((kind, counted), _Spool(kind)).add(rows)

    def _stamped(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "event" not in rows or ("time" in rows and not rows["time"].has_nulls()):
            return rows
        rows = records("listens", rows).hstack(rows.select(pl.col("^local$")))
        unstamped = pl.col("time").is_null() & pl.col("event").fill_null("listen").ne("listen")
        if (places := rows.select(unstamped).to_series().arg_true()).is_empty():
            return rows
        stamps = _stamps(self.home, rows["listener"].gather(places).to_list())
        return rows.with_columns(
            time=rows["time"].clone().scatter(places, stamps),
            floating=pl.col("floating") & ~unstamped,
        )

    def store(self, origin: Origin, progress: Progress = quietly) -> Report:
        report, database = self.report, self.home.database
        total, done, replaced = self.count, 0, Counter[Replaced]()
        word = Word(origin, replaced=replaced)
        # Stations go first, so that their zones are known to the events.
        for kind, counted in sorted(self._spools, key=lambda key: key[0] != "stations"):
            spool = self._spools[kind, counted]
            for rows in spool:
                stage = within(progress, done / total, (done + len(rows)) / total)
                done += len(rows)
                for giver, own in self._by_origin(kind, rows, origin):
                    with uncollected():
                        tally = writer.write(
                            database,
                            kind,
                            own,
                            replace(word, origin=giver),
                            dry_run=report.dry_run,
                            progress=stage,
                            part_of=spool.count,
                        )
                    report.added += tally.added * counted
                    report.duplicate += tally.duplicate * counted
        self._titles.reject(report, word.unplayed)
        for row in report.sample:
            if song := word.cuts.get(str(row.get("stream_title"))):
                row["artist"], row["title"] = song
        for note in self.judge.notes:
            report.note(note)
        if not report.dry_run:
            self.judge.correct(origin)
        report.replaced |= {_REPLACED[what]: count for what, count in replaced.items() if count}
        if self._unzoned:
            report.zone = self.options.timezone or self._station_zones()
        return report

    def _by_origin(
        self, kind: Kind, rows: pl.DataFrame, origin: Origin
    ) -> list[tuple[Origin, pl.DataFrame]]:
        if kind == "tags" and self.service:  # each station speaks for itself
            return [
                (origins.ensure_service(self.home.database, self.service, station), own)
                for (station,), own in rows.group_by("station")
            ]
        if not (claiming := self.options.claiming_stations):
            return [(origin, rows)]
        claimed = rows["station"].is_in(list(claiming)).fill_null(False)
        parts = (origins.STATION, rows.filter(claimed)), (origin, rows.filter(~claimed))
        return [(giver, own) for giver, own in parts if len(own)]

    def _station_zones(self) -> str:
        with self.home.database.reading() as connection:
            known = zones.of_stations(connection, filter(None, self._unzoned))
        named = ", ".join(sorted(set(known.values())))
        if len(known) == len(self._unzoned):
            return f"{named} (the station's)"
        return f"{named} (the station's), else UTC" if known else "UTC"


def _checked_options(home: Home, options: Options) -> Options:
    for name, key in ("listener", options.listener), ("station", options.station):
        limit = validation.MAX_CHARACTERS[name]
        if key is not None and not (0 < len(key.strip()) <= limit and key.isprintable()):
            raise SkywaveError(f"A {name}'s key must have 1 to {limit} printable characters.")
    if options.confined and not (options.listener or options.station):
        raise SkywaveError("Say which listener or station these rows belong to.")
    charsets.check(options.encoding or "utf-8")
    station = options.station and former_stations.current_key(
        home.database, options.station.strip()
    )
    return replace(
        options,
        listener=options.listener and options.listener.strip(),
        station=station,
        timezone=options.timezone and times.zone_named(options.timezone),
        secret=home.secret,
    )


def _genre_tags(rows: pl.DataFrame) -> pl.DataFrame:
    tags = rows.select(pl.col("^(station|artist|title)$"), tag="genres").explode(
        "tag", empty_as_null=True
    )
    return tags.filter(~pl.col("tag").str.to_lowercase().is_in(_NOT_GENRES)).drop_nulls("artist")


def _renamed(rows: pl.DataFrame, stand_in: Callable[[str], str]) -> pl.DataFrame:
    keys = {named: stand_in(named) for named in rows["listener"].drop_nulls().unique()}
    return rows.with_columns(pl.col("listener").replace(keys))


def _sample(
    home: Home, kind: Kind, rows: pl.DataFrame, zone: str | None
) -> list[dict[str, object]]:
    """Times are on the clock of their station, else in `zone`, else in UTC."""
    rows = rows.select(pl.col(name) for name in SCHEMAS[kind] if name in rows)
    if "time" in rows:
        stations = rows["station"].to_list() if "station" in rows else [None] * len(rows)
        with home.database.reading() as connection:
            known = zones.of_stations(connection, filter(None, stations))
        written = rows.select(times.written(pl.col("time"), pl.col("floating"))).to_series()
        shown = written.to_list()
        for at, (moment, floating) in enumerate(rows["time", "floating"].rows()):
            if (own := known.get(stations[at] or "", zone)) and shown[at] and not floating:
                shown[at] = local_time.reading(moment, own).isoformat()
        rows = rows.with_columns(time=pl.Series(shown, dtype=pl.String)).drop("floating", "fold")
    return [
        {name: cell for name, cell in row.items() if cell is not None} for row in rows.to_dicts()
    ]


class _Spool:
    """Holds valid records until their whole file has been understood.

    Past a million events it packs them, and hands them back a few owners at a time. The writer
    then reads each listener's or station's history once, and sees all repeats together.
    """

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.count = 0
        self._loose: list[pl.DataFrame] = []
        self._packed: dict[int, list[bytes]] = defaultdict(list)

    def add(self, rows: pl.DataFrame) -> None:
        self.count += len(rows)
        self._loose.append(rows)
        if self.kind in ("listens", "plays") and sum(map(len, self._loose)) > ROWS_AT_ONCE:
            self._pack()

    def _take_loose(self) -> pl.DataFrame:
        rows, self._loose = [records(self.kind, rows) for rows in self._loose], []
        return pl.concat(rows) if rows else records(self.kind, [])

    def _pack(self) -> None:
        rows = self._take_loose()
        rows = rows.with_columns(bucket=pl.first().hash() % _BUCKETS)
        for (bucket,), part in rows.partition_by("bucket", as_dict=True, include_key=False).items():
            self._packed[bucket].append(part.write_ipc(None, compression="lz4").getvalue())

    def __iter__(self) -> Iterator[pl.DataFrame]:
        if self._packed:
            self._pack()
        for bucket in sorted(self._packed):
            self._loose += map(pl.read_ipc, self._packed.pop(bucket))
            if sum(map(len, self._loose)) >= ROWS_AT_ONCE:
                yield self._take_loose()
        if self._loose:
            yield self._take_loose()
