"""Whether a check that did not pass matters to whoever sends the list."""

from dataclasses import dataclass

from weekcast.core.results.checks import Check
from weekcast.core.results.run import Run
from weekcast.reports.formats import percent


@dataclass(frozen=True)
class Weight:
    matters: bool
    reason: str

    def in_words(self) -> str:
        opening = "This matters" if self.matters else "This need not hold the list up"
        return f"{opening}: {self.reason}."


BY_KIND = {
    "model": Weight(False, "the model was tested on weeks that it never saw, and passed"),
    "prediction": Weight(False, "the other predictions, and the lists cut from them, stand"),
    "history": Weight(False, "this week's list was made from the rows as they are now"),
    "feature": Weight(False, "the model passed its test with this feature as it is"),
    "features": Weight(False, "the model passed its test with these features as they are"),
    "drivers": Weight(True, "if that feature knows the future, the list is worse than its tests"),
    "drift": Weight(True, "if this is a fault of the feed and not of trade, the list is worse"),
    "table": Weight(True, "the list rests on a table that may be out of date"),
    "audience": Weight(True, "that list may not be the one that you planned for"),
    "consent": Weight(True, "the list may hold people whom you must not contact"),
    "suppression": Weight(True, "the list may hold people whom you must not contact"),
    "contacts": Weight(True, "the list cannot be given its addresses until that is mended"),
    "source": Weight(True, "the export may be misread, and the list with it, until you answer"),
    "own": Weight(True, "it is a rule of your own"),
}
"""By the first part of a check's name."""
UNPRICED = Weight(True, "its cost to the list is not known, so look before you send")


def weight_of(check: Check, run: Run) -> Weight:
    """For one of the run's warnings, or a check that was accepted."""
    kind = check.name.partition(".")[0]
    cost = f"about {percent(check.price.share)}" if check.price else ""
    if check.status == "accepted":
        priced = f", at a cost to the list of {cost}" if cost else ""
        return Weight(True, f"it would have blocked the list, and was overridden{priced}")
    if check.price and check.price.share > run.settings.checks.tolerance:
        return Weight(True, "if it is a fault, it can cost more than the tolerance")
    if check.price:
        return Weight(False, "its cost is within the tolerance")
    return BY_KIND.get(kind, UNPRICED)
