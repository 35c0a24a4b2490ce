"""A cover for every station, drawn from its key, so that it never changes and needs no upload."""

import math
import random
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from markupsafe import Markup

# Each runs from a ground dark enough for white letters to a highlight.
PALETTES = [
    ("#2a1758", "#7b2d8e", "#e0527a", "#ffb067"),
    ("#0b2f4a", "#0f6c8c", "#27b3b0", "#c4f2c2"),
    ("#4a1220", "#a8262f", "#f0683a", "#ffd27a"),
    ("#10321f", "#1f7048", "#7bbb4f", "#f2ec8c"),
    ("#141c5c", "#2f4bd0", "#6fa3ff", "#ffd9e8"),
    ("#3b1d0e", "#8c4a1b", "#e0962e", "#fdeab0"),
    ("#3d0f3f", "#a01a7d", "#ff5ca8", "#ffe0c2"),
    ("#12262e", "#2b5d63", "#e9794b", "#fbe3b8"),
    ("#1d1740", "#4f3bb5", "#a585ff", "#8ff0e0"),
    ("#232330", "#4c4f6b", "#f2545b", "#f6efe4"),
    ("#06343a", "#0b7a75", "#f4b942", "#fff3d6"),
    ("#1a2350", "#b23a5b", "#ff8a5b", "#ffe8a3"),
]
Motif = Callable[[random.Random, list[str]], Iterator[str]]


@lru_cache(maxsize=4096)
def artwork(key: str, name: str | None = None) -> Markup:
    """A square SVG that fills its box. It is decoration: the name must stand beside it."""
    rng = random.Random(key)
    ground, *colours = rng.choice(PALETTES)
    shapes = "".join(rng.choice(_MOTIFS)(rng, colours))
    return Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" class="artwork" viewBox="0 0 100 100" '
        'preserveAspectRatio="xMinYMin slice" aria-hidden="true">'
        f'<rect width="100" height="100" fill="{ground}"/>{shapes}'
        '<text x="9" y="28" font-size="25" font-weight="700" fill="#fff">{}</text></svg>'
    ).format(initials(name or key))


def initials(name: str) -> str:
    words = re.findall(r"[^\W_]+", name)
    distinctive = [word for word in words if word.lower() not in ("radio", "the", "fm")] or words
    if len(distinctive) == 1:
        return distinctive[0][:2].title()
    return "".join(word[0] for word in distinctive[:2]).upper()


def _rings(rng: random.Random, colours: list[str]) -> Iterator[str]:
    x, y = rng.randint(62, 100), rng.randint(84, 104)
    for radius, colour in zip((66, 46, 25), colours, strict=True):
        yield f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{colour}"/>'


def _waves(rng: random.Random, colours: list[str]) -> Iterator[str]:
    length, rise = rng.randint(34, 60), rng.randint(14, 24)
    for level, colour in zip((48, 66, 85), colours, strict=True):
        start = f"M{-rng.randint(0, 60)} {level}q{length / 2} {-rise} {length} 0"
        yield f'<path d="{start}{f"t{length} 0" * 4}V100H-60z" fill="{colour}"/>'


def _levels(rng: random.Random, colours: list[str]) -> Iterator[str]:
    for bar in range(6):
        top = rng.randint(44, 80) - (22 if bar > 3 else 0)
        size = f'x="{9 + bar * 14}" y="{top}" width="11" height="90" rx="5.5"'
        yield f'<rect {size} fill="{colours[bar // 2]}"/>'


def _sunset(rng: random.Random, colours: list[str]) -> Iterator[str]:
    x = rng.randint(52, 72)
    yield f'<circle cx="{x}" cy="64" r="27" fill="{colours[2]}"/>'
    yield f'<path d="M0 66h100v34H0z" fill="{colours[0]}"/>'
    for row, half in enumerate((25, 17, 9)):
        size = f'x="{x - half}" y="{71 + row * 9}" width="{2 * half}" height="4" rx="2"'
        yield f'<rect {size} fill="{colours[1]}"/>'


def _record(rng: random.Random, colours: list[str]) -> Iterator[str]:
    centre = f'cx="{rng.randint(64, 76)}" cy="{rng.randint(72, 80)}"'
    yield f'<circle {centre} r="47" fill="{colours[0]}"/>'
    for radius in 39, 32, 25:
        yield f'<circle {centre} r="{radius}" fill="none" stroke="{colours[1]}"/>'
    yield f'<circle {centre} r="16" fill="{colours[2]}"/>'
    yield f'<circle {centre} r="3" fill="{colours[0]}"/>'


def _grille(rng: random.Random, colours: list[str]) -> Iterator[str]:
    loudest = rng.randint(50, 90), rng.randint(60, 90)
    for x in range(14, 100, 18):
        for y in range(50, 100, 18):
            loudness = max(0.0, 1 - math.dist((x, y), loudest) / 80)
            colour = colours[min(2, int(loudness * 3.2))]
            yield f'<circle cx="{x}" cy="{y}" r="{3 + 6 * loudness:.1f}" fill="{colour}"/>'


_MOTIFS: list[Motif] = [_rings, _waves, _levels, _sunset, _record, _grille]
