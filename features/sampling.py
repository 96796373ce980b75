"""Which customer-weeks to learn from, chosen before any feature is computed.

A week's sample depends on that week alone, so a backfill can share it between runs.
"""

from dataclasses import dataclass
from datetime import date

from weekcast.core.database import connect, literal
from weekcast.core.project import Project
from weekcast.features.labels import outcomes, target_rows
from weekcast.features.rollup import Rollup
from weekcast.sources.store import seen_by

MOST_BUYERS = 8_000
FEWEST_OTHERS = 6_000
OTHERS_PER_BUYER = 2
PRIME = 2**31 - 1


@dataclass(frozen=True)
class Tally:
    """A labelled week, before sampling."""

    week: date
    customers: int
    buyers: int

    @property
    def buyer_rate(self) -> float:
        return min(1.0, MOST_BUYERS / max(1, self.buyers))

    @property
    def other_rate(self) -> float:
        wanted = max(FEWEST_OTHERS, OTHERS_PER_BUYER * min(self.buyers, MOST_BUYERS))
        return min(1.0, wanted / max(1, self.customers - self.buyers))


def tally_bucket(project: Project, rollup: Rollup, weeks: list[date], as_of: date) -> list[Tally]:
    """Weeks in which the bucket has no eligible customer are missing."""
    if not weeks:
        return []
    with connect(project) as db:
        rows = db.execute(f"""
            select week, count(*), count(*) filter (label)
            from {_labelled(project, rollup, weeks, as_of)} group by week
        """).fetchall()
    return [Tally(*row) for row in rows]


def add_up(buckets: list[list[Tally]]) -> list[Tally]:
    """Oldest first."""
    totals: dict[date, Tally] = {}
    for part in (tally for bucket in buckets for tally in bucket):
        total = totals.get(part.week, Tally(part.week, 0, 0))
        totals[part.week] = Tally(
            part.week, total.customers + part.customers, total.buyers + part.buyers
        )
    return [totals[week] for week in sorted(totals)]


def sampled(project: Project, rollup: Rollup, tallies: list[Tally], as_of: date) -> str:
    """SQL for the chosen rows: n, week, label, spend, weight."""
    rates = ", ".join(
        f"({literal(t.week)}, {t.buyer_rate!r}::double, {t.other_rate!r}::double)" for t in tallies
    )
    # Two halves of the id's MD5, mixed with the week, make a fresh draw for each customer-week.
    week_number = "((week - date '1970-01-05') // 7)"
    draw = f"(first_hash + second_hash * {week_number}) % {PRIME}"
    return f"""(
        select n, week, label, spend::double as spend,
               1 / if(label, buyer_rate, other_rate) as weight
        from {_labelled(project, rollup, [tally.week for tally in tallies], as_of)}
        join (values {rates}) rates(week, buyer_rate, other_rate) using (week)
        where {draw} < {PRIME} * if(label, buyer_rate, other_rate)
    )"""


def eligible(project: Project, rollup: Rollup, weeks: list[date]) -> str:
    """SQL for the customers that each week scores: n, week, and the hashes."""
    mondays = f"(select unnest([{', '.join(map(literal, weeks))}]) as week)"
    active_days = project.settings.eligible.active_days
    if active_days is None:
        rows = f"{rollup.customers}, {mondays} where {seen_by('week')}"
    else:
        rows = f"""{rollup.customers} join (
            select distinct n, week from {rollup.days}, {mondays}
            where {seen_by("week")} and day >= week - {active_days}
        ) using (n)"""
    return f"""(
        select n, week, (first_hash % {PRIME})::bigint as first_hash,
               (second_hash % {PRIME})::bigint as second_hash
        from {rows}
    )"""


def _labelled(project: Project, rollup: Rollup, weeks: list[date], as_of: date) -> str:
    buyers = outcomes(
        target_rows(rollup.orders, as_of), weeks, project.settings.target.horizon_days
    )
    return f"""(
        select *, bought is not null as label from {eligible(project, rollup, weeks)}
        left join (
            select n, week, spend, true as bought
            from {buyers} join {rollup.customers} using (customer_id)
        ) using (n, week)
    )"""
