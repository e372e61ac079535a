"""Comparing what a run saw with what was known.

Only the text of a source can make a change. Which pages a search ranks first, which sentences a
model points at, how it words a claim and how the skeptics vote all differ from run to run, so
claims only say which sentences matter.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from cyberine.changes.edits import Edits
from cyberine.changes.markdown import to_markdown
from cyberine.changes.model import KINDS, Cause, Change, Changes, Kind, Side, Unread
from cyberine.changes.sentences import Sentence, sentences_of
from cyberine.changes.watch import (
    Quote,
    Sighting,
    Text,
    Watch,
    Watched,
    quotes_by_source,
    quotes_of,
)
from cyberine.report.model import Evidence
from cyberine.research.result import Claim
from cyberine.text import counted
from cyberine.web.urls import canonical

MOST_SOURCES = 2000
_MOST_LISTED = 20_000
_BLANKS_BELIEVED = 3
_UNPROVEN_GONE = (
    "The source was edited, and this is not among the passages that the later run kept."
)
_UNPROVEN_NEW = (
    "The source was edited, and this is not among the passages that the earlier run kept."
)


class _Known(NamedTuple):
    """A quote that was reported before and has not been seen to go."""

    source: str
    quote: Quote
    sentence: Sentence
    claim: Sentence


@dataclass
class _Source:
    """One source on its way from the old watch to the new."""

    text: Text
    quotes: list[Quote] = field(default_factory=list)
    untold: dict[str, str] = field(default_factory=dict)
    blanks: int = 0
    was: Text | None = None
    edits: Edits | None = None
    unheard_of: bool = False


def compare(old: Watch | None, run: Sighting) -> tuple[Changes, Watch]:
    """The change report, and the watch to compare the next run with."""
    comparison = _Comparison(old, run)
    changes = Changes(
        question=run.findings.question,
        old_run_id=old.run_id if old else None,
        old_at=old.at if old else None,
        new_run_id=run.run_id,
        new_at=run.at,
        changes=tuple(comparison.changes()) if old else (),
        standing=comparison.standing,
        unread=tuple(comparison.unread),
        notes=tuple(comparison.notes()),
        failure=_failure(run),
    )
    return changes.model_copy(update={"markdown": to_markdown(changes)}), comparison.watch()


def _failure(run: Sighting) -> str | None:
    searches = [problem.why for problem in run.findings.problems if problem.stage == "search"]
    causes = [*run.unread.values(), *searches]
    return causes[0] if causes and not run.texts and not run.missing else None


class _Comparison:
    def __init__(self, old: Watch | None, run: Sighting) -> None:
        self._old = old or Watch(run_id="", at=run.at)
        self._run = run
        self._cited = quotes_by_source(run.claims)
        self._sources: dict[str, _Source] = {}
        self._known: list[_Known] = []
        self._lost: list[tuple[Quote, str]] = []
        self._rewritten: list[tuple[Quote, Quote]] = []
        self._told: set[str] = set()
        """The gists of the sentences that this report gives as new text."""
        self.standing = 0
        self.unread: list[Unread] = []

        for key, watched in self._old.sources.items():
            self._recheck(self._moved_to(key, watched.text) or key, watched)
        for key, text in run.texts.items():
            if key not in self._sources:
                listed = self._old.listed.get(key)
                unheard_of = not listed or (text.date or "") > listed
                self._sources[key] = _Source(text, unheard_of=unheard_of)

    def _moved_to(self, key: str, text: Text) -> str | None:
        """The new source that takes the place of a missing one: its very text, or its file name."""
        if key not in self._run.missing:
            return None
        fresh = self._run.texts.keys() - self._old.sources.keys() - self._sources.keys()
        name = key.rpartition("/")[2]
        twins = [each for each in fresh if self._run.texts[each].checksum == text.checksum]
        twins = twins or [each for each in fresh if each.rpartition("/")[2] == name and name]
        return twins[0] if len(twins) == 1 else None

    def _recheck(self, key: str, watched: Watched) -> None:
        old, new = watched.text, self._run.texts.get(key)
        source = self._sources[key] = _Source(old, untold=dict(watched.untold), was=old)
        edits = Edits(old, new) if new and new.checksum != old.checksum else None
        why = self._run.unread.get(key, "the later run did not read it")
        if edits and edits.blanked and key.startswith("http"):
            source.blanks = watched.blanks + 1
            if source.blanks < _BLANKS_BELIEVED:
                new, why = None, "it shows only a short notice"
        if new:
            source.text, source.edits, source.blanks = new, edits, 0
            for sentence in edits.appeared() if edits else ():
                source.untold[sentence.gist] = ""
            for quote in watched.quotes:
                self._follow(key, source, quote)
        elif key in self._run.missing:
            source.text = old.model_copy(update={"stretches": (), "checksum": "", "whole": True})
            self._lost += [(quote, "The source is no longer there.") for quote in watched.quotes]
        else:
            for quote in watched.quotes:
                self._keep(key, quote)
            if watched.quotes:
                self.unread.append(Unread(url=old.url, title=old.title, why=why))

    def _keep(self, key: str, quote: Quote) -> None:
        self._sources[key].quotes.append(quote)
        self._known.append(_Known(key, quote, quote.sentence(), Sentence(quote.claim)))

    def _follow(self, key: str, source: _Source, quote: Quote) -> None:
        sentence = quote.sentence()
        now = source.edits.successor(sentence) if source.edits else sentence
        if now is None:
            proven = source.edits and source.edits.surely_gone(sentence)
            self._lost.append((quote, "" if proven else _UNPROVEN_GONE))
        elif now.gist == sentence.gist:
            self.standing += 1
            self._keep(key, quote.model_copy(update={"evidence": source.text.evidence(now)}))
        else:
            claimed = (q for q in self._cited.get(key, ()) if q.sentence().place == now.place)
            unclaimed = Quote(claim=now.text, verified=False, evidence=source.text.evidence(now))
            source.quotes.append(successor := next(claimed, unclaimed))
            self._rewritten.append((quote, successor))
            self._told.add(now.gist)

    def changes(self) -> list[Change]:
        found = [*self._changed(), *self._gone()]
        for claim in self._run.claims:
            found += self._news(claim)
        for claim in self._run.claims:
            found += self._disputes(claim)
        return sorted(found, key=lambda change: KINDS.index(change.kind))

    def _changed(self) -> Iterator[Change]:
        """One change for each edit, however many sources made it."""
        edits: dict[tuple[str, str], list[tuple[Quote, Quote]]] = {}
        for old, new in self._rewritten:
            edits.setdefault((old.sentence().place[1], new.sentence().gist), []).append((old, new))
        for pairs in edits.values():
            others = {known.source for known in self._backers(pairs[0][0])}
            remark = f"The earlier claim is still in {counted(len(others), 'other source')}."
            yield Change(
                kind="changed",
                cause="source",
                old=_side(old for old, _ in pairs),
                new=_side(new for _, new in pairs),
                remark=remark if others else "",
            )

    def _backers(self, quote: Quote) -> Iterator[_Known]:
        """The quotes of other sources that say the same."""
        sentence, home = quote.sentence(), canonical(quote.evidence.url)
        for known in self._known:
            same = known.quote.claim == quote.claim or known.sentence.gist == sentence.gist
            if same and known.source != home:
                yield known

    def _gone(self) -> Iterator[Change]:
        """A claim is gone when no source is left to back it."""
        cited = {quote.sentence().gist for quotes in self._cited.values() for quote in quotes}
        rewritten = {old.claim for old, _ in self._rewritten}
        by_claim: dict[str, list[tuple[Quote, str]]] = {}
        for quote, remark in self._lost:
            elsewhere = quote.sentence().gist in cited or any(self._backers(quote))
            if not elsewhere and quote.claim not in rewritten:
                by_claim.setdefault(quote.claim, []).append((quote, remark))
        for lost in by_claim.values():
            old = _side(quote for quote, _ in lost)
            yield Change(kind="gone", cause="source", old=old, remark=lost[0][1])

    def _cause(self, quote: Quote) -> Cause | None:
        """Why the quote is new, if it is."""
        source, sentence = self._source_of(quote), quote.sentence()
        if source is None or sentence.gist in self._told:
            return None
        if source.unheard_of:
            return "found"
        return "source" if sentence.gist in source.untold else None

    def _source_of(self, quote: Quote) -> _Source | None:
        return self._sources.get(canonical(quote.evidence.url))

    def _news(self, claim: Claim) -> Iterator[Change]:
        first = claim.evidence[0].url
        own = quotes_of(claim, (each for each in claim.evidence if each.url == first))
        fresh: dict[str, list[Quote]] = {}
        for quote in own:
            if self._cause(quote):
                fresh.setdefault(quote.claim, []).append(quote)
        for quotes in fresh.values():
            if change := self._change_for(quotes, claim):
                self._told.update(quote.sentence().gist for quote in quotes)
                yield change

    def _change_for(self, quotes: list[Quote], claim: Claim) -> Change | None:
        quote, source = quotes[0], self._sources[canonical(quotes[0].evidence.url)]
        cause, sentence = self._cause(quote) or "source", quote.sentence()
        kind: Kind = "new"
        old, remark = None, ""
        if source.was and (replaced := self._replaced(source, sentence)):
            kind, old = (
                "changed",
                Side(claim=replaced, evidence=(source.was.evidence(Sentence(replaced)),)),
            )
        elif self._is_known(quotes, claim):
            return None
        elif rival := self._rival(quote, claim):
            kind, old = "contradicted", _side([rival.quote])
        elif source.edits and not source.edits.surely_new(sentence):
            remark = _UNPROVEN_NEW
        return Change(kind=kind, cause=cause, old=old, new=_side(quotes), remark=remark)

    @staticmethod
    def _replaced(source: _Source, sentence: Sentence) -> str:
        earlier = source.edits.predecessor(sentence) if source.edits else None
        return earlier.text if earlier else source.untold.get(sentence.gist, "")

    def _is_known(self, quotes: list[Quote], claim: Claim) -> bool:
        """Whether it only says again what was reported from another source."""
        home, stated = canonical(quotes[0].evidence.url), Sentence(quotes[0].claim)
        gists = {quote.sentence().gist for quote in quotes}
        if gists <= {quote.sentence().gist for quote, _ in self._lost}:
            return True
        backing = _gists(claim.evidence)
        for known in self._known:
            if known.source == home:
                continue
            backed = known.sentence.gist in backing and stated.figures <= known.sentence.figures
            if backed or {known.sentence.gist} == gists:
                return True
            if stated.restates(known.claim) or stated.restates(known.sentence):
                return True
        return False

    def _rival(self, quote: Quote, claim: Claim) -> _Known | None:
        """The reported quote that the skeptics set against it, or that its figures are at odds with."""
        home, against = canonical(quote.evidence.url), _gists(claim.contradicted_by)
        sentence, stated = quote.sentence(), Sentence(quote.claim)
        disputed = {
            each
            for other in self._run.claims
            if sentence.gist in _gists(other.contradicted_by)
            for each in _gists(other.evidence)
        }
        for known in self._known:
            if known.sentence.gist in against | disputed:
                return known
            at_odds = sentence.conflicts_with(known.sentence) or stated.conflicts_with(known.claim)
            if at_odds and known.source != home:
                return known
        return None

    def _disputes(self, claim: Claim) -> Iterator[Change]:
        """New text that the skeptics set against a reported claim, and that made no claim itself."""
        backing = _gists(claim.evidence)
        known = next((each for each in self._known if each.sentence.gist in backing), None)
        for evidence in claim.contradicted_by if known else ():
            rival = Claim(claim=evidence.quote, confidence="unchecked", evidence=(evidence,))
            fresh = [quote for quote in quotes_of(rival, [evidence]) if self._cause(quote)]
            if known and fresh and (cause := self._cause(fresh[0])):
                self._told.update(quote.sentence().gist for quote in fresh)
                self._sources[canonical(evidence.url)].quotes += fresh
                old = _side([known.quote])
                yield Change(kind="contradicted", cause=cause, old=old, new=_side(fresh))

    def notes(self) -> Iterator[str]:
        late = [k for k in self._cited if k in self._old.listed and k not in self._old.sources]
        if late := [key for key in late if not self._sources[key].unheard_of]:
            yield (
                f"The report also cites {counted(len(late), 'page')} that earlier searches listed "
                "and no run had read. They are watched from now on."
            )
        if note := self._run.findings.degradation_note:
            yield note

    def watch(self) -> Watch:
        run = self._run
        settled = self._told | _gists(run.shown if run.thorough else ())
        # A page that the model failed on stays unheard of, so that a later run can report it.
        skipped = (
            set()
            if run.thorough or not self._old.run_id
            else {
                key
                for key, source in self._sources.items()
                if source.unheard_of and key not in self._cited
            }
        )
        ranked = sorted(
            (key for key in self._sources if key not in skipped),
            key=lambda key: (key not in self._cited, not self._sources[key].quotes),
        )
        today = run.at.date().isoformat()
        listed = dict.fromkeys(sorted(run.listed - skipped), today) | self._old.listed
        return Watch(
            run_id=run.run_id,
            at=run.at,
            sources={key: self._watched(key, settled) for key in ranked},
            listed=dict(list(listed.items())[:_MOST_LISTED]),
        )

    def _watched(self, key: str, settled: set[str]) -> Watched:
        source = self._sources[key]
        cited = () if source.blanks else self._cited.get(key, ())
        quotes: dict[tuple[str, str], Quote] = {}
        # A verified claim names its sentence better than a bare passage does.
        for quote in sorted([*source.quotes, *cited], key=lambda quote: not quote.verified):
            quotes.setdefault(quote.sentence().place, quote)
        told = settled | {gist for _, gist in quotes}
        untold = {gist: was for gist, was in source.untold.items() if gist not in told}
        if source.edits:
            present = {sentence.gist for sentence in source.text.sentences()}
            untold = {gist: was for gist, was in untold.items() if gist in present}
        return Watched(
            text=source.text, quotes=tuple(quotes.values()), untold=untold, blanks=source.blanks
        )


def _gists(evidence: Iterable[Evidence]) -> set[str]:
    return {sentence.gist for each in evidence for sentence in sentences_of(each.quote)}


def _side(quotes: Iterable[Quote]) -> Side:
    first, *rest = quotes
    evidence = dict.fromkeys(quote.evidence for quote in (first, *rest))
    return Side(claim=first.claim, verified=first.verified, evidence=tuple(evidence))
