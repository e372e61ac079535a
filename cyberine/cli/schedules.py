"""`schedule add|list|remove`, `beat` and `diff`."""

from cyberine.cli.frame import group

app = group()
