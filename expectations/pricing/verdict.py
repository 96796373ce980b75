"""A fault that no signature blocks is priced. Past `checks.tolerance` it blocks."""

from collections.abc import Iterator, Sequence
from datetime import date

from weekcast.core.project import Project
from weekcast.core.results.checks import Check, Price
from weekcast.expectations import wording
from weekcast.expectations.feed.faults import Fault
from weekcast.expectations.feed.verdict import FeedVerdict, with_status
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.pricing.model import train_for_pricing
from weekcast.expectations.pricing.replay import Replay, sample_of
from weekcast.expectations.suite import in_order, validate
from weekcast.sources.canonical.store import EventStore

NEGLIGIBLE = 1 / 3
"""The share of the tolerance under which an old fault passes, so that warnings keep their worth."""
FIGURE = "share_of_the_list_that_it_costs"
TOTAL = "cost"
"""The check of all open faults together."""


def price_faults(
    project: Project, store: EventStore, as_of: date, feed: FeedVerdict
) -> list[Check]:
    """The feed's checks, with the price of each fault and the status that follows from it."""
    tolerance = project.settings.checks.tolerance
    faults = {fault.name: fault for fault in [*feed.faults, *_together(feed)]}
    prices = _prices(project, store, as_of, feed, list(faults.values()))
    measures = [
        # A fault that cannot be priced may cost anything.
        Measure(name, FIGURE, price.share if price else 1, faults[name].finding, high=tolerance)
        for name, price in prices.items()
        if price or not (faults[name].is_drift or name == TOTAL)
    ]
    outcome = validate("cost", measures)
    too_costly = {measure.name for measure in outcome.failed}

    checks = list(feed.checks)
    if too_costly & {TOTAL, *(fault.name for fault in _open(feed))} == {TOTAL}:
        checks.append(Check(name=TOTAL, status="block", message="", days=faults[TOTAL].days))
    for n, check in enumerate(checks):
        if fault := faults.get(check.name):
            priced = _priced(check, fault, prices[fault.name], fault.name in too_costly, tolerance)
            validations = check.validations + outcome.validations
            checks[n] = priced.model_copy(update={"validations": validations})
    return in_order(checks)


def _open(feed: FeedVerdict) -> list[Fault]:
    """The faults that only their price can block."""
    return [f for f in feed.faults if not (f.is_harmless or f.blocks or f.answered_in)]


def _together(feed: FeedVerdict) -> Iterator[Fault]:
    """Several open faults as one, since each may cost less than the tolerance, and all more."""
    if len(faults := _open(feed)) > 1:
        days = sorted({day for fault in faults for day in fault.days})
        names = wording.some([fault.name for fault in faults])
        yield Fault(
            TOTAL,
            Finding(f"Several faults add up: {names}.", "Repair some of them and run again"),
            days,
            [harm for fault in faults for harm in fault.harms],
            is_recent=True,
            blocks=False,
            answered_in=feed.answers.week_of_answer(TOTAL, days),
        )


def _prices(
    project: Project, store: EventStore, as_of: date, feed: FeedVerdict, faults: Sequence[Fault]
) -> dict[str, Price | None]:
    prices = {fault.name: Price(buyers=0) if fault.is_harmless else None for fault in faults}
    if harmful := [fault for fault in faults if not fault.is_harmless]:
        sample = sample_of(project, store, as_of)
        if model := train_for_pricing(project, sample, as_of, feed.excluded_weeks):
            replay = Replay(project, sample, model, as_of, feed.levels)
            prices |= {fault.name: replay.price(fault.harms) for fault in harmful}
    return prices


def _priced(
    check: Check, fault: Fault, price: Price | None, is_too_costly: bool, tolerance: float
) -> Check:
    if fault.is_harmless:
        cost = "Known customers lack no rows, so it costs the list nothing."
    elif price is None:
        cost = "Too few sound weeks are left to tell what it costs the list."
    else:
        subject = "It may be trade. If it is a fault, it" if fault.is_drift else "It"
        over = f", which is over checks.tolerance ({100 * tolerance:g}%)" * is_too_costly
        cost = f"{subject} would {_costs(price)}{over}."
    check = with_status(check, fault, blocks=fault.blocks or is_too_costly, cost=cost)
    is_minor = price and price.share < NEGLIGIBLE * tolerance and not fault.is_recent
    status = "pass" if is_minor and check.status != "block" else check.status
    return check.model_copy(update={"price": price, "status": status})


def _costs(price: Price) -> str:
    costs = [f"cost the list {wording.about(price.buyers)} of its buyers"]
    if price.identities:
        members = f"{wording.about(price.identities)} of its members"
        costs.append(f"give {members} an id that is nobody's")
    if price.values:
        or_more = " or more" * (price.values == 1)
        costs.append(f"misstate its members' spend by {wording.about(price.values)}{or_more}")
    return ", and ".join(costs)
