"""The tasks of ask."""
