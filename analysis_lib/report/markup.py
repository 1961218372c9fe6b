"""Blocks as HTML and CSV. All text is escaped here."""

import base64
import re
from html import escape

import numpy as np
import pandas as pd

from ..data.io.write import escape_formula
from ..evaluate.estimate import NOT_ESTIMABLE, Estimate
from .blocks import AuthorPrompt, Block, Heading, Paragraph, Picture, Points, Table, Verbatim, flatten_index
from .formatting import CountPair, Rounded

# JupyterLab would otherwise typeset the text between two dollar signs.
_NO_MATHS = "tex2jax_ignore mathjax_ignore"
_MAX_ROWS_WITHOUT_SCROLLING = 30
_PARAMETER = re.compile(r"`([a-z_]+(?:: [\w-]+)?)`")


def render_html(block: Block) -> str:
    match block:
        case Paragraph(text, is_warning=True):
            return f'<p class="computed warning {_NO_MATHS}"><b>{_render_prose(text)}</b></p>'
        case Paragraph() | AuthorPrompt():
            heading = f"<b>{escape(block.run_in_heading)}.</b> " if block.run_in_heading else ""
            return f'<p class="computed {_NO_MATHS}">{heading}{_render_prose(block.text)}</p>'
        case Points(items, is_numbered):
            tag = "ol" if is_numbered else "ul"
            content = "".join(f"<li>{_render_prose(item)}</li>" for item in items)
            return f'<{tag} class="computed {_NO_MATHS}">{content}</{tag}>'
        case Heading(text):
            return f'<h3 class="computed {_NO_MATHS}">{escape(text)}</h3>'
        case Verbatim(text):
            return f'<pre class="computed verbatim {_NO_MATHS}">{escape(text)}</pre>'
        case Picture(label, caption, alt, png):
            return render_figure(png, label, caption, alt)
        case Table():
            return _render_table(block)


def render_text(block: Block) -> str:
    """The plain-text alternative to the HTML."""
    match block:
        case Paragraph() | AuthorPrompt() | Heading() | Verbatim():
            return block.text
        case Points():
            return "\n".join(block.items)
        case Picture() | Table():
            return f"{block.label}. {block.caption}"


def _render_prose(text: str) -> str:
    """Advice names a parameter in backticks, which the page sets as code."""
    return _PARAMETER.sub(r"<code>\1</code>", escape(text))


def _render_table(table: Table) -> str:
    def render_row(cells: list[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    rows = table.rows
    caption = table.caption
    container_class = "scrolls"
    if len(rows) > _MAX_ROWS_WITHOUT_SCROLLING:
        caption += f" It has {len(rows):,} rows."
        container_class += " long"
    body = "\n".join(render_row(row, "td") for row in rows)
    notes = f'<p class="table-note">{escape(" ".join(table.notes))}</p>' if table.notes else ""
    return (
        f'<figure class="tabular {_NO_MATHS}">{_render_caption(table.label, caption)}'
        f'<div class="{container_class}" tabindex="0">'
        f'<table class="results" data-index-columns="{table.index_column_count}">'
        f"<thead>{render_row(table.header, 'th')}</thead><tbody>{body}</tbody></table></div>{notes}</figure>"
    )


def render_csv(frame: pd.DataFrame, ends: tuple[str, str] = (" low", " high")) -> str:
    """Unrounded values, with an interval's limits in two more columns."""
    names: list = []
    columns: list[list] = []
    for name, column in flatten_index(frame).items():
        if any(isinstance(value, CountPair) for value in column):
            # A spreadsheet would read "3/44" as March 1944.
            names += str(name).split("/")
            columns += [
                [value.counts[part] if isinstance(value, CountPair) else "" for value in column] for part in (0, 1)
            ]
            continue
        names.append(name)
        columns.append([_get_csv_value(value) for value in column])
        if any(isinstance(value, Estimate) for value in column):
            for end, suffix in zip(("low", "high"), ends, strict=True):
                names.append(f"{str(name).removesuffix(' (95% CI)')}{suffix}")
                columns.append([getattr(value, end, None) for value in column])
            names[-3] = str(name).removesuffix(" (95% CI)")
    stored = pd.DataFrame(dict(enumerate(columns))).set_axis(list(map(escape_formula, names)), axis=1)
    return stored.to_csv(index=False, lineterminator="\n")


def encode_csv(text: str) -> bytes:
    """Excel on Windows decodes a CSV file as UTF-8 only if it has a byte order mark. ASCII needs none."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def render_figure(png: bytes, label: str, caption: str, alt: str) -> str:
    image = f'<img src="data:image/png;base64,{base64.b64encode(png).decode()}" alt="{escape(alt)}" width="640">'
    return f'<figure class="picture {_NO_MATHS}">{image}{_render_caption(label, caption)}</figure>'


def _render_caption(label: str, caption: str) -> str:
    return f"<figcaption><b>{escape(label)}.</b> {escape(caption)}</figcaption>"


def _get_csv_value(value: object) -> object:
    if isinstance(value, Estimate):
        return value.value if np.isfinite(value.value) else NOT_ESTIMABLE
    if isinstance(value, Rounded):
        return value.value
    return escape_formula(value)
