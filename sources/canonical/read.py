"""The project's source as the canonical event table, read once and cached."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import get_args

import duckdb
from pydantic import BaseModel

from weekcast.core.buckets import ByBucket, Locally
from weekcast.core.cache import cached, cached_together, depends_on, digest
from weekcast.core.database import connect, parquet
from weekcast.core.project import Project
from weekcast.core.record.erasures import read_erasures
from weekcast.core.results.inputs import Inputs
from weekcast.core.settings.sources import Events
from weekcast.sources.canonical.build import SCORED_VISITORS, write_store
from weekcast.sources.canonical.conversion import Conversion, plan_conversion
from weekcast.sources.canonical.forgotten import find_forgotten
from weekcast.sources.canonical.pieces import explaining_errors
from weekcast.sources.canonical.purchase import assumed_purchase, find_purchase
from weekcast.sources.canonical.rows import kept_columns, source_rows
from weekcast.sources.canonical.shared_ids import SharedId
from weekcast.sources.canonical.store import CONTENTS, EventStore, Notice, OptionalField, Period
from weekcast.sources.canonical.unreadable import (
    MOST_LISTED,
    REJECTS,
    account_for_currencies,
    account_for_unreadable,
)
from weekcast.sources.canonical.work import LEFT_OUT
from weekcast.sources.conditions import wrong_condition
from weekcast.sources.fetching.fetch import Fetched, fetch
from weekcast.sources.formats.conversions import keep_copies
from weekcast.sources.setup.advice import advice_for
from weekcast.sources.setup.completion import complete
from weekcast.sources.setup.keys import COLUMN_KEYS, MONEY_KEYS
from weekcast.sources.tables import Table, open_events
from weekcast.sources.values.privacy import cause_of

SUMMARY = "summary.json"
SHARED_IDS = "shared_ids.txt"
KINDS = {
    **dict.fromkeys(("time", "arrived_at", "cancelled_at"), "time"),
    **dict.fromkeys(MONEY_KEYS, "number"),
}
"""As read, not as stored, so that the same rows in another file format are no change."""


class Summary(BaseModel):
    inputs: Inputs
    periods: list[Period]
    """With paths from the cache's folder."""
    orders: list[str]
    purchase: str
    unreadable: dict[date, str]
    events: Events
    """The settings, with what they left open settled."""
    notices: list[Notice]
    shared_ids: list[SharedId]


def read_events(project: Project, by_bucket: ByBucket | None = None) -> EventStore:
    """Safe without the record's lock: it only ever adds to the cache."""
    spread = by_bucket or Locally(project)
    with connect(project) as db:
        fetched = fetch(db, project, project.settings.events)
        return store_of(project, fetched, lambda: open_events(db, project, fetched, spread), spread)


def store_of(
    project: Project, fetched: Fetched, table: Callable[[], Table], by_bucket: ByBucket
) -> EventStore:
    """`read_events` for a source that is at hand. `table` is called only if the cache lacks it."""
    settings, events = project.settings, project.settings.events
    forgotten = sorted(read_erasures(project).erased_at)
    read_as = (
        events.model_dump(exclude={"source", "purchase"}),
        settings.calendar,
        events.fallback and settings.country,
        (assumed_purchase(settings), events.purchase is None),
        [column.key for column in kept_columns(settings)],
        forgotten,
    )
    fingerprint = digest(fetched.fingerprint(), read_as)

    def build(folder: Path) -> None:
        try:
            with explaining_errors(events.source):
                summary = _read(
                    project, fetched, table(), forgotten, fingerprint, folder, by_bucket
                )
        finally:
            fetched.require_unchanged()
        (folder / SUMMARY).write_text(summary.model_dump_json(), encoding="utf-8")

    entry = cached(project.cache / "events", fingerprint, build)
    summary = Summary.model_validate_json((entry / SUMMARY).read_bytes())
    store = EventStore(
        periods=tuple(
            replace(period, files=tuple(project.cache / path for path in period.files))
            for period in summary.periods
        ),
        orders=tuple(entry / name for name in summary.orders),
        contents=entry / CONTENTS,
        left_out=entry / LEFT_OUT,
        fields=_fields(summary.events),
        purchase=summary.purchase,
        inputs=summary.inputs,
        rejects=entry / REJECTS if (entry / REJECTS).exists() else None,
        unreadable=summary.unreadable,
        scored_visitors=entry / SCORED_VISITORS if (entry / SCORED_VISITORS).exists() else None,
        amount_is_order_total=summary.events.amount_per == "order",
        segment_name=summary.events.segment or None,
        notices=(*summary.notices, *_shared_id_notices(summary.shared_ids, entry / SHARED_IDS)),
        shared_ids=tuple(found.id for found in summary.shared_ids),
    )
    for key, condition in settings.target_conditions.items():
        _require_condition_fits(project, store, key, condition)
    return store


def other_ids(project: Project, customer: str) -> list[str]:
    """The emails, phones and visitors' ids under which a customer may also have been scored."""
    settings = project.settings
    with connect(project) as db:
        table = open_events(db, project, fetch(db, project, settings.events), Locally(project))
        purchase = assumed_purchase(settings)
        events = complete(table, settings.events, purchase)
        if not (events.anonymous or events.fallback):
            return []
        settings = settings.model_copy(update={"events": events})
        rows = source_rows(table, settings, purchase, Conversion(), forgets=False)
        find_forgotten(db, rows, events, [hashlib.sha256(customer.encode()).hexdigest()])
        names = db.execute("select distinct name from forgotten order by name").fetchall()
    return [name for (name,) in names if name != customer]


def _shared_id_notices(shared: list[SharedId], listed_in: Path) -> list[Notice]:
    message = (
        "An id orders like many people together, as a guest, walk-in or test account does, and is "
        f"left out. It is listed in {listed_in}. To confirm that, add it to `events.shared_ids`. "
        "If it is one customer, add it to `events.keep_ids`."
    )
    return [Notice("source.shared_ids", message, min(s.since for s in shared))] if shared else []


def _require_condition_fits(project: Project, store: EventStore, key: str, condition: str) -> None:
    """Try it on every row now, so that it cannot fail in the middle of a later stage."""

    def try_on(periods: dict[Period, Path]) -> None:
        with connect(project) as db:
            for period in periods:
                query = f"select count(*) from {store.rows(period)} where {store.meets(condition)}"
                try:
                    db.execute(query).fetchall()
                except (duckdb.DataError, duckdb.ProgrammingError) as error:
                    raise wrong_condition(key, condition, cause_of(error)) from None

    made_from = {period: (store.key_of(period), condition) for period in store.periods}
    cached_together(project.cache / "conditions", made_from, try_on)


def _read(
    project: Project, fetched: Fetched, table: Table, forgotten: list[str], fingerprint: str,
    folder: Path, by_bucket: ByBucket,
) -> Summary:  # fmt: skip
    db, settings = table.db, project.settings
    named = _named_columns(settings.events)
    for name in named:
        table.column(name)
    table.require_rows()
    purchase = find_purchase(table, settings)
    events = complete(table, settings.events, purchase)
    notices = advice_for(table, settings.events, events, purchase, settings.calendar)
    settings = settings.model_copy(update={"events": events})
    conversion = plan_conversion(table, events, purchase)
    written = write_store(
        project, fetched, table, settings, purchase, conversion, forgotten, folder, by_bucket
    )
    fetched.require_unchanged()
    with_forgotten = [p for batch in written.batches if batch.has_forgotten for p in batch.parts]
    kept = keep_copies(project, fetched, table.parts, never=with_forgotten)
    depends_on(folder, written.entries + kept)
    if written.shared_ids:
        ids = "".join(f"{found.id}\n" for found in written.shared_ids)
        (folder / SHARED_IDS).write_text(ids, encoding="utf-8")

    left_out = dict(
        db.execute(f"""select reason, sum(rows) as total from {parquet(folder / LEFT_OUT)}
            group by reason having total <> 0 order by reason""").fetchall()
    )
    rejects = {
        reason: sorted(r for b in written.batches for r in b.rejects.get(reason, []))[:MOST_LISTED]
        for reason in sorted({reason for batch in written.batches for reason in batch.rejects})
    }
    unreadable = account_for_unreadable(
        table, written.counted, rejects, left_out, written.rows_read, folder
    )
    mixed, about_currencies = account_for_currencies(table, written.counted, conversion, purchase)
    currency = conversion.currency
    return Summary(
        inputs=Inputs(
            fingerprint=fingerprint,
            columns=named,
            rows_read=written.rows_read,
            rows_used=written.rows_read - sum(left_out.values()),
            left_out=left_out,
            # Some shops number their currencies.
            currency=None if currency and currency.isdigit() else currency,
        ),
        periods=[
            replace(period, files=tuple(path.relative_to(project.cache) for path in period.files))
            for period in written.periods
        ],
        orders=[path.name for path in written.orders],
        purchase=purchase,
        unreadable=mixed | unreadable,
        events=events,
        notices=notices + about_currencies,
        shared_ids=written.shared_ids,
    )


def _named_columns(events: Events) -> dict[str, str]:
    """The source's columns that the settings name, with the kind of value in each."""
    named = {name: KINDS.get(key, "text") for key in COLUMN_KEYS if (name := getattr(events, key))}
    return dict.fromkeys([*(events.fallback or ()), *(events.statuses or ())], "text") | named


def _fields(events: Events) -> frozenset[OptionalField]:
    given = {name for name in get_args(OptionalField) if getattr(events, name)}
    return frozenset(given | {"amount"} if events.price else given)
