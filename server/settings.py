"""Settings, read from `SKYWAVE_*` environment variables."""

from pathlib import Path
from typing import Literal

import click
from pydantic import PositiveInt, SecretStr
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
    """An address that the `limits` library knows; by default Skywave counts by itself."""

    threads: PositiveInt = 4
    """How many requests each worker handles at once."""

    metrics_password: SecretStr | None = None
    """Opens `/metrics` by HTTP Basic, so that Prometheus needs no admin's token."""

    log_format: Literal["json", "text"] | None = None
    """By default text on a terminal, and JSON elsewhere."""

    log_requests: bool = False
    """Whether every request gets a line, and not only those that fail on the server."""

    scheduler: str | None = None
    """A Dask scheduler's address, such as `tcp://host:8786`; by default work stays here."""
