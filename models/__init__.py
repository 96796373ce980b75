"""Split, train, calibrate, evaluate, explain and score."""
