import io
import zipfile

import pytest

from cyberine.documents.model import Block, Raw, Unreadable
from cyberine.documents.parse import parse
from support.files import word


def read(data):
    return parse(Raw("file:///PLAN.DOCX", data))


def with_runs(xml):
    """A file whose one paragraph holds this XML."""
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(word("x"))) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<w:r><w:t>x</w:t></w:r>", xml.encode()))
    return changed.getvalue()


def run(text, settings=""):
    return f"<w:r><w:rPr>{settings}</w:rPr><w:t xml:space='preserve'>{text}</w:t></w:r>"


def test_headings_lists_and_tables_come_in_order():
    document = read(
        word("# Fleet", "We own two vans.", [["Van", "Seats"], ["Red", "3"]], "- Sell one.")
    )
    assert (document.title, document.date) == ("Fleet", None)
    assert document.blocks == [
        Block("Fleet", "heading"),
        Block("We own two vans.", "text", "Fleet"),
        Block("Van | Seats", "row", "Fleet"),
        Block("Red | 3", "row", "Fleet › Van | Seats"),
        Block("Sell one.", "item", "Fleet"),
    ]


def test_the_title_is_the_files_own_where_it_has_one():
    assert read(word("# Fleet", title="Plan for 2030")).title == "Plan for 2030"


def test_tracked_changes_are_read_as_accepted():
    xml = f"{run('We own ')}<w:del>{run('two')}</w:del><w:ins>{run('three')}</w:ins>{run(' vans.')}"
    assert read(with_runs(xml)).text == "We own three vans."


def test_hidden_text_and_text_boxes_are_no_part_of_a_sentence():
    box = f"<w:r><w:pict><w:txbxContent><w:p>{run('A box.')}</w:p></w:txbxContent></w:pict></w:r>"
    xml = run("It is") + run(" not", "<w:vanish/>") + run(" safe ") + box + run("to drive.")
    assert [block.text for block in read(with_runs(xml)).blocks] == [
        "It is",
        "safe to drive.",
        "A box.",
    ]


def test_a_zip_bomb_is_refused(monkeypatch):
    monkeypatch.setattr("cyberine.documents.word.MAX_UNPACKED_BYTES", 2_000_000)
    with pytest.raises(Unreadable, match="unpacks to more than 2 MB"):
        read(word("a" * 3_000_000))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (word("Hello.")[:5000], "damaged"),
        (with_runs("<w:r>"), "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
    ],
    ids=["cut", "bad XML", "encrypted"],
)
def test_an_unreadable_file_says_why(data, cause):
    with pytest.raises(Unreadable, match=cause):
        read(data)


def test_a_power_does_not_become_another_number():
    power = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>-6</w:t></w:r>'
    assert read(with_runs(f"<w:r><w:t>10</w:t></w:r>{power}")).text == "10⁻⁶"
