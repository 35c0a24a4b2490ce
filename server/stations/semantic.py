"""Search by meaning: embeds a query, when the text model is there to do it."""

import logging
from dataclasses import dataclass

from graph.catalogue import Catalogue
from graph.embeddings import Embeddings
from graph.errors import SkywaveError
from graph.search.semantic import Meaning
from profiles import extras, names
from server.core import models, serving
from server.core.home import Home
from server.stations import encoders

SHORTEST = 3
"""Fewer Latin letters are the start of a word."""


@dataclass(frozen=True, slots=True)
class NearTag:
    tag: str
    nearness: float


def meaning(home: Home, catalogue: Catalogue, text: str) -> Meaning | None:
    """Never waits: None without the extra, before there are vectors, and until the model is in."""
    embeddings, letters = _usable(home), "".join(names.words(text))
    if embeddings is None:
        return None
    encoder = encoders.ready(embeddings.model)
    if encoder is None or (letters.isascii() and len(letters) < SHORTEST):
        return None
    try:
        return Meaning(catalogue, embeddings, encoder.query(" ".join(text.split())))
    except SkywaveError as error:
        logging.getLogger("skywave").error("A search went by keywords alone: %s", error)
        return None


def tags(home: Home, text: str, count: int) -> list[NearTag] | None:
    """The tags nearest to the text, for onboarding. None when `meaning` is."""
    catalogue = serving.catalogue(home)
    if (meant := meaning(home, catalogue, text)) is None:
        return None
    ids, similarities = (column.tolist() for column in meant.tags(count))
    return [
        NearTag(catalogue.tag_names[tag], round(similarity, 4))
        for tag, similarity in zip(ids, similarities, strict=True)
    ]


def offered(home: Home) -> bool:
    """Whether to invite phrases. It sets the model loading, to be there when one is typed."""
    if (embeddings := _usable(home)) is not None:
        encoders.ready(embeddings.model)
    return embeddings is not None


def wait_for_model(home: Home) -> bool:
    """For a command, which has no later request to use it in. False if it would be of no use."""
    if (embeddings := _usable(home)) is not None:
        encoders.load(embeddings.model)
    return embeddings is not None


def _usable(home: Home) -> Embeddings | None:
    embeddings = models.WORDS.load(home)
    usable = embeddings and len(embeddings.keys) and extras.installed("semantic")
    return embeddings if usable else None
