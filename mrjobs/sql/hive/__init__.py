"""Translates HiveQL into DuckDB SQL that gives the same answer, and refuses what would not."""
