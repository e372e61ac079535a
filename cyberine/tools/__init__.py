"""Searching and reading the web as steps of a run, for research, coding workers and chat."""
