"""The command line, installed as `skywave`."""

import gc

from server.commands import skywave

ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
"""At Python's 700, a fifth of start-up and of reading rows goes on looking for cycles in vain."""


def main() -> None:
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        skywave(prog_name="skywave")
    finally:
        gc.freeze()  # spares the interpreter's last collection


if __name__ == "__main__":
    main()
