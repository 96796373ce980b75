"""The logs that faults are injected into, and a project around one."""

import runpy
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from weekcast.core.project import Project
from weekcast.core.settings import parse_settings
from weekcast.core.weeks import WEEK, Calendar, weeks_between
from weekcast.sources.simulated_shop import write_shop

START = date(2025, 1, 6)
RUNNABLE_AFTER_WEEKS = 8
COLUMNS = {
    "amount": "amount",
    "item": "item_id",
    "order": "order_id",
    "session": "session_id",
    "segment": "platform",
}
DEVELOPED_ON = {
    "online_retail": "GB",
    "online_retail_2y": "GB",
    "cdnow": "US",
    "tmall": "CN",
    "purchases_11y": None,
}
HELD_OUT = {"signup_orders": None, "wholesale": None}
"""Each real log with its country, where that is known. The held-out ones were set aside."""


@dataclass(frozen=True)
class Log:
    name: str
    rows: pd.DataFrame
    is_real: bool = False
    country: str | None = None

    @property
    def mondays(self) -> list[date]:
        """Every runnable one: eight weeks of events before it, and a whole last week."""
        first, last = (day.date() for day in self.rows.timestamp.agg(["min", "max"]))
        return weeks_between(
            Calendar().week_of(first) + WEEK * RUNNABLE_AFTER_WEEKS,
            Calendar().week_of(last + WEEK / 7),
        )

    def settings(self, **further: object) -> dict[str, object]:
        columns = {key: name for key, name in COLUMNS.items() if name in self.rows}
        events = {"customer": "customer_id", "time": "timestamp", "event": "event", **columns}
        return {
            "events": {"source": "events.parquet", **events},
            "country": self.country,
            "resources": {"threads": 1},
            **further,
        }

    def project(self, folder: Path, rows: pd.DataFrame | None = None, **further: object) -> Project:
        """Over `rows` in place of the log's own, if given."""
        folder.mkdir(parents=True, exist_ok=True)
        (self.rows if rows is None else rows).to_parquet(folder / "events.parquet", index=False)
        return Project(folder, parse_settings(self.settings(**further)))


def real_log(data: Path, name: str) -> Log:
    country = (DEVELOPED_ON | HELD_OUT)[name]
    if name != "online_retail":
        return Log(name, pd.read_parquet(data / f"data/tidy/{name}.parquet"), True, country)
    # From the raw file, to keep the quarter of its rows that have no customer.
    raw = pd.read_csv(data / "data/raw/online_retail.csv.gz", dtype={"CustomerID": "str"})
    retail = pd.DataFrame(
        {
            "customer_id": raw.CustomerID.str.removesuffix(".0"),
            "timestamp": pd.to_datetime(raw.InvoiceDate, format="%m/%d/%Y %H:%M"),
            "event": np.where(raw.Quantity < 0, "refund", "purchase"),
            "amount": raw.Quantity * raw.UnitPrice,
            "item_id": raw.StockCode,
            "order_id": raw.InvoiceNo,
            "platform": raw.Country,
        }
    )
    return Log(name, retail, True, country)


def demo_shop(scratch: Path, customers: int, weeks: int = 30, seed: int = 0) -> Log:
    path = scratch / "shop.parquet"
    write_shop(path, customers=customers, first_day=START, weeks=weeks, seed=seed)
    return Log(f"demo shop, {customers:,}", pd.read_parquet(path).drop(columns="category"))


def referee_shop(data: Path, scratch: Path, customers: int, seed: int) -> Log:
    path = scratch / "shop.parquet"
    runpy.run_path(str(data / "referee/shop.py"))["write_shop"](str(path), customers, 30, seed)
    rows = pd.read_parquet(path)
    platform = np.array(["web", "web", "web", "ios", "ios", "android"])
    rows["platform"] = platform[pd.factorize(rows.customer_id)[0] % len(platform)]
    return Log(f"referee's shop, {customers:,}", rows)


def uneven_orders(seed: int, customers: int = 20_000, weeks: int = 40) -> Log:
    """Orders alone, about 2,000 a week, on days that swing by a sixth and in weeks that wander."""
    random, days = np.random.default_rng(seed), 7 * weeks
    wander = lfilter([0.04], [1, -0.9], random.normal(size=days))
    level = np.exp(wander + 0.1 * random.standard_t(5, days))
    counts = random.poisson(300 * level * np.resize([1, 0.9, 0.9, 1, 1.2, 1.4, 0.7], days))
    appetite = random.gamma(0.6, size=customers)
    who = random.choice(customers, counts.sum(), p=appetite / appetite.sum())
    rows = {
        "customer_id": (who + 100_000).astype(str),
        "timestamp": pd.date_range(START, periods=days).repeat(counts),
        "event": "purchase",
        "amount": random.lognormal(3.5, 0.9, len(who)).round(2),
    }
    return Log("uneven orders, 20,000", pd.DataFrame(rows))


def during(rows: pd.DataFrame, first: date, days: int) -> pd.Series:
    start = pd.Timestamp(first)
    return rows.timestamp.between(start, start + pd.Timedelta(days=days), inclusive="left")


def with_promotion(log: Log, first: date, days: int, times: int, newcomers: bool = False) -> Log:
    """`times` the visits at three quarters of the price: those of other weeks, moved here."""
    rows = log.rows.copy()
    extras = []
    for n in range(1, times):
        back = WEEK * (n * -(-days // 7))
        extra = rows[during(rows, first - back, days)].copy()
        extra["timestamp"] += back
        extra["session_id"] += 10**12 * n
        if "order_id" in extra:
            extra["order_id"] += f"-{first}-{n}"
        if newcomers:
            extra["customer_id"] = extra.customer_id.str.replace(
                r"(?<=^.).", str(9 - n), regex=True
            )
        extras.append(extra)
    rows = pd.concat([rows, *extras], ignore_index=True)
    rows.loc[during(rows, first, days), "amount"] *= 0.75
    return replace(log, rows=rows)


def with_growth(log: Log, weekly: float, seed: int) -> Log:
    """Customers join at such a pace that trade grows by `weekly` each week."""
    rows = log.rows
    weeks_left = (rows.timestamp.max() - rows.timestamp).dt.days // 7
    codes, ids = pd.factorize(rows.customer_id)
    draw = np.random.default_rng(seed).random(len(ids))[codes]
    return replace(log, rows=rows[draw < (1 + weekly) ** -weeks_left])
