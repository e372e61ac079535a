"""`research` and `submit research`."""

from collections.abc import Callable
from typing import Annotated

import typer

from cyberine.cli.frame import (
    STDOUT,
    AlsoWeb,
    DepthOption,
    ExcludedSites,
    Json,
    MaxCost,
    Question,
    Since,
    Sites,
    Sources,
    client,
    command,
    group,
    out,
    out_json,
)


def _research(*, waits: bool) -> Callable[..., None]:
    def research(
        question: Question,
        depth: DepthOption = None,
        source: Sources = None,
        web: AlsoWeb = False,
        report: Annotated[
            str | None,
            typer.Option(
                "--out",
                metavar="FILE",
                help="The report; - prints it. Default: .local/research/SLUG.md.",
            ),
        ] = None,
        max_cost: MaxCost = None,
        max_minutes: Annotated[
            float | None,
            typer.Option(metavar="MINUTES", help="After this long, write what there is."),
        ] = None,
        images: Annotated[bool, typer.Option("--images", help="Add licensed images.")] = False,
        site: Sites = None,
        exclude_site: ExcludedSites = None,
        since: Since = None,
        as_json: Json = False,
    ) -> None:
        from cyberine.api.research import Options, start
        from cyberine.cli.following import follow

        prints = waits and report in STDOUT
        options = Options(
            depth=depth.value if depth else None,
            sources=source or (),
            web=web,
            out=None if prints else report,
            max_cost=max_cost,
            max_minutes=max_minutes,
            images=images,
            sites=site or (),
            exclude_sites=exclude_site or (),
            since=since,
            client=client(),
        )
        run = start(question, options, attended=waits)
        if waits:
            follow(run, as_json=as_json, cancels=True, prints_report=prints)
        elif as_json:
            out_json(run.result())
        else:
            out(run.id)

    research.__doc__ = (
        "Research a question and write a cited report."
        if waits
        else "Start research and print its id."
    )
    return research


app = group()
command(app, 'cyberine research "What limits the size of a run?" --source docs')(
    _research(waits=True)
)

_EXAMPLE = 'cyberine wait $(cyberine submit research "Is HTTP/3 faster?")'
submit = group("Start a run and return at once.", _EXAMPLE)
command(submit, _EXAMPLE)(_research(waits=False))
app.add_typer(submit, name="submit")
