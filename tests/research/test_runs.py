"""Whole runs, through the command, on a real engine."""

from support.world import FACT, QUESTION


def test_a_question_becomes_a_cited_report(product, world):
    result = product.json("research", QUESTION)
    print(result["markdown"], len(world.calls()), world.queries(), world.fetches())
    assert result["verified"][0]["claim"] == FACT
