"""Credentials: settings name them as ${VARIABLE}, and no output may hold their values."""

import os
import re
from urllib.parse import quote

VARIABLE = re.compile(r"\$\{(\w+)\}")
URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*):(?!\$\{\w+\}@)[^/\s]+@")
SHORTEST_SECRET = 4

_revealed: set[str] = set()


def expand(text: str) -> str:
    """Fill in ${VARIABLE} at the moment of connecting. Raises KeyError naming an unset one."""

    def value_of(match: re.Match[str]) -> str:
        value = os.environ[match[1]]
        # Between "://" and "@", characters such as "/" and "@" would end the password.
        before, after = text[: match.start()], text[match.end() :]
        written = quote(value, safe="") if "://" in before and "@" in after else value
        _revealed.update((value, written))
        return written

    return VARIABLE.sub(value_of, text)


def redact(text: str) -> str:
    """Blank every value that `expand` has revealed, and any password in a URL."""
    for secret in sorted(_revealed, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return URL_PASSWORD.sub(r"\1:***@", text)
