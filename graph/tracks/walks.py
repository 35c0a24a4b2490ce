"""The Markov playlist walk of Ragno, Burges and Herley (2005), kept from drifting."""

from dataclasses import dataclass

import numpy as np

from graph.tracks import themes
from graph.tracks.scoring import Scores
from graph.tracks.themes import SKIPPED, Theme
from profiles import matrices
from profiles.matrices import Array, Matrix

ORDER = 5
"""Tracks are adjacent when they air within this many places of each other."""
FRONT = 100
"""After each move the walk goes on from this many tracks, and a jump lands on as many."""


@dataclass(frozen=True)
class Walk:
    """Scores a track by the share of its time that a walk from the seeds spends there.

    A move goes to an adjacent track or, with the chance `jump`, to one with like tags or by the
    same artist, which need never have aired. A track with no adjacent one always jumps. Where a
    move lands is weighed by exp(`steering` x its tags' cosine with the theme's), and the walk
    returns to the seeds with the chance `restart`.
    """

    steps: int = 3
    restart: float = 0.5
    jump: float = 0.1
    steering: float = 1.0

    def __call__(self, theme: Theme, track_ids: Array) -> Scores:
        space, points, weights = theme.space, theme.points, themes.rocchio_weights(theme.roles)
        heading = matrices.unit_rows(_blend(weights, points.tags))
        steer = np.exp(self.steering * space.tag_cosines(track_ids, heading)[:, 0])
        masses = _shares(weights * (theme.roles != SKIPPED))
        walked, jumped = np.zeros((2, len(track_ids)), np.float32)
        artists = space.catalogue.artist_of[track_ids]
        share = 1 / sum((1 - self.restart) ** np.arange(self.steps))
        for _ in range(self.steps):
            along = np.r_[theme.step(points.tracks, masses), 0].take(track_ids, mode="clip")
            alike = space.tag_cosines(track_ids, _blend(masses, points.tags))[:, 0]
            alike += np.bincount(points.artists, masses, space.catalogue.artist_count)[artists] / 4
            across = np.zeros_like(alike)
            landings = themes.best(alike, space.plays[track_ids], FRONT)
            across[landings] = _shares(alike[landings])
            along *= 1 - self.jump
            across *= 1 - along.sum()
            if not (total := ((along + across) * steer).sum()):
                break
            along, across = along * steer / total, across * steer / total
            walked += share * along
            jumped += share * across
            share *= 1 - self.restart
            front = themes.best(along + across, space.plays[track_ids], FRONT)
            points, masses = space.of_tracks(track_ids[front]), _shares((along + across)[front])
        return Scores.of(transitions=walked, jumps=jumped)


def _shares(weights: Array) -> Array:
    return weights / (weights.sum() or 1)


def _blend(weights: Array, vectors: Matrix) -> Matrix:
    return Matrix(weights[None].astype(np.float32)) @ vectors
