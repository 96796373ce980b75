"""Rows that arrived and are wrong: in their ids, by being repeated, or in their values.

Each check follows the share of rows that are sound in one respect. Trade changes how many rows
there are and not that share, so each of these findings is a signature.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from weekcast.core.database import identifier
from weekcast.core.weeks import DAY
from weekcast.expectations import wording
from weekcast.expectations.arrays import Flags, Floats, Places, on_any_row, quantile, ratio
from weekcast.expectations.feed.episodes import Damage, Episode, Feed, grouped, places_of
from weekcast.expectations.feed.gaps import STRAYS
from weekcast.expectations.feed.walk import Baseline, Judged, Run, Series, walk
from weekcast.expectations.measure import Finding
from weekcast.expectations.profiles.feed_counts import BINS_PER_DECADE
from weekcast.expectations.profiles.feed_profile import FILLED_FIELDS

PURE, BEST_WEEKS = 0.97, 0.75
"""A share that is this high, at this quantile of its weeks, has no ups and downs of its own."""
KEPT_IF_PURE, KEPT_IF_NOT = 0.95, 0.75
"""The share of the usual sound rows under which a loss matters, for a pure share and any other."""
FIRST_ROWS, FIRST_DAYS = 0.1, 28
"""The usual forms of id and size of amounts are those of this first share of the rows, and of at
least so many days. A later change can then never become the yardstick."""
RARE_SHAPE = 0.002
"""A form of id that fewer of those had is no usual one."""
FAR_OFF, OFF = 20, 3
"""How many times from the median an amount lies. A change of unit moves amounts far, even if it
hits one till only. Another currency moves them less, and then it takes many."""
FILLED = 0.5
"""A column is followed in the events of which this share of the rows has it in some week."""
ONE_WAY = "Write ids one way throughout the export and run again"


@dataclass(frozen=True)
class Share:
    """One way in which rows can be sound. Arrays are by row and day."""

    name: str
    figure: str
    sound: Floats
    total: Floats
    customers: Floats
    unsound: str
    """Follows a share and an event's name, such as `rows have no customer id`."""
    cause: str
    remedy: str
    damage: Damage
    events: Sequence[str | None] = (None,)
    may_be_pure: bool = True
    """If not, a crowd of odd rows is ordinary, as long as it takes no sound ones away."""
    is_trending: bool = False
    detail: Callable[[Places], tuple[str, float]] | None = None
    """For some days, a further sentence and the damage's factor."""

    @cached_property
    def is_pure(self) -> Flags:
        """By row."""
        best_weeks = quantile(_weekly_shares(self.sound, self.total), BEST_WEEKS)
        return np.asarray(self.may_be_pure & (best_weeks >= PURE))


@dataclass(frozen=True)
class WrongRows:
    episodes: list[Episode]
    without_ids: Flags
    """By event and day: rows are cut off from their customers, so no count of customers holds."""
    with_new_ids: Flags
    """By day: known customers cannot be told from new ones."""
    with_repeats: Flags
    """By day: no count of rows holds."""


def find_wrong_rows(feed: Feed, purchase: str, is_gap: Flags) -> WrongRows:
    """A day that one check of ids finds bad is not judged by the next, which would only echo it."""
    episodes: list[Episode] = []

    def bad_days(share: Share, is_explained: Flags | bool = False) -> Flags:
        judged = _judge(feed, share, is_gap | is_explained)
        episodes.extend(_episode(feed, share, judged, runs) for runs in grouped(judged.runs))
        return judged.is_bad

    missing = bad_days(_missing_ids(feed))
    shared = bad_days(_shared_id(feed), on_any_row(missing))[0]
    without_ids = missing | shared
    new_ids = bad_days(_reformatted_ids(feed), on_any_row(without_ids))[0]
    new_ids = new_ids | bad_days(_unseen_ids(feed), on_any_row(without_ids) | new_ids)[0]
    repeats = on_any_row(bad_days(_repeats(feed), shared))
    if feed.profile.bins and purchase in feed.profile.events:
        bad_days(_amounts(feed, purchase, OFF), bad_days(_amounts(feed, purchase, FAR_OFF)))
    for field, filled in zip(FILLED_FIELDS, feed.profile.filled, strict=True):
        bad_days(_blanks(feed, field, filled))
    return WrongRows(episodes, without_ids, new_ids, repeats)


def _judge(feed: Feed, share: Share, is_explained: Flags | bool) -> Judged:
    sound, total = share.sound, share.total
    is_pure = share.is_pure

    def expect(past: Baseline) -> Floats:
        level = past.recent if share.is_trending else past.long_run
        in_proportion = past.now(total) * ratio(level(sound), level(total)).clip(max=1)
        as_many = np.fmax(past.recent(sound), past.long_run(sound))
        at_most = np.where(is_pure[:, None], np.inf, as_many)
        return np.asarray(np.minimum(in_proportion, at_most))

    series = Series(
        sound,
        expect,
        share.customers,
        kept=np.where(is_pure, KEPT_IF_PURE, KEPT_IF_NOT),
        total=total,
        is_explained=is_explained,
        restarts=feed.restarts([share.name]),
    )
    return walk(series, feed.calendar)


def _missing_ids(feed: Feed) -> Share:
    profile = feed.profile
    return Share(
        "ids.missing",
        "rows_with_a_customer_id",
        profile.rows,
        profile.rows + profile.anonymous_rows,
        profile.customers / profile.event_every,
        "rows have no customer id",
        "customer ids were missing",
        "Restore the ids in the export and run again",
        Damage("lost_customers"),
        profile.events,
    )


def _shared_id(feed: Feed) -> Share:
    profile = feed.profile
    beyond_its_first = (profile.busiest_rows - profile.every).clip(0)
    return Share(
        "ids.shared",
        "rows_beside_the_busiest_id",
        (profile.visitor_rows - beyond_its_first)[None],
        profile.visitor_rows[None],
        _visitors(feed),
        "rows belong to a single customer id",
        "customers shared one id",
        "If that id stands for a missing one, restore the real ids and run again",
        Damage("lost_customers"),
        may_be_pure=False,
    )


def _reformatted_ids(feed: Feed) -> Share:
    shapes, by_shape = feed.profile.shapes, feed.profile.by_shape
    at_first = _at_first(feed, "ids.format", by_shape)
    usual = {shapes[n] for n in np.flatnonzero(at_first > RARE_SHAPE * at_first.sum())}
    # Serial numbers gain one digit after another. If known customers' ids do, `ids.unseen` says so.
    for shape in sorted(shapes, key=lambda shape: int(shape.split()[0])):
        if shape in usual:
            length, _, kinds = shape.partition(" ")
            usual.add(f"{int(length) + 1} {kinds}")
    is_usual = np.array([shape in usual for shape in shapes], bool)

    def forms(places: Places) -> tuple[str, float]:
        odd = shapes[(by_shape[:, places].sum(axis=1) * ~is_usual).argmax()]
        return f"They have {odd} in place of {shapes[at_first.argmax()]}.", 1

    return Share(
        "ids.format",
        "customers_with_an_id_of_the_usual_form",
        by_shape[is_usual].sum(axis=0)[None],
        by_shape.sum(axis=0)[None],
        _visitors(feed),
        "active customers have an id in a new format",
        "customer ids were changed",
        ONE_WAY,
        Damage("new_ids"),
        detail=forms,
    )


def _unseen_ids(feed: Feed) -> Share:
    profile = feed.profile
    drawn = profile.drawn_customers[profile.is_trade]
    return Share(
        "ids.unseen",
        "customers_with_a_known_id",
        profile.known_customers[profile.is_trade].sum(axis=0)[None],
        drawn.sum(axis=0)[None],
        drawn.max(axis=0, initial=0)[None] / profile.every,
        "active customers have an id that no earlier week had",
        "customer ids were changed",
        ONE_WAY,
        Damage("new_ids"),
        may_be_pure=False,
        is_trending=True,
        detail=lambda _: ("Known customers fell in step, so their ids seem replaced.", 1),
    )


def _repeats(feed: Feed) -> Share:
    profile = feed.profile

    def copies(places: Places) -> tuple[str, float]:
        extra = (profile.capped_rows - profile.distinct_rows)[:, places].sum()
        return "", max(2, 1 + round(extra / max(profile.repeated_rows[:, places].sum(), 1)))

    return Share(
        "duplicates",
        "rows_that_occur_once",
        profile.distinct_rows - profile.repeated_rows,
        profile.distinct_rows,
        profile.customers / profile.event_every,
        "rows occur more than once",
        "rows were repeated",
        "Remove the repeated load, or name a column of event ids in events.id, and run again",
        Damage("repeated"),
        profile.events,
        detail=copies,
    )


def _amounts(feed: Feed, purchase: str, times: float) -> Share:
    profile = feed.profile
    sizes = 10 ** ((np.array(profile.bins) + 0.5) / BINS_PER_DECADE)

    def middle(counts: Floats) -> float:
        return float(sizes[np.searchsorted(counts.cumsum(), counts.sum() / 2)])

    usual = middle(_at_first(feed, "amounts", profile.by_bin))
    is_near = (sizes >= usual / times) & (sizes <= usual * times)

    def medians(places: Places) -> tuple[str, float]:
        counts = profile.by_bin[:, places].sum(axis=1)
        seen, was = wording.number(middle(counts)), wording.number(usual)
        words = f"The median amount is about {seen}, and usually {was}."
        return words, middle(counts * ~is_near) / usual

    buyers = (profile.customers / profile.event_every)[profile.events.index(purchase)]
    return Share(
        "amounts",
        f"amounts_within_{times}_times_the_median",
        profile.by_bin[is_near].sum(axis=0)[None],
        profile.by_bin.sum(axis=0)[None],
        buyers[None],
        f"amounts lie outside {wording.number(usual / times)} to {wording.number(usual * times)}",
        "amounts were in another unit",
        "Give amounts in one unit throughout the export and run again",
        Damage("rescaled"),
        [purchase],
        may_be_pure=times == FAR_OFF,
        detail=medians,
    )


def _blanks(feed: Feed, field: str, filled: Floats) -> Share:
    """By event, or a change in the mix of events would pass for blanks."""
    profile, events = feed.profile, feed.settings.events
    having = np.flatnonzero((_weekly_shares(filled, profile.rows) >= FILLED).any(axis=-1))
    column = getattr(events, field) or events.price or field
    return Share(
        f"columns.{column}",
        f"rows_with_their_{field}",
        filled[having],
        profile.rows[having],
        (profile.customers / profile.event_every)[having],
        f"rows have no {column}" + (", or zero," if field == "amount" else ""),
        f"{column} was blank",
        f"Restore {column} in the export and run again",
        Damage("blank", column="order_id" if field == "order" else field),
        [profile.events[event] for event in having],
        may_be_pure=False,
    )


def _visitors(feed: Feed) -> Floats:
    return np.asarray(feed.profile.by_shape.sum(axis=0)[None] / feed.profile.every)


def _weekly_shares(sound: Floats, total: Floats) -> Floats:
    weekly = (len(sound), sound.shape[1] // 7, 7)
    return ratio(sound.reshape(weekly).sum(axis=-1), total.reshape(weekly).sum(axis=-1))


def _at_first(feed: Feed, name: str, counts: Floats) -> Floats:
    """By row, the counts of the first days of the log, or of the check's newest normal."""
    counts = counts[:, np.flatnonzero(feed.restarts([name])[0]).max(initial=0) :]
    running = counts.sum(axis=0).cumsum()
    days = max(FIRST_DAYS, int(np.searchsorted(running, FIRST_ROWS * running[-1])) + 1)
    return np.asarray(counts[:, :days].sum(axis=1))


def _episode(feed: Feed, share: Share, judged: Judged, runs: list[Run]) -> Episode:
    row, places = runs[0].row, places_of(runs)
    detail, factor = share.detail(places) if share.detail else ("", 1)

    def explain() -> Finding:
        is_alone = len(share.events) > 1 and judged.is_bad[:, places].any(axis=1).sum() == 1
        subject = f"{share.events[row]} {share.unsound}" if is_alone else share.unsound
        total = share.total[row]
        seen, usual = (1 - v[row, places].sum() / total[places].sum() for v in counts)
        cause = (
            f"{wording.share(seen)} of {subject} {feed.when(places)} "
            f"(usually {wording.share(usual)}). {detail}"
        )
        seen_by_day, usual_by_day = (100 * (1 - ratio(v[row], total)) for v in counts)
        evidence = feed.chart(f"By day, in percent: {subject}", places, seen_by_day, usual_by_day)
        return Finding(cause.strip(), share.remedy, evidence, _leaving_out(feed, share, places))

    counts = share.sound, judged.usual
    damage = replace(share.damage, event=share.events[row], factor=factor)
    # Where the share has swings of its own, one odd day can be trade, such as a guest's big order.
    is_signature = bool(
        share.is_pure[row] or len(places) > 1 or runs[0].seen < STRAYS * runs[0].usual
    )
    return Episode(share.name, share.figure, runs, share.cause, damage, explain, is_signature)


def _leaving_out(feed: Feed, share: Share, places: Places) -> list[str]:
    """The repair that keeps the rest, where wrong rows do more harm than none."""
    if share.damage.harm not in ("new_ids", "rescaled") and share.name != "ids.shared":
        return []
    events = feed.settings.events
    first, last = feed.dates(places[[0, -1]])
    time = identifier(events.time)
    condition = f"({time} < '{first}' or {time} >= '{last + DAY}')"
    how = f"setting events.where to `{condition}`"
    if events.where:
        how = f"adding `and {condition}` to events.where"
    # Without its newest days, the feed looks as if it had stopped.
    also = (
        f" and passing --as-of {last + DAY} --accept stale" if last == feed.profile.days[-1] else ""
    )
    return [f"leave those days' rows out by {how}{also}"]
