"""What a run found, as run.json stores it. No customer id goes in here."""
