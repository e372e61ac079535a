"""A scheduled run: start (recheck the earlier quotes) → the research canvas → compare."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import TypeVar

from cyberine.changes import compare as comparing
from cyberine.changes.model import CHANGES_JSON, CHANGES_MARKDOWN, Changes
from cyberine.changes.recheck import Look, quoted_pages, recheck
from cyberine.changes.watch import Watch
from cyberine.errors import Failure, attempt
from cyberine.research.request import SKIPPED_INPUT, Request
from cyberine.research.result import Findings
from cyberine.research.workflow import Workflow
from cyberine.runs import keys
from cyberine.runs.schedules import WATCH_INPUT, Schedules
from cyberine.search.model import SearchResult
from cyberine.text import counted
from cyberine.tools.web import Page

from . import research
from .job import Job, Next, step

T = TypeVar("T")


@step("fetch")
def start(job: Job) -> Next:
    def work() -> bool:
        if pages := quoted_pages(_watch(job)):
            job.journal.say("recheck", f"rechecking the quotes of {counted(len(pages), 'page')}")
            recheck(job.web, job.request(Request), pages)
        return True

    job.journal.stage("recheck", bool, work)
    return research.start(job)


@step("fetch")
def compare(job: Job) -> None:
    workflow = Workflow(job, job.request(Request))
    findings, files = workflow.conclude()

    def work() -> Changes:
        watch, at = _watch(job), datetime.fromtimestamp(int(job.run.created)).astimezone()
        seen = _look(job, workflow, findings, watch).sighting(job.run.id, at, watch)
        changes, following = comparing.compare(watch, seen) if watch else comparing.first_look(seen)
        name = str(workflow.request.schedule)
        Schedules(job.runtime.store).propose_watch(name, job.run.id, following)
        job.journal.say("changes", changes.headline)
        return changes

    changes = job.journal.stage("changes", Changes, work)
    files[CHANGES_JSON] = changes.model_dump_json().encode()
    files[CHANGES_MARKDOWN] = changes.markdown.encode()
    research.finish(job, findings, files)


def _watch(job: Job) -> Watch | None:
    stored = job.journal.input(WATCH_INPUT)
    return Watch.model_validate_json(stored) if stored else None


def _look(job: Job, workflow: Workflow, findings: Findings, watch: Watch | None) -> Look:
    hits = (hit.url for result in _steps(job, "search", SearchResult) for hit in result.sources)
    pages = (page.source for page in _steps(job, "page", Page))
    return Look(
        findings,
        workflow.merge(),
        # Of two readings of a page, the one that the claims were drawn from comes last, and counts.
        read=[*pages, *workflow.pages(), *workflow.library().sources],
        rechecked=recheck(job.web, workflow.request, quoted_pages(watch)),
        skipped=dict(json.loads(job.journal.input(SKIPPED_INPUT))),
        listed=[*workflow.request.source_urls, *hits],
    )


def _steps(job: Job, family: str, kind: type[T]) -> Iterator[T]:
    """What each of the run's searches or fetches gave, whichever stage asked for it."""
    names = sorted(map(bytes.decode, job.runtime.store.redis.hkeys(keys.run(job.run.id, "steps"))))
    results = (attempt(job.journal.result, n, kind) for n in names if n.startswith(f"{family}/"))
    return (result for result in results if not isinstance(result, Failure))
