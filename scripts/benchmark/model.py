"""A scripted model that answers at the length of a real one."""

import json
import re
import threading
from collections import defaultdict

from support.model import prompt_text, schema_name
from support.researcher import claims_under_attack, numbered, uphold

REPORT_CHARACTERS = 1200 * 4
_CLAIM_WORDS = 20
_SCOPE = (
    "Covers journal modes, locking, threads and durability for one service on one machine. "
    "Leaves out other databases, replication and object-relational mappers."
)


class WordyModel:
    """`topics` maps a subject to three sharper queries: the peer's own, so both search alike."""

    def __init__(self, topics, complexity):
        self._topics = list(topics.items())
        self._complexity = complexity
        self._lock = threading.Lock()
        self.reply_tokens = defaultdict(list)
        """By the schema's name, or for extraction by the angle, in order."""

    def __call__(self, request):
        role = schema_name(request)
        reply = _compact(getattr(self, f"_{role.lower()}")(request))
        with self._lock:
            self.reply_tokens[_angle(request) or role].append(-(-len(reply) // 4))
        return reply

    def _framing(self, request):
        angles = re.findall(r"^- (by-[\w-]+):", prompt_text(request), re.MULTILINE)
        self._angles = angles
        queries = {
            a: [self._topics[n][0], self._topics[-1 - n][1][0]] for n, a in enumerate(angles)
        }
        question = prompt_text(request).rpartition("Question: ")[2].strip()
        shape = {"complexity": self._complexity, "options": [], "criteria": []}
        return {"core": question, "scope": _SCOPE, **shape, "queries": queries}

    def _choice(self, request):
        return {"best": 1}

    def _extraction(self, request):
        text, n = prompt_text(request), self._angles.index(_angle(request))
        prose = [(k, s) for k, s in numbered(request).items() if len(s.split()) >= 12]
        wanted = 4 if "Found already" in text else 6
        claims = [
            {"claim": " ".join(sentence.split()[:_CLAIM_WORDS]), "sentences": [k], "basis": "fact"}
            for k, sentence in prose[:: max(1, len(prose) // wanted)][:wanted]
        ]
        later = "Found already" in text
        queries = self._topics[-1 - n][1][1:] if later else self._topics[n][1]
        return {
            "findings": [{"claims": claims[at : at + 2]} for at in range(0, len(claims), 2)],
            "gaps": ["No source gives throughput figures for many writers at once."],
            "queries": [] if "leave empty" in text else queries,
        }

    def _verdicts(self, request):
        reason = "The quoted sentence states this directly, and no other source limits it."
        return {name: uphold(reason=reason) for name in claims_under_attack(request)}

    def _writing(self, request):
        statements = [
            {"text": claim.rpartition(" (")[0], "claims": [number]}
            for number, claim in numbered(request).items()
        ]
        while True:
            parts = [statements[2 + n :: 4] for n in range(4)]
            sections = [{"heading": "Concurrency", "statements": part} for part in parts]
            report = {
                "answer": statements[:2],
                "recommendation": [],
                "sections": sections,
                "gaps": [""],
            }
            if (short := REPORT_CHARACTERS - len(_compact(report))) >= 0:
                return report | {"gaps": [("No figures were found. " * 200)[:short]]}
            statements.pop()


def _compact(data):
    return json.dumps(data, separators=(",", ":"))


def _angle(request):
    named = re.search(r"Your angle: ([\w-]+)", prompt_text(request))
    return named and named[1]
