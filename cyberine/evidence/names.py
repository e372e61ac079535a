"""The names in a text, which lead from one passage to the next."""

import regex

from cyberine.evidence.words import STOP_WORDS

_CAPITALISED = r"\p{Lu}[\w'’&-]*(?:\.\w+)*"
_NAME = regex.compile(
    rf"(?<![\w.]){_CAPITALISED}(?: (?:(?:of|the|de|la|von|van|of the) )?{_CAPITALISED}){{0,5}}"
    r"|(?<![\w.])[a-z]\w+[_.][a-z][\w.]*\w"
    # Scripts without capitals mark names by quotes, or by katakana.
    r"|(?<=[《「『«“])[^》」』»”\n]{2,30}(?=[》」』»”])|[\p{Katakana}ー・]{3,30}"
)


def names_in(text: str) -> list[str]:
    """Proper names and identifiers in order, each once."""
    names = []
    for match in _NAME.finditer(text):
        first, _, rest = (name := match[0]).partition(" ")
        opens = text[max(0, match.start() - 2) : match.start()] in ("", ". ", "? ", "! ")
        # Any word has a capital at the start of a sentence.
        if first.lower() in STOP_WORDS["en"] or (opens and first.istitle() and not rest):
            name = rest
        if len(name) > 1:
            names.append(name)
    return list(dict.fromkeys(names))
