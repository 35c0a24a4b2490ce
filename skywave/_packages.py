"""Lets our packages live beside a user's modules of the same names, such as a `graph.py`.

While a call into Skywave lasts, those names mean our packages. Before and after, they mean the
user's, whether or not those have been imported. Where nothing clashes, no module is touched.
"""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

NAMES = "profiles", "graph", "migrations", "server"
_ROOT = Path(__file__).resolve().parents[1]
_lock = threading.Lock()
_calls = 0
_thresholds = 600_000, 10, 10
"""The collector's for a call, and during one the user's. At Python's own, a fifth of
loading and of reading rows goes on looking for cycles in vain."""
_aside: dict[str, ModuleType] = {}
"""The user's modules during a call, and ours between calls."""


def _is_ours(name: str) -> bool:
    with suppress(ValueError):  # a module that was made by hand has no spec
        origin = (spec := find_spec(name)) and spec.origin
        return bool(origin) and Path(str(origin)).resolve() == _ROOT / name / "__init__.py"
    return False


_CLASHING = [name for name in NAMES if not _is_ours(name)]


def _exchange() -> None:
    def among(modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        own = [key for key in list(modules) if key.partition(".")[0] in _CLASHING]
        return {key: modules.pop(key) for key in own}

    global _thresholds
    coming_thresholds, _thresholds = _thresholds, gc.get_threshold()
    gc.set_threshold(*coming_thresholds)
    if _CLASHING:
        leaving, coming = among(sys.modules), among(_aside)
        sys.modules.update(coming)
        _aside.update(leaving)


def _load(name: str) -> None:
    spec = PathFinder.find_spec(name, [str(_ROOT)])
    assert spec and spec.loader
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


@contextmanager
def ours() -> Iterator[None]:
    global _calls
    with _lock:
        if not _calls:
            _exchange()
            for name in NAMES:
                if name not in sys.modules:
                    _load(name)
        _calls += 1
    try:
        yield
    finally:
        with _lock:
            _calls -= 1
            if not _calls:
                _exchange()
