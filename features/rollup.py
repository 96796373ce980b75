"""The events as one row for each customer and day, from which all features come.

Each period is rolled up once, and ordered by a hash of the customer. A bucket is a range of that
hash, so gathering one reads only its own stretch of each period.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from weekcast.core.buckets import ByBucket, cached_by_bucket
from weekcast.core.database import Connection, connect, literal, parquet
from weekcast.core.project import Project
from weekcast.core.weeks import week_of_sql
from weekcast.sources.canonical.store import REFUND, EventStore, Period, seen_by
from weekcast.sources.formats.parts import FAST_PARQUET, write_part

BUCKET_ROWS = 4_000_000
"""About how many events a bucket's customers have. The count of buckets is a power of two, so that
it seldom changes as history grows."""
ROW_GROUP_ROWS = 16_384
"""A bucket reads whole row groups of a period, so they are small."""
DAYS, TARGETS = "days.parquet", "targets.parquet"
KNOWN = "known_from, known_until"


@dataclass(frozen=True)
class Bucket:
    number: int
    count: int

    def holds(self, key: str) -> str:
        """SQL for whether the bucket has the customer with this `customer_key`."""
        width = 2**64 // self.count
        first = self.number * width
        return f"{key} between {first}::ubigint and {first + width - 1}::ubigint"


@dataclass(frozen=True)
class Rollup:
    """One bucket's. `n` numbers its customers, for cheap joins, and reaches no result."""

    bucket: Bucket
    folder: Path
    kept_events: frozenset[str]
    """The events of `targets`."""

    @property
    def customers(self) -> str:
        """n, customer_id."""
        return parquet(self.folder / "customers.parquet")

    @property
    def presence(self) -> str:
        """n, known_from, known_until, and two hashes of the id for sampling.

        A week sees one row for each customer of whom it sees any event.
        """
        return parquet(self.folder / "presence.parquet")

    @property
    def days(self) -> str:
        """n, day, known_from, known_until, events, sessions, and n_0, n_1... by counted event.

        A week sees at most one row for a customer and day.
        """
        return parquet(self.folder / DAYS)

    @property
    def order_days(self) -> str:
        """n, day, known_from, known_until, orders, refunds, cents (net), items."""
        return parquet(self.folder / "order_days.parquet")

    @property
    def targets(self) -> str:
        """The canonical rows of purchases, refunds and the predictions' events.

        They include those of the customers whom the bucket's visitors turned out to be.
        """
        return parquet(self.folder / TARGETS)


def customer_key(customer_id: str) -> str:
    """SQL for 64 bits that stand for an id.

    DuckDB hashes text in words of eight bytes, and ids that differ only at the ends of words can
    hash alike. So a second hash is of the id moved by half a word. MD5 costs ten times as much.
    """
    return f"hash({customer_id}, '    ' || {customer_id})"


def buckets_of(store: EventStore) -> list[Bucket]:
    rows = sum(period.row_count for period in store.periods)
    count = 2 ** round(math.log2(max(1, rows / BUCKET_ROWS)))
    return [Bucket(number, count) for number in range(count)]


def roll_up(
    project: Project,
    store: EventStore,
    events: tuple[str, ...],
    buckets: Sequence[Bucket],
    by_bucket: ByBucket,
) -> list[Rollup]:
    """`events` are counted one by one. A session counts on its first day of each week."""
    settings, parent = project.settings, project.cache / "rollups"
    targets = [settings.target.event, *(p.event for p in settings.predictions if p.event)]
    kept = sorted({store.purchase, REFUND, *map(store.event_named, targets)})
    periods = cached_by_bucket(
        by_bucket,
        "Roll up a period",
        parent,
        partial(_write_period, project, store, events, kept),
        [(p, (store.key_of(p), events, kept, project.calendar)) for p in store.periods],
    )
    made_from = [period.name for period in periods], store.scored_visitors and store.inputs
    folders = cached_by_bucket(
        by_bucket,
        "Gather a bucket",
        parent,
        partial(_write_bucket, project, store, periods),
        [(bucket, (made_from, bucket)) for bucket in buckets],
    )
    return [Rollup(*pair, frozenset(kept)) for pair in zip(buckets, folders, strict=True)]


def _write_period(
    project: Project, store: EventStore, events: tuple[str, ...], kept: list[str], period: Period,
    folder: Path,
) -> None:  # fmt: skip
    counts = "".join(
        f", count_if(event = {literal(event)})::int as n_{slot}"
        for slot, event in enumerate(events)
    )
    sums = "".join(f", sum(n_{slot})::int as n_{slot}" for slot in range(len(events)))
    key = f"{customer_key('customer_id')} as key"
    options = f"{FAST_PARQUET}, row_group_size {ROW_GROUP_ROWS}"
    is_kept = f"list_contains([{', '.join(map(literal, kept))}], event)"
    rows = store.rows(period)
    in_orders = f"(from {store.rows_with(REFUND)} where {period.is_during})"
    with connect(project) as db:
        db.execute(f"""
            create temp table visits as
            select *, {week_of_sql("day", period.start)} as week from (
                select customer_id, time::date as day, {KNOWN}, session,
                       count(*)::int as events {counts}
                from {rows} where not extra_line group by all
            )
        """)
        if _is_known_in_parts(db, store, period):
            _separate_in_time(db, sums)
        db.execute(f"""
            copy (
                select {key}, customer_id, day, v.known_from, known_until,
                       sum(events)::int as events,
                       count(v.session) filter (opening is null or opening = day)::int as sessions
                       {sums}
                from visits v left join (
                    select customer_id, session, week, known_from, min(day) as opening
                    from visits where session is not null group by all having count(*) > 1
                ) using (customer_id, session, week, known_from)
                group by customer_id, day, v.known_from, known_until order by key
            ) to {literal(folder / DAYS)} ({options});
            copy (
                select {key}, * exclude (session)
                from {in_orders if set(kept) <= {store.purchase, REFUND} else rows}
                where {is_kept} order by key
            ) to {literal(folder / TARGETS)} ({options})
        """)


def _is_known_in_parts(db: Connection, store: EventStore, period: Period) -> bool:
    """Whether some of a week's rows become known later than others, or cease to count."""
    query = f"""
        select 1 from {parquet(store.contents)}
        where day >= {literal(period.start)} and day < {literal(period.end)}
            and (known_until is not null or known_from > day + 7)
        limit 1
    """
    return bool(db.execute(query).fetchall())


def _separate_in_time(db: Connection, sums: str) -> None:
    """Give a customer's week one set of `visits` for each stretch in which it looks the same."""
    db.execute(f"""
        create or replace temp table visits as
        with changing as materialized (
            select customer_id, week from visits group by all
            having min(known_from) < max(known_from)
                or min(coalesce(known_until, 'infinity')) < max(coalesce(known_until, 'infinity'))
        ),
        stretches as (
            select *, lead(since) over (partition by customer_id, week order by since) as until
            from (
                select distinct customer_id, week, unnest([{KNOWN}]) as since
                from visits semi join changing using (customer_id, week)
            )
            where since is not null
        )
        from visits anti join changing using (customer_id, week)
        union all by name
        select customer_id, week, day, since as known_from, until as known_until, session,
               sum(events)::int as events {sums}
        from (from visits join stretches using (customer_id, week) where {seen_by("since")})
        group by customer_id, week, day, since, until, session
    """)


def _write_bucket(
    project: Project, store: EventStore, periods: list[Path], bucket: Bucket, folder: Path
) -> None:
    rollup, is_own = Rollup(bucket, folder, frozenset()), bucket.holds("key")
    days, targets = (parquet(*(entry / name for entry in periods)) for name in (DAYS, TARGETS))
    is_wanted = is_own
    if store.scored_visitors:
        is_wanted += f""" or customer_id in (
            select customer from {parquet(store.scored_visitors)}
            where {bucket.holds(customer_key("anonymous"))}
        )"""
    purchase, refund = literal(store.purchase), literal(REFUND)
    with connect(project) as db:
        db.execute(f"""
            create temp table spans as
            select key, known_until, min(known_from) as known_from,
                   any_value(customer_id) as customer_id
            from {days} where {is_own} group by all;

            create temp table customers as
            select (row_number() over ())::int as n, *, md5_number(customer_id) as md5
            from (select key, any_value(customer_id) as customer_id from spans group by key)
        """)
        queries = {
            "customers": "select n, customer_id from customers",
            # Each span begins where the customer's earlier ones have all ended.
            "presence": f"""
                select n, since as known_from, known_until, (md5 >> 64)::ubigint as first_hash,
                       (md5 & {2**64 - 1}::uhugeint)::ubigint as second_hash
                from (
                    select *, greatest(known_from, max(coalesce(known_until, 'infinity')) over (
                        partition by key order by known_from, known_until
                        rows between unbounded preceding and 1 preceding
                    )) as since
                    from spans
                ) spans join customers using (key)
                where since < coalesce(known_until, 'infinity')""",
            "days": f"""
                select n, days.* exclude (key, customer_id)
                from (from {days} where {is_own}) days join customers using (key) order by n""",
            "targets": f"select * exclude (key) from {targets} where {is_wanted}",
            "order_days": f"""
                select n, time::date as day, {KNOWN},
                       count(*) filter (event = {purchase} and not extra_line)::int as orders,
                       count(*) filter (event = {refund})::int as refunds,
                       coalesce(sum(round(100 * amount)), 0)::double as cents,
                       count(item) filter (event = {purchase})::int as items
                from {rollup.targets} join customers using (customer_id)
                where event in ({purchase}, {refund}) group by all""",
        }
        for name, query in queries.items():
            write_part(db, query, folder / f"{name}.parquet")
