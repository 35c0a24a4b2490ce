"""Finds what the modules of a package declare, so that no list of them has to be kept."""

import pkgutil
from importlib import import_module
from typing import TypeVar

Declared = TypeVar("Declared")


def declared(package: str, kind: type[Declared]) -> list[Declared]:
    """Every object of that kind in the package's public modules, alone or in a list."""
    names = (found.name for found in pkgutil.iter_modules(import_module(package).__path__))
    modules = (import_module(f"{package}.{name}") for name in names if name[0] != "_")
    values = (value for module in modules for value in vars(module).values())
    held = (each for value in values for each in (value if type(value) is list else [value]))
    # Asking one of Flask's proxies for its class would need a request.
    return list({id(each): each for each in held if issubclass(type(each), kind)}.values())
