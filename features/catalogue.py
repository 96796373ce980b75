"""Every built-in feature, defined once: its name, its meaning in plain words, and its SQL.

Each definition is an aggregate over one customer's past, in one of the tables of `snapshot.sql`.
`age` is in days, and yesterday's is 1. All sums are of whole numbers, which add up the same in any
order: money is in cents, and the fading weights `fade_N` (half-life N days) in millionths.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from weekcast.features.feature import Feature
from weekcast.sources.store import EventStore

Table = Literal["activity", "buying"]
HALF_LIVES = (3, 10, 30, 90)
WINDOWS = (7, 28, 91)
# Rates count this many extra days with no event, so a newcomer's one order is not a habit.
PRIOR_DAYS = 28
# A day's spend counts up to this many times the customer's other days' average.
FREAK_MULTIPLE = 5


@dataclass(frozen=True)
class Definition:
    feature: Feature
    table: Table
    sql: str
    absent: str = "null"
    """The value for a customer with no row in the table."""


def catalogue(store: EventStore, events: tuple[str, ...]) -> list[Definition]:
    """What this source's columns allow. `events` are those that the rollup counts."""
    definitions = [*_buying(store.purchase), *_presence()]
    if "amount" in store.fields:
        definitions += _spending(store.purchase)
    if "item" in store.fields:
        definitions += _baskets(store.purchase)
    if "event" in store.fields:
        definitions += _activity()
    if "session" in store.fields:
        definitions += _sessions()
    for slot, event in enumerate(events):
        definitions += _one_event(event, f"n_{slot}")
    return definitions


def event_slug(event: str) -> str:
    """A safe name that no other event gets, whatever else the log holds."""
    slug = re.sub(r"[^a-z0-9]+", "_", event).strip("_")[:40]
    if slug == event and slug[0].isalpha():
        return slug
    return f"e_{slug}_{hashlib.md5(event.encode()).hexdigest()[:6]}"


def _define(
    table: Table, name: str, description: str, sql: str, absent: str = "null", **details: Any
) -> Definition:
    return Definition(Feature(name, description, **details), table, sql, absent)


def _within(days: int, measure: str) -> str:
    return f"sum(if(age <= {days}, {measure}, 0)::double)"


def _faded(half_life: int, measure: str) -> str:
    return f"sum({measure} * fade_{half_life}) / 1e6"


def _buying(purchase: str) -> Iterator[Definition]:
    def define(name: str, description: str, sql: str, absent: str = "null", **more: Any) -> Any:
        return _define("buying", name, description, sql, absent, event=purchase, **more)

    recency, days = "min(if(bought, age, null))", "count_if(bought)"
    mean_gap = "(sum(gap) / count(gap))"
    spread = f"sqrt(greatest(0, sum(gap * gap) / count(gap) - {mean_gap} ** 2))"
    yield define(
        "purchase_recency", "Days since the last order", recency, phrase="last bought {ago}"
    )
    yield define("orders", "Orders so far", "sum(orders)", "0", phrase="{value} order{s} so far")
    for window in WINDOWS:
        yield define(
            f"orders_{window}d",
            f"Orders in the last {window} days",
            _within(window, "orders"),
            "0",
            phrase=f"{{value}} order{{s}} in the last {window} days",
        )
    for half_life, shown in zip(
        HALF_LIVES[1:], ("purchase_recency", "orders_91d", "orders"), strict=True
    ):
        yield define(
            f"buying_days_fading_{half_life}d",
            f"Days with an order, fading by half every {half_life} days",
            _faded(half_life, "bought::int"),
            "0",
            shown=shown,
        )
    yield define(
        "order_gap", "Usual days between orders", mean_gap, phrase="buys about every {value} day{s}"
    )
    yield define(
        "order_gap_last",
        "Days between the last two orders",
        "arg_min(gap, age)",
        phrase="the last two orders were {value} day{s} apart",
    )
    yield define(
        "order_gap_spread",
        "How uneven the gaps between orders are",
        f"if(count(gap) > 1, {spread} / {mean_gap}, null)",
        shown="order_gap",
    )
    yield define(
        "overdue",
        "Time since the last order, in usual gaps",
        f"{recency} / {mean_gap}",
        phrase="{value} usual gap{s} since the last order",
    )
    yield define(
        "buying_rate",
        "Days with an order, per week since the first",
        f"7 * ({days} - 0.5) / (max(if(bought, age, null)) + {PRIOR_DAYS})",
        "0",
        shown="orders",
    )
    yield define(
        "buying_weeks",
        "Weeks with an order among the last 13",
        "bit_count(bit_or(if(bought and age <= 91, 1 << least(13, (age - 1) // 7), 0)))",
        "0",
        phrase="bought in {value} of the last 13 weeks",
    )
    yield define(
        "monthly_echo",
        "Orders placed about one, two or three months before this week",
        "count_if(bought and age <= 91 and (age + 7) % 30.44 < 7.6 and age > 20)",
        "0",
        phrase="ordered at this time of the month {value} time{s} lately",
    )


def _spending(purchase: str) -> Iterator[Definition]:
    def net(condition: str) -> str:
        # What a refund has already taken back needs no capping.
        largest = f"max(if({condition}, cents, 0))"
        refunded = f"least(0, min(if({condition}, cents, 0)))"
        usual = f"(sum(greatest(cents, 0)) - max(cents)) / nullif(count_if(cents > 0) - 1, 0)"
        excess = f"greatest(0, {largest} + {refunded} - {FREAK_MULTIPLE} * {usual})"
        return f"(sum(if({condition}, cents, 0)) - {excess}) / 100"

    def define(name: str, description: str, sql: str, absent: str, **more: Any) -> Definition:
        return _define("buying", name, description, sql, absent, event=purchase, **more)

    yield define(
        "total_spend", "Spend so far, less refunds", net("true"), "0", phrase="spent {value} so far"
    )
    for window in WINDOWS[1:]:
        yield define(
            f"spend_{window}d",
            f"Spend in the last {window} days, less refunds",
            net(f"age <= {window}"),
            "0",
            phrase=f"spent {{value}} in the last {window} days",
        )
    yield define(
        "average_order",
        "Average order value",
        f"{net('true')} / nullif(sum(orders), 0)",
        "null",
        phrase="spends about {value} an order",
    )
    yield define(
        "last_order",
        "Spend on the last day with an order",
        "arg_min(if(bought, cents, null), age) / 100",
        "null",
        phrase="last spent {value}",
    )
    yield define(
        "refund_recency",
        "Days since the last refund",
        "min(if(refunds > 0, age, null))",
        "null",
        phrase="last refund {ago}",
    )
    yield define(
        "refund_days_fading",
        "Days with a refund, fading by half every 90 days",
        _faded(90, "(refunds > 0)::int"),
        "0",
        shown="refund_recency",
    )


def _baskets(purchase: str) -> Iterator[Definition]:
    yield _define(
        "buying",
        "items_per_day",
        "Different items on a day with an order",
        "sum(items) / nullif(count_if(bought), 0)",
        event=purchase,
        phrase="buys about {value} item{s} at a time",
    )
    yield _define(
        "buying",
        "items_fading",
        "Items bought, fading by half every 30 days",
        _faded(30, "items"),
        "0",
        event=purchase,
        shown="items_per_day",
    )


def _presence() -> Iterator[Definition]:
    yield _define(
        "activity",
        "tenure",
        "Days since the first event",
        "max(age)",
        phrase="first seen {ago}",
        by_default=False,
    )
    yield _define(
        "activity",
        "newcomer_days",
        "Days since the first event, for newcomers of up to 8 weeks",
        "least(max(age), 57)",
        shown="tenure",
    )


def _activity() -> Iterator[Definition]:
    yield _define(
        "activity",
        "activity_recency",
        "Days since the last activity",
        "min(age)",
        phrase="last active {ago}",
    )
    for window in WINDOWS[:2]:
        yield _define(
            "activity",
            f"active_days_{window}d",
            f"Active days in the last {window}",
            _within(window, "1"),
            phrase=f"active on {{value}} of the last {window} days",
        )
    for half_life in HALF_LIVES:
        yield _define(
            "activity",
            f"active_days_fading_{half_life}d",
            f"Active days, fading by half every {half_life} days",
            f"sum(fade_{half_life}) / 1e6",
            shown="activity_recency" if half_life < 10 else "active_days_28d",
        )
    yield _define(
        "activity",
        "activity_rate",
        "Active days per week since the first",
        f"7 * count(*) / (max(age) + {PRIOR_DAYS})",
        shown="active_days_28d",
    )
    yield _define(
        "activity",
        "conversion",
        "Orders per active day",
        "(coalesce(any_value(orders), 0) + 0.2) / (count(*) + 3)",
        shown="orders",
    )


def _sessions() -> Iterator[Definition]:
    for window in WINDOWS[:2]:
        yield _define(
            "activity",
            f"sessions_{window}d",
            f"Sessions in the last {window} days",
            _within(window, "sessions"),
            phrase=f"{{value}} visit{{s}} in the last {window} days",
        )
    yield _define(
        "activity",
        "events_per_session",
        "Events per session",
        "sum(events::double) / nullif(sum(sessions::double), 0)",
        phrase="about {value} event{s} a visit",
    )


def _one_event(event: str, count: str) -> Iterator[Definition]:
    slug = event_slug(event)
    words = event.replace("_", " ").replace("{", "{{").replace("}", "}}")

    def define(name: str, description: str, sql: str, **more: Any) -> Definition:
        return _define("activity", f"{slug}__{name}", description, sql, event=event, **more)

    total = f"sum({count}::double)"
    recency, month = f"{slug}__recency", f"{slug}__count_28d"
    yield define(
        "recency",
        f"Days since the last {event}",
        f"min(if({count} > 0, age, null))",
        phrase=f"last {words} {{ago}}",
    )
    for window in WINDOWS[:2]:
        yield define(
            f"count_{window}d",
            f"Count of {event} in the last {window} days",
            _within(window, count),
            phrase=f"{words} {{value}} time{{s}} in the last {window} days",
        )
    for half_life, shown in ((3, recency), (10, month), (30, month)):
        yield define(
            f"fading_{half_life}d",
            f"Count of {event}, fading by half every {half_life} days",
            _faded(half_life, count),
            shown=shown,
        )
    yield define(
        "since_order",
        f"Recent {event} with no order after it",
        _faded(10, f"({count} * since_order)"),
        shown=recency,
    )
    yield define(
        "per_day",
        f"Count of {event} per active day",
        f"{total} / (count(*) + 2)",
        phrase=f"{words} about {{value}} time{{s}} on an active day",
    )
    yield define(
        "last_day",
        f"Count of {event} on the last active day",
        f"arg_min({count}, age)",
        phrase=f"{words} {{value}} time{{s}} on the last active day",
    )
    yield define(
        "conversion",
        f"Orders per {event}",
        f"(coalesce(any_value(orders), 0) + 0.5) / ({total} + 2)",
        shown="orders",
    )
