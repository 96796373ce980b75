"""How often the checks block a fault, and how often a clean week.

    python -m benchmarks.faults [DATA] [--only feed] [--quick] [--seed 0]

Prints Markdown tables, and each miss and false alarm on standard error.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from benchmarks.faults_feed import HALVINGS, Trial, blocks_of, feed_trials, rewrite_trials
from benchmarks.faults_logs import (
    START,
    Log,
    demo_shop,
    real_logs,
    referee_shop,
    uneven_orders,
    with_growth,
    with_promotion,
)
from benchmarks.faults_outside import Crm, broken_trials, honest_trials, leak_trials
from weekcast.core.weeks import DAY, WEEK

PARTS = ("clean", "feed", "halving", "outside", "leaks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--quick", action="store_true", help="fewer logs and rounds")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    trials = []
    with tempfile.TemporaryDirectory() as scratch:
        for trial in run_trials(options, Path(scratch)):
            trials.append(trial)
            if trial.is_named if trial.cause else not trial.blocks:
                continue
            said = (
                f"{trial.blocks[0].name}: {trial.blocks[0].message}" if trial.blocks else "passed"
            )
            print(trial.group, trial.fault, trial.log, trial.week, said, sep=" | ", file=sys.stderr)
    print_tables(trials)
    print(f"\n{time.process_time():.0f} CPU seconds")


def run_trials(options: argparse.Namespace, scratch: Path) -> Iterator[Trial]:
    parts, seed = options.only or PARTS, options.seed
    shops = [demo_shop(scratch, 10_000, seed=seed)]
    if not options.quick:
        shops.append(referee_shop(options.data, scratch, 15_000, seed))
    logs = [*real_logs(options.data), *shops, uneven_orders(seed)]
    if "clean" in parts:
        for log in (*logs, *(busy for shop in shops for busy in eventful(shop, seed))):
            yield from clean_trials(log, scratch / "clean")
    for log in logs:
        if "feed" in parts:
            rounds = 1 if options.quick else 2
            yield from feed_trials(log, scratch / "feed", rounds, seed)
            yield from rewrite_trials(log, scratch / "feed")
        # Two of the real logs are too thin for it.
        if "halving" in parts and log.name not in ("online_retail", "cdnow"):
            yield from feed_trials(
                log, scratch / "feed", 1 if options.quick else 6, seed, HALVINGS, 11
            )
        if {"outside", "leaks"} & set(parts) and (log.is_real or log is shops[-1]):
            # With four weeks to follow, for an export made later.
            monday = log.mondays[-5 - seed % 3 * (len(log.mondays) > 12)]
            crm = Crm(log, monday, scratch / log.name, seed)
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
    project = log.project(folder)
    unlisted = replace(log, closures=()).project(folder)
    for monday in log.mondays:
        group = "Clean weeks, real" if log.is_real else "Clean weeks, simulated"
        if log.follows_closure(monday):
            group, blocks = "Weeks with a closure", blocks_of(unlisted, monday, [])
            yield Trial(group, "not in the settings", log.name, monday, ("",), blocks)
            yield Trial(
                group, "in the settings", log.name, monday, (), blocks_of(project, monday, [])
            )
        else:
            yield Trial(group, log.name, log.name, monday, (), blocks_of(project, monday, []))


def print_tables(trials: list[Trial]) -> None:
    def row(label: str, some: list[Trial]) -> str:
        blocked = sum(bool(trial.blocks) for trial in some)
        named = sum(trial.is_named for trial in some) if any(some[0].cause) else "-"
        return f"| {label} | {len(some)} | {blocked} ({blocked / len(some):.1%}) | {named} |"

    def by(key: str, some: list[Trial]) -> list[tuple[str, list[Trial]]]:
        ordered = sorted(some, key=lambda trial: getattr(trial, key))
        return [(k, list(g)) for k, g in groupby(ordered, lambda trial: getattr(trial, key))]

    head = "| Trials | Blocked | Right cause first |\n|---|---|---|---|"
    print(f"| Group {head}")
    for group, members in by("group", trials):
        print(row(group, members))
    for group, members in by("group", trials):
        print(f"\n| {group} {head}")
        for fault, some in by("fault", members):
            print(row(fault, some))


if __name__ == "__main__":
    main()
