"""A short synthesised loop for each simulated station: chords, a bass line, a tune and drums."""

import struct
import zlib
from functools import cache

import numpy as np

from server.demo.stations import GENRES, Station

RATE = 22_050
BARS = 8
SAMPLE_BYTES = 12 * 3600 * RATE * 2
_HEADER = struct.pack(
    "<4sI8sIHHIIHH4sI",
    *(b"RIFF", 36 + SAMPLE_BYTES, b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16),
    *(b"data", SAMPLE_BYTES),
)
FILE_BYTES = len(_HEADER) + SAMPLE_BYTES
_MAJOR, _MINOR = np.array([0, 2, 4, 5, 7, 9, 11]), np.array([0, 2, 3, 5, 7, 8, 10])
_PROGRESSIONS = ((0, 5, 3, 4), (0, 3, 5, 4), (0, 4, 5, 3), (0, 2, 3, 4))


def piece(station: Station, start: int, end: int) -> bytes:
    """Part of a WAV file in which the station's loop repeats for twelve hours."""
    samples, header = loop(station), _HEADER[start:end]
    wanted = min(end, FILE_BYTES) - start - len(header)
    phase = max(start - len(_HEADER), 0) % len(samples)
    return header + (samples * (wanted // len(samples) + 2))[phase : phase + wanted]


@cache
def loop(station: Station) -> bytes:
    """Eight bars as 16-bit mono samples. Tails wrap round, so the end runs into the start."""
    genre = GENRES[station.genres[0]]
    rng = np.random.default_rng(zlib.crc32(station.key.encode()))
    beat = 60 / genre.tempo
    mix = np.zeros(round(BARS * 4 * beat * RATE))
    scale, tonic = _MINOR if genre.minor else _MAJOR, 110 * 2 ** (rng.integers(0, 8) / 12)

    def add(at_beat: float, sound: np.ndarray) -> None:
        mix[(round(at_beat * beat * RATE) + np.arange(len(sound))) % len(mix)] += sound

    def note(degree: int, beats: float, attack: float) -> np.ndarray:
        pitch = tonic * 2 ** (degree // 7 + scale[degree % 7] / 12)
        return _tone(pitch, beats * beat, attack, genre.brightness)

    progression = _PROGRESSIONS[rng.integers(len(_PROGRESSIONS))]
    motif = rng.choice([0, 2, 4, 7, 9], size=(2, 8))
    sounded = rng.random((2, 8)) < genre.tempo / 170
    for bar in range(BARS):
        root, phrase = progression[bar % 4], bar // 3 % 2
        for third in 0, 2, 4:
            add(4 * bar, 0.25 * note(root + third, 6, attack=0.5))
        for half in 0, 2:
            add(4 * bar + half, 0.5 * note(root - 7, 2.5, attack=0.02))
        for eighth in np.flatnonzero(sounded[phrase]):
            add(4 * bar + eighth / 2, 0.3 * note(root + 7 + motif[phrase, eighth], 2, attack=0.01))
    if genre.tempo > 70:
        moments = np.arange(RATE // 5) / RATE
        kick = np.sin(2 * np.pi * 2.5 * (1 - np.exp(-45 * moments))) * np.exp(-22 * moments)
        hat = np.diff(rng.standard_normal(len(moments) + 1)) * np.exp(-70 * moments)
        for count in range(4 * BARS):
            add(count, 0.6 * kick * (genre.tempo >= 120 or count % 2 == 0))
            add(count + 0.5, 0.06 * genre.brightness * hat)
    return (mix / np.abs(mix).max() * 0.4 * 2**15).astype("<i2").tobytes()


def _tone(pitch: float, seconds: float, attack: float, brightness: float) -> np.ndarray:
    moments = np.arange(round(seconds * RATE)) / RATE
    partials = np.arange(1, 5)[:, None]
    waves = (0.6 * brightness) ** (partials - 1) * np.sin(2 * np.pi * pitch * partials * moments)
    return waves.sum(axis=0) * np.minimum(moments / attack, 1) * (1 - moments / seconds) ** 3
