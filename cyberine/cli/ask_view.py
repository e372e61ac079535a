"""A follow-up in the terminal: the answer on stdout, and all else on stderr."""

from cyberine.api.ask import Answer
from cyberine.cli import research_view
from cyberine.cli.following import cost_of
from cyberine.cli.frame import NOTHING_FOUND, out, out_fields, tell
from cyberine.report.markdown import THIN, short_quote
from cyberine.report.model import Line, Report, shown_address
from cyberine.text import one_line


def exit_status(result: Answer) -> int:
    return 0 if result.answered else NOTHING_FOUND


def summary(result: Answer) -> None:
    if not result.report:
        return
    out("\n\n".join(_paragraphs(result.report)))
    for remark in result.report.about:
        tell(remark)
    if not (result.answered or result.reading.searches):
        tell("Ask again with --more to research it.")
    tell(f"Run {result.run_id}; cost: {cost_of(result)}.")


def digest(result: Answer) -> None:
    research_view.digest(result)
    out()
    out_fields([("follows", ", ".join(result.earlier_runs))])
    if result.report:
        out_fields([("evidence", result.recall), ("answered", "yes" if result.answered else "no")])


def _paragraphs(report: Report) -> list[str]:
    paragraphs = []
    for section in report.sections:
        lines = [_line(line) for row in (section.lines, *section.rows) for line in row]
        if section.kind == "answer":
            parts = [" ".join(lines), section.intro]
        else:
            parts = [f"{one_line(section.heading)}:", section.intro, *(f"  - {s}" for s in lines)]
        paragraphs.append("\n".join(filter(None, parts)))
    for source in report.sources:
        page = f"p. {source.page}" if source.page else ""
        where = filter(None, (one_line(source.title), source.date, page, shown_address(source.url)))
        paragraphs.append(f"[{source.number}] {', '.join(where)}\n    “{short_quote(source)}”")
    return paragraphs


def _line(line: Line) -> str:
    text = f"“{line.text}”" if line.form == "quote" else line.text
    marks = line.marks + THIN * line.thin
    parts = (line.lead and f"{line.lead}:", text, marks, line.remark and f"({line.remark})")
    return one_line(" ".join(parts))
