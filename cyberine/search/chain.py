"""The chain's tiers: keyless first, paid when that brings nothing, and Exa last of all."""

from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Chain:
    """The chain for one query."""

    caller: Caller
    access: Access
    choices: Choices
    query: Query
    meter: Meter

    def keyless(self) -> Outcome:
        ready = lineup(self.access, self.choices)
        if not ready:
            return _failed(chosen(self.choices), what_is_missing)
        allowed = [each for each in ready if not each.site or self.query.may_use(each.site)]
        if not allowed:
            return _failed(ready, lambda each: f"searches only {each.site}, which is ruled out.")
        # Specialists that the user chose alone get every question.
        suited = [each for each in allowed if each.suits(self.query)] or allowed
        free = [each for each in suited if not each.paid]
        patience = self.access.patience
        return self._round(
            free, patience if free == suited else min(patience, _PATIENCE_BEFORE_PAYING)
        )

    def paid(self) -> Outcome:
        return self._tier(Tier.PAID)

    def last_resort(self) -> Outcome:
        return self._tier(Tier.LAST_RESORT)

    def _tier(self, tier: Tier) -> Outcome:
        providers = [each for each in lineup(self.access, self.choices) if each.tier is tier]
        return self._round(providers, self.access.patience)

    def _round(self, providers: list[Provider], patience: float) -> Outcome:
        if not providers:
            return Outcome()
        ranked = self.caller.scores.ranked(providers)
        ranked.sort(key=lambda provider: provider.tier is Tier.RESERVE)
        return Round(self.caller, ranked, self.query, self.meter, patience).run()


def _failed(providers: list[Provider], why: Callable[[Provider], str]) -> Outcome:
    return Outcome(failures=[(each.name, Failure(why(each))) for each in providers])
