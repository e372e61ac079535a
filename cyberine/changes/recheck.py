"""A scheduled run's look at its sources: those of the earlier quotes, and those that it found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cyberine.changes.watch import Sighting, Stretch, Text, Watch, picked_texts, says_missing
from cyberine.errors import Failure
from cyberine.evidence.source import Source
from cyberine.report.model import shown_address
from cyberine.research.dossier import checksum
from cyberine.research.request import Request
from cyberine.research.result import Findings
from cyberine.research.workflow import Workflow
from cyberine.tools.web import Web
from cyberine.web.urls import canonical

MOST_RECHECKED = 200
_MOST_CHARACTERS = 20_000_000


def quoted_pages(watch: Watch | None) -> dict[str, str]:
    """The address of each page that earlier quotes came from, those cited last first."""
    sources = watch.sources.items() if watch else ()
    quoted = [(key, each.text.url) for key, each in sources if each.quotes]
    return dict([pair for pair in quoted if pair[0].startswith("http")][:MOST_RECHECKED])


def recheck(web: Web, request: Request, watch: Watch | None) -> dict[str, Source | Failure]:
    """Each is the very step that the research takes for that page, so a run sees one version."""
    pages = web.pages(request.source_urls, fresh=True).pages
    read = {canonical(url): page for url, page in pages.items()}
    read |= {canonical(page.url): page for page in pages.values() if isinstance(page, Source)}
    wanted = {key: url for key, url in quoted_pages(watch).items() if key not in read}
    pages = web.pages(list(wanted.values())).pages
    return {key: read.get(key) or pages[url] for key, url in quoted_pages(watch).items()}


@dataclass(frozen=True)
class Look:
    """All that a scheduled run has to go by, once its research is done."""

    workflow: Workflow
    findings: Findings
    watch: Watch | None
    rechecked: Mapping[str, Source | Failure]
    listed: Iterable[str]
    """Every address that its searches returned."""

    def sighting(self, run_id: str, at: datetime) -> Sighting:
        dossier, texts, failed = self.workflow.merge(), self._texts(), self._failed()
        earlier = self.watch.sources if self.watch else {}
        missing = {key for key in earlier.keys() - texts.keys() if self._is_gone(key, failed)}
        absent = {key for key, why in failed.items() if says_missing(why)}
        unread = {key: why for key, why in failed.items() if key not in absent}
        for key in earlier.keys() - texts.keys():
            if why := _why_unread(key, failed):
                unread[key] = why
        return Sighting(
            run_id,
            at,
            self.findings,
            texts,
            missing,
            unread,
            listed={*map(canonical, (*self.listed, *self.workflow.request.source_urls))} - absent,
            shown=dossier.kept.passages,
            thorough=not dossier.failed_angles,
        )

    def _texts(self) -> dict[str, Text]:
        """Whole for as many sources as fit, those with picked passages first."""
        workflow = self.workflow
        picked = picked_texts(workflow.merge().kept)
        sources = {key: page for key, page in self.rechecked.items() if isinstance(page, Source)}
        found = {
            canonical(each.url): each for each in (*workflow.library().sources, *workflow.pages())
        }
        watched = (
            {key for key, each in self.watch.sources.items() if each.quotes}
            if self.watch
            else set()
        )
        sources |= found
        texts, room = {}, _MOST_CHARACTERS
        for key in sorted(sources, key=lambda key: key in picked and not picked[key].stretches):
            source = sources[key]
            room -= len(source.text)
            fits = room >= 0 or key in watched or key not in picked
            texts[key] = whole_text(source) if fits else picked[key]
        return texts

    def _failed(self) -> dict[str, str]:
        """Why each source was not read: pages by canonical URL, files by path."""
        problems = (each for each in self.findings.problems if each.stage in ("fetch", "source"))
        failed = {canonical(problem.item): problem.why for problem in problems}
        return failed | {
            key: str(page) for key, page in self.rechecked.items() if isinstance(page, Failure)
        }

    @staticmethod
    def _is_gone(key: str, failed: Mapping[str, str]) -> bool:
        if not key.startswith("file:"):
            return says_missing(failed.get(key, ""))
        path = Path(shown_address(key))
        # A folder that cannot be read may be on a drive that is not mounted.
        if any(str(parent) in failed for parent in path.parents):
            return False
        return not path.exists() and (str(path) not in failed or path.parent.is_dir())


def _why_unread(key: str, failed: Mapping[str, str]) -> str | None:
    path = Path(shown_address(key))
    names = map(str, (path, *path.parents)) if key.startswith("file:") else ()
    return next((failed[name] for name in names if name in failed), None)


def whole_text(source: Source) -> Text:
    passages = map(source.passage, range(len(source.lengths)))
    return Text(
        url=source.url,
        title=source.title,
        date=source.date,
        checksum=checksum(source),
        stretches=tuple(Stretch(each.text, each.context, each.page) for each in passages),
        whole=True,
    )
