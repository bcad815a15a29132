"""An empty Word document with our page and styles."""

from datetime import UTC, datetime

import docx
from docx.document import Document as WordDocument
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm

from flowkeeper.export.document import Document

W = nsdecls("w")
_SANS = '<w:rFonts w:ascii="Calibri" w:hAnsi="Calibri" w:cs="Arial"/>'
_MONO = '<w:rFonts w:ascii="Consolas" w:hAnsi="Consolas" w:cs="Arial"/>'
_BOLD = "<w:b/><w:bCs/>"
_MUTED = '<w:color w:val="5A6375"/>'
_SHADED = '<w:shd w:val="clear" w:color="auto" w:fill="F3F4F7"/>'


def blank_document(document: Document, is_sideways: bool) -> WordDocument:
    word = docx.Document()
    properties = word.core_properties
    properties.title, properties.language = document.title, document.language
    properties.author, properties.comments = "Flowkeeper", ""
    properties.created = properties.modified = datetime.now(UTC)

    page = word.sections[0]
    page.page_width, page.page_height = (Mm(297), Mm(210)) if is_sideways else (Mm(210), Mm(297))
    page.orientation = WD_ORIENT.LANDSCAPE if is_sideways else WD_ORIENT.PORTRAIT
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(parse_xml(f'<w:fldSimple {W} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))

    styles = word.styles.element
    for style in map(parse_xml, _styles()):
        for old in styles.xpath(f'w:style[@w:styleId="{style.get(qn("w:styleId"))}"]'):
            styles.remove(old)
        styles.append(style)
    return word


def _border(side: str, eighths: int = 4, colour: str = "D5D9E2", gap: int = 0) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="{gap}" w:color="{colour}"/>'


def _size(points: float) -> str:
    return f'<w:sz w:val="{round(2 * points)}"/><w:szCs w:val="{round(2 * points)}"/>'


def _spacing(before: int, after: int, line: int = 264) -> str:
    return f'<w:spacing w:before="{20 * before}" w:after="{20 * after}" w:line="{line}" w:lineRule="auto"/>'


def _style(kind: str, name: str, body: str, attributes: str = "") -> str:
    key = name.title().replace(" ", "")
    opening = f'<w:style {W} w:type="{kind}" w:styleId="{key}" {attributes}>'
    return f'{opening}<w:name w:val="{name}"/>{body}</w:style>'


def _paragraph(name: str, layout: str, font: str = "") -> str:
    body = f'<w:basedOn w:val="Normal"/><w:qFormat/><w:pPr>{layout}</w:pPr><w:rPr>{font}</w:rPr>'
    return _style("paragraph", name, body)


def _heading(level: int, points: float) -> str:
    line = f"<w:pBdr>{_border('bottom', 10, '4F46E5', 6)}</w:pBdr>" if level == 1 else ""
    spacing = _spacing(round(points) + 2, 10 if level == 1 else 4, 240)
    layout = f'<w:keepNext/><w:keepLines/>{line}{spacing}<w:outlineLvl w:val="{level - 1}"/>'
    return _paragraph(f"heading {level}", layout, _BOLD + _size(points))


def _styles() -> list[str]:
    font = f'{_SANS}<w:color w:val="161A23"/>{_size(10.5)}<w:lang w:val="en-US" w:bidi="ar-SA"/>'
    normal = f"<w:qFormat/><w:pPr>{_spacing(0, 7)}</w:pPr><w:rPr>{font}</w:rPr>"
    frame = "".join(_border(side, 4, "F3F4F7", 5) for side in ("top", "left", "bottom", "right"))
    code = f'<w:pBdr>{frame}</w:pBdr>{_SHADED}{_spacing(8, 10, 240)}<w:ind w:left="110" w:right="110"/>'
    lines = "".join(map(_border, ("top", "bottom", "insideH")))
    margins = "".join(f'<w:{side} w:w="90" w:type="dxa"/>' for side in ("left", "right"))
    table = (
        f"<w:tblPr><w:tblBorders>{lines}</w:tblBorders><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>"
        f'<w:tblStylePr w:type="firstRow"><w:tcPr>{_SHADED}</w:tcPr></w:tblStylePr>'
    )
    return [
        _style("paragraph", "Normal", normal, 'w:default="1"'),
        *(_heading(level, points) for level, points in enumerate((21, 15, 12.5, 11, 10.5, 10.5), 1)),
        _paragraph("List Paragraph", _spacing(0, 4)),
        _paragraph("Quote", "", "<w:i/>" + _MUTED),
        _paragraph("Source Code", code, _MONO + "<w:noProof/>" + _size(8.5)),
        _paragraph("Rule", f"<w:pBdr>{_border('bottom')}</w:pBdr>{_spacing(0, 8, 120)}"),
        _paragraph("Table Text", _spacing(3, 3, 240), _size(8.5)),
        _paragraph("Table Heading", "<w:keepNext/>" + _spacing(3, 3, 240), _BOLD + _size(8.5)),
        _paragraph("After Table", _spacing(0, 0, 160)),
        _style("character", "Inline Code", f"<w:rPr>{_MONO}<w:noProof/>{_size(9)}{_SHADED}</w:rPr>"),
        _style("character", "Hyperlink", '<w:rPr><w:color w:val="4F46E5"/><w:u w:val="single"/></w:rPr>'),
        _style("table", "Report Table", table),
    ]
