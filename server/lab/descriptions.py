"""What each model or part of a fusion goes by, in plain words."""

from graph.stations.scorers import SCORERS

_DESCRIPTIONS = {
    "fusion": "A weighted sum of many parts, with weights learned from your own data.",
    "frs": "The paper's hybrid: ibrs and cbrs, mixed by one weight, beta.",
    "ibrs": "The paper's individual model: how near the listener's tags are to the station's.",
    "cbrs": "The paper's collaborative model: what listeners with similar visits hear.",
    "svd": "A low-rank summary of who hears what.",
    "popular": "The same list for everybody: the stations with the most listeners.",
    "user-knn": "What the most similar listeners hear.",
    "item-knn": "Stations that share their audience with the listener's own.",
    "als": "Taste factors for listeners and stations, fitted by alternating least squares.",
    "ease": "Links from station to station, fitted by ridge regression.",
    "edlae": "Links from station to station, fitted so that popular ones count for less.",
    "rp3": "A three-step walk from the listener, through other listeners, to a station.",
    "pagerank": "A walk over stations, artists, tags and listeners that restarts at the listener.",
    "walk": "Stations that play what tends to follow the listener's tracks.",
    "tags": "How alike the listener's and the station's tag profiles are.",
    "artists": "How much of the station's airtime goes to the listener's artists.",
    "filled": "The listener's liking for a station, predicted from its tags.",
    "related": "Whether the station's tags say what the listener's do, in other words.",
    "locale": "Whether the station shares a country and language with the listener's others.",
    "on-air": "How well what the station plays at this hour suits the listener.",
    "hours": "Whether the station is heard at the hours when the listener listens.",
    "time-of-day": "Whether the station is heard at the listener's hours, and at this one.",
    "returns": "The listener's own visits to the station.",
    "habit": "The station's share of the listener's listening.",
    "absence": "How lately the listener was last at the station.",
    "tenure": "How long the listener has been coming to the station.",
    "familiar": "Whether the listener has heard the station.",
    "feedback": "The listener's likes and favourites, less their skips.",
    "boosts": "The tags that the listener has boosted or muted.",
    "audience": "How many trusted listeners the station has.",
    "trend": "How much of the station's audience was there lately.",
    "newcomers": "How much of the station's audience first came lately.",
    "loyalty": "How often the station's listeners come back.",
    "votes": "The station's votes in a public directory.",
}
_VARIANTS = {
    "pearson": "Likeness is Pearson's correlation.",
    "adjusted": "Likeness is the adjusted cosine.",
    "tags": "Stations' tags count too.",
    "recent": "Visits fade within days.",
    "lasting": "Visits fade over months.",
}
OTHERS = {
    "next-track": {
        "fusion": "A weighted sum of the station's habits, with weights learned from its log.",
        "rotation": "What the station has played most of late.",
        "markov": "What has come straight after the last track.",
        "rules": "What has come soon after the last tracks.",
        "adjacent": "What has been played beside the last track, before or after.",
        "gp": "Tracks on the theme of the last few, by a Gaussian process.",
        "rocchio": "Tracks near the average of the last few.",
        "pca": "Tracks near the subspace that the last few span.",
        "walk": "A walk from the last few tracks over what follows what.",
        "hmm": "The next artist, by a hidden Markov model of the station.",
        "mixture-hmm": "The next artist, by a mix of the station's own model and a shared one.",
    },
    "activity": {
        "persistence": "The last hour, repeated.",
        "hour-of-week": "The listener's own rate at this hour of the week.",
        "hour-of-day": "The listener's own rate at this hour of the day.",
        "linear": "A logistic regression on the listener's habits and latest hours.",
        "tree": "One decision tree.",
        "boosted": "A hundred boosted trees.",
        "mlp": "A neural network with one hidden layer.",
        "gru": "A recurrent network that reads the listener's hours in turn.",
        "lstm": "Likewise, with a memory cell.",
        "ensemble": "The mean of the linear, boosted and neural models.",
    },
}
"""By protocol, for those that do not rank stations."""


def of_station_model(name: str) -> str:
    """A scorer that is not described here is known by the opening of its docstring."""
    base, _, variant = name.rpartition("-")
    if name not in _DESCRIPTIONS and base in _DESCRIPTIONS and variant in _VARIANTS:
        return f"{_DESCRIPTIONS[base]} {_VARIANTS[variant]}"
    own = SCORERS[name].__doc__ if name in SCORERS else None
    return _DESCRIPTIONS.get(name) or (own or "").partition("\n\n")[0]
