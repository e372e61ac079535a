"""The stages of a research run. Each loads what it needs by name, and stores what it makes."""

import datetime
from collections.abc import Callable, Iterator
from itertools import count
from typing import Protocol, TypeVar

from cyberine.errors import Failure, attempt
from cyberine.evidence.source import Source
from cyberine.evidence.words import content_words
from cyberine.llm.door import Models
from cyberine.report.model import Section
from cyberine.research import plan as planning
from cyberine.research.conclusion import Conclusion
from cyberine.research.dossier import Dossier, assemble
from cyberine.research.extract import Extracted, extract
from cyberine.research.gather import Gathered, gather_own, gather_web, new_urls
from cyberine.research.library import Library, load_library, read_share
from cyberine.research.pictures import MOST_PICTURES, picture_section
from cyberine.research.plan import Planned
from cyberine.research.request import PLAN_INPUT, Request, Track
from cyberine.research.result import EVIDENCE, Findings, Plan
from cyberine.research.rounds import Round, may_go_on, next_queries
from cyberine.research.verdicts import Verdicts, count_votes
from cyberine.research.verify import Ballot, attack
from cyberine.research.wording import distinct
from cyberine.research.write import Written, write
from cyberine.stores import Journal
from cyberine.text import counted
from cyberine.tools.web import Web
from cyberine.web.images.model import ImageSearch

T = TypeVar("T")


class Desk(Protocol):
    """What a worker gives the logic of a run."""

    @property
    def journal(self) -> Journal: ...
    @property
    def models(self) -> Models: ...
    @property
    def web(self) -> Web: ...

    def shelved(self, name: str, make: Callable[[], T]) -> T: ...


def name_hosts(desk: Desk, what: str = "Excerpts of your sources") -> None:
    desk.journal.say("notice", f"{what} will be sent to: {', '.join(desk.models.roster.hosts())}")


class Workflow:
    def __init__(self, desk: Desk, request: Request) -> None:
        self.request = request
        self._desk = desk
        self._journal = desk.journal

    @property
    def has_model(self) -> bool:
        return not self._desk.models.roster.problem

    @property
    def tracks(self) -> list[Track]:
        """With no model, nothing would come of angles on the user's sources."""
        return [track for track in self.request.tracks if self.has_model or not track.own]

    def announce(self) -> None:
        def say() -> bool:
            if self.has_model and self.request.has_own_sources:
                name_hosts(self._desk)
            self._journal.say("plan", "planning")
            return True

        self._journal.stage("announce", bool, say)

    def scout(self) -> None:
        """Search the raw question and read its pages while the planners work."""
        web, request = self._desk.web, self.request
        found = web.search(request.question, request.steering)
        web.pages(new_urls([found], (), request.limits.pages_a_round // 3))

    def read_sources(self, reader: int) -> None:
        if reader == 0:
            total = self.request.source_files + len(self.request.source_urls)
            self._journal.say("read", f"reading {counted(total, 'source')}")
        read_share(self._journal, self._desk.web, self.request, reader)

    def racers(self) -> range:
        races = self.has_model and not self.request.reuses_plan
        return range(len(planning.racers(self._desk.models.roster)) if races else 0)

    def draft(self, racer: int) -> None:
        models = self._desk.models
        self._journal.stage(
            f"draft/{racer}", Planned, lambda: planning.draft(models, self.request, racer)
        )

    def _drafts(self) -> list[Planned | Failure]:
        return [attempt(self._journal.result, f"draft/{n}", Planned) for n in self.racers()]

    def _plans(self) -> list[Plan]:
        return [draft.plan for draft in self._drafts() if isinstance(draft, Planned)]

    def judges(self) -> range:
        return range(len(planning.JUDGES) if len(self._plans()) > 1 else 0)

    def judge(self, seat: int) -> None:
        models, plans = self._desk.models, self._plans()
        self._journal.stage(
            f"judge/{seat}", int, lambda: planning.judge(models, self.request, plans, seat)
        )

    def planned(self) -> Planned:
        def choose() -> Planned:
            if self.request.reuses_plan:
                return Planned(plan=Plan.model_validate_json(self._journal.input(PLAN_INPUT)))
            votes = [attempt(self._journal.result, f"judge/{n}", int) for n in self.judges()]
            cast = [vote for vote in votes if isinstance(vote, int)]
            planned = planning.choose(self.request, self._drafts(), cast)
            plan = planned.plan
            how = f"{plan.planner}, billed to {plan.account}" if plan.planner else "taken as asked"
            self._journal.say("plan", f"{plan.complexity} question; {how}")
            return planned

        return self._journal.stage("plan", Planned, choose)

    def library(self) -> Library:
        return self._desk.shelved(
            "library", lambda: load_library(self._journal, self._desk.web, self.request)
        )

    def _rounds(self, track: Track, before: int | None = None) -> Iterator[Round]:
        """The track's finished rounds. One that broke ends the track, and says why."""
        for number in count() if before is None else range(before):
            finished = attempt(self._journal.result, f"round/{track}/{number}", Round)
            if isinstance(finished, Failure):
                nothing = Gathered(queries=(), passages=())
                finished = Round(gathered=nothing, extracted=Extracted(), error=str(finished))
            yield finished
            if not finished.next_queries:
                return

    def gather(self, track: Track, number: int) -> Gathered:
        def work() -> Gathered:
            plan, earlier = self.planned().plan, list(self._rounds(track, number))
            gathered = [each.gathered for each in earlier]
            queries = earlier[-1].next_queries if earlier else plan.queries[track.angle]
            if track.own:
                return gather_own(self.library(), plan, queries, gathered)
            if not earlier and track.angle == self.request.angles[0]:
                queries = tuple(distinct([*queries, self.request.question]))
            self._say(track, number, f"searching: {'; '.join(queries)}")
            return gather_web(self._desk.web, self.request, plan, queries, gathered)

        return self._journal.stage(f"gather/{track}/{number}", Gathered, work)

    def extract(self, track: Track, number: int) -> Round:
        def work() -> Round:
            request, plan = self.request, self.planned().plan
            earlier = list(self._rounds(track, number))
            gathered = self._journal.result(f"gather/{track}/{number}", Gathered)
            thought = sum(each.extracted.seconds for each in earlier)
            last = not may_go_on(request, plan, [*(e.gathered for e in earlier), gathered], thought)
            read = counted(len(gathered.passages), "passage")
            read += "" if track.own else f" from {counted(len(gathered.kept), 'page')}"
            this = Round(gathered=gathered, extracted=Extracted())
            if self.has_model and gathered.passages:
                self._say(track, number, f"drawing claims from {read}")
                before = [each.extracted for each in earlier]
                try:
                    claims = extract(
                        self._desk.models, request, plan, track, gathered, before, last=last
                    )
                    this = Round(gathered=gathered, extracted=claims)
                    read = f"{counted(len(claims.claims), 'claim')} from {read}"
                except Failure as failure:
                    this = this.model_copy(update={"error": str(failure)})
            self._say(track, number, f"failed: {this.error}" if this.error else read)
            if last:
                return this
            spent = self._journal.share_spent()
            queries = next_queries(request, plan, track, [*earlier, this], spent)
            return this.model_copy(update={"next_queries": queries})

        return self._journal.stage(f"round/{track}/{number}", Round, work)

    def _say(self, track: Track, number: int, text: str) -> None:
        self._journal.say("gather", f"round {number + 1}: {text}", str(track))

    def _tracks(self) -> dict[Track, list[Round]]:
        return {track: list(self._rounds(track)) for track in self.tracks}

    def pages(self) -> list[Source]:
        """The web pages that the angles kept, once they have all ended."""
        kept = (
            url for its in self._tracks().values() for each in its for url in each.gathered.kept
        )
        pages = (self._desk.web.page(url).source for url in dict.fromkeys(kept))
        return list({page.url: page for page in pages}.values())

    def merge(self) -> Dossier:
        def work() -> Dossier:
            plan = self.planned().plan
            dossier = assemble(self.request, plan, self._tracks(), self.library(), self.pages())
            if claims := sum(len(case.claims) for case in dossier.cases):
                panel = counted(self.request.skeptics, "skeptic")
                self._journal.say("verify", f"{counted(claims, 'claim')} go to {panel} each")
            return dossier

        return self._desk.shelved("dossier", lambda: self._journal.stage("dossier", Dossier, work))

    def attack(self, finding: int, seat: int) -> None:
        case, seats = self.merge().cases[finding], self.request.skeptics
        self._journal.stage(
            f"vote/{finding}/{seat}", Ballot, lambda: attack(self._desk.models, case, seat, seats)
        )

    def _panel(self, finding: int) -> list[Ballot | Failure]:
        names = (f"vote/{finding}/{seat}" for seat in range(self.request.skeptics))
        return [attempt(self._journal.result, name, Ballot) for name in names]

    def _verdicts(self, findings: range) -> Verdicts:
        dossier = self.merge()
        cases = {number: self._panel(number) for number in findings}
        return count_votes(self.request, dossier, cases)

    def tell_votes(self, finding: int) -> None:
        def say() -> bool:
            verdicts = self._verdicts(range(finding, finding + 1))
            for fate in ("verified", "unchecked", "dropped"):
                for claim in getattr(verdicts, fate):
                    self._journal.say(fate, claim.claim)
            return True

        self._journal.stage(f"tally/{finding}", bool, say)

    def pictures(self) -> ImageSearch:
        query = " ".join(content_words(self.request.question)[:6]) or self.request.question
        return self._journal.stage(
            "pictures", ImageSearch, lambda: self._desk.web.images(query, MOST_PICTURES)
        )

    def conclude(self) -> tuple[Findings, dict[str, bytes]]:
        """The result, and the files that go with its report."""
        pictures: Section | Failure | None = None
        files: dict[str, bytes] = {}
        if self.request.images:
            found = attempt(self._journal.result, "pictures", ImageSearch)
            folder = f"{self._journal.run_id}-images"
            pictures, files = (
                (found, {}) if isinstance(found, Failure) else picture_section(found, folder)
            )

        def work() -> Findings:
            request, models, planned = self.request, self._desk.models, self.planned()
            dossier = self.merge()
            verdicts = self._verdicts(range(len(dossier.cases)))
            written: Written | Failure | None = None
            if claims := verdicts.verified:
                self._journal.say("write", f"writing from {counted(len(claims), 'claim')}")
                written = attempt(
                    write, models, request.question, planned.plan, claims, dossier.gaps
                )
            date = datetime.datetime.now().astimezone().date().isoformat()
            return Conclusion(
                request, models.roster, planned, dossier, verdicts, written, pictures, date
            ).findings()

        files[EVIDENCE] = self.merge().kept.model_dump_json().encode()
        return self._journal.stage("findings", Findings, work), files
