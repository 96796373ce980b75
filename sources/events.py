"""The project's source as the canonical event table, read once and cached."""

import hashlib
from pathlib import Path

from weekcast.core.cache import cached, digest, keep_only
from weekcast.core.database import connect, literal, write_parquet
from weekcast.core.project import Project
from weekcast.core.results.inputs import Inputs
from weekcast.sources.store import NO_CUSTOMER, EventStore, OptionalField
from weekcast.sources.tables import read_table


def read_events(project: Project) -> EventStore:
    """Safe without the project's lock: it only ever adds to the cache."""
    settings, events = project.settings, project.settings.events
    with (project.root / events.source).open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    key = digest(content, events.model_dump(exclude={"source"}), settings.timezone, settings.target)
    entry = cached(project.cache / "events", key, lambda folder: _build(project, folder, key))
    optional: tuple[OptionalField, ...] = ("event", "amount", "item", "order", "session")
    fields = {name for name in optional if getattr(events, name)}
    if events.price:
        fields.add("amount")
    inputs = Inputs.model_validate_json((entry / "inputs.json").read_text())
    purchase = settings.target.event.strip().lower()
    buckets = ((entry / "0.parquet",),)
    return EventStore(buckets, entry / "left_out.parquet", frozenset(fields), purchase, inputs)


def prune_cache(project: Project, store: EventStore) -> None:
    """Drop every other read from the cache. Hold the project's lock."""
    keep_only(project.cache / "events", store.left_out.parent)


def _build(project: Project, folder: Path, key: str) -> None:
    events = project.settings.events
    target = literal(project.settings.target.event.strip().lower())
    with connect(project) as db:
        table = read_table(db, project, events)
        amount = table.number(events.amount) if events.amount else "null"
        if events.price and events.quantity:
            amount = f"{table.number(events.price)} * {table.number(events.quantity)}"
        event = f"if({amount} < 0, 'refund', {target})"
        rows = f"""(
            select *, date_trunc('week', time)::date + 7 as known_from from (select
                {table.id(events.customer)} as customer_id,
                {table.time(events.time, events.time_format)}::timestamp as time,
                {f"lower(trim({table.column(events.event)}))" if events.event else event} as event,
                ({amount})::decimal(18, 4) as amount,
                {table.id(events.item) if events.item else "null::varchar"} as item,
                {table.id(events.order) if events.order else "null::varchar"} as order_id,
                {f"hash({table.column(events.session)})" if events.session else "null::ubigint"}
                    as session
            from {table.sql}))"""
        line = "row_number() over (partition by customer_id, order_id, event order by time, item)"
        extra = f"order_id is not null and {line} > 1" if events.order else "false"
        write_parquet(
            db,
            f"""
            select * exclude (known_from), {extra} as extra_line, event = {target} as is_target,
                known_from, null::date as known_until
            from {rows} where customer_id is not null and time is not null
        """,
            folder / "0.parquet",
        )
        write_parquet(
            db,
            f"""
            select time::date as day, known_from, event, '{NO_CUSTOMER}' as reason, count(*) as rows
            from {rows} where customer_id is null group by all
        """,
            folder / "left_out.parquet",
        )
        [(read, used)] = db.execute(f"select count(*), count(customer_id) from {rows}").fetchall()
    inputs = Inputs(
        fingerprint=key,
        columns={events.customer: "text", events.time: "time"},
        rows_read=read,
        rows_used=used,
        left_out={NO_CUSTOMER: read - used} if read > used else {},
    )
    (folder / "inputs.json").write_text(inputs.model_dump_json())
