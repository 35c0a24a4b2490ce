"""What somebody's own words mean, when the model is there to say."""

import logging
from dataclasses import dataclass

from graph.catalogue import Catalogue
from graph.errors import SkywaveError
from graph.words.lexicon import Lexicon
from graph.words.meaning import Meaning
from profiles import extras, names
from server.core import models, serving
from server.home import Home
from server.words import encoders

SHORTEST = 3
"""Fewer Latin letters are the start of a word."""


@dataclass(frozen=True, slots=True)
class NearTag:
    tag: str
    nearness: float


def meaning(home: Home, catalogue: Catalogue, text: str) -> Meaning | None:
    """Never waits: None without the extra, before there are vectors, and until the model is in."""
    lexicon, letters = _usable(home), "".join(names.words(text))
    if lexicon is None:
        return None
    encoder = encoders.ready(lexicon.model)
    if encoder is None or (letters.isascii() and len(letters) < SHORTEST):
        return None
    try:
        return Meaning(catalogue, lexicon, encoder.query(" ".join(text.split())))
    except SkywaveError as error:
        logging.getLogger("skywave").error("A search went by keywords alone: %s", error)
        return None


def tags(home: Home, text: str, count: int) -> list[NearTag] | None:
    """The tags nearest to the text, for onboarding. None when `meaning` is."""
    catalogue = serving.catalogue(home)
    if (meant := meaning(home, catalogue, text)) is None:
        return None
    ids, nearness = (column.tolist() for column in meant.tags(count))
    return [
        NearTag(catalogue.tag_names[tag], round(near, 4))
        for tag, near in zip(ids, nearness, strict=True)
    ]


def offered(home: Home) -> bool:
    """Whether to invite phrases. It sets the model loading, to be there when one is typed."""
    if (lexicon := _usable(home)) is not None:
        encoders.ready(lexicon.model)
    return lexicon is not None


def wait_for_model(home: Home) -> bool:
    """For a command, which has no later request to use it in. False if it would be of no use."""
    if (lexicon := _usable(home)) is not None:
        encoders.load(lexicon.model)
    return lexicon is not None


def _usable(home: Home) -> Lexicon | None:
    lexicon = models.WORDS.load(home)
    return lexicon if lexicon and len(lexicon.keys) and extras.installed("semantic") else None
