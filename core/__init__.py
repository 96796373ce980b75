"""Settings, week arithmetic, errors, the DuckDB connection and the record of published weeks."""
