"""A listener's radio: home, search, stations, playback and their taste."""

from server.pages.player import front, playback, stations, taste
from server.pages.player.section import blueprint

__all__ = ["blueprint", "front", "playback", "stations", "taste"]
