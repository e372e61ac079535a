"""`ask` and `check`."""

from cyberine.cli.frame import group

app = group()
