import pytest

from cyberine.documents.model import Block, Raw, Unreadable
from cyberine.documents.parse import parse
from support.files import Placed, pdf, scanned_pdf

FIRST = (
    "The dam holds back forty million cubic metres of water, which is enough to supply the whole "
    "Valley District for two dry years. It was raised by six metres in 1988."
)
SECOND = "Its turbines make 12 megawatts."


def read(data):
    return parse(Raw("file:///REPORT.PDF", data))


def test_paragraphs_come_whole_with_their_heading_and_page_and_no_running_lines():
    document = read(
        pdf(f"# Dam\n\n{FIRST}\n\n{SECOND}", FIRST, "# Costs\n\nNone.", header="Water Board")
    )
    assert document.title == "Dam"
    assert document.blocks == [
        Block("Dam", "heading", "", 1),
        Block(FIRST, "text", "Dam", 1),
        Block(SECOND, "text", "Dam", 1),
        Block(FIRST, "text", "Dam", 2),
        Block("Costs", "heading", "", 3),
        Block("None.", "text", "Costs", 3),
    ]


def test_pages_that_differ_only_in_a_number_keep_their_text():
    facts = [f"Pump {number} lifts {number * 7} litres." for number in range(1, 6)]
    assert [block.text for block in read(pdf(*facts, header="Pumps")).blocks] == facts


def test_a_word_broken_at_the_margin_is_mended_and_a_compound_keeps_its_hyphen():
    text = "A long-term plan for the reser-\nvoir needs a long-\nterm Anglo-\nDutch loan."
    assert (
        read(pdf(text)).text
        == "A long-term plan for the reservoir needs a long-term Anglo-Dutch loan."
    )


def test_a_sentence_runs_on_into_the_next_column():
    lines = [
        Placed("The river floods in spring, when", 700),
        Placed("the snow melts on the hills and", 686),
        Placed("the soil is still frozen.", 700, x=320),
    ]
    assert read(pdf(lines)).text == " ".join(line.text for line in lines)


def test_a_table_of_contents_is_left_out_and_a_price_list_is_not():
    contents = "# Contents\n\nDam ........ 2\nTurbines ........ 2\nPrices ........ 3"
    text = read(pdf(contents, FIRST, "Day ........ 9\nWeek ........ 40\nYear ........ 300")).text
    assert text.startswith(FIRST)
    assert "Week ........ 40" in text


def test_tables_lists_and_code_keep_their_shape():
    rows = [("Year", "Level"), ("2020", "41 m")]
    lines = [
        Placed(cell, 700 - 14 * r, x=72 + 150 * c)
        for r, row in enumerate(rows)
        for c, cell in enumerate(row)
    ]
    lines += [Placed("• Open the gate", 640), Placed("• Wait for the water to fall", 626)]
    lines += [Placed("gate --open", 590, font="fixed")]
    assert [block[:3] for block in read(pdf(lines)).blocks] == [
        ("Year | Level", "row", ""),
        ("2020 | 41 m", "row", "Year | Level"),
        ("Open the gate", "item", ""),
        ("Wait for the water to fall", "item", ""),
        ("gate --open", "code", ""),
    ]


def test_title_and_date_come_from_the_metadata_unless_it_is_a_file_name():
    document = read(pdf(SECOND, title="Dam survey", saved="D:20230405120000Z"))
    assert (document.title, document.date) == ("Dam survey", "2023-04-05")
    document = read(pdf(SECOND, title="Microsoft Word - draft3.docx"))
    assert (document.title, document.date) == ("REPORT.PDF", None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (scanned_pdf(), "scanned"),
        (pdf(FIRST, password=True), "password"),
        (pdf(FIRST)[:60], "damaged"),
        (pdf(""), "no text"),
    ],
    ids=["scan", "password", "cut", "blank"],
)
def test_an_unreadable_pdf_says_why(data, cause):
    with pytest.raises(Unreadable, match=cause):
        read(data)


def test_a_power_does_not_become_another_number():
    line = [
        Placed("2", 700),
        Placed("64", 704, x=78.2, size=7),
        Placed(" rows in 2026.", 700, x=86),
    ]
    assert read(pdf(line)).text == "2⁶⁴ rows in 2026."
