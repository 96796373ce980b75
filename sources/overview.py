"""What a source holds, in the few figures that `init` shows."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from weekcast.core.database import connect
from weekcast.core.project import Project
from weekcast.sources.store import EventStore


@dataclass(frozen=True)
class Overview:
    rows_by_day: dict[date, int]
    events: Counter[str]
    """Lines of one order count once."""
    customers: int
    busiest: tuple[str, int]
    """The customer with the most rows, and how many."""


def overview_of(project: Project, store: EventStore) -> Overview:
    days, events, customers, busiest = Counter[date](), Counter[str](), 0, ("", 0)
    with connect(project) as db:
        for bucket in range(len(store.buckets)):
            rows = f"{store.rows(bucket)} where known_until is null"
            by_day = f"select time::date, event, extra_line, count(*) from {rows} group by all"
            for day, event, is_extra, count in db.execute(by_day).fetchall():
                days[day] += count
                events[event] += 0 if is_extra else count
            [(count, customer, most)] = db.execute(f"""
                select count(*), arg_max(customer_id, rows), coalesce(max(rows), 0)
                from (select customer_id, count(*) as rows from {rows} group by all)
            """).fetchall()
            customers += count
            busiest = max(busiest, (customer, most), key=lambda pair: pair[1])
    return Overview(dict(days), events, customers, busiest)
