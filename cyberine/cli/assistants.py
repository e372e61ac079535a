"""`mcp` and `chat`."""

from cyberine.cli.frame import group

app = group()
