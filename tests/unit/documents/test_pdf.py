"""A document as a PDF, read back by another library."""

import io
import sys
from pathlib import Path

import pytest
from pypdf import PdfReader

from bot.documents.pdf import render_pdf
from bot.errors import Problem
from tests.unit.documents.samples import COMMIT, adr, prd, rendered


def read_back(pdf):
    pages = PdfReader(io.BytesIO(pdf.content)).pages
    links = [note.get_object()["/A"]["/URI"] for page in pages for note in page.get("/Annots", [])]
    return " ".join(" ".join(page.extract_text() for page in pages).split()), links


@pytest.mark.parametrize("document", [adr(title="Кэшировать σελίδες"), prd(title="Кэшировать σελίδες")])
async def test_it_has_its_links_and_its_letters(document):
    pdf = render_pdf((await rendered(document)).markdown, document.title)
    text, links = read_back(pdf)
    assert "Кэшировать σελίδες" in text and "Search is slower." in text and not pdf.warning
    assert any(link.startswith(f"https://github.com/acme/shop/blob/{COMMIT}/shop/catalog/views.py#L") for link in links)


def test_a_script_that_only_the_machine_has_a_font_for():
    if not list(Path("/usr/share/fonts").rglob("NotoSansCJK*")):
        pytest.skip("fonts-noto-cjk is not installed")
    pdf = render_pdf("# 商品ページ", "t")
    assert "商品ページ" in read_back(pdf)[0] and not pdf.warning


def test_a_character_with_no_font_is_reported():
    pdf = render_pdf("Before \U0010fffd after", "t")
    assert "Before" in read_back(pdf)[0] and "show as boxes" in pdf.warning


def test_text_stays_text():
    markdown = '#panic("no") $x$ @label <b>bold</b> [run](javascript:x) [old](0001-old.md)'
    markdown += "\n\n#\n\n-\n\n>\n\n```\n```\n\n|a|\n|-|"  # Each kind of block, empty.
    text, links = read_back(render_pdf(markdown, '"); #panic()'))
    assert '#panic("no") $x$ @label <b>bold</b> [run](javascript:x) old' in text and not links


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(Problem, match=r"codeplot-slack\[pdf\]"):
        render_pdf("# A", "A")
