"""`export`."""

from cyberine.cli.frame import group

app = group()
