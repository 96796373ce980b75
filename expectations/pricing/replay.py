"""Doing a fault again, to an earlier week whose rows are sound, to see what it does to the list.

The rows that a fault took are gone, so its own week cannot be scored with and without it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import pandas as pd

from weekcast.core.cache import cached, digest
from weekcast.core.database import connect, literal, parquet, write_parquet
from weekcast.core.project import Project
from weekcast.core.results.checks import Price
from weekcast.core.weeks import DAY, WEEK
from weekcast.expectations.feed.episodes import Damage
from weekcast.expectations.feed.faults import Harms
from weekcast.expectations.feed.walk import WINDOW_DAYS
from weekcast.expectations.pricing.model import PricingModel
from weekcast.sources.canonical.store import CONTENTS, EventStore, contents_of, period_of

SAMPLE_ROWS = 750_000
"""A larger shop is priced on a sample of its customers, which keeps the time to seconds."""
LIST_SHARE = 0.1
"""The list that is priced is the top tenth, whatever the audiences are."""
ALIKE = 0.7
"""The earlier days must have had this share of the trade that the faulty ones usually have."""
ROWS_FILE = "rows.parquet"


def sample_of(project: Project, store: EventStore, as_of: date) -> EventStore:
    """Some customers, with all the rows that `as_of` or an earlier week knows."""
    is_known = f"known_from <= {literal(as_of)}"
    rows = f"{store.rows()} where {is_known}"
    with connect(project) as db:
        counted = f"select coalesce(sum(rows), 0) from {parquet(store.contents)} where {is_known}"
        [(count,)] = db.execute(counted).fetchall()
    every = max(1, math.ceil(count / SAMPLE_ROWS))
    return _store_of(project, store, f"from {rows} and (hash(customer_id) >> 32) % {every} = 0")


@dataclass
class Replay:
    project: Project
    sample: EventStore
    model: PricingModel
    as_of: date
    levels: Mapping[date, tuple[float, float]]
    """By day, the feed's level and its usual one."""
    _sound: dict[date, "pd.Series[float]"] = field(default_factory=dict)

    def price(self, harms: Harms) -> Price | None:
        """None if the log has no stretch of sound days like the faulty ones."""
        weeks = self._weeks_back(harms)
        if weeks is None:
            return None
        week, rows = self.as_of - WEEK * weeks, self.sample.rows()
        for damage, shares in harms:
            rows = _damaged(rows, damage, {day - WEEK * weeks: x for day, x in shares.items()})
        damaged = _store_of(self.project, self.sample, f"from {rows}")
        if week not in self._sound:
            self._sound[week] = self.model.probabilities(self.sample, week)
        price = list_price(self._sound[week], self.model.probabilities(damaged, week))
        misstating = [
            d for d, _ in harms if d.harm in ("repeated", "rescaled") or d.column == "amount"
        ]
        if not misstating:
            return price
        values = self._misstated(damaged, week, list(top(self._sound[week]).index))
        return price.model_copy(update={"values": round(min(values, 1), 4)})

    def _weeks_back(self, harms: Harms) -> int | None:
        """The fewest by which the fault's days move onto sound days with as much trade."""
        days = sorted({day for _, shares in harms for day in shares})
        at_fault = set(days)
        newest = [day for day in days if day > days[-1] - DAY * WINDOW_DAYS]
        usual = {day: self.levels[day][1] for day in days}
        usual = {day: level if level > 0 else 1 for day, level in usual.items()}
        for weeks in range(1, len(self.levels) // 7):
            back = WEEK * weeks
            trade = sum(
                min(usual[day], self.levels.get(day - back, (0, 0))[0])
                for day in days
                if day - back not in at_fault
            )
            is_clear = at_fault.isdisjoint(day - back for day in newest)
            if is_clear and trade >= ALIKE * sum(usual.values()):
                return weeks
        return None

    def _misstated(self, damaged: EventStore, week: date, members: list[str]) -> float:
        """The errors in the members' spend, as a share of that spend. New ids are priced apart."""
        sound, wrong = (
            f"""(select customer_id, coalesce(sum(amount), 0) as spend from {store.known_on(week)}
                 where event = {literal(store.purchase)} group by all)"""
            for store in (self.sample, damaged)
        )
        with connect(self.project) as db:
            [(share,)] = db.execute(
                f"""select sum(abs(a.spend - b.spend)) / nullif(sum(abs(a.spend)), 0)
                    from {sound} a join {wrong} b using (customer_id)
                    where customer_id in (select unnest($1::varchar[]))""",
                [members],
            ).fetchall()
        return float(share or 0)


def top(probabilities: "pd.Series[float]", among: int | None = None) -> "pd.Series[float]":
    """The list, of `among` customers. Ties go by id, so that no list depends on row order."""
    size = math.ceil(LIST_SHARE * (among or len(probabilities)))
    return probabilities.sort_index().sort_values(ascending=False, kind="stable").iloc[:size]


def list_price(sound: "pd.Series[float]", faulty: "pd.Series[float]") -> Price:
    """Both lists' buyers are counted by the sound probabilities, far steadier than by outcomes."""
    listed = sound.reindex(top(faulty, among=len(sound)).index)
    buyers = 1 - listed.sum() / max(top(sound).sum(), 1e-9)
    identities = listed.isna().sum() / max(len(listed), 1)
    return Price(buyers=round(max(buyers, 0), 4), identities=round(identities, 4))


def _damaged(rows: str, damage: Damage, shares: Mapping[date, float]) -> str:
    """SQL for canonical `rows` with that share of each day's visits, or customers, harmed."""
    days, values = ", ".join(map(literal, shares)), ", ".join(map(str, shares.values()))
    share = f"coalesce(([{values}]::double[])[list_position([{days}], time::date)], 0)"
    unit = (
        "customer_id" if damage.harm in ("lost_customers", "new_ids") else "customer_id, time::date"
    )
    hit = f"hash('harm', {unit}) % 10000 < 10000 * {share}"
    if damage.event:
        hit += f" and event = {literal(damage.event)}"
    if damage.is_loss:
        return f"(from {rows} where not ({hit}))"
    if damage.harm == "repeated":
        copies = (
            f"(select *, unnest(range(if({hit}, {int(damage.factor)}, 1))) as copy from {rows})"
        )
        return f"(select * exclude (copy) from {copies})"
    column, harmed = {
        "new_ids": ("customer_id", "customer_id || ' (rewritten)'"),
        "rescaled": (
            "amount",
            f"try_cast(amount * {float(damage.factor)!r}::double as decimal(18, 4))",
        ),
        "blank": (damage.column, "null"),
    }[damage.harm]
    return f"(select * replace (if({hit}, {harmed}, {column}) as {column}) from {rows})"


def _store_of(project: Project, store: EventStore, query: str) -> EventStore:
    """`store` with only the rows that `query` gives, under a fingerprint of their own."""

    def write(folder: Path) -> None:
        with connect(project) as db:
            write_parquet(db, query, folder / ROWS_FILE)
            write_parquet(db, contents_of(parquet(folder / ROWS_FILE)), folder / CONTENTS)

    fingerprint = digest(store.inputs.fingerprint, query)
    entry = cached(project.cache / "replays", fingerprint, write)
    inputs = store.inputs.model_copy(update={"fingerprint": fingerprint})
    with connect(project) as db:
        whole = period_of(db, entry / CONTENTS, store.periods[0].start, store.periods[-1].end, [])
    return replace(
        store,
        periods=(whole,),
        orders=(entry / ROWS_FILE,),
        contents=entry / CONTENTS,
        inputs=inputs,
    )
