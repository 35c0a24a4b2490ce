"""The optional parts of an installation. Asking about one does not import it."""

from importlib.util import find_spec
from typing import Literal

Extra = Literal["audio", "cluster", "postgres", "semantic"]

MODULES: dict[Extra, tuple[str, ...]] = {
    "audio": ("torch", "av"),
    "cluster": ("distributed",),
    "postgres": ("psycopg",),
    "semantic": ("sentence_transformers",),
}


def installed(extra: Extra) -> bool:
    return all(find_spec(module) is not None for module in MODULES[extra])


def missing(extra: Extra, purpose: str) -> str | None:
    """The line that says what to install for `purpose`, such as "The model lstm"; else None."""
    if installed(extra):
        return None
    return f"{purpose} needs the {extra} extra. In Skywave's folder, run: pip install '.[{extra}]'"
