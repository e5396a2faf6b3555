"""Hive scripts run by DuckDB, and SQL checks of a job's results."""
