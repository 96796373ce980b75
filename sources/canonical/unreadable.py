"""A few unreadable rows are set aside. Many stop the weeks that would have seen them."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from shlex import quote

from weekcast.core.database import Connection, literal
from weekcast.core.errors import SourceError
from weekcast.sources.canonical.conversion import Conversion
from weekcast.sources.canonical.rows import REASONS, Reason
from weekcast.sources.canonical.store import Notice
from weekcast.sources.formats.joins import how_to_join
from weekcast.sources.formats.limits import is_many
from weekcast.sources.formats.parts import Part
from weekcast.sources.formats.union import FILE, POSITION
from weekcast.sources.tables import Table, listed
from weekcast.sources.values.rejects import (
    Reject,
    broken_rows,
    find_rejects,
    refusal,
    write_rejects,
)

BROKEN_ROW = "unreadable row"
REJECTS = "rejects.csv"
MOST_LISTED = 100_000
FEW_IN_A_WEEK = 10
MEANINGS = {
    Reason.BAD_TIME: "time",
    Reason.BAD_ID: "id",
    Reason.BAD_ARRIVAL: "time",
    Reason.BAD_NUMBER: "number",
}
PROBLEMS = {"time": "is not a time", "id": "is a rounded id", "number": "is not a number"}


def account_for_unreadable(
    table: Table, counted: str, rejects: Mapping[Reason, list[Reject]], left_out: dict[str, int],
    rows_read: int, folder: Path,
) -> dict[date, str]:  # fmt: skip
    """Write the rejects file. Returns why each week that cannot be trusted cannot.

    Rows without a time belong to no week, so many of those stop them all, here.
    """
    broken, timeless = left_out.get(BROKEN_ROW, 0), left_out.get(REASONS[Reason.BAD_TIME], 0)
    if is_many(broken + timeless, rows_read):
        first = rejects[Reason.BAD_TIME] if timeless > broken else []
        if first and not first[0].value and not table.is_in_every_file(first[0].column):
            raise different_tables(table, first[0].column)
        meaning = "time" if first else "row"
        raise refusal(first or broken_rows(table.parts), broken + timeless, rows_read, meaning)
    if listed := broken_rows(table.parts) + [r for some in rejects.values() for r in some]:
        write_rejects(sorted(listed), folder / REJECTS)
    return {
        week: str(refusal(rejects[reason], *counts, MEANINGS[reason]))
        for reason in rejects
        if reason is not Reason.BAD_TIME
        for week, counts in _unreadable_weeks(table, counted, reason).items()
    }


def account_for_currencies(
    table: Table, counted: str, conversion: Conversion, purchase: str
) -> tuple[dict[date, str], list[Notice]]:
    """A few purchases in a currency without a rate lose their amounts. Many stop their weeks."""
    if not conversion.without_rate:
        return {}, []
    weeks = table.db.execute(f"""
        select known_from, count(*) filter (lacks_rate), count(*) from {counted}
        where reason is null and event = {literal(purchase)} and (lacks_rate or amount is not null)
        group by known_from order by known_from
    """).fetchall()
    message = f"Purchases in another currency count without their amounts. {conversion.question()}"
    notices = [Notice("source.currencies", message, week) for week, lack, _ in weeks if lack][:1]
    return dict.fromkeys(_weeks_with_many(weeks), conversion.question()), notices


def different_tables(table: Table, time: str) -> SourceError:
    """The error for a source whose files do not all have the column `time`."""
    names = listed([part.name for part in table.parts], most=5)
    query = how_to_join(table.db, table.parts) or "select * from a join b on a.b_id = b.id"
    return SourceError(
        f"{names} are different tables: only some have the column {time!r}. "
        f"Join them with `query`, in which each file is a table under its name (init: --query "
        f"{quote(query)}), or name only the files of events."
    )


def find_unreadable(
    db: Connection, parts: Sequence[Part], rows: str, reason: Reason
) -> list[Reject]:
    query = f"""select {FILE}, {POSITION}, bad_column, bad_value, '{PROBLEMS[MEANINGS[reason]]}'
        from {rows} where reason = {reason}"""
    return find_rejects(db, parts, query, MOST_LISTED)


def _unreadable_weeks(table: Table, counted: str, reason: Reason) -> dict[date, tuple[int, int]]:
    has_value = "amount is not null" if reason is Reason.BAD_NUMBER else "true"
    weeks = table.db.execute(f"""
        select known_from, coalesce(sum(rows) filter (reason is not null), 0), sum(rows)
        from {counted} where reason = {literal(REASONS[reason])} or reason is null and {has_value}
        group by known_from order by known_from
    """).fetchall()
    return _weeks_with_many(weeks)


def _weeks_with_many(weeks: list[tuple[date, int, int]]) -> dict[date, tuple[int, int]]:
    """From each week's bad rows and all its rows: those with too many, of late or in all."""
    with_many, all_bad, all_rows = {}, 0, 0
    for week, bad, among in weeks:
        all_bad, all_rows = all_bad + bad, all_rows + among
        if bad > FEW_IN_A_WEEK and is_many(bad, among):
            with_many[week] = (bad, among)
        elif is_many(all_bad, all_rows):
            with_many[week] = (all_bad, all_rows)
    if weeks and weeks[-1][0] in with_many:
        with_many[date.max] = with_many[weeks[-1][0]]
    return with_many
