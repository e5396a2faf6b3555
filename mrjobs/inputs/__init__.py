"""Finding, splitting and reading input."""
