"""A listener's own list of streams: favourites, at private stations where none is public."""

import hmac
import re
from dataclasses import replace

import polars as pl

from graph.errors import NotFoundError, SkywaveError
from graph.records import PRIVATE, records
from graph.store import private
from server.core.home import Home
from server.sources import playlists
from server.sources.batch import Batch

MOST_PRIVATE = 1_000
# With no user, and no parameter but those that choose a stream or name a player.
_PLAIN_ADDRESS = (
    r"^[^@?]*(?:\?(?:(?:(?:type|icy|mp|mount|format|codec|quality|bitrate|ref|aggregator|dist|"
    r"utm_[a-z]+)=[\w./;-]{0,24}|sid=\d{1,3})(?:&|$))*)?$"
)


def is_private(station: object) -> bool:
    return isinstance(station, str) and station.startswith(PRIVATE)


def require_access(home: Home, listener: str | None, station: str) -> None:
    """To anybody else, a private station is not there."""
    if not is_private(station):
        return
    with home.database.reading() as connection:
        if not private.is_own(connection, listener, station):
            raise NotFoundError(f"There is no station {station!r}.")


def are_listed_in(batch: Batch) -> bool:
    """Whether any station that comes with a listener is that listener's. A catalogue, which may be
    imported beside their history, has keys of its own and plain addresses."""
    return _personal(batch).any()


def split(batch: Batch) -> list[Batch]:
    """Parts the rows of a catalogue from those among them that are the listener's own."""
    personal = _personal(batch)
    if personal.all() or not personal.any():
        return [batch]
    return [replace(batch, rows=batch.rows.filter(part)) for part in (~personal, personal)]


def _personal(batch: Batch) -> pl.Series:
    rows = batch.rows
    if batch.kind != "stations" or not batch.counted or "url" not in rows:
        return pl.Series([False])
    if batch.format in playlists.FORMATS or "station" not in rows:
        return pl.Series([True])
    keyless = rows["station"].fill_null("").str.strip_chars() == ""
    return (keyless | ~rows["url"].str.contains(_PLAIN_ADDRESS)) & rows["url"].is_not_null()


def as_records(home: Home, listener: str, listed: pl.DataFrame) -> tuple[pl.DataFrame, ...]:
    """From valid rows of stations: the private stations among them, and a favourite for each row.

    A public station is left as it is, whatever the rows say of it.
    """
    listed = records("stations", listed)
    with home.database.reading() as connection:
        known = private.open_to(connection, listener, listed)
    own = {(name, url): key for key, name, url, _ in known.filter("private").rows()}
    public = dict(known.filter(~pl.col("private")).select("key", "url").rows())
    by_address = {url: key for key, url in public.items() if url}

    def key_of(key: str, name: str | None, url: str | None) -> str:
        if key in public and (public[key] == url or re.search(_PLAIN_ADDRESS, url or "")):
            return key
        if url in by_address:
            return by_address[url]
        digest = hmac.new(home.secret, f"{listener}\n{name}\n{url}".encode(), "sha256")
        return own.setdefault((name, url), PRIVATE + digest.hexdigest()[:24])

    keys = [key_of(*row) for row in listed.select("station", "name", "url").rows()]
    if len(own) > MOST_PRIVATE:
        raise SkywaveError(f"A listener can bring up to {MOST_PRIVATE:,} stations of their own.")
    listed = listed.with_columns(station=pl.Series(keys, dtype=pl.String))
    brought = listed.filter(pl.col("station").str.starts_with(PRIVATE))
    starred = listed.select("station", listener=pl.lit(listener), event=pl.lit("favourite"))
    # Tags, places and votes would reach the words and figures that everybody shares.
    return brought.select("station", "name", "url"), starred
