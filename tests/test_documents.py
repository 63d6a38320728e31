"""Documents of each format, as people save them, become passages that keep their place and their sense."""

import docx
import pytest
from fpdf import FPDF
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from data.errors import ShopError
from index import documents
from index.library import Library
from index.markup import read_text
from index.passages import PASSAGE_CHARACTERS, SENTENCE_CHARACTERS, split
from models.embeddings import load_embeddings

RATES = [["Zone", "Price", "Days"], ["Europe", "$9", "4"], ["Asia", "$14", "8"]]
ASIA = "Zone: Asia; Price: $14; Days: 8"


@pytest.fixture
def library(tmp_path, home):
    """Its model does not exist, so these tests also show that reading loads none."""
    return Library(tmp_path, home, load_embeddings("local:no/such-model"))


def sentences(library):
    return [
        (passage.source, sentence.text) for passage in library.passages() for sentence in passage.sentences
    ]


def new_pdf():
    pdf = FPDF()
    pdf.set_font("helvetica", size=11)
    pdf.add_page()
    return pdf


def test_markdown_is_cited_by_file_and_heading(tmp_path, library):
    (tmp_path / "help").mkdir()
    (tmp_path / "help/Returns.MD").write_text(
        "---\ntitle: x\n---\n# Returns\n## Window\nYou have ~~60~~ **30** days, e.g. for [shoes](http://a.b).\n"
        "## Fees\nThe fee is $4.50. It is waived for members.\n"
    )
    assert sentences(library) == [
        ("help/Returns.MD > Window", "You have 30 days, e.g. for shoes."),
        ("help/Returns.MD > Fees", "The fee is $4.50."),
        ("help/Returns.MD > Fees", "It is waived for members."),
    ]


def test_every_row_of_a_long_table_keeps_its_header(tmp_path, library):
    rows = "".join(f"| Zone {n} | ${n} |\n" for n in range(200))
    (tmp_path / "rates.md").write_text(f"| Place | Price |\n|---|---|\n{rows}")
    assert len(library.passages()) > 1
    assert [text for _, text in sentences(library)] == [f"Place: Zone {n}; Price: ${n}" for n in range(200)]


def test_plain_text_has_titles_wrapped_lines_and_bullets(tmp_path, library):
    (tmp_path / "notes.txt").write_text(
        "SHIPPING\nOrders placed before noon on a working day leave our warehouse in\nLeeds that day.\n\n"
        "Opening hours\n\n    Monday: 9 to 5\n    Sunday: closed\n• Holidays vary by <branch name>\n",
        encoding="utf-8",
    )
    assert sentences(library) == [
        (
            "notes.txt > SHIPPING",
            "Orders placed before noon on a working day leave our warehouse in Leeds that day.",
        ),
        ("notes.txt > Opening hours", "Monday: 9 to 5"),
        ("notes.txt > Opening hours", "Sunday: closed"),
        ("notes.txt > Opening hours", "Holidays vary by <branch name>"),
    ]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8-sig", "A café’s refund takes 5 days."),
        ("utf-16", "A café’s refund takes 5 days."),
        ("cp1252", "The customer’s refund – up to €50 – takes five days, and we don’t charge for it."),
        ("cp949", "반품은 배송 완료 후 30일 이내에 가능하며 배송비는 고객이 부담합니다."),
        ("gb18030", "商品签收后七天内可以申请退货，运费由买家承担。"),
    ],
)
def test_text_reads_the_same_in_any_encoding(tmp_path, library, encoding, text):
    (tmp_path / "a.md").write_bytes(f"# Rule\r\n\r\n{text}\r\n".encode(encoding))
    assert sentences(library) == [("a.md > Rule", text)]


def test_html_loses_its_chrome_and_keeps_merged_cells(tmp_path, library):
    (tmp_path / "a.html").write_text(
        "<html><head><title>x</title></head><nav>Home</nav><script>track()</script>"
        "<table><tr><td><h2>Rates</h2><p>Under\n<b>2*3</b> kg &lt;only&gt;.</p>"
        "<table><tr><th>Zone<th>Speed<th>Price"
        "<tr><td rowspan=2>Asia<td>Slow<td>$9<tr><td>Fast<td>$14</table></td></tr></table></html>"
    )
    assert sentences(library) == [
        ("a.html > Rates", "Under 2*3 kg <only>."),
        ("a.html > Rates", "Zone: Asia; Speed: Slow; Price: $9"),
        ("a.html > Rates", "Zone: Asia; Speed: Fast; Price: $14"),
    ]


def test_docx_headings_lists_and_tables(tmp_path, library):
    document = docx.Document()
    document.add_heading("Shipping", 1)
    document.add_paragraph("We do not ship:")
    document.add_paragraph("Batteries", style="List Bullet")
    for rows in (RATES, [["Weight", "3 kg"], ["Colour", "Red"]]):
        table = document.add_table(0, len(rows[0]))
        for row in rows:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
        document.add_paragraph()
    document.save(tmp_path / "a.docx")
    (tmp_path / "~$a.docx").write_bytes(b"lock")
    [passage] = library.passages()
    assert passage.in_context(1) == "Shipping: We do not ship: Batteries"
    assert [sentence.text for sentence in passage.sentences[3:]] == [ASIA, "Weight: 3 kg", "Colour: Red"]
    assert library.problems == []


def test_pdf_is_cited_by_page_with_headings_and_whole_sentences(tmp_path, library):
    long = (
        "A parcel that has not moved for ten days, " + "whatever the carrier says, " * 6 + "counts as lost."
    )
    pdf = new_pdf()
    pdf.set_font_size(18)
    pdf.multi_cell(0, 10, "Shipping", new_x="LMARGIN")
    pdf.set_font_size(11)
    pdf.multi_cell(0, 5, long, new_x="LMARGIN")
    pdf.text(100, 290, "Page 1 of 2")
    pdf.add_page()
    with pdf.table(RATES):
        pass
    pdf.text(100, 290, "Page 2 of 2")
    pdf.output(tmp_path / "a.pdf")
    assert sentences(library) == [
        ("a.pdf p. 1", long),
        ("a.pdf p. 2", "Zone: Europe; Price: $9; Days: 4"),
        ("a.pdf p. 2", ASIA),
    ]
    assert {passage.headings for passage in library.passages()} == {("Shipping",)}


def test_a_pdf_table_keeps_its_header_on_the_next_page(tmp_path, library):
    pdf = new_pdf()
    with pdf.table([["Zone", "Price"], *([f"Z{n}", f"${n}"] for n in range(50))], repeat_headings=0):
        pass
    pdf.output(tmp_path / "a.pdf")
    assert [text for _, text in sentences(library)] == [f"Zone: Z{n}; Price: ${n}" for n in range(50)]
    assert library.passages()[-1].page == 2


def test_unreadable_files_are_named_and_the_rest_are_read(tmp_path, library, tmp_path_factory):
    scan = new_pdf()
    scan.image(Image.new("L", (50, 50)))
    scan.output(tmp_path / "scan.pdf")
    mixed = new_pdf()
    mixed.text(20, 50, "Typed text.")
    mixed.add_page()
    mixed.image(Image.new("L", (50, 50)))
    mixed.output(tmp_path / "mixed.pdf")
    for name in ("broken.pdf", "broken.docx", "old.doc"):
        (tmp_path / name).write_bytes(b"\x00\x01 not a document")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "private.txt").write_text("Private.")
    (tmp_path / "link.txt").symlink_to(elsewhere / "private.txt")
    (tmp_path / "linked").symlink_to(elsewhere)
    (tmp_path / "empty.md").touch()
    assert sentences(library) == [("mixed.pdf p. 1", "Typed text.")]
    causes = ["damaged", "damaged", "link", "link", "no text on p. 2", "Save it as DOCX", "OCR"]
    for problem, cause in zip(library.problems, causes, strict=True):
        assert cause in problem


def test_limits_are_refused_by_name(tmp_path, library, monkeypatch):
    with (tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(documents.MAX_FILE_BYTES + 1)
    assert library.problems == ["huge.pdf was not read: it is over 100 MB. Split it."]
    monkeypatch.setattr(documents, "MAX_DOCUMENTS", 1)
    (tmp_path / "second.md").touch()
    with pytest.raises(ShopError, match="over 1 documents"):
        library.passages()


WORDS = st.text("abcXYZ가退", min_size=1, max_size=700)
LINES = st.tuples(
    st.sampled_from(["", "\n", "- ", "  - ", "# ", "## "]), st.lists(WORDS, min_size=1, max_size=6)
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(LINES, max_size=12))
def test_splitting_loses_no_word_and_bounds_every_passage(lines):
    text = "\n".join(start + " ".join(words) + "." for start, words in lines)
    passages = split("a.md", read_text(text.encode("utf-8-sig")))
    kept = "".join("".join("".join([*passage.headings, passage.text]).split()) for passage in passages)
    body = "".join("".join(s.text.split()) for passage in passages for s in passage.sentences)
    assert all(word in kept or word in body for _, words in lines for word in words)
    for passage in passages:
        assert all(len(sentence.text) <= SENTENCE_CHARACTERS for sentence in passage.sentences)
        assert sum(len(sentence.text) for sentence in passage.sentences) <= PASSAGE_CHARACTERS
