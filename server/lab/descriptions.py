"""What each model or part of a fusion goes by, in plain words."""

from graph.stations.model import FRS, FUSION
from graph.stations.scorers import SCORERS

_BLENDS = {
    FUSION: "A weighted sum of many parts, with weights learned from your own data.",
    FRS: "The paper's hybrid: ibrs and cbrs, mixed by one weight, beta.",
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
    return SCORERS[name].description if name in SCORERS else _BLENDS.get(name, "")
