"""The tasks of check."""
