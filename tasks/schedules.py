"""The tasks of schedules."""
