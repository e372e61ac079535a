"""The chain's tiers: keyless first, paid when that brings nothing, and Exa last of all."""

from cyberine.errors import Failure
from cyberine.search.caller import Caller
from cyberine.search.lineup import chosen, lineup, what_is_missing
from cyberine.search.outcome import Outcome
from cyberine.search.provider import Provider, Tier
from cyberine.search.query import Query
from cyberine.search.round import Round
from cyberine.settings import Access, Choices
from cyberine.stores import Meter

_PATIENCE_BEFORE_PAYING = 10.0


class Chain:
    """The chain for one query."""

    def __init__(
        self, caller: Caller, access: Access, choices: Choices, query: Query, meter: Meter
    ) -> None:
        self._caller = caller
        self._choices = choices
        self._query = query
        self._meter = meter
        self._patience = access.patience
        self._lineup = lineup(access, choices)

    def keyless(self) -> Outcome:
        if not self._lineup:
            outcome = Outcome()
            for provider in chosen(self._choices):
                outcome.fail(provider.name, Failure(what_is_missing(provider)))
            return outcome
        free = [each for each in self._lineup if not each.paid]
        # Specialists that the user chose alone get every question.
        suited = [each for each in free if each.suits(self._query)]
        if not suited and free == self._lineup:
            suited = free
        patience = self._patience
        if free != self._lineup:
            patience = min(patience, _PATIENCE_BEFORE_PAYING)
        return self._round(suited, patience)

    def paid(self) -> Outcome:
        outcome = Outcome()
        for tier in (Tier.PAID, Tier.LAST_RESORT):
            if not outcome.has_web_hits:
                providers = [each for each in self._lineup if each.tier is tier]
                outcome.absorb(self._round(providers, self._patience))
        return outcome

    def _round(self, providers: list[Provider], patience: float) -> Outcome:
        if not providers:
            return Outcome()
        ranked = self._caller.scores.ranked(providers)
        ranked.sort(key=lambda provider: provider.tier is Tier.RESERVE)
        return Round(self._caller, ranked, self._query, self._meter, patience).run()
