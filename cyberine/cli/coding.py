"""`run`, `route`, `apply` and `land`."""

from enum import StrEnum
from typing import Annotated

import typer

from cyberine.cli.frame import Json, MaxCost, RunId, client, command, group, out, out_json, tell


class Mode(StrEnum):
    compete = "compete"
    swarm = "swarm"


Task = Annotated[str, typer.Argument(metavar="TASK", help="What to change or ask, in quotes.")]
ModeOption = Annotated[
    Mode | None,
    typer.Option(
        case_sensitive=False,
        help="The whole fleet with the verify command as a gate, or the cheapest worker alone. "
        "Default: by the task.",
    ),
]

app = group()


@command(app, 'cyberine run "fix the crash on empty input" --mode compete --verify "pytest -q"')
def run(
    task: Task,
    mode: ModeOption = None,
    verify: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="A command that the winner must pass.")
    ] = None,
    background: Annotated[bool, typer.Option("--bg", help="Print the id and return.")] = False,
    max_cost: MaxCost = None,
    worker_seconds: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Each worker's time. Default: 900.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Race workers on a coding task. Your files do not change."""
    from cyberine.api.coding import start_race
    from cyberine.cli.following import follow

    race = start_race(
        task,
        mode=mode.value if mode else None,
        verify=verify,
        max_cost=max_cost,
        worker_seconds=worker_seconds,
        attended=not background,
        client=client(),
    )
    if not background:
        follow(race, as_json=as_json, cancels=True)
    if as_json:
        out_json(race.result())
    else:
        out(race.id)
    tell(f"Follow it with `cyberine wait {race.id}`, then run `cyberine apply {race.id}`.")


@command(app, 'cyberine route "rewrite the auth module"')
def route(task: Task, mode: ModeOption = None, as_json: Json = False) -> None:
    """Show how a task would be raced, and why. Nothing runs."""
    from cyberine.api.coding import route

    routed = route(task, mode.value if mode else None, client())
    if as_json:
        out_json(routed)
    else:
        out(f"tier: {routed.tier}\nmode: {routed.mode or 'none'}\nreason: {routed.reason}")


@command(app, "cyberine apply 3f9a --dry-run")
def apply(
    run_id: RunId,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check that it fits.")] = False,
    step: Annotated[str, typer.Option(metavar="ID", help="The step to take.")] = "implement",
    worker: Annotated[
        str | None, typer.Option(metavar="ID", help="Take this worker's diff, not the winner's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Put a race's winning diff into your files, uncommitted."""
    from cyberine.api.winners import apply
    from cyberine.cli.coding_view import show_applied

    applied = apply(run_id, step=step, worker=worker, dry_run=dry_run, client=client())
    if as_json:
        out_json(applied)
    else:
        show_applied(applied, dry_run=dry_run)


@command(app, "cyberine land 3f9a 77c0")
def land(
    run_ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The runs, in order.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Do it all on a copy, and commit nothing.")
    ] = False,
) -> None:
    """Wait for races, commit each winner, and run the repository's check."""
    from cyberine.api.coding import Race
    from cyberine.api.winners import Applied, land
    from cyberine.cli.coding_view import digest, show_landed

    def show(progress: Race | Applied) -> None:
        if isinstance(progress, Race):
            digest(progress)
        else:
            show_landed(progress, dry_run=dry_run)

    land(run_ids, dry_run=dry_run, client=client(), show=show)
