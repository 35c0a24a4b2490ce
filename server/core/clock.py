"""The time, as it is stored."""

import time
from datetime import timedelta


def now(ahead: timedelta = timedelta()) -> int:
    """Milliseconds since 1970 in UTC."""
    return round((time.time() + ahead.total_seconds()) * 1000)
