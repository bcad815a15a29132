import io
import json
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pypdfium2
import pytest

from flowkeeper.engine.protocol import Usage
from flowkeeper.export import cells
from flowkeeper.export.composing import compose
from flowkeeper.export.converting import convert
from flowkeeper.export.formats import format_named
from flowkeeper.export.source import Prose, Source
from flowkeeper.export.writers.pdf import write as write_pdf
from flowkeeper.publish.i18n import phrases
from tests.support.exports import csv_rows, exported, pdf_pages, text_of, word_as_html, workbook

ENGLISH, ARABIC = (Path(__file__).with_name(f"{name}.md").read_text() for name in ("english", "arabic"))
FORMULA = '=HYPERLINK("http://example.com","x")'
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def table_of(header, *texts):
    return f"| {header} |\n|---|\n" + "".join(f"| {cell} |\n" for cell in texts)


def test_a_pdf_has_the_text_an_outline_and_links():
    content = exported(ENGLISH, "pdf")

    pdf = pypdfium2.PdfDocument(content)
    assert pdf.get_metadata_value("Title") == "Analysis: totals are one price short"
    assert [(each.level, each.get_title()) for each in pdf.get_toc()][1:] == [
        (1, "Cause"),
        (1, "Affected orders"),
        (2, "Plan"),
    ]
    text = text_of(content, "pdf")
    assert "012 1.9 3 $1,040.00 80%" in text and "5. Counts on from five" in text
    assert "**" not in text and "|" not in text
    assert b"https://example.com/pull/41" in content


def test_a_long_pdf_is_laid_out_in_parts_and_loses_nothing(monkeypatch):
    monkeypatch.setattr("flowkeeper.export.writers.pdf_parts.PART_CHARACTERS", 700)
    shapes = [
        "| row{} |",
        "{0}. item{0}",
        "code{} " + "x" * 30,
        "> quote{}\n>",
        "**bold{}** and",
        "## head{}",
    ]
    table, listing, code, *others = ("\n".join(map(each.format, range(1, 21))) for each in shapes)
    blocks = [
        "# Long",
        f"| Rows |\n|-|\n{table}",
        listing,
        f"```\n{code}\n```",
        *others,
        "<https://example.com>",
    ]

    content = write_pdf(compose(Source("notes", [Prose("\n\n".join(blocks))]), []))

    pdf, pages = pypdfium2.PdfDocument(content), [page.get_text_range() for page in pdf_pages(content)]
    words = [f"{name}{n}" for name in ("row", "item", "code", "quote", "bold", "head") for n in range(1, 21)]
    assert re.findall(r"[a-z]+\d+", " ".join(pages)) == words
    assert len(pages) > 6 and [page.split()[-1] for page in pages] == [str(n + 1) for n in range(len(pages))]
    assert all("Rows" in page for page in pages if "row" in page) and "20. item20" in " ".join(pages)
    assert [each.get_title() for each in pdf.get_toc()] == ["Long", *words[-20:]]
    assert pdf.get_metadata_value("Title") == "Long" and b"/URI" in content


def test_arabic_in_a_pdf_is_joined_and_runs_from_the_right_around_its_code():
    content = exported("ببب ثم `/flow --x` وبعده Stripe خ", "pdf")

    [page] = pdf_pages(content)
    boxes = [(page.get_text_range(at, 1), page.get_charbox(at)) for at in range(page.count_chars())]
    left = {letter: box[0] for letter, box in reversed(boxes)}
    assert sorted("بث/fxعSpخ", key=left.get) == list("خSpع/fxثب")
    assert left["ب"] > 500
    # The letter has one shape at the start of a word, and a far wider one at its end.
    widths = [box[2] - box[0] for letter, box in boxes if letter == "ب"]
    assert max(widths) > 2 * min(widths)
    assert b"IBMPlexSansArabic" in content


def test_nothing_runs_off_a_pdfs_page():
    columns = range(30)
    wide = "|" + "".join(f"column{n}|" for n in columns) + "\n|" + "-|" * 30 + "\n|" + "x" * 90 + "|"
    content = exported(f"{'w' * 400}\n\n```\n{'c' * 400}\n```\n\n{wide}\n\n{'> - ' * 40}deep", "pdf")

    width = pypdfium2.PdfDocument(content)[0].get_width()
    rights = [page.get_charbox(at)[2] for page in pdf_pages(content) for at in range(page.count_chars())]
    assert max(rights) < width - 50
    text = re.sub(r"\s", "", text_of(content, "pdf"))
    assert "deep" in text and all(f"column{n}" in text for n in columns)


def test_word_has_real_headings_lists_tables_and_links():
    html = word_as_html(exported(ENGLISH, "docx"))

    assert "<h2>Cause</h2><ol><li>Cart.add() appends the price.</li>" in html
    assert "stops one short:<ul><li>in shop/cart.py</li>" in html
    assert "<pre>def total(prices):<br />    # Every price counts." in html
    assert "<blockquote>A total that is too low" in html
    assert "<table><thead><tr><th><p>Order</p></th>" in html and "<td><p>007</p></td>" in html
    assert '<a href="https://example.com/pull/41">the rounding change</a>' in html
    assert "<strong>leaves out the last item</strong>" in html and "<s>two</s>" in html


JOBS = """\
| Job | Work | Model | Started (UTC) | Duration | Tokens | Cost |
|---|---|---|---|---|---|---|
| `reproduce.1.12` | Commands | anthropic:claude-sonnet-4-5-20250929 | 2030-01-05 10:48 | 0:12:09 | 1,210,372 | unknown |
"""  # noqa: E501


def test_a_runs_jobs_fit_an_upright_page_with_no_word_broken():
    body = ElementTree.fromstring(
        zipfile.ZipFile(io.BytesIO(exported(JOBS, "docx"))).read("word/document.xml")
    )
    room = [int(column.get(W + "w")) / 20 - 9 for column in body.iter(W + "gridCol")]

    assert body.find(f".//{W}pgSz").get(W + "orient") != "landscape"
    # In points, from the metrics of DejaVu Sans, which LibreOffice uses where there is no Calibri.
    needed = [75.9, 48.1, 92.2, 49.4, 41.9, 43.3, 38.6]
    assert all(has >= needs for has, needs in zip(room, needed, strict=True))
    text = text_of(exported(JOBS, "pdf"), "pdf")
    assert {"reproduce.1.12", "Commands", "Duration", "1,210,372", "unknown"} <= set(text.split())


def test_a_table_that_is_too_wide_breaks_only_its_longest_words():
    rows = [["Name"] * 6 + ["Duration", "Cost"], ["-"] * 8, ["x" * 120] * 6 + ["0:12:09", "$1,040.00"]]
    wide = "\n".join("|".join(["", *row, ""]) for row in rows)

    assert {"Duration", "0:12:09", "$1,040.00"} <= set(text_of(exported(wide, "pdf"), "pdf").split())


def test_word_turns_arabic_paragraphs_and_tables_but_not_their_code():
    body = ElementTree.fromstring(
        zipfile.ZipFile(io.BytesIO(exported(ARABIC, "docx"))).read("word/document.xml")
    )

    def is_marked(kind, words, mark):
        element = next(each for each in body.iter(W + kind) if words in "".join(each.itertext()))
        return element.find(f"*/{W}{mark}") is not None

    assert is_marked("p", "تتجاهل", "bidi") and is_marked("r", "تتجاهل", "rtl")
    assert is_marked("tbl", "الطلب", "bidiVisual")
    assert not is_marked("r", "/flow approve", "rtl") and not is_marked("r", "Python 3.11", "rtl")
    assert not is_marked("p", "def total", "bidi") and not is_marked("p", "is English", "bidi")


def test_excel_has_a_sheet_for_the_table_and_one_for_the_text():
    book = workbook(exported(ENGLISH, "xlsx"))

    assert book.sheetnames == ["Affected orders", "Text"]
    orders = book["Affected orders"]
    assert list(orders.values)[1] == ("007", "1.10", 1204, 12.5, 0.045, FORMULA)
    assert (orders["B3"].value, orders["C4"].value, orders["F2"].data_type) == ("1.9", -2, "s")
    assert (orders["D2"].number_format, orders["E2"].number_format) == ('"$"0.00', "0.0%")
    assert orders["F3"].hyperlink.target == "https://example.com/log"
    assert ("Cause", "List item", "The invoice trusts that total.") in book["Text"].values


def test_arabic_spreadsheets_open_as_they_should():
    sheet = workbook(exported(ARABIC, "xlsx"))["الطلبات المتأثرة"]
    assert sheet.sheet_view.rightToLeft and sheet["B2"].value == 120

    content = exported(ARABIC, "csv")
    assert content.startswith(b"\xef\xbb\xbf")
    assert csv_rows(content)[1] == ["007", "120", "12.5", "أُعيد المبلغ عبر Stripe."]


def test_only_what_loses_nothing_becomes_a_number():
    columns = [
        ("Python", ["3.9", "3.10"], [3.9, "3.10"]),
        ("Price", ["1.10", "2.25"], [1.1, 2.25]),
        ("Alone", ["1.10"], ["1.10"]),
        ("Version", ["1.1", "2"], ["1.1", "2"]),
        ("Needs", ["1.2.3", "1.4"], ["1.2.3", "1.4"]),
        ("Card", ["4111111111111111"], ["4111111111111111"]),
        ("Other", ["1e5", "1,23", "`12`", "NaN"], ["1e5", "1,23", "12", "NaN"]),
        ("Change", ["-0.5", "0", "1,000,000", "7%"], [-0.5, 0, 1_000_000, 0.07]),
    ]  # fmt: skip
    markdown = "\n".join(table_of(header, *texts) for header, texts, _ in columns)

    tables = json.loads(exported(markdown, "json"))["tables"]

    assert [[value for [value] in table["rows"]] for table in tables] == [values for *_, values in columns]


def test_a_formula_stays_text():
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "{=1+1}", "=cmd\\|'/c calc'!A0", "&#9;=2+2", "&#13;=3+3"]
    markdown = f"# =4+4\n\n{table_of('=5+5', *formulas)}\n{table_of('a', '&lt;r>&lt;x&lt;/r>')}"

    book = workbook(exported(markdown, "xlsx"))
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s"}
    assert [each["A2"].value for each in book] == ["=1+1", "<r><x</r>"]
    fields = [field for row in csv_rows(exported(markdown, "csv")) for field in row]
    assert fields[:3] == ["'=4+4", "'=5+5", "'=1+1"]
    assert not any(field.startswith(tuple("=+-@\t\r")) for field in fields)
    assert csv_rows(exported("```\n\t=1\n```", "csv"))[1][2] == "'\t=1"


def test_odd_headings_give_names_that_excel_takes():
    headings = ["a/b: \\[c\\]?", "'Quoted'", "History", "Same", "SAME", "Same (2)", "x" * 40, "x" * 41, "///"]

    book = workbook(exported("\n".join(f"## {each}\n\n{table_of('a', 1)}" for each in headings), "xlsx"))

    assert book.sheetnames == [
        "a b c", "Quoted", "History (2)", "Same", "SAME (2)", "Same (2) (2)", "x" * 31, "x" * 27 + " (2)",
        "Sheet",
    ]  # fmt: skip


@pytest.mark.parametrize("letter", ["a", "😀"])
def test_a_cell_that_is_too_long_goes_on_below(letter):
    [sheet] = workbook(exported(table_of("Log", letter * 70_000), "xlsx"))

    pieces = [value for [value] in sheet.values][1:]
    assert "".join(pieces) == letter * 70_000
    assert max(len(piece.encode("utf-16-le")) // 2 for piece in pieces) <= 32_767


def test_a_document_with_no_table_is_a_row_for_each_part():
    markdown = "# Plan\n\nSee [it](https://example.com).\n\n- One\n\n```\nx = 1\n```\n"
    rows = [
        ["Section", "Kind", "Text"],
        ["Plan", "Heading", "Plan"],
        ["Plan", "Paragraph", "See it (https://example.com)."],
        ["Plan", "List item", "One"],
        ["Plan", "Code", "x = 1"],
    ]

    assert csv_rows(exported(markdown, "csv")) == rows
    assert list(map(list, workbook(exported(markdown, "xlsx"))["Text"].values)) == rows


def test_html_text_and_markdown():
    html = exported(ARABIC, "html").decode()
    assert '<html lang="ar" dir="rtl">' in html and '<p dir="ltr">This paragraph' in html
    assert html.count("<tr>") == 3 and "<pre><code>def total" in html

    text = exported(ENGLISH, "txt").decode()
    assert (
        "Cause\n-----\n\n1. Cart.add() appends the price.\n2. total() stops one short:\n   • in shop" in text
    )
    assert "012    1.9          3  $1,040.00    80%  ✅ See the log (https://example.com/log)" in text

    assert exported(ENGLISH, "md").decode() == ENGLISH


def test_front_matter_is_not_taken_for_a_heading():
    assert exported("---\nname: plan\n---\nText", "txt") == b"    name: plan\n\nText\n"


@pytest.mark.parametrize("suffix", ["pdf", "docx", "xlsx", "txt"])
def test_empty_and_misplaced_parts_lose_no_text(suffix):
    odd = [
        "#\n\n###### [deep](https://example.com/a%20b)\n\n-\n\n>\n\n```\n```\n\n0. zero\n\n999999999. big",
        "| | |\n|-|-|\n\n| only |\n|-|",
        "- | in |\n  |-|\n  | list |\n- ```\n  code\n  ```\n- # heading",
        "<table><tr><td><ul><li>one<li>two</ul><table><tr><td>inner</table></table><table></table><ol></ol>",
        "<details><summary>more</summary>\n\nhidden<sub><sup>x</sup></sub>\n\n</details>",
        f"[long](https://example.com/{'a' * 9000}) <mailto:a@example.com> [none](https://) 中文 😀",
        table_of("tall " * 3000, "row"),
        "The end",
    ]

    text = text_of(exported("\n\n".join(odd), suffix), suffix)

    for word in (
        "deep",
        "zero",
        "only",
        "list",
        "heading",
        "two",
        "inner",
        "hidden",
        "long",
        "row",
        "The end",
    ):
        assert word in text
    exported("<!-- nothing to see -->", suffix)


def test_a_csv_keeps_what_a_bare_number_would_lose():
    assert csv_rows(exported(table_of("Price", "$5", "€5"), "csv")) == [["Price"], ["$5"], ["€5"]]

    costs = [[cells.cost(Usage(cost=1.25, unpriced=unpriced), phrases("en"))] for unpriced in (False, True)]
    content = convert(Source("run", [cells.table(["Cost"], costs)]), format_named("csv"), [])
    assert csv_rows(content) == [["Cost"], ["1.25"], ["≥ $1.25"]]
