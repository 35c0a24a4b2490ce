"""Who listens when, on a split's last week: python benchmarks/activity.py FOLDER [--validation]

FOLDER holds listens.csv.gz and test.csv.gz, with the columns listener, station and time.
With --validation the last week of listens.csv.gz is predicted, and the test file is not read.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl

from graph.audience import activity
from graph.evaluation.activity import compared
from graph.evaluation.results import summarise
from profiles.activity import models
from profiles.activity.bins import DAY_HOURS, WEEK_HOURS
from profiles.decay import DAY, HOUR

STATIONS = 100


def read(paths: list[Path]) -> pl.DataFrame:
    rows = pl.concat(pl.read_csv(path, try_parse_dates=True) for path in paths)
    return rows.select(
        listener_id=pl.col("listener").rank("dense").cast(int),
        station_id=pl.col("station").rank("dense").cast(int),
        time=pl.col("time").dt.epoch("ms"),
        seconds=pl.lit(None, pl.Float64),
    )


def next_hour(listens: pl.DataFrame, cut: int, end: int, names: list[str]) -> None:
    hours = activity.binned(listens, activity.first_hour(listens, end, end), end)
    began: list[float] = []
    measured = compared(
        hours, hours.hour_of(cut), names, 0, lambda *_: began.append(time.process_time())
    )
    seconds = dict(zip(names, np.diff([*began, time.process_time()]), strict=True))
    result = summarise(measured, 0)
    print(f"The coming hour: {result['counts']['auc']:,} listeners, {result['hours']} hours")
    for name, figures in result["models"].items():
        shown = "{mean:.3f} ({low:.3f} to {high:.3f})".format(**figures["auc"])
        print(f"  {name:14}{shown}  {seconds[name]:.1f} s")
    for theme, lost in result.get("parts", {}).items():
        print("  without {:22}{mean:.4f} ({low:.4f} to {high:.4f})".format(theme, **lost))


def reminders(model: activity.ActivityModel, listens: pl.DataFrame, cut: int) -> None:
    """At the start of each hidden day, every known listener gets one hour of it."""
    hits: dict[str, list[float]] = {"model": [], "own busiest hour": [], "any hour": []}
    aucs = []
    for origin in range(cut, cut + 7 * DAY, DAY):
        whole = model.history(listens, origin + DAY)
        hour = whole.hour_of(origin)
        whole = whole.sample(whole.size, before=hour)
        past, outcomes = whole.before(hour), whole.listened[:, hour:].toarray() > 0
        chances = model.chances(past, origin, DAY_HOURS)
        same_hour = np.eye(DAY_HOURS)[(np.arange(hour) - hour) % DAY_HOURS]
        for name, scores in ("model", chances), ("own busiest hour", past.listened @ same_hour):
            hits[name].append(outcomes[np.arange(past.size), scores.argmax(axis=1)].mean())
        hits["any hour"].append(outcomes.mean())
        aucs.append(models.auc_by_row(chances, outcomes).mean())
    print(f"A day ahead: AUC {np.mean(aucs):.3f}. Listened in the hour of the reminder:")
    for name, shares in hits.items():
        print(f"  {name:18}{np.mean(shares):.1%}")


def audiences(model: activity.ActivityModel, listens: pl.DataFrame, cut: int, end: int) -> None:
    """The hidden week of the busiest stations, forecast once at its start."""
    earlier = listens.filter(pl.col("time") < cut).group_by("station_id").len()
    figures: dict[str, list[tuple[float, float]]] = {}
    for station in earlier.sort("len", "station_id").tail(STATIONS)["station_id"]:
        own = listens.filter(station_id=station)
        history = model.history(own, cut)
        past = history.crowds.toarray()[0]
        truth = activity.binned(own, cut, end).crowds.toarray()[0]
        weeks = past[len(past) % WEEK_HOURS :].reshape(-1, WEEK_HOURS)
        forecasts = {
            "model": model.audience(history, cut),
            "before training": activity.ActivityModel({}).audience(history, cut),
            "last week": weeks[-1],
            "mean of all weeks": weeks.mean(axis=0),
            "mean of all days": np.tile(weeks.reshape(-1, DAY_HOURS).mean(axis=0), 7),
        }
        for name, forecast in forecasts.items():
            days = zip(forecast.reshape(7, -1), truth.reshape(7, -1), strict=True)
            best = np.mean([heard[day == day.max()].mean() for day, heard in days])
            figures.setdefault(name, []).append((((forecast - truth) ** 2).mean(), best))
        figures.setdefault("any hour", []).append((np.nan, truth.mean()))
    print(f"A week ahead at {STATIONS} stations: RMSE, and listeners in each day's best hour")
    for name, pairs in figures.items():
        squared, best = np.mean(pairs, axis=0)
        print(f"  {name:18}{squared**0.5:.3f}  {best:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--model", action="append", choices=models.MODELS)
    asked = parser.parse_args()
    files = ["listens.csv.gz"] if asked.validation else ["listens.csv.gz", "test.csv.gz"]
    listens = read([asked.folder / name for name in files])
    # The hidden week's hours are counted from its last listen, so that it is exactly the test file.
    end = int(listens["time"].to_numpy().max()) + 1
    cut = end - WEEK_HOURS * HOUR
    next_hour(listens, cut, end, asked.model or models.available())
    started = time.process_time()
    model = activity.ActivityModel.fit(listens.filter(pl.col("time") < cut), cut)
    print(f"Fitting the model that serves: {time.process_time() - started:.2f} s")
    reminders(model, listens, cut)
    audiences(model, listens, cut, end)


if __name__ == "__main__":
    main()
