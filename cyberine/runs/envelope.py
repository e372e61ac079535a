"""What every surface shows of a run: its state and cost, around the result of its kind."""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cyberine.records import Record
from cyberine.runs.model import Place, Run, State
from cyberine.runs.store import RESULT, RunStore
from cyberine.stores import Charge


class LedgerLine(Charge):
    calls: int


class Envelope(Record):
    run_id: str
    kind: str
    state: State
    error: str | None = None
    created_at: datetime
    seconds: float | None = None
    cost: float | None
    """Dollars; None when the price of some call is unknown."""
    ledger: list[LedgerLine]
    report_path: Path | None = None
    run_folder: Path | None = None


def ledger_lines(charges: Iterable[Charge]) -> list[LedgerLine]:
    groups: dict[tuple[str, str], list[Charge]] = defaultdict(list)
    for charge in charges:
        groups[charge.item, charge.account].append(charge)
    return [
        LedgerLine(
            item=item,
            account=account,
            calls=len(group),
            dollars=_total(group),
            prompt_tokens=sum(charge.prompt_tokens for charge in group),
            completion_tokens=sum(charge.completion_tokens for charge in group),
        )
        for (item, account), group in sorted(groups.items())
    ]


def _total(charges: Iterable[Charge]) -> float | None:
    prices = [charge.dollars for charge in charges]
    return None if None in prices else round(sum(filter(None, prices)), 8)


def envelope(store: RunStore, run: Run, place: Place | None) -> dict[str, Any]:
    """The run as JSON data: its request, overlaid by its result, once it has one."""
    ledger = ledger_lines(store.ledger(run.id))
    completed = run.state == "completed"
    frame = Envelope(
        run_id=run.id,
        kind=run.kind,
        state=run.state,
        error=run.error,
        created_at=datetime.fromtimestamp(int(run.created), UTC),
        seconds=round(run.ended - run.created, 2) if run.ended else None,
        cost=_total(ledger),
        ledger=ledger,
        report_path=place.out if place and completed else None,
        run_folder=place.folder if place else None,
    )
    result = store.file(run.id, RESULT) if completed else None
    return {**frame.model_dump(mode="json"), **run.request, **json.loads(result or "{}")}
