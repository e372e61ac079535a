"""`search`, `fetch` and `images`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cyberine.cli.frame import (
    NOTHING_FOUND,
    ExcludedSites,
    Json,
    Since,
    Sites,
    client,
    command,
    group,
    out,
    out_json,
    tell,
)
from cyberine.text import decode, one_line

app = group()
Query = Annotated[str, typer.Argument(metavar="QUERY", help="What to look for, in quotes.")]


@command(app, 'cyberine search "sqlite wal checkpoint" --site sqlite.org')
def search(
    query: Query,
    site: Sites = None,
    exclude_site: ExcludedSites = None,
    since: Since = None,
    as_json: Json = False,
) -> None:
    """Search the web."""
    from cyberine.api.tools import Tools

    found = Tools(client()).web_search(
        query, sites=site or (), exclude_sites=exclude_site or (), since=since
    )
    for provider, why in found.failures:
        tell(f"{provider} failed: {why}")
    if as_json:
        out_json(found)
    else:
        if found.backend != "chain" and found.summary:
            out(f"{found.summary}\n")
        for number, hit in enumerate(found.sources, 1):
            lines = (
                f"{number}. {one_line(hit.title)}",
                one_line(hit.url),
                one_line(hit.snippet, 200),
            )
            out("\n   ".join(filter(None, lines)))
    if not found.sources:
        tell("The search worked, and found nothing.")
        raise typer.Exit(NOTHING_FOUND)


@command(app, "cyberine fetch https://example.org/a https://example.org/b --json")
def fetch(
    urls: Annotated[
        list[str], typer.Argument(metavar="URL...", help="Pages or PDFs; - reads URLs from stdin.")
    ],
    referer: Annotated[str | None, typer.Option(metavar="URL", help="Send this referer.")] = None,
    session: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep cookies under this name.")
    ] = None,
    screenshots: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also save a picture of each page.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Read pages as text. Exits with 1 if none could be read."""
    from cyberine.api.tools import Tools

    if "-" in urls:
        urls = [url for url in urls if url != "-"] + decode(sys.stdin.buffer.read()).split()
    pages = Tools(client()).fetch(urls, referer=referer, session=session, screenshots=screenshots)
    if as_json:
        out_json(pages)
    for page in pages:
        if page.error:
            tell(f"{page.url}: {page.error}")
        if page.text and not as_json:
            out(f"# {one_line(page.title)}\n{page.url}\n\n{page.text}\n")
        if page.truncated:
            tell(f"{page.url}: cut at {len(page.text):,} characters.")
        if page.screenshot:
            tell(f"{page.url}: screenshot in {page.screenshot}")
    if all(page.error for page in pages):
        raise typer.Exit(1)


@command(app, 'cyberine images "snow leopard" --limit 3')
def images(
    query: Query,
    limit: Annotated[int, typer.Option(help="How many to download.")] = 5,
    folder: Annotated[
        Path | None, typer.Option("--out", help="The folder. Default: .local/images/SLUG.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Download images that have a known licence, with their credits."""
    from cyberine.api.images import download_images

    found = download_images(query, limit, folder, client())
    for source, why in found.failures:
        tell(f"{source} failed: {why}")
    if as_json:
        out_json(found)
    else:
        for image in found.images:
            out(f"{image.path or 'not downloaded'}\n  {image.credit}\n  {image.source_url}")
    if not found.images:
        tell("The search worked, and found no image.")
        raise typer.Exit(NOTHING_FOUND)
