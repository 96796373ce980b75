"""Scores into lists and holdouts; their delivery; their grading afterwards."""
