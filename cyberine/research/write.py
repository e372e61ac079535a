"""The one model call that writes the report from the surviving claims."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from cyberine.llm.door import Models
from cyberine.llm.prompts import Prompt
from cyberine.llm.tokens import count_tokens
from cyberine.research.excerpts import PROMPTS
from cyberine.research.result import Claim, Plan

_CLAIM_OVERHEAD = 15


class Statement(BaseModel):
    text: str
    claims: list[int]
    """Numbered from 1, in the order that they were given."""


class Part(BaseModel):
    heading: str
    statements: list[Statement]


class Writing(BaseModel):
    answer: list[Statement] = Field(min_length=1)
    recommendation: list[Statement] = Field(default_factory=list)
    sections: list[Part] = Field(default_factory=list)
    gaps: list[str] = Field(default_factory=list)


class Cell(Statement):
    option: int
    criterion: int


class Comparison(Writing):
    table: list[Cell] = Field(default_factory=list)


class Written(NamedTuple):
    writing: Writing
    """Still to be audited."""
    notes: tuple[str, ...]


def write(
    models: Models, question: str, plan: Plan, claims: Sequence[Claim], gaps: Sequence[str]
) -> Written:
    def prompt(room: int) -> Prompt:
        shown: list[Claim] = []
        for claim in claims:
            if (room := room - count_tokens(claim.claim) - _CLAIM_OVERHEAD) < 0 and shown:
                break
            shown.append(claim)
        return PROMPTS.render("write", question=question, plan=plan, claims=shown, gaps=gaps)

    schema = Comparison if plan.compares else Writing
    writer = models.roster.writer()
    answer = models.ask(writer, prompt, schema, name="write", max_tokens=3500, final=True)
    return Written(answer.value, answer.notes)
