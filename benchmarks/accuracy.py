"""Walk forward over public logs, and grade each published week beside the peer.

    python -m benchmarks.accuracy [--shared ../shared] [LOG ...]

Each log goes through `weekcast init` with no flags and `weekcast backfill`, and then through the
referee's own grader.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import WEEKCAST, add_shared, measured

GRADED = {
    "online_retail": ("2011-10-10", "2011-11-28"),
    "cdnow": ("1998-05-18", "1998-06-22"),
    "tmall": ("2013-07-15", "2013-08-05"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=list(GRADED))
    add_shared(parser)
    arguments = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(arguments.shared / "referee"))
    from grade import grade

    results = {}
    for log in arguments.logs:
        source, (first, last) = arguments.shared / "data" / "tidy" / f"{log}.parquet", GRADED[log]
        with tempfile.TemporaryDirectory() as folder:
            measured([WEEKCAST, "init", source], folder)
            measured([WEEKCAST, "backfill", "--from", first, "--to", last], folder)
            weeks = pd.Timestamp(first), pd.Timestamp(last)
            results[log] = grade(str(source), Path(folder) / "out", *weeks)
        print(f"\n{log}\n{results[log].round(4)}", flush=True)

    tables = np.array([table.to_numpy() for table in results.values()])
    ratios = pd.Series(np.exp(np.log(tables[:, :-1, 2]).mean(axis=0)), results[log].index[:-1])
    ours, peers = tables[:, -1, :2].mean(axis=0)
    print(f"\nGeometric mean of the ratios\n{ratios.round(3).to_string()}")
    print(f"Mean error of the buyer count: {ours:.1%}, the peer's {peers:.1%}")


if __name__ == "__main__":
    main()
