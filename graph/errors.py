"""Failures that the user can act on. Their message is one plain sentence, shown as it is."""


class SkywaveError(Exception):
    """The request cannot be carried out as it stands."""


class NotFoundError(SkywaveError):
    """No listener, station, track or run has that key."""


class ForbiddenError(SkywaveError):
    """Whoever asks may not do that."""


class UnavailableError(Exception):
    """Storage has failed for now, through no fault of the request, which may be made again.

    It is no `SkywaveError`, so that whatever sets refused input aside does not drop it for this.
    """


class DiskFullError(UnavailableError):
    """There is no room to write."""
