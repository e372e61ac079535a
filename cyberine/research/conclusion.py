"""From votes and prose to the run's result: what survived, the report, and what went wrong."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cyberine.errors import Failure
from cyberine.evidence.words import language_of
from cyberine.llm.roster import Roster
from cyberine.report.markdown import to_markdown
from cyberine.report.model import Report, Section
from cyberine.research.audit import Audit
from cyberine.research.compose import Composer
from cyberine.research.dossier import Dossier
from cyberine.research.excerpts import evidence_of
from cyberine.research.plan import Planned
from cyberine.research.request import Request
from cyberine.research.result import Claim, Dropped, Findings, Problem
from cyberine.research.tally import best_first, tally, with_conflicts
from cyberine.research.verify import Ballot
from cyberine.research.wording import distinct
from cyberine.research.write import Written
from cyberine.text import counted, sentence

_MOST_GAPS = 5
_UNREAD_SHOWN = 20


@dataclass(frozen=True)
class Verdicts:
    verified: list[Claim]
    unchecked: list[Claim]
    dropped: list[Dropped]
    ballots: list[Ballot]
    failures: list[str]


def count_votes(
    request: Request, dossier: Dossier, panels: Mapping[int, Sequence[Ballot | Failure]]
) -> Verdicts:
    """`panels` has each skeptic's answer, by the number of the finding."""
    fates = []
    for number, panel in panels.items():
        case = dossier.cases[number]
        cast = [ballot for ballot in panel if isinstance(ballot, Ballot)]
        for index, claim in enumerate(case.claims):
            opinions = [ballot.opinions[index] for ballot in cast]
            fates.append(tally(claim, opinions, request.skeptics, case.origins, dossier.own_urls))
    kept = [fate for fate in fates if isinstance(fate, Claim)]
    verified = with_conflicts([claim for claim in kept if claim.confidence != "unchecked"])
    calls = [ballot for panel in panels.values() for ballot in panel]
    return Verdicts(
        verified=best_first(verified, request.question),
        unchecked=best_first((c for c in kept if c.confidence == "unchecked"), request.question),
        dropped=[fate for fate in fates if isinstance(fate, Dropped)],
        ballots=[call for call in calls if isinstance(call, Ballot)],
        failures=[str(call) for call in calls if isinstance(call, Failure)],
    )


@dataclass(frozen=True)
class Conclusion:
    request: Request
    roster: Roster
    planned: Planned
    dossier: Dossier
    verdicts: Verdicts
    written: Written | Failure | None
    """None when no claim was verified, so that there was nothing to write."""
    pictures: Section | Failure | None
    date: str

    def findings(self) -> Findings:
        request, dossier, verdicts = self.request, self.dossier, self.verdicts
        language = language_of(request.question)
        composer = Composer(language, self.date, verdicts.verified)
        rejected = [c.claim for c in verdicts.dropped] + [c.claim for c in verdicts.unchecked]
        audit = Audit(request.question, verdicts.verified, rejected)
        gaps = self._gaps(audit)
        sections = [*self._body(composer, audit), *composer.gaps(gaps)]
        if isinstance(self.pictures, Section):
            sections.append(self.pictures.model_copy(update={"heading": composer.words["images"]}))

        seen = {*dossier.seen, *(url for ballot in verdicts.ballots for url in ballot.seen)}
        shown = len(seen.intersection(dossier.own_urls))
        note = " ".join(self._shortfalls()) or None
        report = Report(
            title=request.question,
            date=self.date,
            language=language,
            sections=tuple(sections),
            sources_heading=composer.words["sources"],
            sources=composer.citations.sources,
            about_heading=composer.words["about"],
            about=(*self._about(composer, sections, shown), *filter(None, [note]), *self._notes()),
        )
        removed = [
            Problem(stage="audit", item=text, why="no claim backs it") for text in audit.removed
        ]
        return Findings(
            question=request.question,
            depth=request.depth,
            markdown=to_markdown(report),
            report=report,
            verified_count=len(verdicts.verified),
            dropped_count=len(verdicts.dropped),
            total_skeptic_calls=len(verdicts.ballots),
            degradation_note=note,
            verified=tuple(verdicts.verified),
            unchecked=tuple(self._passages() if self._only_passages else verdicts.unchecked),
            dropped=tuple(verdicts.dropped),
            gaps=tuple(gaps),
            plan=self.planned.plan,
            reading=dossier.reading.model_copy(update={"own_sources_seen": shown}),
            model_hosts=tuple(self.roster.hosts()),
            notes=tuple(self._notes()),
            problems=(*dossier.problems, *removed),
        )

    @property
    def _only_passages(self) -> bool:
        return not (self.verdicts.verified or self.verdicts.unchecked)

    def _passages(self) -> Iterator[Claim]:
        for passage in self.dossier.passages:
            yield Claim(
                claim=passage.text, confidence="unchecked", evidence=(evidence_of(passage),)
            )

    def _body(self, composer: Composer, audit: Audit) -> Iterator[Section]:
        if isinstance(self.written, Written):
            yield from composer.written(self.written.writing, audit, self.planned.plan)
        elif self.verdicts.verified:
            yield from composer.listed()
        if self.verdicts.unchecked:
            yield composer.unchecked(self.verdicts.unchecked)
        if self._only_passages and self.dossier.passages:
            yield from composer.passages(self.dossier.passages)
        elif self._only_passages:
            yield composer.nothing(why_nothing(self.request, self.dossier))

    def _gaps(self, audit: Audit) -> list[str]:
        noted = self.dossier.gaps
        left = self.written.writing.gaps if isinstance(self.written, Written) else noted
        gaps = distinct(audit.aside(gap, noted) for gap in left)[:_MOST_GAPS]
        failed = self.dossier.failed_angles
        if failed and not self._only_passages:
            gaps.append(f"These angles were not covered in full: {', '.join(failed)}.")
        return gaps

    def _about(self, composer: Composer, sections: Sequence[Section], shown: int) -> Iterator[str]:
        words, reading, verdicts = composer.words, self.dossier.reading, self.verdicts
        lines = (line for s in sections for row in (s.lines, *s.rows) for line in row)
        if any(line.thin for line in lines):
            yield words["thin"]
        if self.request.web:
            counts = {"searches": reading.searches, "pages": reading.pages}
            yield words["read_web"].format(**counts, kept=reading.pages_kept)
        if self.request.has_own_sources:
            yield words["read_own"].format(own=f"{reading.own_sources:,}", seen=shown)
        if self.dossier.cases:
            yield words["read_claims"].format(
                verified=len(verdicts.verified),
                dropped=len(verdicts.dropped),
                unchecked=len(verdicts.unchecked),
                skeptics=self.request.skeptics,
            )
        unread = [problem for problem in self.dossier.problems if problem.stage == "source"]
        for problem in unread[:_UNREAD_SHOWN]:
            yield f"Not read: {problem.item}: {problem.why.rstrip('.')}."
        if len(unread) > _UNREAD_SHOWN:
            yield f"{len(unread) - _UNREAD_SHOWN:,} more were not read; `cyberine digest` lists all."

    def _notes(self) -> list[str]:
        notes = [*(() if self.roster.problem else self.roster.notes), *self.planned.notes]
        notes += [*self.dossier.notes, *(n for each in self.verdicts.ballots for n in each.notes)]
        notes += self.written.notes if isinstance(self.written, Written) else ()
        return distinct(map(sentence, notes))

    def _shortfalls(self) -> Iterator[str]:
        """Each way in which the run did less than it should have, with its cause."""
        dossier, verdicts = self.dossier, self.verdicts
        failed = list(dossier.failed_angles.values())
        if self.roster.problem:
            yield f"This is evidence only, with no written answer. {self.roster.problem}"
        elif self._only_passages and (dossier.passages or failed or verdicts.dropped):
            yield f"This is evidence only, with no written answer: {self._why_no_claim(failed)}"
        elif failed:
            yield f"{counted(len(failed), 'angle')} stopped early: {commonest(failed)}"
        if self.planned.error and not (self._only_passages and failed):
            yield f"Planning failed, so the question was used as it was asked: {commonest([self.planned.error])}"
        if dossier.unanswered:
            share = f"{len(dossier.unanswered)} of {counted(dossier.reading.searches, 'search', 'searches')}"
            yield f"{share} failed: {commonest(dossier.unanswered)}"
        if verdicts.failures:
            calls = len(verdicts.failures) + len(verdicts.ballots)
            left = counted(len(verdicts.unchecked), "claim")
            yield (
                f"{len(verdicts.failures)} of {calls} skeptic calls failed, which leaves "
                f"{left} unchecked: {commonest(verdicts.failures)}"
            )
        if isinstance(self.written, Failure):
            yield f"The writer failed, so the claims stand as they were verified: {commonest([str(self.written)])}"
        if isinstance(self.pictures, Failure):
            yield f"There are no images: {commonest([str(self.pictures)])}"

    def _why_no_claim(self, failed: Sequence[str]) -> str:
        if self.verdicts.dropped:
            return f"the skeptics refuted every claim ({len(self.verdicts.dropped)})."
        if failed:
            return commonest(failed)
        return "the model drew no usable claim from the sources. Try other sources or a stronger model."


def commonest(causes: Sequence[str]) -> str:
    return Counter(causes).most_common(1)[0][0].rstrip(".") + "."


def why_nothing(request: Request, dossier: Dossier) -> str:
    reading = dossier.reading
    if reading.pages_kept or reading.own_sources:
        read = counted(reading.pages_kept + reading.own_sources, "source")
        return f"Nothing in the {read} read bears on the question."
    lost = [problem.why for problem in dossier.problems if problem.stage != "search"]
    if lost:
        return f"None of the {counted(len(lost), 'source')} could be used. Most often: {commonest(lost)}"
    if dossier.unanswered:
        return f"The search failed: {commonest(dossier.unanswered)}"
    if dossier.failed_angles:
        return f"Gathering failed: {commonest(list(dossier.failed_angles.values()))}"
    steered = request.steering != type(request.steering)()
    return f"The searches returned no pages{' within the sites and dates asked for' * steered}."
