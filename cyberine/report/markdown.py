"""The report as Markdown, in which outside text can be nothing but text."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from cyberine.report.model import Citation, Figure, Line, Report, Section, shown_address
from cyberine.report.signature import SIGNATURE
from cyberine.text import one_line, printable
from cyberine.web.urls import host_of, quote_link

THIN = "†"
_SHORT_QUOTE = 320
_MARKUP = re.compile(
    r"[\\`*\[\]|~$]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word is no emphasis.
    r"|^[-+=#>]|(?<=\s)#(?=#*$)"
    r"|:(?=//)|(?<=\b[wW]{3})\.|(?<=\w)@"  # Bare addresses would become links.
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_ENTITY = re.compile(r"&(?=#?\w+;)")


def escape(text: str) -> str:
    # An entity, because not every renderer honours a backslash before an angle bracket.
    text = _MARKUP.sub(r"\\\g<0>", _ENTITY.sub("&amp;", one_line(text))).replace("<", "&lt;")
    return _LIST_NUMBER.sub(r"\1\\\2", text)


def to_markdown(report: Report) -> str:
    blocks = [f"# {escape(report.title)}"]
    for section in report.sections:
        blocks += _section(section)
    if report.sources:
        blocks += [f"## {escape(report.sources_heading)}", "\n".join(map(_source, report.sources))]
    blocks += [f"## {escape(report.about_heading)}", _list(list(map(escape, report.about)))]
    return "\n\n".join(filter(None, [*blocks, SIGNATURE])) + "\n"


def _section(section: Section) -> Iterator[str]:
    yield f"## {escape(section.heading)}" if section.heading else ""
    yield f"*{escape(section.intro)}*" if section.intro else ""
    match section.kind:
        case "table":
            header, *rows = ("| " + " | ".join(map(_line, row)) + " |" for row in section.rows)
            yield "\n".join([header, "|" + " --- |" * len(section.rows[0]), *rows])
            yield _list(list(map(_line, section.lines)))
        case "disagreements":
            for sides in section.rows:
                yield f"- {_line(sides[0])}\n" + _list(list(map(_line, sides[1:])), "  ")
        case "passages":
            yield from map(_passage, section.lines)
        case "images":
            yield from map(_figure, section.figures)
        case "answer" | "recommendation":
            yield " ".join(map(_line, section.lines))
        case _:
            yield "\n".join(
                f"{'  ' * (line.form == 'caveat')}- {_line(line)}" for line in section.lines
            )


def _list(items: Sequence[str], indent: str = "") -> str:
    return "\n".join(f"{indent}- {item}" for item in items)


def _marks(line: Line) -> str:
    marks = line.marks + THIN * line.thin
    return " ".join(filter(None, (marks, f"({escape(line.remark)})" if line.remark else "")))


def _line(line: Line) -> str:
    lead = f"*{escape(line.lead)}:*" if line.lead else ""
    text = f"“{escape(line.text)}”" if line.form == "quote" else escape(line.text)
    return " ".join(filter(None, (lead, text, _marks(line))))


def _passage(line: Line) -> str:
    lines = [f"**{escape(line.lead)}**", ""] if line.lead else []
    if line.form == "code":
        code = printable(line.text).replace("\u2028", "\n").replace("\u2029", "\n")
        fence = "`" * max(3, 1 + max(map(len, re.findall("`*", code))))
        lines += [fence, *code.split("\n"), fence, _marks(line)]
    else:
        lines.append(f"{escape(line.text)} {_marks(line)}")
    return "\n".join(f"> {each}".rstrip() for each in lines)


def _figure(figure: Figure) -> str:
    credit = f"[{escape(figure.credit)}]({quote_link(figure.source_url, '')})"
    return f"![]({quote(figure.path)})\n\n{credit}" if figure.path else f"- {credit}"


def whereabouts(source: Citation) -> str:
    """What follows a source's title: its site or file, its date and its page."""
    place = host_of(source.url) or shown_address(source.url).rpartition("/")[2]
    parts = (
        place if place != source.title else "",
        source.date,
        f"p. {source.page}" if source.page else "",
    )
    return ", ".join(filter(None, parts))


def short_quote(source: Citation) -> str:
    return one_line(source.quote, _SHORT_QUOTE)


def _source(source: Citation) -> str:
    place = f", {escape(where)}" if (where := whereabouts(source)) else ""
    link = f"[{escape(source.title)}]({source.link})"
    return f"{source.number}. {link}{place}: “{escape(short_quote(source))}”"
