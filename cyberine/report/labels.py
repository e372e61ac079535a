"""The report's own few words, in the question's language."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def labels(language: str) -> dict[str, str]:
    """English stands in for a language that labels.toml lacks."""
    known = tomllib.loads(files("cyberine.report").joinpath("labels.toml").read_text("utf-8"))
    return dict(known["en"] | known.get(language, {}))
