"""Skywave beside its peers. See `__main__`."""
