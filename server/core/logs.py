"""The server's log: one event a line on standard error, with secrets struck out."""

import logging
import re
import sys
from datetime import UTC, datetime

import orjson

from server.settings import Settings

# No line of ours holds a secret, but the text of an exception may quote anything.
_SECRETS = {
    re.compile(r"(?<=://)[^\s/]*(?=@)"): "…",  # a user and password in an address
    re.compile(r"(?<=\?)[\w.%-]+=[^\s\"']*"): "…",  # a query string
    re.compile(r"\bsw_[\w-]{20,}"): "sw_…",  # a token
    re.compile(r"\b(Bearer|Basic|Token) [\w.~+/=-]{16,}"): r"\1 …",
    re.compile(r"(?i)\b(password|api_key|secret|token)=('[^']*'|[^\s,)]+)"): r"\1=…",
    re.compile(r"(?m)^(DETAIL|CONTEXT):  .*"): r"\1: …",  # PostgreSQL quotes the row at fault
}


def set_up(settings: Settings) -> None:
    """Libraries say only what goes wrong: at lower levels they name the addresses they call."""
    handler = logging.StreamHandler()
    plain = settings.log_format == "text" or (not settings.log_format and sys.stderr.isatty())
    handler.setFormatter(LineFormatter(plain))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for ours in "skywave", "server":
        logging.getLogger(ours).setLevel(logging.INFO)


def without_secrets(text: str) -> str:
    for pattern, replacement in _SECRETS.items():
        text = pattern.sub(replacement, text)
    return text


class LineFormatter(logging.Formatter):
    """A record's `extra={"fields": {...}}` become keys of their own."""

    def __init__(self, plain: bool) -> None:
        super().__init__()
        self._plain = plain

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message, fields = without_secrets(record.getMessage()), getattr(record, "fields", {})
        error = without_secrets(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._plain:
            pairs = "".join(f" {name}={value}" for name, value in fields.items())
            line = f"{time} {record.levelname} {record.processName}: {message}{pairs}"
            return f"{line}\n{error}".rstrip()
        event: dict[str, object] = {
            "time": time,
            "level": record.levelname.lower(),
            "message": _encodable(message),
        }
        event |= {"process": record.processName, "pid": record.process, **fields}
        return orjson.dumps(event | {"error": _encodable(error)} if error else event).decode()


def _encodable(text: str) -> str:
    """JSON cannot hold half of a surrogate pair, as a file's name may."""
    return text.encode(errors="backslashreplace").decode()
