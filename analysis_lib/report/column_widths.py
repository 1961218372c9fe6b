"""The widths of a Word table's columns, in centimetres."""

import re

# For 9-point Times New Roman, with Word's cell padding.
_CHARACTER_CM = 0.165
_PADDING_CM = 0.45
_WIDE_CHARACTERS = re.compile("[%@mMW]")
_NARROW_CHARACTERS = re.compile(r"[\s.,()]")
_NARROW_SAVING = 0.3
_MAX_CHARACTERS = 45


def measure_columns(rows: list[list[str]]) -> tuple[list[float], list[float]]:
    """Return each column's minimum width (its longest word) and preferred width (its longest cell)."""
    min_widths, max_widths = [], []
    for header, *cells in zip(*rows, strict=True):
        longest_word = max(_measure_text(word) for cell in (header, *cells) for word in cell.split(" "))
        longest_cell = max(longest_word, *map(_measure_text, cells), len(header) // 2)
        min_widths.append(_PADDING_CM + _CHARACTER_CM * min(longest_word, _MAX_CHARACTERS))
        max_widths.append(_PADDING_CM + _CHARACTER_CM * min(longest_cell, _MAX_CHARACTERS))
    return min_widths, max_widths


def allocate_widths(total: float, min_widths: list[float], max_widths: list[float]) -> list[float]:
    """Divide `total` among the columns. Those closest to their preferred width get it first, so numbers do not wrap."""
    if sum(max_widths) <= total:
        return [width * total / sum(max_widths) for width in max_widths]
    if sum(min_widths) >= total:
        return [width * total / sum(min_widths) for width in min_widths]
    widths = list(min_widths)
    remaining = total - sum(widths)
    order = sorted(range(len(widths)), key=lambda index: max_widths[index] - min_widths[index])
    for rank, index in enumerate(order):
        extra = min(max_widths[index] - min_widths[index], remaining / (len(order) - rank))
        widths[index] += extra
        remaining -= extra
    return widths


def _measure_text(text: str) -> float:
    """An upper bound, in digit widths."""
    extra_width = len(_WIDE_CHARACTERS.findall(text)) + sum(map(str.isupper, text)) // 2
    return len(text) + extra_width - _NARROW_SAVING * len(_NARROW_CHARACTERS.findall(text))
