"""The names of months and weekdays, in the languages that files are written in."""

import calendar
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import product

LANGUAGES = (
    *("en", "de", "de_AT", "nl", "fr", "es", "pt", "it", "ca", "ro", "sv", "da", "nb", "fi"),
    *("is", "et", "lv", "lt", "pl", "cs", "sk", "sl", "hr", "sr", "sr_Latn", "hu", "bg", "ru"),
    *("uk", "el", "tr", "id"),
)
_SHORTEST_ABBREVIATION = 3

Names = dict[str, dict[str, set[int]]]
"""For a folded name or its beginning: the numbers that it can mean in each language."""


def months(words: Collection[str]) -> dict[str, set[int]]:
    """The months that each of one file's words can mean. Words that name no month are left out.

    `lis` is November in Polish and October in Croatian. If some languages have all of the names,
    only those count; where that does not settle it, English does.
    """
    folded, english = {word: _folded(word) for word in words}, _english("months")
    names = english if all(name in english for name in folded.values()) else _all("months")
    known = {word: names[name] for word, name in folded.items() if name in names}
    languages = set(LANGUAGES).intersection(*known.values()) or set(LANGUAGES)
    found = {}
    for word, meanings in known.items():
        usable = {language: meanings[language] for language in languages & meanings.keys()}
        found[word] = usable.get("en") or set().union(*usable.values())
    return found


def weekdays(words: Iterable[str]) -> list[str]:
    """Those of the words that name a weekday."""
    folded = {word: _folded(word) for word in words}
    return [w for w, name in folded.items() if name in _english("days") or name in _all("days")]


def _folded(name: str) -> str:
    """Its letters, without case or accents. Upper case comes first for Turkish's dotless i."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", name.upper().casefold())))


@cache
def _english(unit: str) -> Names:
    """From the standard library, since loading Babel's languages takes half a second."""
    names = calendar.month_name if unit == "months" else calendar.day_name
    return _indexed(("en", number, name) for number, name in enumerate(names) if name)


@cache
def _all(unit: str) -> Names:
    names = _indexed(_from_babel(unit))
    if unit == "months":
        names["mrz"] = names["marz"]  # as Windows abbreviates März
    return names


def _from_babel(unit: str) -> Iterator[tuple[str, int, str]]:
    from babel import dates

    named = dates.get_month_names if unit == "months" else dates.get_day_names
    for language, width, context in product(
        LANGUAGES, ("wide", "abbreviated"), ("format", "stand-alone")
    ):
        for number, name in named(width, context, language).items():  # type: ignore[arg-type]
            yield language, number, name.replace("’", " ").split()[-1]  # Catalan has `de gener`


def _indexed(spellings: Iterable[tuple[str, int, str]]) -> Names:
    """A whole name hides the longer ones of its language that begin with it, as `červen` does."""
    whole: dict[tuple[str, str], set[int]] = defaultdict(set)
    begun: dict[tuple[str, str], set[int]] = defaultdict(set)
    for language, number, spelling in spellings:
        name = _folded(spelling)
        whole[name, language].add(number)
        for length in range(_SHORTEST_ABBREVIATION, len(name)):
            begun[name[:length], language].add(number)
    names: Names = {}
    for (name, language), numbers in (begun | whole).items():
        names.setdefault(name, {})[language] = numbers
    return names
