"""Split, train, calibrate, evaluate, explain and score."""

import os

# By default LightGBM's idle threads spin so long that one busy core slows training several times.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
