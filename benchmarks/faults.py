"""How often the checks block a fault, and how often a clean week.

    python -m benchmarks.faults [DATA] [--only feed] [--log cdnow] [--held-out] [--seed 0]

Prints Markdown tables, and each miss and false alarm on standard error.
"""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.faults_feed import COSTLY, Trial, feed_checks, feed_trials, rewrite_trials
from benchmarks.faults_logs import (
    DEVELOPED_ON,
    HELD_OUT,
    START,
    Log,
    demo_shop,
    real_log,
    referee_shop,
    uneven_orders,
    with_growth,
    with_promotion,
)
from benchmarks.faults_outside import Crm, broken_trials, honest_trials, leak_trials
from benchmarks.faults_scenarios import scenario_trials
from benchmarks.faults_scores import score_trials
from weekcast.core.weeks import DAY, WEEK

PARTS = ("clean", "feed", "outside", "leaks", "scores", "scenarios")
ONLY_CLEAN = ("online_retail_2y", "purchases_11y")
"""One repeats online_retail, and the other is too sparse to hold a fault."""
SPARSE_WEEKS = 104


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--log", action="append", help="only this log, shop or scenario")
    parser.add_argument("--held-out", action="store_true", help="the logs that were set aside")
    parser.add_argument("--rounds", type=int, default=3, help="Mondays for each fault of the feed")
    parser.add_argument("--customers", type=int, default=8_000, help="of the referee's shops")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    trials = []
    with tempfile.TemporaryDirectory() as scratch:
        for trial in run_trials(options, Path(scratch)):
            trials.append(trial)
            if (trial.is_named and trial.blocks) if trial.cause else not trial.findings:
                continue
            said = [f"{c.status} {c.name}: {c.message}" for c in trial.findings[:2]] or ["passed"]
            print(
                trial.group, trial.fault, trial.log, trial.week, *said, sep=" | ", file=sys.stderr
            )
    print_tables(trials)
    print(f"\n{time.process_time():.0f} CPU seconds")


def logs_of(options: argparse.Namespace, scratch: Path) -> Iterator[Log]:
    names = HELD_OUT if options.held_out else DEVELOPED_ON
    makers = {name: partial(real_log, options.data, name) for name in names}
    if not options.held_out:
        makers["demo"] = partial(demo_shop, scratch, 10_000, seed=options.seed)
        makers["referee"] = partial(
            referee_shop, options.data, scratch, options.customers, options.seed
        )
        makers["orders"] = partial(uneven_orders, options.seed)
    return (make() for name, make in makers.items() if name in (options.log or makers))


def run_trials(options: argparse.Namespace, scratch: Path) -> Iterator[Trial]:
    parts, seed = options.only or PARTS, options.seed
    if "scenarios" in parts and not options.held_out:
        yield from scenario_trials(options.data, scratch, options.customers, seed, options.log)
    for log in logs_of(options, scratch) if set(parts) != {"scenarios"} else ():
        folder = scratch / log.name
        if "clean" in parts:
            for each in (log, *(eventful(log, seed) if log.name.startswith("demo") else ())):
                yield from clean_trials(each, folder / "clean")
        if log.name in ONLY_CLEAN:
            continue
        if "feed" in parts:
            yield from feed_trials(log, folder, options.rounds, seed)
            yield from rewrite_trials(log, folder / "rewritten")
        if "scores" in parts:
            yield from score_trials(log, folder / "scores", seed)
        if {"outside", "leaks"} & set(parts) and (log.is_real or log.name.startswith("referee")):
            # With four weeks to follow, for an export made later.
            monday = log.mondays[-5 - seed % 3 * (len(log.mondays) > 12)]
            crm = Crm(log, monday, folder / "crm", seed)
            if "outside" in parts:
                yield from broken_trials(crm, "weekly")
                yield from broken_trials(crm, "changes")
            if "leaks" in parts:
                yield from leak_trials(crm)
                yield from honest_trials(crm)


def eventful(shop: Log, seed: int) -> Iterator[Log]:
    """The shop with things that look like faults and are not."""
    log = with_promotion(shop, START + WEEK * 9 + DAY * 4, days=3, times=4)
    log = with_promotion(log, START + WEEK * 14, days=7, times=3, newcomers=True)
    log = with_promotion(log, START + WEEK * 20, days=42, times=2)
    yield replace(log, name=f"{shop.name}, with promotions")
    yield replace(with_growth(shop, 0.05, seed), name=f"{shop.name}, growing 5% a week")


def clean_trials(log: Log, folder: Path) -> Iterator[Trial]:
    """The log is read and counted once, and each Monday is judged from those counts."""
    project = log.project(folder)
    group = "Clean weeks, real" if log.is_real else "Clean weeks, simulated"
    if log.name == "purchases_11y":
        group = "Clean weeks, sparse"
    for monday in log.mondays[-SPARSE_WEEKS:]:
        yield Trial(group, log.name, log.name, monday, (), feed_checks(project, monday))


def costly(trials: list[Trial]) -> list[Trial]:
    """Faults that cost a log's list over 5% of its real buyers or its ids, over their Mondays.

    Any two lists differ by a few buyers, so those whose loss is beyond chance are also given apart.
    """
    found = []
    priced = [trial for trial in trials if trial.cost]
    for name, some in grouped(priced, lambda trial: f"{trial.log}: {trial.fault}").items():
        buyers, lost, gained, wrong_ids = np.sum([trial.cost for trial in some], axis=0)
        share, wrong_ids = (lost - gained) / max(buyers, 1), wrong_ids / len(some)
        label = f"{name} ({lost - gained:.0f} of {buyers:.0f} buyers, {wrong_ids:.0%} of ids)"
        is_sure = wrong_ids > COSTLY or lost - gained > 2 * np.sqrt(lost + gained)
        if max(share, wrong_ids) > COSTLY:
            groups = ["Feed, costing over 5%"] + ["Feed, costing over 5% beyond chance"] * int(
                is_sure
            )
            found += [replace(t, group=group, fault=label) for group in groups for t in some]
    return found


def grouped(trials: list[Trial], key: Callable[[Trial], str]) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return dict(sorted(groups.items()))


def print_tables(trials: list[Trial]) -> None:
    def row(label: str, some: list[Trial]) -> str:
        counts = (sum(bool(t.blocks) for t in some), sum(bool(t.findings) for t in some))
        blocked, reported = (f"{count} ({count / len(some):.1%})" for count in counts)
        named = sum(trial.is_named for trial in some) if some[0].cause else "-"
        return f"| {label} | {len(some)} | {blocked} | {reported} | {named} |"

    groups = grouped(trials + costly(trials), lambda trial: trial.group)
    head = "| Trials | Blocked | Blocked or warned | Right cause first |\n|---|---|---|---|---|"
    print(f"| Group {head}")
    for group, members in groups.items():
        print(row(group, members))
    for group, members in groups.items():
        print(f"\n| {group} {head}")
        for fault, some in grouped(members, lambda trial: trial.fault).items():
            print(row(fault, some))


if __name__ == "__main__":
    main()
