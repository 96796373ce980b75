"""The feed counted by day, each period once. Every count keeps known_from and known_until."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from weekcast.core.buckets import ByBucket, Locally, cached_by_bucket
from weekcast.core.cache import cached
from weekcast.core.database import Connection, connect, literal, parquet, write_parquet
from weekcast.core.project import Project
from weekcast.core.weeks import WEEK, week_of_sql
from weekcast.sources.canonical.store import EventStore, Period, seen_by

KNOWN = "known_from, known_until"
MOST_ROWS_A_VISIT = 200
"""A customer's day counts for no more rows of one event, so that a bot moves no total."""
BINS_PER_DECADE = 10
"""Amounts are counted in bins of their logarithm, each a quarter wider than the last."""
ENOUGH_ROWS_A_WEEK = 30_000
"""A sample of this size shows any fault that matters; counting more only costs time."""
ENOUGH_ROWS_OF_AN_EVENT = 5_000
"""Rows a week that an event must keep in the sample. A rarer one is counted in full."""
SIZING_WEEKS, FEWEST_SIZING_WEEKS = 10, 3
"""The newest weeks set the sample's size, by the events that occur in at least so many of them."""
SAMPLE_STEP = 4
"""The sample shrinks by this factor at a time, so that its counts seldom have to be made anew."""
ID_SHAPE = """length(customer_id) || ' characters (' || concat_ws(', ',
    if(regexp_matches(customer_id, '[0-9]'), 'digits', null),
    if(customer_id <> upper(customer_id), 'lower case', null),
    if(customer_id <> lower(customer_id), 'upper case', null),
    if(regexp_matches(customer_id, '[^\\pL0-9]'), 'punctuation', null)) || ')'"""
WITH_KNOWN = f"""
    select visits.*, coalesce(known, 0) as known, known_rows from visits left join (
        select day, event, segment, {KNOWN}, count(*) as known, sum(rows)::double as known_rows
        from drawn join (select customer_id, min(known_from) as first_known from drawn group by all)
            using (customer_id)
        where first_known <= day group by all
    ) theirs on (visits.day, visits.event, visits.known_from)
            = (theirs.day, theirs.event, theirs.known_from)
        and visits.segment is not distinct from theirs.segment
        and visits.known_until is not distinct from theirs.known_until
"""
"""Whether a customer was known before is the one count that looks beyond its own period."""


@dataclass(frozen=True)
class CustomerSample:
    """In a large feed, what needs grouping by customer is counted on one customer in `every`."""

    every: int
    events: tuple[str, ...]
    """The common events. The others are counted in full, or they would be too thin to guard."""


@dataclass(frozen=True)
class FeedCounts:
    """SQL for small tables, each with day, known_from and known_until."""

    rows: str
    """event, hour, rows, amount, and the rows with each optional field."""
    visits: str
    """event, segment, customers, rows (capped), distinct_rows, repeated_rows. Of the sample alone:
    drawn (its customers), known (those with an event in an earlier week) and known_rows."""
    visitors: str
    """shape (of the id), customers, rows, busiest (the rows of one customer). Of the sample."""
    amounts: str
    """bin (of the logarithm), rows. Of purchases."""
    drawn: str
    """customer_id, event. A row for each day of each customer of the sample."""
    sample: CustomerSample


def count_feed(
    project: Project, store: EventStore, as_of: date, by_bucket: ByBucket | None = None
) -> FeedCounts:
    parent, spread = project.cache / "profiles", by_bucket or Locally(project)

    def counted(
        key: object, count: Callable[[Period, Path], None], queries: dict[str, str]
    ) -> tuple[list[Path], list[str]]:
        """Count each new period, and answer `queries`, which name its files, over all periods."""
        made_from = [(period, (store.key_of(period), key)) for period in store.periods]
        periods = cached_by_bucket(spread, "Count a period's rows", parent, count, made_from)

        def gather(folder: Path) -> None:
            with connect(project) as db:
                for file in periods[0].glob("*.parquet"):
                    files = parquet(*(period / file.name for period in periods))
                    db.execute(f"create temp view {file.stem} as from {files}")
                for name, query in queries.items():
                    write_parquet(db, query, folder / f"{name}.parquet")

        entry = cached(parent, [period.name for period in periods], gather)
        return periods, [parquet(entry / f"{name}.parquet") for name in queries]

    _, [rows] = counted("rows", partial(_count_rows, project, store), {"rows": "from hours"})
    with connect(project) as db:
        sample = _choose_sample(db, rows, as_of)
    periods, (visits, visitors, amounts) = counted(
        sample,
        partial(_count_visits, project, store, sample),
        {"visits": WITH_KNOWN, "visitors": "from visitors", "amounts": "from amounts"},
    )
    drawn = parquet(*(period / "drawn.parquet" for period in periods))
    return FeedCounts(rows, visits, visitors, amounts, drawn, sample)


def _choose_sample(db: Connection, rows: str, as_of: date) -> CustomerSample:
    """From the weeks before `as_of` alone."""
    weekly = dict(
        db.execute(f"""
            select event, median(rows) from (
                select event, {week_of_sql("day", as_of)}, sum(rows)::double as rows from {rows}
                where {seen_by(literal(as_of))} and day >= {literal(as_of - WEEK * SIZING_WEEKS)}
                group by all
            ) group by event having count(*) >= {FEWEST_SIZING_WEEKS}
        """).fetchall()
    )
    every = 1
    while sum(weekly.values()) >= SAMPLE_STEP * every * ENOUGH_ROWS_A_WEEK:
        every *= SAMPLE_STEP
    common = (event for event, rows in weekly.items() if rows >= every * ENOUGH_ROWS_OF_AN_EVENT)
    return CustomerSample(every, tuple(sorted(filter(None, common))) if every > 1 else ())


def _count_rows(project: Project, store: EventStore, period: Period, folder: Path) -> None:
    query = f"""
        select time::date as day, event, hour(time)::tinyint as hour, {KNOWN}, count(*) as rows,
               sum(amount) as amount,
               count(nullif(amount, 0)) as with_amount, count(item) as with_item,
               count(order_id) as with_order, count(session) as with_session
        from {store.rows(period)} group by all
    """
    with connect(project) as db:
        write_parquet(db, query, folder / "hours.parquet")


def _count_visits(
    project: Project, store: EventStore, sample: CustomerSample, period: Period, folder: Path
) -> None:
    events = store.rows(period)
    # DuckDB's own hash, since MD5 would double the cost. It is fixed for a version of DuckDB, and
    # another sample moves a verdict no more than noise does.
    is_drawn = kept = f"(hash(customer_id) >> 32) % {sample.every} = 0"
    if sample.events:
        kept += f" or event not in ({', '.join(map(literal, sample.events))})"
    tables = f"""
        create or replace temp table visits as
        select customer_id, day, event, {KNOWN}, min(segment) as segment, sum(copies)::int as rows,
               count(*)::int as distinct_rows, count(*) filter (copies > 1)::int as repeated_rows
        from (
            select customer_id, time::date as day, event, {KNOWN},
                   hash(time, amount, item, order_id, session), count(*) as copies,
                   {"min(segment)" if "segment" in store.fields else "null::varchar"} as segment
            from {events} where {kept} group by all
        )
        group by all;

        create or replace temp table customers as
        select *, {ID_SHAPE} as shape
        from (select distinct customer_id from visits where {is_drawn});
    """
    cap = MOST_ROWS_A_VISIT
    queries = {
        "visits": f"""
            select day, event, segment, {KNOWN}, count(*) as customers,
                   count(*) filter ({is_drawn}) as drawn,
                   sum(least(rows, {cap}))::double as rows,
                   sum(least(distinct_rows, {cap}))::double as distinct_rows,
                   sum(repeated_rows * least(distinct_rows, {cap}) // distinct_rows)::double
                       as repeated_rows
            from visits group by all""",
        "drawn": f"""
            select customer_id, day, event, segment, {KNOWN}, least(distinct_rows, {cap}) as rows
            from visits where {is_drawn}""",
        "visitors": f"""
            select day, {KNOWN}, shape, count(*) as customers,
                   sum(rows)::double as rows, max(rows) as busiest
            from (
                select customer_id, day, {KNOWN}, sum(rows) as rows from visits where {is_drawn}
                group by all
            )
            join customers using (customer_id) group by all""",
        "amounts": f"""
            select time::date as day, {KNOWN},
                   floor({BINS_PER_DECADE} * log10(amount::double))::int as bin, count(*) as rows
            from {store.rows_with(store.purchase)}
            where {period.is_during} and amount > 0 and event = {literal(store.purchase)}
            group by all""",
    }
    with connect(project) as db:
        db.execute(tables)
        for name, query in queries.items():
            write_parquet(db, query, folder / f"{name}.parquet")
