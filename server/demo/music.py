"""The invented bands and tracks, and what the stations play: hits, dayparts and segues."""

from dataclasses import dataclass
from itertools import cycle, product

import numpy as np
import polars as pl

from profiles.decay import DAY, HOUR, SECOND
from server.demo import randomness
from server.demo.stations import DAYPART_HOURS, GENRES, STATIONS, Genre, genre_mix, utc_offsets

ARTISTS_PER_GENRE = 28
TRACKS_PER_ARTIST = 5
LIBRARY_SIZE = 200
SEGUE_CHANCE = 0.2
TRACKS_BETWEEN_ARTIST = 10
CANDIDATES = 6
HIT_CYCLE_DAYS = 120

_BANDS = "The {} {} Society|{} {} Club|{} {}|{} {} Union|The {} {} Trio|{} {}|{} {} Collective"
_TITLES = (
    "{a} Morning|Under the {n}|{n} at Dawn|Meet Me by the {n}|A Little {a}|Last {n} Home|"
    "{n} No. 9|Nothing but the {n}|{a} Hours|Ode to the {n}|Still {a}|{n} Weather|After the {n}|"
    "{a} All Over|Letters from the {n}|One More {n}|{a} Again|Beyond the {n}|{n} in Reverse|"
    "Your {a} Heart|{a} {n}|The {a} {n}|{n} Song|{a} {n}|Two Miles to the {n}|{a} {n}"
)
# Words that suit any genre.
_ADJECTIVES = (
    "Quiet Northern Sudden Golden Hollow Endless Narrow Sleepless Paper Copper Early Wayward "
    "Invisible Patient Crimson Familiar Tangled Faraway Gentle Electric Bitter Careless Lucky "
    "Midnight Silver Stubborn Upside-Down Violet Wandering Little"
)
_NOUNS = (
    "Harbour Telegram Compass Lighthouse Staircase Almanac Kite Satellite Meadow Umbrella Tide "
    "Semaphore Pendulum Rooftop Ember Atlas Magpie Viaduct Snowglobe Orbit Fairground Heron "
    "Timetable Comet Weathervane Reservoir Doorbell Archipelago Moth Signal Wallpaper Equinox "
    "Pylon Otter Monsoon Typewriter Causeway Firefly Observatory Ladder"
)


@dataclass(frozen=True)
class Music:
    tracks: pl.DataFrame
    """`artist`, `title`, `album` and `seconds`. A track's number is its row."""
    artist_tags: pl.DataFrame
    artist: np.ndarray
    genre: np.ndarray
    popularity: np.ndarray
    grating: np.ndarray
    """How many times the usual number of listeners leave during the track."""
    libraries: np.ndarray
    """Station by place in its library: the track's number."""

    def library_records(self) -> pl.DataFrame:
        keys = np.repeat([station.key for station in STATIONS], LIBRARY_SIZE)
        return self.tracks[self.libraries.ravel()].with_columns(
            station=pl.Series(keys), path=pl.format("music/{}/{}.mp3", "artist", "title")
        )


def invent() -> Music:
    number = np.arange(len(GENRES) * ARTISTS_PER_GENRE * TRACKS_PER_ARTIST)
    artist = number // TRACKS_PER_ARTIST
    genre = artist // ARTISTS_PER_GENRE
    usual = np.array([each.seconds for each in GENRES])[genre]
    bands = [band for each in GENRES for band in _band_names(each)]
    titles = [title for each in GENRES for title in _titles(each)]
    tracks = pl.DataFrame(
        {
            "artist": np.repeat(bands, TRACKS_PER_ARTIST),
            "title": titles,
            "album": np.repeat(titles[::TRACKS_PER_ARTIST], TRACKS_PER_ARTIST),
            "seconds": (usual * (0.75 + 0.5 * randomness.uniform("length", number))).round(),
        }
    )
    artist_popularity = 0.3 + randomness.exponential("fame", artist)
    popularity = artist_popularity * (0.3 + randomness.exponential("hit", number))
    wanted = genre_mix().mean(axis=1)[:, genre] * np.sqrt(popularity)
    libraries = randomness.ranked(wanted, "library", np.arange(len(STATIONS)))[:, :LIBRARY_SIZE]
    grating = np.where(randomness.uniform("grating", number) < 0.05, 6.0, 1.0)
    return Music(tracks, _artist_tags(bands), artist, genre, popularity, grating, libraries)


def _drawn(choices: list[str], count: int, question: str) -> list[str]:
    order = np.argsort(randomness.uniform(question, np.arange(len(choices))))
    return [choices[place] for place in order[:count]]


def _band_names(genre: Genre) -> list[str]:
    """One word of each name is the genre's own, so no two genres share a band."""
    pairs = [
        *map(" ".join, product(genre.adjectives.split(), _NOUNS.split())),
        *map(" ".join, product(_ADJECTIVES.split(), genre.nouns.split())),
    ]
    chosen = _drawn(pairs, ARTISTS_PER_GENRE, f"{genre.name} bands")
    return [form.format(*pair.split()) for pair, form in zip(chosen, cycle(_BANDS.split("|")))]


def _titles(genre: Genre) -> list[str]:
    count = ARTISTS_PER_GENRE * TRACKS_PER_ARTIST
    adjectives = _drawn(f"{genre.adjectives} {_ADJECTIVES}".split() * 4, count, f"{genre.name} a")
    nouns = _drawn(f"{genre.nouns} {_NOUNS}".split() * 3, count, f"{genre.name} n")
    return [
        form.format(a=a, n=n) for a, n, form in zip(adjectives, nouns, cycle(_TITLES.split("|")))
    ]


def _artist_tags(bands: list[str]) -> pl.DataFrame:
    """Each band has its genre and a style; some have a second style, or lean to a neighbour."""
    rows = []
    for number, band in enumerate(bands):
        genre = GENRES[number // ARTISTS_PER_GENRE]
        styles, neighbours = genre.styles.split(","), genre.neighbours.split(",")
        extra = (styles + neighbours)[number * 7 // 3 % (len(styles) + len(neighbours))]
        tags = {extra: 0.4, styles[number % len(styles)]: 0.8, genre.name: 1.0}
        rows += [(band, tag, weight) for tag, weight in tags.items()]
    return pl.DataFrame(rows, schema=["artist", "tag", "weight"], orient="row")


def plays(music: Music, days: np.ndarray, opening_day: int) -> pl.DataFrame:
    """`number` (the station's), `track`, `time` and `seconds` on whole UTC days, in that order.

    Every station's every day is one lane, and all lanes advance a track at a time.
    """
    day = np.repeat(days, len(STATIONS))
    station = np.tile(np.arange(len(STATIONS)), len(days))
    lane = np.arange(len(day))
    offset = utc_offsets(days).ravel()
    libraries = music.libraries[station]
    chances = _cumulative_chances(music, station, day)
    segues = _segues(music)[station]
    lengths = music.tracks["seconds"].to_numpy().astype(np.int64) * SECOND

    time, midnight = day * DAY, (day + 1) * DAY
    place = np.zeros_like(lane)
    recent_artists = np.full((len(lane), TRACKS_BETWEEN_ARTIST), -1)
    steps: list[np.ndarray] = []
    while (time < midnight).any():
        row = lane * 4 + (time + offset) % DAY // (DAYPART_HOURS * HOUR)
        draws = randomness.uniform("pick", station[:, None], time[:, None], np.arange(CANDIDATES))
        places = np.searchsorted(chances, row[:, None] + draws) % LIBRARY_SIZE
        habit = randomness.uniform("segue", station, time) < SEGUE_CHANCE
        places[habit, 0] = segues[lane, place][habit]
        artists = music.artist[libraries[lane[:, None], places]]
        clashes = (artists[:, :, None] == recent_artists[:, None, :]).any(axis=2)
        place = places[lane, clashes.argmin(axis=1)]
        track = libraries[lane, place]
        recent_artists[:, len(steps) % TRACKS_BETWEEN_ARTIST] = music.artist[track]
        length = np.minimum(lengths[track], midnight - time)
        steps.append(np.column_stack([station, track, time, length // SECOND])[length > 0])
        time = time + length

    aired = pl.DataFrame(np.concatenate(steps), schema=["number", "track", "time", "seconds"])
    launch = launch_times(opening_day)[aired["number"].to_numpy()]
    return aired.filter(pl.col("time") >= pl.Series(launch)).sort("number", "time")


def launch_times(opening_day: int) -> np.ndarray:
    return (opening_day - np.array([station.launched_days_ago for station in STATIONS])) * DAY


def _cumulative_chances(music: Music, station: np.ndarray, day: np.ndarray) -> np.ndarray:
    """A row for each lane and daypart, over the library, and raised by the row's number."""
    libraries = music.libraries[station]
    phase = day[:, None] / HIT_CYCLE_DAYS + randomness.uniform("peak", libraries)
    heat = np.sqrt(music.popularity[libraries]) * (1 + 4 * np.cos(np.pi * phase) ** 40)
    genres = music.genre[libraries]
    in_genre = genres[:, :, None] == np.arange(genres.max() + 1)
    genre_heat = np.take_along_axis(np.einsum("ls,lsg->lg", heat, in_genre), genres, axis=1)
    airtime = np.take_along_axis(genre_mix()[station], genres[:, None, :], axis=2)
    cumulative = (airtime * (heat / genre_heat)[:, None, :]).reshape(-1, LIBRARY_SIZE).cumsum(1)
    return (cumulative / cumulative[:, -1:] + np.arange(len(cumulative))[:, None]).ravel()


def _segues(music: Music) -> np.ndarray:
    """Station by place in its library: that of a track of its genre that often comes next."""
    genres, artists = music.genre[music.libraries], music.artist[music.libraries]
    fitting = (genres[:, :, None] == genres[:, None]) & (artists[:, :, None] != artists[:, None])
    places = np.arange(genres.size).reshape(genres.shape)
    return randomness.ranked(fitting, "follows", places)[..., 0]
