"""The genres and the stations of the simulated network."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from profiles import names
from profiles.decay import HOUR


class Genre(NamedTuple):
    name: str
    styles: str
    """Narrower tags, with commas between."""
    neighbours: str
    """What its fans tend to like as well."""
    seconds: int
    """The usual length of a track."""
    adjectives: str
    nouns: str
    tempo: int
    minor: bool
    """With `tempo` and `brightness`, shapes the synthesised stream."""
    brightness: float


# fmt: off
GENRES = (
    Genre("ambient", "drone,space music,field recordings,minimal", "downtempo,classical", 430,
          "Tidal Glacial Weightless Distant Polar Sunken Vapour Lunar",
          "Isobar Estuary Aurora Fathom Meridian Cirrus Snowfield Perihelion", 56, False, 0.1),
    Genre("downtempo", "trip hop,chillout,lounge,balearic", "ambient,house,hip hop", 310,
          "Drowsy Amber Saffron Hazy Tepid Linen Dusky Apricot",
          "Veranda Hammock Lagoon Siesta Tramline Parasol Courtyard Ferry", 84, True, 0.25),
    Genre("house", "deep house,disco,garage,dance", "techno,soul,pop", 340,
          "Mirrored Sequined Upstairs Tireless Citrus Glossy Afterhours Rooftop",
          "Cloakroom Strobe Mezzanine Turnstile Boulevard Wristband Skylight Atrium",
          120, True, 0.45),
    Genre("techno", "minimal techno,acid,industrial,dub techno", "house,synthwave", 370,
          "Modular Concrete Inverse Ferrous Binary Tensile Subzero Galvanic",
          "Turbine Gantry Relay Substation Lattice Piston Conduit Dynamo", 128, True, 0.55),
    Genre("synthwave", "synthpop,new wave,80s,darkwave", "pop,techno,indie", 270,
          "Chrome Magenta Cathode Turbo Holographic Analogue Ultraviolet Pixel",
          "Overpass Arcade Coupe Videotape Skyline Motel Pager Autopilot", 104, True, 0.7),
    Genre("pop", "dance pop,electropop,power pop,ballads", "synthwave,indie,house", 215,
          "Sherbet Glitter Peachy Dizzy Weekend Fizzy Candied Polka",
          "Confetti Postcard Carousel Milkshake Sleepover Sparkler Balloon Daydream",
          112, False, 0.5),
    Genre("indie", "dream pop,shoegaze,jangle pop,post-punk", "rock,folk,pop", 245,
          "Borrowed Crooked Secondhand Woollen Overcast Awkward Suburban Pastel",
          "Cardigan Bicycle Launderette Penpal Allotment Bookmark Greenhouse Attic",
          108, False, 0.4),
    Genre("rock", "classic rock,hard rock,psychedelic,garage rock", "metal,blues,indie", 265,
          "Diesel Howling Rusted Reckless Gravel Scorched Roaring Denim",
          "Mudflap Canyon Gasket Coyote Tailwind Quarry Jackknife Thunderhead", 116, False, 0.65),
    Genre("metal", "doom metal,thrash metal,progressive metal,heavy metal", "rock,punk", 320,
          "Obsidian Ashen Basalt Molten Cinder Blighted Tungsten Sunless",
          "Portcullis Anvil Catacomb Wyvern Rampart Crucible Monolith Glaive", 92, True, 0.85),
    Genre("punk", "hardcore,ska,pop punk,riot", "rock,indie,metal", 190,
          "Overdue Broke Grounded Feral Cancelled Soggy Unlicensed Wonky",
          "Stapler Landlord Pothole Trolley Curfew Wheelie Kerb Detention", 144, False, 0.8),
    Genre("jazz", "bebop,cool jazz,jazz fusion,vocal jazz", "soul,blues,classical", 360,
          "Indigo Smoky Sidelong Mellow Uptown Brushed Offbeat Sepia",
          "Fedora Nightcap Stairwell Awning Taxicab Brownstone Matchbook Encore", 96, False, 0.2),
    Genre("soul", "funk,northern soul,neo soul,gospel", "jazz,hip hop,house", 245,
          "Honeyed Tender Satin Sunday Faithful Buttered Glowing Maroon",
          "Porchlight Jukebox Keepsake Tambourine Corsage Heartstring Locket Marquee",
          92, False, 0.3),
    Genre("hip hop", "boom bap,lo-fi beats,jazz rap,instrumental", "soul,downtempo,reggae", 220,
          "Dusty Crosstown Basement Chopped Northside Uncut Looped Cornerstore",
          "Crate Stoop Cipher Notebook Underpass Sampler Hydrant Transfer", 88, True, 0.3),
    Genre("reggae", "dub,roots reggae,rocksteady,dancehall", "soul,hip hop,latin", 270,
          "Righteous Echoing Windward Barefoot Tamarind Steady Leeward Ginger",
          "Breadfruit Speakerbox Hillside Mongoose Sorrel Jetty Plantain Rainfall", 76, False, 0.3),
    Genre("folk", "americana,celtic,singer-songwriter,acoustic", "country,indie,blues", 235,
          "Bramble Threadbare Hazel Mossy Homespun Fallow Heather Wintering",
          "Millpond Lantern Hedgerow Thimble Orchard Curlew Footbridge Haywain", 90, False, 0.35),
    Genre("country", "bluegrass,honky tonk,outlaw country,western swing", "folk,blues,rock", 220,
          "Lonesome Dustbowl Sagebrush Barbed Prairie Sunburnt Tin Backroad",
          "Tailgate Silo Stirrup Boxcar Windpump Tumbleweed Feedstore Creekbed", 100, False, 0.45),
    Genre("blues", "delta blues,electric blues,boogie,harmonica", "rock,jazz,soul", 275,
          "Muddy Weary Lowdown Penniless Bottleneck Flooded Restless Crosstie",
          "Levee Catfish Freightyard Pawnshop Bayou Washboard Sawmill Switchman", 72, True, 0.4),
    Genre("classical", "baroque,piano,chamber music,modern classical", "ambient,jazz", 450,
          "Gilded Solemn Vernal Marble Candlelit Pastoral Autumnal Alabaster",
          "Cloister Pavane Fountain Nocturne Belvedere Madrigal Orangery Sarabande",
          68, False, 0.15),
    Genre("latin", "bossa nova,cumbia,salsa,tropicalia", "jazz,reggae,soul", 250,
          "Guava Coral Sunlit Papaya Terracotta Carnival Coastal Hibiscus",
          "Mirador Plaza Toucan Balcony Cabana Marimba Mercado Jacaranda", 102, False, 0.35),
)
# fmt: on

NUMBER = {genre.name: number for number, genre in enumerate(GENRES)}


PLACES = {
    "GB": ("Europe/London", "English"),
    "IE": ("Europe/Dublin", "English"),
    "DE": ("Europe/Berlin", "German"),
    "FR": ("Europe/Paris", "French"),
    "NL": ("Europe/Amsterdam", "Dutch"),
    "NO": ("Europe/Oslo", "Norwegian"),
    "PT": ("Europe/Lisbon", "Portuguese"),
    "US": ("America/Chicago", "English"),
    "CA": ("America/Toronto", "English"),
    "BR": ("America/Sao_Paulo", "Portuguese"),
    "JM": ("America/Jamaica", "English"),
    "JP": ("Asia/Tokyo", "Japanese"),
    "NZ": ("Pacific/Auckland", "English"),
}


class Station(NamedTuple):
    name: str
    country: str
    format: str
    """Three genres: the main one, the daytime's second, and the night's."""
    reach: float
    description: str
    launched_days_ago: int = 10_000

    @property
    def key(self) -> str:
        return "-".join(names.words(self.name))

    @property
    def zone(self) -> str:
        return PLACES[self.country][0]

    @property
    def genres(self) -> list[int]:
        return [NUMBER[name] for name in self.format.split(",")]


# fmt: off
STATIONS = (
    Station("Lamplighter Radio", "GB", "indie,folk,downtempo", 8,
            "New guitar bands by day, and something slower once the lamps come on."),
    Station("Boathouse Sessions", "IE", "folk,country,blues", 0,
            "A volunteer station in a boat shed, playing fiddles for a handful of friends."),
    Station("Slow Isobar", "NO", "ambient,classical,ambient", 1.2,
            "Long, quiet pieces for reading, sleeping and watching the weather."),
    Station("Hammock FM", "PT", "downtempo,latin,ambient", 2,
            "Unhurried beats from a terrace above the sea."),
    Station("Paper Lantern Beats", "JP", "hip hop,downtempo,jazz", 1.8,
            "Dusty loops and soft drums to study to."),
    Station("Mezzanine 124", "NL", "house,soul,techno", 1.6,
            "Disco at lunch, deep house at dusk, and harder as the night goes on."),
    Station("Umspannwerk Null", "DE", "techno,house,techno", 1.2,
            "Machine music from a retired substation. No talk."),
    Station("Overpass 86", "US", "synthwave,pop,techno", 1.3,
            "Synthesisers for a night drive that never ends."),
    Station("Sherbet Hits", "GB", "pop,house,synthwave", 3,
            "The big choruses of the week, all day long."),
    Station("Confetti Wave", "CA", "pop,indie,hip hop", 2,
            "Bright new pop with room for a few left turns."),
    Station("Cardigan Campus Radio", "NZ", "indie,punk,ambient", 0.9,
            "Students with keys to the record library."),
    Station("Gasket Rock", "US", "rock,blues,metal", 2.2, "Riffs for the workshop and the road."),
    Station("The Portcullis", "NO", "metal,rock,metal", 1.1,
            "Doom, thrash and everything else that is forged."),
    Station("Radio Wonky Trolley", "GB", "punk,indie,reggae", 0.8,
            "Three chords, two minutes, and dub after midnight."),
    Station("Escalier Bleu", "FR", "jazz,latin,soul", 1.6,
            "Cellar jazz, from brushed ballads to bebop."),
    Station("Nightcap Jazz", "US", "jazz,blues,classical", 1.1,
            "Small groups, late sets and the clink of glasses."),
    Station("Porchlight Soul", "US", "soul,blues,jazz", 1.7,
            "Sweet soul and deep funk on seven-inch singles."),
    Station("Crosstown Cipher", "CA", "hip hop,soul,reggae", 1.5,
            "Boom bap, jazz rap and the records that they were cut from."),
    Station("Leeward Sound System", "JM", "reggae,soul,reggae", 1.2,
            "Roots and rocksteady, with plenty of echo."),
    Station("Hedgerow Radio", "GB", "folk,indie,classical", 1.2,
            "Ballads old and new, mostly played on wood."),
    Station("Windpump Country", "US", "country,folk,blues", 1.5,
            "Honky tonk and bluegrass from the end of a gravel road."),
    Station("Catfish Levee", "US", "blues,rock,soul", 0.9,
            "Slide guitars and harmonicas, upriver and down."),
    Station("Orangerie Klassik", "DE", "classical,classical,ambient", 1.5,
            "Baroque mornings, piano afternoons and new music at night."),
    Station("Rádio Jacarandá Azul", "BR", "latin,jazz,downtempo", 1.4,
            "Bossa nova, cumbia and whatever the balcony next door is playing."),
    Station("Onde Pastel", "FR", "downtempo,synthwave,house", 1.2,
            "Soft-focus electronics for long lunches."),
    Station("Thunderhead Radio", "NZ", "rock,indie,punk", 0.9,
            "Loud guitars from the bottom of the map."),
    Station("Cirrus Drift", "JP", "ambient,downtempo,classical", 0.8,
            "Field recordings and slow synthesisers, high above the traffic."),
    Station("Tandem Eclectic", "NL", "soul,latin,house", 1,
            "Two record collections that disagree, taking turns."),
    Station("Skylight Disco", "DE", "house,pop,soul", 1.2,
            "Brand new: mirror-ball music from a rooftop studio.", launched_days_ago=2),
    Station("Snowfield Strings", "CA", "classical,folk,ambient", 1.2,
            "Brand new: quartets and quiet songs for cold mornings.", launched_days_ago=5),
)
# fmt: on

FLAGSHIP, SMALL = 0, 1
"""The numbers of the busiest station, and of the one with eight listeners."""

DAYPART_HOURS = 6
# The share of each of a format's three genres at night, in the morning, afternoon and evening.
_DAYPART_SHARES = np.array([[0.35, 0.05, 0.6], [0.8, 0.2, 0], [0.6, 0.35, 0.05], [0.55, 0.1, 0.35]])


def genre_mix() -> np.ndarray:
    """Station by daypart by genre: the share of airtime."""
    formats = np.eye(len(GENRES))[[station.genres for station in STATIONS]]
    return _DAYPART_SHARES @ formats


def utc_offsets(days: np.ndarray) -> np.ndarray:
    """Day by station: how far its clock is ahead of UTC at noon, in milliseconds."""
    noon = pl.Series(days * 24 * HOUR + 12 * HOUR).cast(pl.Datetime("ms", "UTC"))
    local = [noon.dt.convert_time_zone(station.zone).dt for station in STATIONS]
    return np.column_stack(
        [(clock.base_utc_offset() + clock.dst_offset()).dt.total_milliseconds() for clock in local]
    )


def station_records(address: str) -> list[dict[str, object]]:
    return [
        {
            "station": station.key,
            "name": station.name,
            "url": f"{address}/demo/streams/{station.key}.wav",
            "country": station.country,
            "language": PLACES[station.country][1],
            "timezone": station.zone,
            "description": f"{station.description} (Simulated.)",
        }
        for station in STATIONS
    ]


def tag_records() -> Iterator[dict[str, object]]:
    for station in STATIONS:
        main, *others = (GENRES[number] for number in station.genres)
        lesser = [*main.styles.split(",")[:2], *(genre.name for genre in others)]
        for tag, weight in {**dict.fromkeys(lesser, 0.5), main.name: 1.0}.items():
            yield {"station": station.key, "tag": tag, "weight": weight}
