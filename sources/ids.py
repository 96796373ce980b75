"""Ids are text, and are normalised the same way in every table."""

import duckdb

from weekcast.core.database import literal


def normalised_id(sql: str) -> str:
    """SQL for an id of any type as text: `17850.0` is 17850, `00123` stays, `guest` is null."""
    return f"nullif(regexp_replace(trim(({sql})::varchar), '^(\\d+)\\.0+$', '\\1'), '')"


def normalise(text: str) -> str | None:
    """The same for one id, such as one typed on the command line."""
    with duckdb.connect() as db:
        [(normal,)] = db.execute(f"select {normalised_id(literal(text))}").fetchall()
    return None if normal is None else str(normal)
