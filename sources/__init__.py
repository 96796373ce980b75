"""Any export into one canonical event table."""
