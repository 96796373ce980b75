"""The feed as one week knows it, in arrays whose last axis is the day."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from weekcast.core.database import Connection, literal, parquet
from weekcast.core.weeks import DAY, WEEK, week_number, week_of, week_of_sql
from weekcast.expectations.arrays import Flags, Floats
from weekcast.expectations.profiles.feed_counts import FeedCounts
from weekcast.sources.canonical.store import NO_CUSTOMER, EventStore, seen_by

YEAR_WEEKS = 52
FEWEST_YEARS = 2
"""Of past in a profile: a year in which a fault is remembered, and the year before it."""
FOLLOWED_WEEKS = 63
"""Single customers are followed through a year and the weeks that tell who was regular before it.
Their weeks fit the bits of one number."""
IN_TIME = 0.25
"""A week of whose rows under this share arrived in time was loaded in bulk."""
MOST_KEYS = 200
"""The commonest events, segments and forms of id that are followed. It bounds the time taken."""
FILLED_FIELDS = ("amount", "item", "order", "session")
SENT_NAME = re.compile(
    r"(?=.*(e-?mail|sms|push|newsletter|campaign|message|notification))"
    r".*(sent|send|receive|deliver|bounce|open|click|drop)"
)
BURST_DAYS, BURST_SHARE = 0.15, 0.7
"""An event comes in bursts if this share of its days, about one a week, holds this of its rows."""
FEWEST_IN_A_BURST = 30
"""Customers. A rare event is also on few days, and is no mailing."""


@dataclass(frozen=True)
class FeedProfile:
    start: date
    """The first day in the arrays, which starts a week. They end with last week."""
    first_day: date
    last_day: date
    """Of any row that the week knows."""
    events: tuple[str, ...]
    """Commonest first."""
    is_trade: Flags
    """By event: customers do it. The rest the shop sends when it likes, or has retired."""
    every: int
    """In a large feed, each customer who was counted stands for this many."""
    event_every: Floats
    """The same by event, for the counts in which a rare event is not sampled."""
    rows: Floats
    """By event, like all down to `filled`."""
    anonymous_rows: Floats
    amount: Floats
    customers: Floats
    capped_rows: Floats
    distinct_rows: Floats
    repeated_rows: Floats
    known_customers: Floats
    """Those with an event in an earlier week. A list is made of them, and no campaign adds any."""
    known_rows: Floats
    drawn_customers: Floats
    """All customers, from the same sample as the known ones."""
    filled: Floats
    """Rows with each of FILLED_FIELDS, by field and event."""
    visitor_rows: Floats
    busiest_rows: Floats
    """Of `visitor_rows`, those of the day's busiest customer."""
    by_hour: Floats
    """Rows of trade."""
    segment_name: str | None
    """The source's column."""
    segments: tuple[str, ...]
    by_segment: Floats
    """Customers of each event of trade, added up."""
    shapes: tuple[str, ...]
    by_shape: Floats
    """Customers by the form of their id."""
    bins: tuple[int, ...]
    by_bin: Floats
    """Purchases by the logarithm of their amount."""
    was_active: Flags
    """By week, up to FOLLOWED_WEEKS, and customer of the sample: they had an event of trade."""

    @cached_property
    def days(self) -> list[date]:
        return [self.start + DAY * n for n in range(self.rows.shape[-1])]

    @cached_property
    def activity(self) -> Floats:
        """The whole feed's level: the customers of each event of trade, added up."""
        return np.asarray(self.customers[self.is_trade].sum(axis=0))


def profile_feed(
    db: Connection,
    store: EventStore,
    counts: FeedCounts,
    as_of: date,
    *,
    never_sent: Collection[str],
    retired: Collection[str],
    as_first_seen: bool = False,
) -> FeedProfile | None:
    """The last two to three years before `as_of`, or None if it knows no event at all.

    Where rows arrive late, last week is less complete than older ones. `as_first_seen` gives each
    week as the run right after it saw it, so that like is compared with like.
    """
    known = seen_by(literal(as_of))
    [(first_day, last_day)] = db.execute(
        f"select min(day), max(day) from {counts.rows} where {known}"
    ).fetchall()
    if first_day is None:
        return None
    # The start moves once a year, so that week after week each day is judged from the same past.
    start = as_of - WEEK * (FEWEST_YEARS * YEAR_WEEKS + week_number(as_of) % YEAR_WEEKS)
    start = max(start, week_of(first_day, as_of))
    if as_first_seen:
        known = _first_seen(db, counts, as_of)
    table = _Tables(db, known, start, as_of)

    events, every = table.keys(counts.rows, "event"), counts.sample.every
    event_every = np.array([every if e in counts.sample.events else 1.0 for e in events])[:, None]
    exact = ["rows", "amount", *(f"with_{field}" for field in FILLED_FIELDS)]
    rows, amount, *filled = table.sums(counts.rows, exact, "event", events)
    of_all = ["customers", "rows", "distinct_rows", "repeated_rows"]
    of_sample = ["known", "known_rows", "drawn"]
    visits = table.sums(counts.visits, of_all + of_sample, "event", events)
    customers, capped_rows, distinct_rows, repeated_rows = visits[: len(of_all)] * event_every
    known_customers, known_rows, drawn_customers = visits[len(of_all) :] * every

    trade = [
        event
        for event, by_day in zip(events, customers, strict=True)
        if event not in retired and (event in never_sent or not _is_sent(event, by_day))
    ]
    is_trade = f"list_contains([{', '.join(map(literal, trade))}]::varchar[], event)"
    trade_rows, trade_visits = (
        f"(from {t} where {is_trade})" for t in (counts.rows, counts.visits)
    )
    unnamed = f"""(select *, null::date as known_until from {parquet(store.left_out)}
                   where reason = {literal(NO_CUSTOMER)})"""
    visitor_rows, busiest_rows = table.grid(counts.visitors, ["sum(rows)", "max(busiest)"])[:, 0]
    segments, shapes = table.keys(trade_visits, "segment"), table.keys(counts.visitors, "shape")
    bins = sorted(table.keys(counts.amounts, "bin"))
    return FeedProfile(
        start=start,
        first_day=first_day,
        last_day=last_day,
        events=tuple(events),
        is_trade=np.array([event in trade for event in events], bool),
        every=every,
        event_every=event_every,
        rows=rows,
        anonymous_rows=table.sums(unnamed, ["rows"], "event", events)[0],
        amount=amount,
        customers=customers,
        capped_rows=capped_rows,
        distinct_rows=distinct_rows,
        repeated_rows=repeated_rows,
        known_customers=known_customers,
        known_rows=known_rows,
        drawn_customers=drawn_customers,
        filled=np.array(filled),
        visitor_rows=visitor_rows * every,
        busiest_rows=busiest_rows * every,
        by_hour=table.sums(trade_rows, ["rows"], "hour", range(24))[0],
        segment_name=store.segment_name,
        segments=tuple(segments),
        by_segment=table.sums(trade_visits, ["drawn"], "segment", segments)[0] * every,
        shapes=tuple(shapes),
        by_shape=table.sums(counts.visitors, ["customers"], "shape", shapes)[0] * every,
        bins=tuple(bins),
        by_bin=table.sums(counts.amounts, ["rows"], "bin", bins)[0],
        was_active=table.was_active(f"(from {counts.drawn} where {is_trade})"),
    )


def _is_sent(event: str, customers: Floats) -> bool:
    """Whether the shop decides when it happens, as with a newsletter and the clicks that follow."""
    if SENT_NAME.match(event):
        return True
    busiest_first = -np.sort(-np.trim_zeros(customers))
    bursts = busiest_first[: int(np.ceil(BURST_DAYS * len(busiest_first)))]
    return bool(bursts.sum() > BURST_SHARE * customers.sum() and bursts[0] >= FEWEST_IN_A_BURST)


@dataclass(frozen=True)
class _Tables:
    """Reads the rows that `known` allows, from `start` to before `as_of`, into arrays."""

    db: Connection
    known: str
    start: date
    as_of: date

    @property
    def _where(self) -> str:
        return f"{self.known} and day >= {literal(self.start)} and day < {literal(self.as_of)}"

    def keys(self, table: str, key: str) -> list[Any]:
        query = f"""select {key} from {table} where {self._where} and {key} is not null
                    group by all order by sum(rows) desc, 1 limit {MOST_KEYS}"""
        return [value for (value,) in self.db.execute(query).fetchall()]

    def was_active(self, table: str) -> Flags:
        weeks = min(FOLLOWED_WEEKS, (self.as_of - self.start).days // 7)
        query = f"""
            select bit_or(1::bigint << weeks_ago) as bits from (
                select customer_id, ({literal(self.as_of)} - 1 - day) // 7 as weeks_ago
                from {table} where {self._where} and weeks_ago < {weeks}
            ) group by customer_id
        """
        bits = np.asarray(self.db.execute(query).fetchnumpy()["bits"], np.int64)
        rows = [(bits >> weeks_ago) % 2 == 1 for weeks_ago in reversed(range(weeks))]
        return np.array(rows, bool).reshape(weeks, len(bits))

    def sums(self, table: str, columns: Sequence[str], key: str, of: Sequence[Any]) -> Floats:
        return self.grid(table, [f"sum({column})" for column in columns], key, of)

    def grid(
        self, table: str, values: Sequence[str], key: str = "0", of: Sequence[Any] = (0,)
    ) -> Floats:
        """By value, key and day."""
        cells = np.zeros((len(values), len(of), (self.as_of - self.start).days))
        if not of:
            return cells
        columns = ", ".join(f"coalesce({sql}, 0)::double as v{n}" for n, sql in enumerate(values))
        found = self.db.execute(
            f"""select place, day - {literal(self.start)} as age, {columns} from {table}
                join (select unnest($1) as wanted, unnest(range(len($1))) as place)
                  on wanted = {key}
                where {self._where} group by all""",
            [list(of)],
        ).fetchnumpy()
        for n in range(len(values)):
            cells[n, found["place"], found["age"]] = found[f"v{n}"]
        return cells


def _first_seen(db: Connection, counts: FeedCounts, as_of: date) -> str:
    """Weeks of which next to nothing arrived in time were loaded in bulk, and count as they are."""
    following, now = f"({week_of_sql('day', as_of)} + 7)", seen_by(literal(as_of))
    in_bulk = db.execute(f"""
        select {following} from {counts.rows} where day < {literal(as_of)} group by all
        having coalesce(sum(rows) filter ({seen_by(following)}), 0)
            < {IN_TIME} * sum(rows) filter ({now})
    """).fetchall()
    weeks = ", ".join(literal(week) for (week,) in in_bulk)
    return f"if(list_contains([{weeks}]::date[], {following}), {now}, {seen_by(following)})"
