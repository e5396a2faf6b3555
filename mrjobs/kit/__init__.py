"""The Job base class and what runs it."""
