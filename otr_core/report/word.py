"""The report as a Word file, to edit and submit; and its figures as files of their own."""

import io
import re
import zipfile
from itertools import count

import docx
import numpy as np
from docx.document import Document
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Inches, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph
from docx.text.run import Run

from otr_core.analysis.fit import Fit
from otr_core.columns.writing import to_csv
from otr_core.report.blocks import Block, Bullets, Grid, Heading, Notice, Paragraph
from otr_core.report.contents import TITLE, contents
from otr_core.report.figures import still
from otr_core.report.figures.theme import ACCENT, INK, Exhibit

QUIET = "#566573"
SHADES = {"good": "EBF6F1", "info": "EDF4F7", "warning": "FDF6E5", "serious": "FCEFED"}
TEXT_WIDTH, CELL_MARGINS, LETTER = 17, 0.45, 0.2  # centimetres, on A4
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def report_docx(result: Fit, name: str = "", group: str | None = None) -> bytes:
    """What `report_html` holds, with tables that can be edited and numbered figures."""
    writer = _Writer(_blank_document())
    for block in contents(result, name, group):
        writer.add(block)
    saved = io.BytesIO()
    writer.document.save(saved)
    return saved.getvalue()


def report_figures(result: Fit, group: str | None = None) -> bytes:
    """A ZIP file with each figure as SVG and PNG, and its numbers; numbered as in the Word file."""
    exhibits = [block for block in contents(result, "", group) if isinstance(block, Exhibit)]
    saved, captions = io.BytesIO(), []
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, shown in enumerate(exhibits, 1):
            stem = f"figure-{number:02}"
            archive.writestr(f"{stem}.svg", still.picture(shown.figure, "svg"))
            archive.writestr(f"{stem}.png", still.picture(shown.figure, "png", 300))
            archive.writestr(f"{stem}.csv", to_csv(still.numbers(shown.figure)))
            captions.append(f"Figure {number}. {shown.lead} {shown.caption}")
        archive.writestr("captions.txt", "\n\n".join(captions))
    return saved.getvalue()


def _blank_document() -> Document:
    document = docx.Document()
    about = document.core_properties
    about.title, about.author, about.comments = TITLE, "", ""
    page = document.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
    for name, size, colour, before, after in (
        ("Normal", 10, INK, 0, 5),
        ("Title", 20, INK, 0, 6),
        ("Heading 1", 13, ACCENT, 14, 4),
        ("Heading 2", 11, INK, 10, 3),
        ("Caption", 9, QUIET, 6, 4),
    ):
        style = document.styles[name]
        style.font.name, style.font.size = "Calibri", Pt(size)
        style.font.color.rgb = RGBColor.from_string(colour[1:])
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = (
            Pt(before),
            Pt(after),
            1.05,
        )
    document.styles["Caption"].font.bold = False
    page.footer.paragraphs[0]._p.append(_element("w:fldSimple", instr="PAGE"))
    return document


def _element(tag: str, **attributes: str) -> object:
    return OxmlElement(tag, {qn(f"w:{name}"): value for name, value in attributes.items()})


def _write(paragraph: WordParagraph, text: str, size: float = 0, bold: bool = False) -> Run:
    run = paragraph.add_run(NOT_IN_XML.sub(" ", text))
    run.bold, run.font.size = bold or None, Pt(size) if size else None
    return run


class _Writer:
    def __init__(self, document: Document) -> None:
        self.document, self.tables, self.figures = document, count(1), count(1)

    def add(self, block: Block) -> None:
        new = self.document.add_paragraph
        match block:
            case Heading():
                heading = self.document.add_heading(level=block.level)
                heading.paragraph_format.page_break_before = block.new_page
                _write(heading, f"{block.text} ({block.badge})" if block.badge else block.text)
            case Paragraph(style="code"):
                _write(new(), block.text, 8).font.name = "Consolas"
            case Paragraph():
                style = "Caption" if block.style == "quiet" else None
                _write(new(style=style), block.text, bold=block.style == "strong")
            case Bullets():
                for line in block.lines:
                    _write(new(style="List Bullet"), line)
            case Notice():
                self._notice(block)
            case Grid():
                for part in block.parts():
                    self._table(part)
            case Exhibit():
                self._figure(block)

    def _notice(self, notice: Notice) -> None:
        paragraph = self.document.add_paragraph()
        shading = _element("w:shd", val="clear", color="auto", fill=SHADES[notice.tone])
        paragraph._p.get_or_add_pPr().append(shading)
        if notice.question:
            _write(paragraph, f"{notice.question}\n", 9)
        _write(paragraph, notice.title, 11 if notice.question else 14, bold=True)
        if notice.text:
            _write(paragraph, f"\n{notice.text}")

    def _caption(self, lead: str, text: str) -> WordParagraph:
        caption = self.document.add_paragraph(style="Caption")
        _write(caption, lead, bold=True)
        _write(caption, f" {text}")
        return caption

    def _table(self, grid: Grid) -> None:
        if grid.caption:
            caption = self._caption(f"Table {next(self.tables)}.", grid.caption)
            caption.paragraph_format.keep_with_next = True
        rows = [row for row in (grid.header, *grid.rows) if row]
        widths = _column_widths(grid)
        table = self.document.add_table(0, len(widths), "Table Grid")
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Cm(width)
        for number, texts in enumerate(rows, -1 if grid.header else 0):
            row, is_header = table.add_row(), number < 0
            row._tr.get_or_add_trPr().append(_element("w:cantSplit"))
            if is_header:  # repeated on each page
                row._tr.get_or_add_trPr().append(_element("w:tblHeader"))
            for place, (cell, text) in enumerate(zip(row.cells, texts, strict=False)):
                paragraph = cell.paragraphs[0]
                _write(paragraph, text, 8.5, is_header)
                form = paragraph.paragraph_format
                form.space_before = form.space_after = Pt(1.5)
                form.keep_with_next = is_header or (len(rows) < 12 and texts is not rows[-1])
                if place == 0 and number in grid.indented:
                    form.left_indent = Cm(0.4)
        self.document.add_paragraph().paragraph_format.space_after = Pt(0)

    def _figure(self, shown: Exhibit) -> None:
        paragraph = self.document.add_paragraph()
        paragraph.paragraph_format.keep_with_next = True
        image = io.BytesIO(still.picture(shown.figure, "png"))
        shape = paragraph.add_run().add_picture(image, Inches(still.WIDTH))
        shape._inline.docPr.set("descr", NOT_IN_XML.sub(" ", shown.title))  # for screen readers
        self._caption(f"Figure {next(self.figures)}. {shown.lead}", shown.caption)


def _column_widths(grid: Grid) -> list[float]:
    """In centimetres: room for each column's longest word, and the rest by its longest cell."""
    rows = [row for row in (grid.header, *grid.rows) if row]
    words = np.max([[max(map(len, text.split()), default=1) for text in row] for row in rows], 0)
    cells = np.max([[len(text) for text in row] for row in grid.rows or rows], 0)
    least, wanted = CELL_MARGINS + LETTER * words.clip(max=20), (cells - words).clip(1, 40)
    widths = least + max(TEXT_WIDTH - least.sum(), 0) * wanted / wanted.sum()
    return (TEXT_WIDTH * widths / widths.sum()).tolist()
