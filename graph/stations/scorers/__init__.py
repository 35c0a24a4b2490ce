"""Every station scorer, by the name that `--model` and a list's parts use."""

from graph.stations.scorers.als import Als
from graph.stations.scorers.base import Scorer
from graph.stations.scorers.clock import Hours, OnAir
from graph.stations.scorers.content import ArtistMatch, TagMatch
from graph.stations.scorers.ease import Ease
from graph.stations.scorers.filled import Filled
from graph.stations.scorers.fmhost import Cbrs, Ibrs
from graph.stations.scorers.locale import Locale
from graph.stations.scorers.neighbours import ItemKnn, UserKnn
from graph.stations.scorers.own import Absence, Boosts, Familiar, Feedback, Habit, Returns, Tenure
from graph.stations.scorers.playlist_walk import PlaylistWalk
from graph.stations.scorers.popularity import Audience, Loyalty, Popular, Trend, Votes
from graph.stations.scorers.related import Related
from graph.stations.scorers.svd import Svd
from graph.stations.scorers.walks import PageRank, Rp3

FOR_UNHEARD: dict[str, Scorer] = {
    "tags": TagMatch(),
    "related": Related(),
    "artists": ArtistMatch(),
    "walk": PlaylistWalk(),
    "locale": Locale(),
    "votes": Votes(),
    "audience": Audience(),
    "trend": Trend(),
    "newcomers": Trend("first_time", 7),
    "loyalty": Loyalty(),
    "user-knn": UserKnn(),
    "edlae": Ease(dropout=1, discount=0.1),
    "edlae-tags": Ease(penalty=20, dropout=1, tag_weight=2.5),
    "rp3": Rp3(),
    "als": Als(),
    "filled": Filled(),
    "hours": Hours(),
}
"""Training tries these as parts of the fusion."""

FOR_HEARD: dict[str, Scorer] = {
    "familiar": Familiar(),
    "habit": Habit(),
    "returns": Returns(),
    "returns-recent": Returns("recent"),
    "returns-lasting": Returns("lasting"),
    "absence": Absence(),
    "tenure": Tenure(),
}
"""For heard stations it tries these, and any that unheard ones kept."""

UNTRIED: dict[str, Scorer] = {
    "popular": Popular(),
    "ibrs": Ibrs(),
    "cbrs": Cbrs(),
    "svd": Svd(),
    "user-knn-pearson": UserKnn("pearson"),
    "user-knn-adjusted": UserKnn("adjusted"),
    "item-knn": ItemKnn(),
    "item-knn-pearson": ItemKnn("pearson"),
    "item-knn-adjusted": ItemKnn("adjusted"),
    "ease": Ease(penalty=100),
    "ease-tags": Ease(penalty=100, tag_weight=3),
    "pagerank": PageRank(),
    "on-air": OnAir(),
    "time-of-day": Hours(present=0.5),
    "feedback": Feedback(),
    "boosts": Boosts(),
}
"""Parts with fixed weights, and models that only serve alone."""

SCORERS = UNTRIED | FOR_UNHEARD | FOR_HEARD
