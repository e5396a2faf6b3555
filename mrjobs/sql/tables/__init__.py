"""The kinds of table, and how their rows get into and out of DuckDB."""
