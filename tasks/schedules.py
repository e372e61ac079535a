"""A scheduled run: start (recheck the earlier quotes) → the research canvas → compare."""

from datetime import datetime

from cyberine.changes.compare import compare as compare_with
from cyberine.changes.model import CHANGES_JSON, CHANGES_MARKDOWN, Changes
from cyberine.changes.recheck import Look, quoted_pages, recheck
from cyberine.changes.watch import Watch
from cyberine.errors import attempt
from cyberine.research.request import Request
from cyberine.research.workflow import Workflow
from cyberine.runs import keys
from cyberine.runs.schedules import WATCH_INPUT, Schedules
from cyberine.search.model import SearchResult
from cyberine.text import counted

from . import research
from .job import Job, Next, step


def _watch(job: Job) -> Watch | None:
    stored = job.journal.input(WATCH_INPUT)
    return Watch.model_validate_json(stored) if stored else None


def _listed(job: Job) -> list[str]:
    """Every address that the run's searches returned, read or not."""
    names = job.runtime.store.redis.hkeys(keys.run(job.run.id, "steps"))
    searches = (name.decode() for name in names if name.startswith(b"search/"))
    results = (attempt(job.journal.result, name, SearchResult) for name in searches)
    return [hit.url for each in results if isinstance(each, SearchResult) for hit in each.sources]


@step("fetch")
def start(job: Job) -> Next:
    def work() -> bool:
        watch = _watch(job)
        if pages := quoted_pages(watch):
            job.journal.say("recheck", f"rechecking the quotes of {counted(len(pages), 'page')}")
            recheck(job.web, job.request(Request), watch)
        return True

    job.journal.stage("recheck", bool, work)
    return research.start(job)


@step("fetch")
def compare(job: Job) -> None:
    request, watch, run = job.request(Request), _watch(job), job.run
    workflow = Workflow(job, request)
    findings, files = workflow.conclude()
    schedules = Schedules(job.runtime.store)

    def work() -> Changes:
        look = Look(workflow, findings, watch, recheck(job.web, request, watch), _listed(job))
        at = datetime.fromtimestamp(int(run.created)).astimezone()
        changes, following = compare_with(watch, look.sighting(run.id, at))
        schedules.propose_watch(str(request.schedule), run.id, following)
        job.journal.say("changes", changes.headline)
        return changes

    changes = job.journal.stage("changes", Changes, work)
    files[CHANGES_JSON] = changes.model_dump_json().encode()
    files[CHANGES_MARKDOWN] = changes.markdown.encode()
    research.finish(job, findings, files)
