"""Settings, read from `SKYWAVE_*` environment variables."""

from pathlib import Path

import click
from pydantic import PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SKYWAVE_", env_ignore_empty=True)

    home: Path = Path(click.get_app_dir("skywave"))
    """The folder for the database, the models and the secret."""

    database_url: str | None = None
    """An SQLAlchemy address; by default `skywave.db` in the home."""

    trusted_proxies: str = ""
    """Addresses or networks, with commas between, whose `X-Forwarded-*` headers are believed."""

    rate_limit_storage: str | None = None
    """An address that the `limits` library knows; by default a file in the home."""

    threads: PositiveInt = 4
    """How many requests each worker handles at once."""

    scheduler: str | None = None
    """A Dask scheduler's address, such as `tcp://host:8786`; by default work stays here."""
