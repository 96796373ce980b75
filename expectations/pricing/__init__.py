"""What a fault costs the list. Start at `verdict.py`."""
