"""Results into charts and HTML."""
