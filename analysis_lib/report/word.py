"""A manuscript as a Word document: A4, numbered pages, tables with three rules, and captioned figures."""

import io
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.table import CT_Row
from docx.shared import Cm, Emu, Pt, RGBColor
from docx.table import Table as WordTable
from docx.text.paragraph import Paragraph as WordParagraph

from .blocks import AuthorPrompt, Block, Heading, Paragraph, Picture, Points, Table, Verbatim
from .column_widths import allocate_widths, measure_columns
from .manuscript import SUPPLEMENT, merge_labels

_A4_CM = (21.0, 29.7)
_MARGIN_CM = 2.2
_MAX_FIGURE_CM = (_A4_CM[0] - 2 * _MARGIN_CM, 20.0)
_MAX_ROWS = 400
_MAX_ROWS_ON_ONE_PAGE = 30
_STARTS_A_PAGE = ("Introduction", SUPPLEMENT)
_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Style name -> font size, space before and space after in points, and line spacing.
_STYLES = {
    "Normal": (11, 0, 0, 1),
    "Body Text": (11, 6, 6, 1.5),
    "Title": (16, 0, 12, 1),
    "Heading 1": (13, 18, 4, 1),
    "Heading 2": (11, 12, 0, 1),
    "Caption": (10, 12, 6, 1),
    "List Bullet": (10, 3, 3, 1),
    "List Number": (10, 3, 3, 1),
    "Cell": (9, 1.5, 1.5, 1),
    "Cell kept": (9, 1.5, 1.5, 1),
    "Table note": (8.5, 3, 3, 1),
    "Equation": (9, 3, 3, 1),
}
_RULE = 'w:val="single" w:sz="6" w:color="000000"'
_TABLE_STYLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="Journal">
<w:name w:val="Journal"/><w:basedOn w:val="TableNormal"/>
<w:tblPr><w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tblBorders></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr><w:tcPr><w:tcBorders><w:bottom {_RULE}/></w:tcBorders></w:tcPr>
</w:tblStylePr></w:style>"""
_PAGE_NUMBER = f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'


def render_docx(title: str, sections: Mapping[str, Sequence[Block]]) -> bytes:
    """Render heading -> blocks. A table that is too wide for a portrait page gets a landscape one."""
    document = _create_document(title)
    document.add_heading(_clean(title), 0)
    for heading, blocks in sections.items():
        if heading:
            _set_orientation(document, is_landscape=False)
            document.add_heading(heading, 1).paragraph_format.page_break_before = heading in _STARTS_A_PAGE or None
        for block in blocks:
            _add_block(document, block)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _create_document(title: str) -> Document:
    document = docx.Document()
    properties = document.core_properties
    # The file format limits a property to 255 characters.
    properties.title = _clean(title)[:255]
    properties.author = properties.comments = ""
    page = document.sections[0]
    page.page_width, page.page_height = map(Cm, _A4_CM)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(_MARGIN_CM)
    [footer] = page.footer.paragraphs
    footer.style = "Normal"
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(parse_xml(_PAGE_NUMBER))
    _define_styles(document)
    return document


def _define_styles(document: Document) -> None:
    styles = document.styles
    styles.element.append(parse_xml(_TABLE_STYLE))
    for name, (size, space_before, space_after, line_spacing) in _STYLES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        # The template's theme fonts would override a named font, and its title has a blue border.
        for element in style.element.xpath(".//w:rFonts | .//w:pBdr | .//w:contextualSpacing"):
            element.getparent().remove(element)
        style.font.name = "Courier New" if name == "Equation" else "Times New Roman"
        style.font.size = Pt(size)
        style.font.color.rgb = RGBColor(0, 0, 0)
        style.paragraph_format.space_before = Pt(space_before)
        style.paragraph_format.space_after = Pt(space_after)
        style.paragraph_format.line_spacing = line_spacing
    styles["Caption"].font.bold = False
    styles["Cell kept"].paragraph_format.keep_with_next = True
    for name in ("Caption", "Table note"):
        styles[name].paragraph_format.keep_together = True


def _add_block(document: Document, block: Block) -> None:
    if not isinstance(block, Table):
        _set_orientation(document, is_landscape=False)
    match block:
        case Paragraph():
            _start_paragraph(document, block.run_in_heading).add_run(_clean(merge_labels(block.text)))
        case AuthorPrompt():
            run = _start_paragraph(document, block.run_in_heading).add_run(f"[Author: {_clean(block.text)}]")
            run.font.highlight_color = WD_COLOR_INDEX.YELLOW
        case Points(items, is_numbered):
            for item in items:
                document.add_paragraph(_clean(item), "List Number" if is_numbered else "List Bullet")
        case Heading(text):
            document.add_heading(_clean(text), 2)
        case Verbatim(text):
            document.add_paragraph(_clean(text), "Equation")
        case Picture():
            _add_picture(document, block)
        case Table():
            _add_table(document, block)


def _start_paragraph(document: Document, run_in_heading: str, style: str = "Body Text") -> WordParagraph:
    paragraph = document.add_paragraph(style=style)
    if run_in_heading:
        paragraph.add_run(f"{_clean(run_in_heading)}. ").bold = True
    return paragraph


def _add_picture(document: Document, picture: Picture) -> None:
    """At the size at which it was drawn, so that its text has the intended size, unless it exceeds the page."""
    paragraph = document.add_paragraph()
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    paragraph.paragraph_format.keep_with_next = True
    paragraph.paragraph_format.space_before = Pt(18)
    shape = paragraph.add_run().add_picture(io.BytesIO(picture.png))
    max_width, max_height = map(Cm, _MAX_FIGURE_CM)
    scale = min(1, max_width / shape.width, max_height / shape.height)
    shape.width, shape.height = Emu(round(scale * shape.width)), Emu(round(scale * shape.height))
    shape._inline.docPr.set("descr", _clean(picture.alt))
    _start_paragraph(document, picture.label, "Caption").add_run(_clean(picture.caption))


def _add_table(document: Document, table: Table) -> None:
    rows = table.rows
    notes = list(table.notes)
    if len(rows) > _MAX_ROWS:
        notes.append(f"The first {_MAX_ROWS} of {len(rows):,} rows are shown.")
    header = [name.replace("(n = ", "(n\u00a0=\u00a0").replace("(95% CI)", "(95%\u00a0CI)") for name in table.header]
    rows = [header, *rows[:_MAX_ROWS]]
    min_widths, max_widths = measure_columns(rows)
    portrait_width, landscape_width = (side - 2 * _MARGIN_CM for side in _A4_CM)
    is_landscape = sum(min_widths) > portrait_width
    _set_orientation(document, is_landscape)
    widths = allocate_widths(landscape_width if is_landscape else portrait_width, min_widths, max_widths)

    caption = _start_paragraph(document, table.label, "Caption")
    caption.add_run(_clean(table.caption))
    caption.paragraph_format.keep_with_next = True
    grid = document.add_table(0, len(widths), "Journal")
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Cm(width)
    templates = {is_kept: _build_row_template(document, grid, is_kept) for is_kept in (False, True)}
    for index, texts in enumerate(rows):
        row = deepcopy(templates[_keeps_with_next(index, len(rows), bool(notes))])
        if index == 0:
            row.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for run, text in zip(list(row.iter(qn("w:r"))), texts, strict=True):
            run.add_t(_clean(text))
        grid._tbl.append(row)
    if notes:
        document.add_paragraph(_clean(" ".join(notes)), "Table note")


def _build_row_template(document: Document, grid: WordTable, is_kept: bool) -> CT_Row:
    """A row with an empty run in each cell. Copying it is several times as fast as `add_row`."""
    row = grid.add_row()._tr
    grid._tbl.remove(row)
    row.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
    style_id = document.styles["Cell kept" if is_kept else "Cell"].style_id
    for cell in row.tc_lst:
        [paragraph] = cell.p_lst
        paragraph.style = style_id
        paragraph.add_r()
    if is_kept:
        # LibreOffice keeps a table with its notes only if each row sets this directly, and not through a style.
        row.tc_lst[0].p_lst[0].pPr.keepNext_val = True
    return row


def _keeps_with_next(index: int, row_count: int, has_notes: bool) -> bool:
    """A short table stays on one page. A long one keeps its ends with the caption and the notes."""
    if index == row_count - 1:
        return has_notes
    return row_count <= _MAX_ROWS_ON_ONE_PAGE or index < 2 or index == row_count - 2


def _set_orientation(document: Document, is_landscape: bool) -> None:
    orientation = WD_ORIENT.LANDSCAPE if is_landscape else WD_ORIENT.PORTRAIT
    if document.sections[-1].orientation != orientation:
        page = document.add_section()
        page.orientation = orientation
        page.page_width, page.page_height = page.page_height, page.page_width


def _clean(text: str) -> str:
    return _ILLEGAL_IN_XML.sub("", text)
