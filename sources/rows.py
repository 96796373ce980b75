"""Each source row in canonical terms, with the reason why it is left out, if it is.

Everything here looks at one row, or one order. What compares rows is in `repeats` and `links`.
"""

from enum import IntEnum

from weekcast.core.database import identifier, literal
from weekcast.core.settings.sources import Events, Target
from weekcast.sources.conditions import condition_sql
from weekcast.sources.ids import event_name, is_missing, is_rounded
from weekcast.sources.store import NO_CUSTOMER, REFUND
from weekcast.sources.tables import Table
from weekcast.sources.union import FILE, POSITION

REFUND_NAMES = ("refund", "refunded", "order refunded", "order_refunded")
UNNAMED_EVENT = "unnamed"
# Outside these lie the stand-ins for "no date": 1900, 1970-01-01 and 9999.
FIRST_TIME, LAST_TIME = "1971-01-01", "2200-01-01"
CANONICAL = (
    "customer_id, time, event, amount, item, order_id, session, "
    "extra_line, is_target, known_from, known_until"
)


class Reason(IntEnum):
    FORGOTTEN = 1
    FILTERED = 2
    BAD_TIME = 3
    BAD_ID = 4
    NO_CUSTOMER = 5
    BAD_ARRIVAL = 6
    BAD_NUMBER = 7


REASONS = {
    Reason.FORGOTTEN: "forgotten on request",
    Reason.FILTERED: "not within events.where",
    Reason.BAD_TIME: "unreadable time",
    Reason.BAD_ID: "unreadable customer id",
    Reason.NO_CUSTOMER: NO_CUSTOMER,
    Reason.BAD_ARRIVAL: "unreadable arrival time",
    Reason.BAD_NUMBER: "unreadable amount",
}


def source_rows(table: Table, events: Events, target: Target, *, forgets: bool) -> str:
    """SQL for the CANONICAL columns, and those that only reading needs.

    These are: reason, signed_in, anonymous, event_id, FILE and POSITION, and for a row with an
    unreadable value, bad_column and bad_value. With `forgets`, the table `forgotten` holds ids.
    """
    money = {
        key: name
        for key in ("amount", "refund_amount", "price", "quantity")
        if (name := getattr(events, key))
    }
    purchase = event_name(literal(target.event))
    known_from = _next_monday("greatest(time, arrival)" if events.arrived_at else "time")
    bad_numbers = {
        key: f"({key} is null and not {is_missing(f'raw_{key}')} or abs({key}) >= 1e12)"
        for key in money
    }
    tests = {
        Reason.FORGOTTEN: "customer_id in (from forgotten)" if forgets else "false",
        Reason.FILTERED: "not is_within",
        Reason.BAD_TIME: f"time is null or time < '{FIRST_TIME}' or time >= '{LAST_TIME}'",
        Reason.BAD_ID: is_rounded("customer_id") if _may_be_rounded(table, events) else "false",
        Reason.NO_CUSTOMER: "customer_id is null",
        Reason.BAD_ARRIVAL: f"arrival is null and not {is_missing('raw_arrival')}"
        f" or arrival >= '{LAST_TIME}'",
        Reason.BAD_NUMBER: " or ".join([*bad_numbers.values(), "abs(value) >= 1e12"]),
    }
    faults = [
        (f"reason = {Reason.BAD_TIME}", events.time, "raw_time"),
        (f"reason = {Reason.BAD_ID}", events.customer, "customer_id"),
        (f"reason = {Reason.BAD_ARRIVAL}", events.arrived_at or "", "raw_arrival"),
        *((bad_numbers[key], name, f"raw_{key}") for key, name in money.items()),
    ]
    whens = [f"when {test} then" for test, _, _ in faults]
    names = " ".join(f"{when} {literal(f[1])}" for when, f in zip(whens, faults, strict=True))
    values = " ".join(f"{when} {f[2]}::varchar" for when, f in zip(whens, faults, strict=True))
    return f"""(
        with read as ({_read(table, events, target, money)}),
        valued as (
            select *, coalesce(signed_in, anonymous) as customer_id,
                coalesce(amount, price * coalesce(quantity, 1)) as value,
                named in ({", ".join(map(literal, REFUND_NAMES))}) or named = {purchase}
                    and coalesce(amount < 0 or price < 0 or quantity < 0, false) as is_refund
            from read
        ),
        judged as (
            select *, if(is_refund, '{REFUND}', named) as event,
                (case {" ".join(f"when {test} then {reason}" for reason, test in tests.items())}
                    end)::tinyint as reason
            from valued
        )
        select customer_id, time, event,
            try_cast(if(is_refund, -abs(coalesce(refund_amount, value)), value) as decimal(18, 4))
                as amount,
            item, order_id, session, false as extra_line,
            event = {purchase} and is_wanted as is_target,
            {known_from} as known_from,
            null::date as known_until,
            reason, signed_in, anonymous, event_id, {FILE}, {POSITION},
            case {names} end as bad_column, case {values} end as bad_value
        from judged
    )"""


def _read(table: Table, events: Events, target: Target, money: dict[str, str]) -> str:
    time = table.unchecked_time(events.time)
    known = {
        table.column(events.customer): table.id(events.customer),
        table.column(events.time): time,
    }

    def id_of(name: str | None) -> str:
        return table.id(name) if name else "null::varchar"

    def within(condition: str | None, key: str) -> str:
        return condition_sql(table, condition, key, known) if condition else "true"

    named = event_name(table.column(events.event) if events.event else literal(target.event))
    columns = {
        "signed_in": table.id(events.customer),
        "anonymous": id_of(events.anonymous),
        "time": time,
        "raw_time": table.column(events.time),
        "named": f"coalesce(nullif({named}, ''), '{UNNAMED_EVENT}')",
        "item": id_of(events.item),
        "order_id": id_of(events.order),
        "event_id": id_of(events.id),
        "session": _session(table, events.session) if events.session else "null::ubigint",
        "is_within": within(events.where, "events.where"),
        "is_wanted": within(target.where, "target.where"),
        "arrival": "null::timestamp",
        "raw_arrival": "null::varchar",
        **dict.fromkeys(("amount", "refund_amount", "price", "quantity"), "null::double"),
    }
    if arrival := events.arrived_at:
        form = table.time_format(arrival, events.time_format or table.time_format(events.time))
        columns |= {
            "arrival": table.unchecked_time(arrival, form),
            "raw_arrival": table.column(arrival),
        }
    for key, name in money.items():
        columns |= {key: table.unchecked_number(name), f"raw_{key}": table.column(name)}
    listed = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
    return f"select {listed}, {FILE}, {POSITION} from {_with_order_fields(table, events, time)}"


def _with_order_fields(table: Table, events: Events, time: str) -> str:
    """Some exports give an order's fields on its first line only. The others take them from it."""
    if not events.order:
        return table.located
    order, is_further = table.id(events.order), is_missing(table.column(events.time))
    probe = (
        f"from {table.located} where {table.column(events.time)} is null and {order} is not null"
    )
    if not table.db.execute(f"select 1 {probe} limit 1").fetchall():
        return table.located
    per_line = (
        events.amount,
        events.refund_amount,
        events.price,
        events.quantity,
        events.item,
        events.id,
    )
    own = {table.column(name) for name in per_line if name}
    shared = [column for column in map(identifier, table.columns) if column not in own]
    filled = ", ".join(f"coalesce(line.{c}, head.{c}) as {c}" for c in shared)
    return f"""(
        select line.* replace ({filled})
        from (select *, if({is_further}, {order}, null) as weekcast_order from {table.located}) line
        left join (
            select *, {order} as weekcast_order from {table.located} where not {is_further}
            qualify row_number() over (
                partition by {FILE}, {order} order by {time}, {table.id(events.customer)}
            ) = 1
        ) head using ({FILE}, weekcast_order)
    )"""


def _session(table: Table, name: str) -> str:
    """A whole number stands for itself, which is cheaper than a hash and packs better."""
    column, text = table.column(name), table.id(name)
    if table.kind(name) in ("BIGINT", "INTEGER"):
        return f"""(case when {column} >= 0 then {column}::ubigint
            when {column} < -1 then hash({text}) end)"""
    return f"""(case
        when {column} is null then null
        when try_cast({column}::varchar as ubigint)::varchar = {column}::varchar
            then {column}::varchar::ubigint
        when try_cast({text} as ubigint)::varchar = {text} then {text}::ubigint
        when {text} is not null then hash({text})
    end)"""


def _may_be_rounded(table: Table, events: Events) -> bool:
    return "INT" not in table.kind(events.customer)


def _next_monday(time: str) -> str:
    # Twice as fast as date_trunc. The epoch is a Thursday, three days into its week.
    days = f"epoch_us({time}) // 86400000000"
    return f"date '1970-01-05' + (({days} + 3) // 7 * 7)::integer"
