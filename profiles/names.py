"""When two spellings name the same artist, track or tag.

A key depends on its spelling alone, so the order in which names arrive cannot matter.
"""

import re
import unicodedata
from collections.abc import Container, Iterable
from functools import lru_cache
from itertools import pairwise

_UNACCENTED = {"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "þ": "th"}


class _Folding(dict[int, str]):
    """A `str.translate` table: accents go, and whatever is not part of a word becomes a space."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if 0x300 <= code <= 0x36F or character in "'’‘`":
            self[code] = ""
        elif unicodedata.category(character)[0] in "LNM":
            self[code] = _UNACCENTED.get(character, character)
        else:
            self[code] = " "
        return self[code]


_FOLDING = _Folding()
_ASCII_FOLDING = "".join(_FOLDING[code] or " " for code in range(128)).lower().encode().ljust(256)
_MARKS = str.maketrans("´ʼ", "''", "™®")  # decomposed, these would become spaces and letters


def words(text: str) -> list[str]:
    """The words of a text, without case, accents or punctuation."""
    if text.isascii():
        return text.encode().translate(_ASCII_FOLDING, b"'`").decode().split()
    plain = unicodedata.normalize("NFKD", text.translate(_MARKS))
    return plain.casefold().translate(_FOLDING).split()


def fold(text: str) -> str:
    """The text's letters and digits alone. A name that has none, like "!!!", stays as it is."""
    return "".join(words(text)) or text.strip()


def tag_key(label: str) -> str:
    """ "Drum & Bass", "drum'n'bass" and "drum and bass" are one tag."""
    return fold(re.sub(r"(?i)&|\band\b", "n", label))


# Artists

_FEATURING = r"(?:featuring\s|feat(?:\.\s*|\s)|ft(?:[.,]\s*|\s)|f/\s*)"
# Little Feat are a band, and "ft." is also a fort or a foot.
_NO_GUEST = r"(?!\s*(?:[&(\[-]|(?:and|worth|lauderdale|knox|under|tall|deep|high|down)\b))"
_GUESTS = re.compile(rf"(?i)(?<=\S)(?:\s*[(\[]\s*|[\s,]+){_FEATURING}{_NO_GUEST}(?P<guests>\w.*)")
_PARTICLE = r"(?:van|von|de|der|den|del|di|da|du|la|le|mc|st\.?)\s+"
_INVERTED = re.compile(
    rf"(?i)(?P<last>(?:{_PARTICLE})*[^\W\d][\w'’-]*),\s*(?!(?:the|his|her|with|jr|sr|inc)\b)"
    r"(?P<first>[^\W\d][\w.'’-]*(?:\s(?!and\b|und\b)[\w.'’-]+){0,2}?)"
    r"(?P<suffix>,?\s(?:jr|sr|iii|band|trio|quartet)\.?)?"
)
_ARTICLE_LAST = re.compile(r"(?i)(?:,\s*the|\s*\(the\))$")
_JOINING = frozenset(("and", "n", "en", "et", "und", "x", "vs", "with", "the"))
_SURELY_SHARED = re.compile(r"(?i)\s(?:vs\.?|versus|x|w/|pres\.|presents|meets|/)\s|;")
_MAYBE_SHARED = re.compile(r"(?i)\s(?:and|en|et|with|\+)\s|[&,/]")
_BACKING = re.compile(
    r"(?i)\s*(?:(?:his|her)\s.*|(?:the\s)?(?:friends|band|orchestra|co|[js]r)\.?)\s*"
)


def _split_guests(artist: str) -> tuple[str, list[str]]:
    guests = []
    if found := _GUESTS.search(artist):
        artist, guests = artist[: found.start()], _GUESTS.split(found["guests"].rstrip(")]"))
    # Schedulers write a duet as "LAST, FIRST/LAST, FIRST".
    credits = artist.split("/")
    if len(credits) > 1 and any(_INVERTED.fullmatch(credit.strip()) for credit in credits):
        artist, guests = credits[0], credits[1:] + guests
    return artist.strip() or "/".join(credits), guests


@lru_cache(maxsize=1 << 16)
def lead_name(artist: str) -> str:
    """The credit without its guests, as it was spelled."""
    return _split_guests(artist)[0]


def _upright(name: str) -> str:
    name = _ARTICLE_LAST.sub("", name.strip()) or name
    found = _INVERTED.fullmatch(name)
    return f"{found['first']} {found['last']}{found['suffix'] or ''}" if found else name


@lru_cache(maxsize=1 << 16)
def artist_key(artist: str) -> str:
    """The key of a credit's lead. A band, or a duo billed as equals, is one artist."""
    name = _upright(lead_name(artist))
    name = re.sub(r"(?<=\w)!(?=\w)", "i", re.sub(r"\$(?=[^\W\d])|(?<=[^\W\d])\$", "s", name))
    parts = words(name)
    if len(parts) > 1 and parts[0] == "the" and parts[1] != "the":
        del parts[0]
    parts[1:-1] = [word for word in parts[1:-1] if word not in _JOINING]
    return "".join(parts) or name.strip()


@lru_cache(maxsize=1 << 16)
def first_billed(artist: str) -> str | None:
    """The first name in a shared credit. Single words, as in "Earth, Wind & Fire", are a band."""
    parts = _MAYBE_SHARED.split(_SURELY_SHARED.sub(",", _upright(lead_name(artist))))
    first, whole = artist_key(parts[0]), artist_key(artist)
    if any(map(_is_full_name, parts)) and first and first != whole and whole.startswith(first):
        return parts[0].strip()
    return None


def _is_full_name(name: str) -> bool:
    return len(set(words(name)) - {"the", "of"}) > 1


def credited_artists(artist: str, title: str, known: Container[str] = ()) -> list[str]:
    """The key of the track's artist, then of everybody else who shares the credit.

    Names joined by "&" or a comma are taken apart only if two of them look like full names, if
    one leads a backing band, or if all are among the `known` keys: "Simon & Garfunkel" stay whole.
    """
    in_title, (alone, split) = _split_title(title)[1], _readings(artist)
    return list(alone) if alone == split and not in_title else _credited(artist, in_title, known)


def awaited_artists(artist: str) -> tuple[str, ...]:
    """The keys whose being `known` may change whom this credit names."""
    alone, split = _readings(artist)
    return () if alone == split else split


class _Everybody:
    def __contains__(self, key: object) -> bool:
        return True


@lru_cache(maxsize=1 << 16)
def _readings(artist: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Whom a credit names if no artist is known, and if all are."""
    return tuple(_credited(artist, [], ())), tuple(_credited(artist, [], _Everybody()))


def _credited(artist: str, in_title: list[str], known: Container[str]) -> list[str]:
    lead, guests = _split_guests(artist)
    keys = [artist_key(artist)]
    for at, credit in enumerate([lead, *guests, *in_title]):
        for name in filter(str.strip, _SURELY_SHARED.split(credit)):
            keys += map(artist_key, [name, *_members(_upright(name), known, guests=at > 0)])
    return list(dict.fromkeys(filter(None, keys)))


def _members(name: str, known: Container[str], guests: bool) -> list[str]:
    parts = [part.strip() for part in _MAYBE_SHARED.split(name) if part.strip()]
    people = [part for part in parts if not _BACKING.fullmatch(part)]
    full = list(map(_is_full_name, people))
    backed = full[:1] == [True] and (people != parts or parts[-1].lower().startswith("the "))
    if guests or backed or sum(full) > 1 or all(artist_key(part) in known for part in people):
        return people
    return []


# Titles

_EDITION = (
    r"\d{4}|\d+(?:th|nd|rd|st)|digital(?:ly)?|original|album|single|lp|7(?:\"|''|\s?inch)?|"
    r"anniversary|deluxe|edition|vers(?:ion|ie|\.)|mix|edit|in|radio|short|clean|explicit|mono|stereo|"
    r"re-?master(?:ed)?|bonus|track|albumversie|radioversie"
)
_SAME_RECORDING = re.compile(
    rf"(?i)(?=.*(?:master|radio.|edit\b|mono|stereo|explicit|clean.*vers|^clean$|bonus|original|"
    rf"(?:album|single|lp)\W*(?:vers|mix)))(?:(?:{_EDITION})(?:[\s/,;-]+|$))++"
    r"|(?:from|o\.?s\.?t\.?)\s+[\"“].*"
)
_ASIDE = re.compile(r"[(\[]([^()\[\]]*)[)\]]|\s[-–—]\s((?:(?!\s[-–—]\s)[^()\[\]])*)")
_GUEST_ASIDE = re.compile(
    rf"(?i)(?:{_FEATURING}{_NO_GUEST}|duet with\s|"
    r"with\s(?!(?:you|your|u|me|my|myself|him|his|her|us|it|a|an|the|no|love|\w+ing)\b))(.+)"
)
_TITLE_GUESTS = re.compile(
    rf"(?i)(?<=[^\s\d])\s+{_FEATURING}{_NO_GUEST}(\w(?:(?!\s[-–—]\s)[^()\[\]])*)"
)
_MAY_HAVE_ASIDE = re.compile(r"[(\[–—-]|[Ff](?:[Ee][Aa][Tt]|[Tt/])")
_TITLE_WORDS = {
    "n": "and",
    "pt": "part",
    "rmx": "remix",
    "wanna": "want to",
    "gonna": "going to",
    "gotta": "got to",
}
_DROPPED_G = re.compile(r"([aeiouy][a-z]{0,20}in)g\b")


def _split_title(title: str) -> tuple[str, list[str]]:
    """The title without guests or marks of its edition. Remixes and live takes stay marked."""
    guests: list[str] = []
    if not _MAY_HAVE_ASIDE.search(title):
        return title, guests

    def kept(aside: re.Match[str]) -> str:
        text = (aside[1] or aside[2] or "").strip()
        if found := _GUEST_ASIDE.fullmatch(text):
            guests.append(found[1])
            return " "
        return " " if _SAME_RECORDING.fullmatch(text) else aside[0]

    plain = _ASIDE.sub(kept, title)
    guests += _TITLE_GUESTS.findall(plain)
    return _TITLE_GUESTS.sub(" ", plain).strip() or title, guests


def title_key(title: str) -> str:
    plain = _split_title(title)[0]
    if not (parts := words(plain)):
        return plain.strip()
    if "&" in plain or " + " in plain:
        parts = words(re.sub(r"&| \+ ", " and ", plain))
    if len(parts) > 2 and parts[0] == "the":  # "One" and "The One" may be two songs
        del parts[0]
    spelled = " ".join(map(_TITLE_WORDS.get, parts, parts))
    return (_DROPPED_G.sub(r"\1", spelled) if "ing" in spelled else spelled).replace(" ", "")


def track_identity(artist: str, title: str) -> tuple[str, str]:
    """The keys of an artist and of a title. An empty title stands for the artist as a whole."""
    return artist_key(artist), title_key(title)


def is_upright(artist: str) -> bool:
    return _upright(artist) == artist


def is_plain_title(title: str) -> bool:
    """Whether it has no guests and no mark of an edition."""
    return _split_title(title)[0] == title


def preferred_name(spellings: Iterable[str]) -> str:
    """Of spellings that have as many votes: mixed case, upright, whole and plain."""

    def rank(text: str) -> tuple[object, ...]:
        return (
            text.isupper() or text.islower(),
            any(a.islower() and b.isupper() and not b.isascii() for a, b in pairwise(text)),
            not is_upright(text),
            not is_plain_title(text),
            text[:4].lower() != "the ",
            not any(letter.isalpha() and not letter.isascii() for letter in text),
            -len(words(text)),
            len(text),
            text,
        )

    return min(spellings, key=rank)


def preferred_tag(labels: Iterable[str]) -> str:
    """The label to show: no leading mark, in lower case, and with its words set apart."""
    return min(labels, key=lambda t: (not t[:1].isalnum(), not t.islower(), len(words(t)) != 2, t))
