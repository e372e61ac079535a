"""`prune`."""

from typing import Annotated

import typer

from cyberine.cli.frame import Json, client, command, group, out, out_json, out_table
from cyberine.text import counted, one_line

app = group()


@command(app, "cyberine prune --older-than 30d --dry-run")
def prune(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The runs to remove.")
    ] = None,
    older_than: Annotated[
        str | None,
        typer.Option(metavar="AGE", help="Those that ended this long ago: 12h, 30d, 2w."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every run that has ended.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
    as_json: Json = False,
) -> None:
    """Remove stored runs. Unfinished runs, a schedule's last run and your files stay."""
    from cyberine.api import storage

    fates = storage.prune(
        client(), ids or (), older_than=older_than, everything=everything, dry_run=dry_run
    )
    removed = [fate for fate in fates if not fate.kept_because]
    if as_json:
        out_json(fates)
    else:
        out_table((fate.run_id, one_line(fate.question, 70)) for fate in removed)
        out(f"{'Would remove' if dry_run else 'Removed'} {counted(len(removed), 'run')}.")
        for fate in fates:
            if fate.kept_because:
                out(f"Kept {fate.run_id}: {fate.kept_because}.")
    if ids and len(removed) < len(fates):
        raise typer.Exit(1)
