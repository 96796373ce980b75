"""Profiles into verdicts."""
