"""Measure how well and how fast pages are read.

    python scripts/measure_extraction.py DATA [--worst 10] [--time FOLDER ...]

DATA holds pages.jsonl and the gzipped pages that it names. A record has `file`, `url`, and either
the article's `text` (as in Zyte's article extraction benchmark) or the snippets that must and must
not be extracted, `with` and `without` (as in trafilatura's evaluation).
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import fmean, harmonic_mean

from cyberine.documents.local import find_files, read_file
from cyberine.documents.model import Raw, Unreadable
from cyberine.documents.parse import parse


def extract(raw: Raw) -> str:
    with suppress(Unreadable):
        return parse(raw).text
    return ""


def timed(pages: list[Raw]) -> list[str]:
    started = time.process_time()
    texts = [extract(page) for page in pages]
    milliseconds = (time.process_time() - started) * 1000 / len(pages)
    kilobytes = fmean(len(page.data) for page in pages) / 1000
    print(
        f"{len(pages)} pages of {kilobytes:.0f} KB on average, {texts.count('')} unreadable: "
        f"{milliseconds:.1f} ms of CPU a page, imports included"
    )
    return texts


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[i : i + 4]) for i in range(max(len(words) - 3, bool(words))))


def precision_and_recall(text: str, truth: str) -> tuple[float, float]:
    found, wanted = shingles(text), shingles(truth)
    shared = (found & wanted).total()
    return shared / (found.total() or 1), shared / (wanted.total() or 1)


def report_articles(results: list[tuple[dict, str]], worst: int) -> None:
    scores = {r["file"]: precision_and_recall(text, r["text"]) for r, text in results}
    precision, recall = map(fmean, zip(*scores.values(), strict=True))
    f1 = harmonic_mean([precision, recall])
    print(f"{len(scores)} articles: F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f}")
    for file, (precision, recall) in sorted(scores.items(), key=lambda item: sum(item[1]))[:worst]:
        print(f"  {file}: precision {precision:.2f}, recall {recall:.2f}")


def report_snippets(results: list[tuple[dict, str]]) -> None:
    found = [snippet in text for record, text in results for snippet in record["with"]]
    leaked = [snippet in text for record, text in results for snippet in record["without"]]
    f1 = 2 * sum(found) / (sum(found) + sum(leaked) + len(found))
    print(
        f"{len(results)} pages by snippets: F1 {f1:.3f}, "
        f"{sum(found)}/{len(found)} found, {sum(leaked)}/{len(leaked)} leaked"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--worst", type=int, default=0, help="list this many of the worst articles")
    parser.add_argument("--time", type=Path, nargs="+", default=[], help="also time these folders")
    options = parser.parse_args()

    with (options.data / "pages.jsonl").open(encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    pages = [
        Raw(
            record["url"],
            gzip.decompress((options.data / record["file"]).read_bytes()),
            "text/html",
        )
        for record in records
    ]
    results = list(zip(records, timed(pages), strict=True))
    report_articles([result for result in results if "text" in result[0]], options.worst)
    report_snippets([result for result in results if "with" in result[0]])
    for folder in options.time:
        print(folder)
        timed([read_file(path) for path in find_files([folder]).files])


if __name__ == "__main__":
    main()
