"""Tag merges for an admin to accept, through `server.data.merging`, or to turn down."""

from graph.errors import NotFoundError
from graph.search.synonyms import Synonyms, synonyms
from profiles import names
from server.core import models, serving
from server.core.home import Home
from server.data import merging
from server.options import Option

_APART = Option[list[list[str]]]("tags_kept_apart", [])


def suggested_merges(home: Home) -> list[Synonyms]:
    """The likeliest first, one for each tag that would go. Nothing is merged by itself."""
    apart = set(map(tuple, _APART.get(home)))
    rules = merging.corrections(home)
    unmerged = {rule.source.name for rule in rules if rule.kind == "tag" and not rule.target}
    best: dict[str, Synonyms] = {}
    for pair in synonyms(serving.catalogue(home), models.WORDS.load(home)):
        labels = pair.source, pair.target
        if _keys(*labels) not in apart and unmerged.isdisjoint(labels):
            best.setdefault(pair.source, pair)
    return list(best.values())


def dismiss(home: Home, first: str, second: str) -> None:
    """These two are not suggested again."""
    for label in first, second:
        if not merging.spellings(home, "tag", merging.Name(label)):
            raise NotFoundError(f"There is no tag {label!r}.")
    if (pair := list(_keys(first, second))) not in (apart := _APART.get(home)):
        _APART.set(home, [*apart, pair])


def _keys(first: str, second: str) -> tuple[str, ...]:
    return tuple(sorted(map(names.tag_key, (first, second))))
