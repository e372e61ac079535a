"""A scripted model that plays every role of a research run from what its prompts hold."""

import re

from support.model import prompt_text, schema_name

_SENTENCE = re.compile(r"^(\d+)\| (.*)$", re.MULTILINE)


def numbered(request):
    """The numbered sentences or claims of a prompt."""
    return {int(number): text for number, text in _SENTENCE.findall(prompt_text(request))}


def question_of(request):
    return re.search(r"^Question: (.*)$", prompt_text(request), re.MULTILINE)[1]


def claims_under_attack(request):
    return dict(re.findall(r"^(c\d+): (.*)$", prompt_text(request), re.MULTILINE))


def shared_words(a, b):
    return len(set(re.findall(r"\w{4,}", a.lower())) & set(re.findall(r"\w{4,}", b.lower())))


def uphold(**changes):
    verdict = {"reason": "The quote says so.", "verdict": "uphold", "caveat": None}
    return verdict | {"supports": [], "contradicts": []} | changes


class Researcher:
    """Each method answers the schema of its name. Pass replacements as keywords.

    It makes claims of the sentences nearest to the question, and upholds all but those with
    the word "rumour". For `Server({CHAT: chat_route(Researcher())})`.
    """

    def __init__(self, **roles):
        vars(self).update(roles)

    def __call__(self, request):
        return getattr(self, schema_name(request).lower())(request)

    def framing(self, request):
        question = question_of(request)
        angles = re.findall(r"^- (by-[\w-]+):", prompt_text(request), re.MULTILINE)
        return {
            "core": question,
            "scope": "What the sources state. Nothing else.",
            "complexity": "simple",
            "options": [],
            "criteria": [],
            "queries": {angle: [f"{question} {angle}"] for angle in angles},
        }

    def choice(self, request):
        return {"best": 1}

    def extraction(self, request):
        question, sentences = question_of(request), numbered(request)
        ranked = sorted(
            sentences, key=lambda n: (-shared_words(question, sentences[n]), sentences[n])
        )
        claims = [
            {"claim": sentences[number], "sentences": [number], "basis": "fact"}
            for number in ranked[:4]
            if shared_words(question, sentences[number])
        ]
        findings = [{"claims": claims[at : at + 2]} for at in range(0, len(claims), 2)]
        return {"findings": findings, "gaps": [], "queries": []}

    def verdicts(self, request):
        refuted = uphold(verdict="refute", reason="It is hearsay.")
        return {
            name: refuted if "rumour" in claim else uphold()
            for name, claim in claims_under_attack(request).items()
        }

    def writing(self, request):
        statements = [
            {"text": claim.rpartition(" (")[0], "claims": [number]}
            for number, claim in numbered(request).items()
        ]
        details = {"heading": "Details", "statements": statements[1:]}
        return {"answer": statements[:1], "recommendation": [], "sections": [details], "gaps": []}

    comparison = writing
