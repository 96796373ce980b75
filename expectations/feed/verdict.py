"""Is the event feed fit to score this week from?

A signature that is in force blocks here. Any other fault warns for now, and `pricing` then says
what it costs the list, and blocks it if that is too much.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pandas as pd

from weekcast.core.buckets import ByBucket
from weekcast.core.database import connect
from weekcast.core.project import Project
from weekcast.core.results.checks import Check, FeedSummary, blocking
from weekcast.core.results.feed_days import FeedDays
from weekcast.core.results.run import Run
from weekcast.core.weeks import DAY, WEEK
from weekcast.expectations import wording
from weekcast.expectations.acceptance import Answers
from weekcast.expectations.arrays import Floats, ratio
from weekcast.expectations.feed.faults import Fault, faults_among, feed_days, measures_of
from weekcast.expectations.feed.history import doubled_throughout, history_measures, summarise
from weekcast.expectations.feed.inspection import Inspection, inspect_feed
from weekcast.expectations.measure import Measure
from weekcast.expectations.own import own_checks, own_expectations
from weekcast.expectations.profiles.feed_counts import count_feed
from weekcast.expectations.profiles.feed_profile import FeedProfile
from weekcast.expectations.suite import Outcome, in_order, message_for, validate, verdicts
from weekcast.features.labels import target_event
from weekcast.sources.canonical.store import EventStore

PASSES = {
    "stale": "The feed reaches the end of last week.",
    "lost_days": "No day is missing.",
    "lost_customers": "Regular customers come back as usual.",
    "volume": "No event has stopped, fallen or been renamed.",
    "segment": "No segment has stopped or fallen.",
    "ids": "Customer ids are present, and written as usual.",
    "duplicates": "No more rows repeat than usual.",
    "amounts": "Amounts are of their usual size.",
    "columns": "The columns are as full as usual.",
}


@dataclass(frozen=True)
class FeedVerdict:
    checks: list[Check]
    """Those that block come first, led by the likeliest cause."""
    summary: FeedSummary
    days: FeedDays = field(default_factory=FeedDays)
    excluded_weeks: dict[date, str] = field(default_factory=dict)
    """Past weeks to leave out of the main prediction's training, and why."""
    is_late: bool = False
    """The only trouble is that the newest days have not arrived."""
    faults: list[Fault] = field(default_factory=list)
    """Behind some of `checks`, still to be priced."""
    levels: dict[date, tuple[float, float]] = field(default_factory=dict, compare=False)
    """By day, the feed's level and its usual one, to find sound days for a replay."""
    answers: Answers = field(default_factory=lambda: Answers({}))


def check_feed(
    project: Project,
    store: EventStore,
    as_of: date,
    earlier: list[Run],
    answering: Sequence[Run] = (),
    by_bucket: ByBucket | None = None,
) -> FeedVerdict:
    """Raises SourceError if too many of the rows that `as_of` knows are unreadable.

    `earlier` are the published weeks. What they accepted holds, as does what `answering` did.
    """
    store.require_readable(as_of)
    counts = count_feed(project, store, as_of, by_bucket)
    of_the_export: list[Measure] = []
    passes: dict[str, str] = {}
    with connect(project) as db:
        summary = summarise(db, counts, as_of, as_of)
        for then in earlier[-1:]:
            # If `week_starts` has changed since, no week of today's ends where that one began.
            known_on = project.calendar.week_of(then.as_of + WEEK - DAY)
            now = summarise(db, counts, then.as_of, known_on)
            of_the_export += history_measures(project, then, now)
            passes["history"] = f"The past is as the run for {then.as_of} saw it."
    notices = [
        Check(name=notice.name, status="warn", message=notice.message)
        for notice in store.notices_for(as_of)
    ]
    inspection = inspect_feed(project, store, counts, as_of)
    if inspection is None:
        return FeedVerdict(
            in_order(verdicts(validate("feed", of_the_export), passes) + notices), summary
        )

    of_the_export += doubled_throughout(inspection.feed.profile)
    episodes = measures_of(inspection)
    outcome = validate("feed", [*of_the_export, *episodes])
    failed = [(measure, episodes[measure]) for measure in outcome.failed if measure in episodes]
    other = Outcome([m for m in outcome.failed if m not in episodes], outcome.validations)
    answers = Answers.of([*earlier, *answering])
    checks = verdicts(other, _passes(inspection) | passes)
    # What is wrong with the export as a whole says more than the days on which it shows.
    taken = {check.name for check in checks if check.status != "pass"}
    faults = [f for f in faults_among(inspection.feed, failed, answers) if f.name not in taken]
    at_fault = {fault.name.partition(".")[0] for fault in faults}
    checks = [check for check in checks if check.status != "pass" or check.name not in at_fault]
    checks += [_check_of(fault, outcome) for fault in faults]
    is_late = {check.name for check in blocking(checks)} == {"stale"}
    if own := own_expectations(project, "days"):
        checks += own_checks(own, _last_week(inspection.feed.profile))

    question, days = project.settings.question, feed_days(inspection, store.purchase)
    profile = inspection.feed.profile
    return FeedVerdict(
        in_order(checks + notices),
        summary,
        days,
        days.excluded_weeks(as_of, target_event(store, question), question.horizon_days),
        is_late,
        faults,
        dict(zip(profile.days, zip(profile.activity, inspection.usual, strict=True), strict=True)),
        answers,
    )


def _check_of(fault: Fault, outcome: Outcome) -> Check:
    check = Check(
        name=fault.name,
        status="warn",
        message=fault.finding.cause,
        evidence=fault.finding.evidence,
        days=fault.days,
        validations=outcome.validations,
    )
    return with_status(check, fault, blocks=fault.blocks)


def with_status(check: Check, fault: Fault, *, blocks: bool, cost: str = "") -> Check:
    """The fault's check, with its answer if it has one. `cost` is a sentence for the message."""
    finding = replace(fault.finding, cause=f"{fault.finding.cause} {cost}".strip())
    if fault.answered_in:
        message = f"{finding.cause} The run for {fault.answered_in} accepted these days."
        return check.model_copy(update={"status": "accepted", "message": message})
    status = "block" if blocks else "warn"
    message = message_for(fault.name, status, finding)
    return check.model_copy(update={"status": status, "message": message})


def _passes(inspection: Inspection) -> dict[str, str]:
    """Only for the kinds of check that had something to judge."""
    profile, closed = inspection.feed.profile, inspection.feed.calendar.closed
    judged = {episode.name.partition(".")[0] for episode in inspection.episodes}
    if not judged:
        young = "There are too few past weeks or events to know what is usual."
        return {"stale": PASSES["stale"], "unguarded": f"{young} The feed is not guarded."}
    judged |= {"stale", "lost_days"}
    passes = {kind: message for kind, message in PASSES.items() if kind in judged}
    if shut := [wording.day(day) for day in profile.days[-7:] if day in closed]:
        passes["lost_days"] += f" The shop was closed on {', '.join(shut)}."
    sent = [
        event
        for event, is_trade in zip(profile.events, profile.is_trade, strict=True)
        if not is_trade
    ]
    notes = [
        f"{lead}: {wording.some(events)}."
        for lead, events in (
            ("Too thin or uneven to guard against halving", inspection.unguarded),
            ("Retired, or sent when the shop likes", sent),
        )
        if events
    ]
    return passes | ({"unguarded": " ".join(notes)} if notes else {})


def _last_week(profile: FeedProfile) -> pd.DataFrame:
    """By day and event, for users' expectations. `all` is the whole feed."""

    def with_feed(by_event: Floats) -> Floats:
        return np.vstack([by_event.sum(axis=0), by_event])

    rows, anonymous = with_feed(profile.rows), with_feed(profile.anonymous_rows)
    columns = {
        "rows": rows,
        "customers": np.vstack([profile.by_shape.sum(axis=0), profile.customers]),
        "amount": with_feed(profile.amount),
        "repeated_share": ratio(with_feed(profile.repeated_rows), with_feed(profile.distinct_rows)),
        "no_id_share": ratio(anonymous, anonymous + rows),
    }
    return pd.DataFrame(
        {
            "day": str(profile.days[place]),
            "event": event,
            **{name: values[row, place] for name, values in columns.items()},
        }
        for row, event in enumerate(("all", *profile.events))
        for place in range(-7, 0)
    )
