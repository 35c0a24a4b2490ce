"""The studio: a station's pages for its DJs and owners. Each module here adds its own tabs."""

from server.core.discovery import declared
from server.pages.studio.frame import blueprint

__all__ = ["blueprint"]

declared(__name__, type(blueprint))  # imports every module, and so registers its routes
